"""The posterior over every combination of levels, kept current by rank-one steps.

With W = L⁻¹, each training row i adds z_i v_i to the mean and takes v_i² from the variance, where
v_i = W_i K(X, grid). A new row leaves the earlier terms alone, so a grid only adds the rows that it
has not seen. The RBF kernel is a product over columns, so K(X, grid) itself is never formed.
"""

from dataclasses import dataclass

import numpy as np
from numba import njit

from optimizer.delayed.incremental import IncrementalPosterior
from optimizer.gp import Posterior
from optimizer.printing import Floats

CACHED_POINTS = 8_000_000
POINTS_OF_OVERHEAD = 40  # what an entry's key and objects weigh, which matters for small grids
BLOCK_ENTRIES = 2_000_000
BLOCK_ROWS = 128  # W is triangular, and short blocks skip most of its zeros


@dataclass
class _Grid:
    mean: Floats
    variance: Floats
    rows_seen: int = 0


class GridPosterior:
    def __init__(self, start: Posterior, levels: Floats) -> None:
        self.posterior = IncrementalPosterior(start)
        self._levels = levels
        self._grids: dict[bytes, _Grid] = {}
        self._points = 0
        self._level_factors: dict[int, tuple[Floats, Floats]] = {}
        self._mean_weights: Floats | None = None

    def extend(self, X: Floats, y: Floats, noise: Floats) -> None:
        self.posterior.extend(X, y, noise)
        self._level_factors, self._mean_weights = {}, None

    def predict(self, prefix: Floats) -> tuple[Floats, Floats]:
        """Mean and variance at `prefix` followed by any levels; the last column varies fastest."""
        key = prefix.tobytes()
        grid = self._grids.get(key) or self._start(key, self.posterior.X.shape[1] - len(prefix))
        if grid.rows_seen < len(self.posterior.X):
            self._catch_up(grid, prefix)
        return grid.mean, np.maximum(grid.variance, 0.0)

    def mean(self, prefix: Floats) -> Floats:
        """The mean alone, which costs n a point where a new grid's variance costs n²."""
        if self._mean_weights is None:
            self._mean_weights = self.posterior.whitened @ self.posterior.inverse
        head, tail = self._factors(len(prefix))
        offsets = (head * (self._mean_weights * self._prefix_factor(prefix))) @ tail
        return self.posterior.hyperparameters.mean + offsets.ravel()

    def _start(self, key: bytes, free: int) -> _Grid:
        size = len(self._levels) ** free
        if self._points + size > CACHED_POINTS:
            self._grids, self._points = {}, 0
        self._points += size + POINTS_OF_OVERHEAD
        prior = self.posterior.hyperparameters
        self._grids[key] = _Grid(np.full(size, float(prior.mean)), np.full(size, float(prior.variance)))
        return self._grids[key]

    def _catch_up(self, grid: _Grid, prefix: Floats) -> None:
        posterior, (head, tail) = self.posterior, self._factors(len(prefix))
        head = head * self._prefix_factor(prefix)
        _add_rows(grid.mean, grid.variance, grid.rows_seen, posterior.inverse, posterior.whitened, head, tail)
        grid.rows_seen = len(posterior.X)

    def _prefix_factor(self, prefix: Floats) -> Floats:
        """The kernel over the prefix's columns, (n,)."""
        prior = self.posterior.hyperparameters
        return _kernel_to(prefix, self.posterior.X, prior.lengthscale, float(prior.variance))

    def _factors(self, fixed: int) -> tuple[Floats, Floats]:
        """The kernel over the first and the second half of the free columns, as (combinations, n) and
        (n, combinations)."""
        if fixed not in self._level_factors:
            X, lengthscale = self.posterior.X, self.posterior.hyperparameters.lengthscale
            middle = (fixed + X.shape[1]) // 2
            self._level_factors[fixed] = (
                _combinations(X, lengthscale, self._levels, fixed, middle).T.copy(),
                _combinations(X, lengthscale, self._levels, middle, X.shape[1]),
            )
        return self._level_factors[fixed]


# An episode adds only a few rows, for which NumPy's calls would cost more than the arithmetic.
@njit(cache=True)
def _add_rows(
    mean: Floats, variance: Floats, first: int, inverse: Floats, whitened: Floats, head: Floats, tail: Floats
) -> None:
    block = max(1, min(BLOCK_ROWS, BLOCK_ENTRIES // max(mean.size, head.size)))
    for start in range(first, len(whitened), block):
        stop = min(start + block, len(whitened))
        left = np.empty((stop - start, len(head), stop))
        for row in range(start, stop):
            for combination in range(len(head)):
                for column in range(stop):
                    left[row - start, combination, column] = inverse[row, column] * head[combination, column]
        terms = (left.reshape(-1, stop) @ tail[:stop]).reshape(stop - start, -1)
        for row in range(start, stop):
            for point, term in enumerate(terms[row - start]):
                mean[point] += whitened[row] * term
                variance[point] -= term * term


@njit(cache=True)
def _kernel_to(prefix: Floats, X: Floats, lengthscale: Floats, variance: float) -> Floats:
    squares = np.zeros(len(X))
    for column, value in enumerate(prefix):
        for row in range(len(X)):
            squares[row] += ((X[row, column] - value) / lengthscale[column]) ** 2
    return variance * np.exp(-0.5 * squares)


@njit(cache=True)
def _combinations(X: Floats, lengthscale: Floats, levels: Floats, first: int, stop: int) -> Floats:
    """The kernel over columns `first` to `stop`, for every choice of their levels: (n, combinations)."""
    product = np.ones((len(X), 1))
    for column in range(first, stop):
        longer = np.empty((len(X), product.shape[1], len(levels)))
        for row in range(len(X)):
            for index, level in enumerate(levels):
                factor = np.exp(-0.5 * ((X[row, column] - level) / lengthscale[column]) ** 2)
                for earlier in range(product.shape[1]):
                    longer[row, earlier, index] = product[row, earlier] * factor
        product = longer.reshape(len(X), -1)
    return product
