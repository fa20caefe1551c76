"""The exact posterior at fixed hyperparameters, with its Cholesky factor cached for hot loops."""

from copy import copy

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import cholesky, solve_triangular

from optimizer.gp.kernel import Hyperparameters, checked_inputs, checked_rows, covariance
from optimizer.printing import FitError, Floats

BLOCK_ENTRIES = 2_000_000  # bounds the memory of one prediction


class Posterior:
    """X is (n, d) and y is (n,); with n = 0 this is the prior.

    `noise` gives each row its own noise variance, such as noise / k for the mean of k repeated rows.
    """

    def __init__(
        self, X: ArrayLike, y: ArrayLike, hyperparameters: Hyperparameters, noise: Floats | None = None
    ) -> None:
        self.hyperparameters = hyperparameters
        self.X = np.empty((0, len(hyperparameters.lengthscale)))
        self.cholesky = np.empty((0, 0))  # L, with L Lᵀ = K + noise
        self.whitened = np.empty(0)  # L⁻¹ (y − mean)
        self._append(X, y, noise)

    def extend(self, X: ArrayLike, y: ArrayLike, noise: Floats | None = None) -> Posterior:
        """A new posterior with k more rows, in O(n²k). This one is left as it is."""
        extended = copy(self)
        extended._append(X, y, noise)
        return extended

    def predict(self, X: ArrayLike) -> tuple[Floats, Floats]:
        """Mean and variance of the function, without the observation noise; both (m,)."""
        inputs = checked_inputs(X, self.X.shape[1])
        mean = np.full(len(inputs), float(self.hyperparameters.mean))
        variance = np.full(len(inputs), float(self.hyperparameters.variance))
        rows = max(1, BLOCK_ENTRIES // max(1, len(self.X)))
        for start in range(0, len(inputs), rows):
            block = slice(start, start + rows)
            projected = self.project(inputs[block])
            mean[block] += self.whitened @ projected
            variance[block] -= np.einsum("ij,ij->j", projected, projected)
        return mean, np.maximum(variance, 0.0)

    def project(self, X: Floats) -> Floats:
        """L⁻¹ K(self.X, X), (n, m). Extending only adds rows to it."""
        return _solve(self.cholesky, covariance(X, self.X, self.hyperparameters).T)

    def _append(self, X: ArrayLike, y: ArrayLike, noise: Floats | None) -> None:
        inputs, outputs = checked_rows(X, y, self.X.shape[1])
        cross = self.project(inputs)
        remainder = covariance(inputs, inputs, self.hyperparameters) - cross.T @ cross
        remainder[np.diag_indices(len(inputs))] += self.hyperparameters.noise if noise is None else noise
        try:
            corner = cholesky(remainder, lower=True, check_finite=False)
        except np.linalg.LinAlgError as error:
            raise FitError("The noise is too small for rows that lie this close together.") from error
        surprise = outputs - self.hyperparameters.mean - self.whitened @ cross
        self.X = np.concatenate([self.X, inputs])
        self.cholesky = np.block([[self.cholesky, np.zeros(cross.shape)], [cross.T, corner]])
        self.whitened = np.concatenate([self.whitened, _solve(corner, surprise)])


def _solve(lower: Floats, right: Floats) -> Floats:
    return solve_triangular(lower, right, lower=True, check_finite=False)
