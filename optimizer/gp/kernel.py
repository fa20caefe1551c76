"""The RBF kernel and its hyperparameters, in the units of the data."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from optimizer.printing import Floats


@dataclass(frozen=True)
class Hyperparameters:
    lengthscale: Floats  # (d,)
    variance: float  # of the function
    noise: float  # variance of one observation about the function
    mean: float = 0.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "lengthscale", np.atleast_1d(np.asarray(self.lengthscale, dtype=float)))
        scales = np.append(self.lengthscale, [self.variance, self.noise])
        if not (np.isfinite(scales).all() and (scales > 0).all() and np.isfinite(self.mean)):
            raise ValueError("Length scales, variance and noise must be positive and finite.")


def covariance(A: Floats, B: Floats, hyperparameters: Hyperparameters) -> Floats:
    """(n, d) and (m, d) give (n, m), without noise."""
    # Centred first, or rows far from the origin would lose their digits in the expanded square.
    centre = B[0] if len(B) else 0.0
    a, b = (A - centre) / hyperparameters.lengthscale, (B - centre) / hyperparameters.lengthscale
    exponent = a @ b.T
    exponent -= 0.5 * np.einsum("ij,ij->i", a, a)[:, None]
    exponent -= 0.5 * np.einsum("ij,ij->i", b, b)
    np.minimum(exponent, 0.0, out=exponent)
    np.exp(exponent, out=exponent)
    exponent *= hyperparameters.variance
    return exponent


def checked_inputs(X: ArrayLike, columns: int | None = None) -> Floats:
    inputs = np.asarray(X, dtype=float)
    if inputs.ndim != 2 or columns not in (None, inputs.shape[1]):
        raise ValueError(f"Inputs must have the shape (rows, {columns or 'columns'}), not {inputs.shape}.")
    if not np.isfinite(inputs).all():
        raise ValueError("Inputs must be finite, but some are NaN or infinite.")
    return inputs


def checked_rows(X: ArrayLike, y: ArrayLike, columns: int | None = None) -> tuple[Floats, Floats]:
    inputs, outputs = checked_inputs(X, columns), np.asarray(y, dtype=float)
    if outputs.shape != (len(inputs),):
        raise ValueError(f"{len(inputs)} rows of inputs need as many outputs, not the shape {outputs.shape}.")
    if not np.isfinite(outputs).all():
        raise ValueError("Outputs must be finite, but some are NaN or infinite.")
    return inputs, outputs
