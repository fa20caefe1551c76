"""A posterior that holds L⁻¹ rather than L, so that an episode's rows cost a few small products."""

import numpy as np
from scipy.linalg.blas import dtrmm
from scipy.linalg.lapack import dpotrf, dtrtri

from optimizer.gp import FitError, Posterior, covariance
from optimizer.printing import Floats

SPARE_ROWS = 64


class IncrementalPosterior:
    def __init__(self, start: Posterior) -> None:
        self.hyperparameters = start.hyperparameters
        self.X, self.whitened = start.X, start.whitened
        self.inverse = np.ascontiguousarray(dtrtri(start.cholesky, lower=True)[0])
        self._room = self.inverse  # `inverse` is its top left corner, so growing seldom copies it

    def extend(self, X: Floats, y: Floats, noise: Floats) -> None:
        """Earlier rows of `inverse` and `whitened` keep their values."""
        old, inputs = len(self.X), np.concatenate([self.X, X])
        kernel = covariance(X, inputs, self.hyperparameters)
        cross = kernel[:, :old] @ self.inverse.T
        corner, failed = dpotrf(kernel[:, old:] - cross @ cross.T + np.diag(noise), lower=True)
        if failed:
            raise FitError("The noise is too small for rows that lie this close together.")
        size = len(inputs)
        if size > len(self._room):
            self._room = np.pad(self.inverse, (0, size - old + SPARE_ROWS))
        inverse = self._room[:size, :size]
        inverse[old:, old:] = corner = dtrtri(corner, lower=True)[0]
        inverse[old:, :old] = -(corner @ cross) @ self.inverse
        surprise = corner @ (y - self.hyperparameters.mean - cross @ self.whitened)
        self.X, self.inverse, self.whitened = inputs, inverse, np.concatenate([self.whitened, surprise])

    def predict(self, X: Floats) -> tuple[Floats, Floats]:
        """Mean and variance of the function; both (m,)."""
        prior = self.hyperparameters
        if not self.inverse.flags.c_contiguous:  # or BLAS would get a copy on every call
            self._room = self.inverse = self.inverse.copy()
        # Transposed twice, because BLAS reads columns where NumPy keeps rows.
        terms = dtrmm(1.0, self.inverse.T, covariance(X, self.X, prior).T, trans_a=True, overwrite_b=True)
        variance = prior.variance - np.einsum("ij,ij->j", terms, terms)
        return prior.mean + self.whitened @ terms, np.maximum(variance, 0.0)
