"""The posterior through inducing points, whose cost is linear in the rows and whose size is fixed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import solve_triangular

from optimizer.gp.kernel import Hyperparameters, checked_inputs, checked_rows, covariance
from optimizer.printing import Floats

JITTER = 1e-8  # of the variance


@dataclass(frozen=True)
class SparsePosterior:
    """The projected process: f(x) = φ(x) w, with φ(x) = K(x, points) L⁻ᵀ and w ~ N(weights, root rootᵀ)."""

    hyperparameters: Hyperparameters
    points: Floats  # (m, d)
    weights: Floats  # (m,)
    root: Floats  # (m, m)

    @classmethod
    def fit(
        cls,
        X: ArrayLike,
        y: ArrayLike,
        hyperparameters: Hyperparameters,
        max_points: int,
        whiten: Callable[[Floats], Floats] | None = None,
        amplitudes: Sequence[float] = (1.0,),
    ) -> SparsePosterior:
        """`whiten` makes the rows' noise independent and of unit variance, in place of the white noise.
        The variance is multiplied by whichever of the `amplitudes` has the most evidence.
        """
        inputs, outputs = checked_rows(X, y, len(hyperparameters.lengthscale))
        points = _spanning_rows(inputs, hyperparameters, max_points)
        table = np.column_stack([_basis(inputs, points, hyperparameters), outputs - hyperparameters.mean])
        table = whiten(table) if whiten else table / np.sqrt(hyperparameters.noise)
        strength, axes = np.linalg.eigh(table[:, :-1].T @ table[:, :-1])
        strength, pull = np.maximum(strength, 0), axes.T @ (table[:, :-1].T @ table[:, -1])
        amplitude = max(
            amplitudes, key=lambda a: np.sum(a * pull**2 / (1 + a * strength) - np.log1p(a * strength))
        )
        shrink = 1 / (1 + amplitude * strength)
        scaled = replace(hyperparameters, variance=amplitude * hyperparameters.variance)
        return cls(scaled, points, axes @ (np.sqrt(amplitude) * shrink * pull), axes * np.sqrt(shrink))

    def predict(self, X: ArrayLike) -> tuple[Floats, Floats]:
        """Mean and variance of the function, without the observation noise."""
        basis = _basis(checked_inputs(X, self.points.shape[1]), self.points, self.hyperparameters)
        unspanned = np.maximum(self.hyperparameters.variance - np.sum(basis**2, axis=1), 0.0)
        return (
            self.hyperparameters.mean + basis @ self.weights,
            unspanned + np.sum((basis @ self.root) ** 2, axis=1),
        )


def _basis(X: Floats, points: Floats, hyperparameters: Hyperparameters) -> Floats:
    jitter = JITTER * hyperparameters.variance * np.eye(len(points))
    lower = np.linalg.cholesky(covariance(points, points, hyperparameters) + jitter)
    return solve_triangular(lower, covariance(points, X, hyperparameters), lower=True, check_finite=False).T


def _spanning_rows(X: Floats, hyperparameters: Hyperparameters, count: int) -> Floats:
    """Pivoted Cholesky: each point is the row that those before it explain least."""
    unexplained = np.full(len(X), float(hyperparameters.variance))
    factors, chosen = np.empty((count, len(X))), list[int]()
    while len(chosen) < count and unexplained.max() > 100 * JITTER * hyperparameters.variance:
        row, known = int(unexplained.argmax()), factors[: len(chosen)]
        column = covariance(X[[row]], X, hyperparameters)[0] - known[:, row] @ known
        factors[len(chosen)] = column / np.sqrt(unexplained[row])
        unexplained -= factors[len(chosen)] ** 2
        chosen.append(row)
    return X[chosen]
