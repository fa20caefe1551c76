"""The posterior over every combination of levels, kept current by rank-one steps.

With W = L⁻¹, each training row i adds z_i v_i to the mean and takes v_i² from the variance, where
v_i = W_i K(X, grid). A new row leaves the earlier terms alone, so a grid only adds the rows that it
has not seen. The RBF kernel is a product over columns, so K(X, grid) itself is never formed.
"""

from dataclasses import dataclass

import numpy as np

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
        offsets = (head * (self._mean_weights * self._prefix_factor(prefix))) @ tail.T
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
        X, first = self.posterior.X, grid.rows_seen
        weights = self.posterior.inverse[first:] * self._prefix_factor(prefix)
        head, tail = self._factors(len(prefix))
        block = max(1, min(BLOCK_ROWS, BLOCK_ENTRIES // max(grid.mean.size, head.size)))
        for start in range(first, len(X), block):
            stop = min(start + block, len(X))
            left = weights[start - first : stop - first, None, :stop] * head[:, :stop]
            terms = (left.reshape(-1, stop) @ tail[:, :stop].T).reshape(stop - start, -1)
            grid.mean += self.posterior.whitened[start:stop] @ terms
            grid.variance -= np.einsum("ij,ij->j", terms, terms)
        grid.rows_seen = len(X)

    def _prefix_factor(self, prefix: Floats) -> Floats:
        """The kernel over the prefix's columns, (n,)."""
        prior, fixed = self.posterior.hyperparameters, len(prefix)
        offsets = (self.posterior.X[:, :fixed] - prefix) / prior.lengthscale[:fixed]
        return prior.variance * np.exp(-0.5 * np.einsum("ij,ij->i", offsets, offsets))

    def _factors(self, fixed: int) -> tuple[Floats, Floats]:
        """The kernel over the first and the second half of the free columns; each is (combinations, n)."""
        if fixed not in self._level_factors:
            lengthscale = self.posterior.hyperparameters.lengthscale[fixed:, None, None]
            offsets = (self.posterior.X.T[fixed:, None, :] - self._levels[:, None]) / lengthscale
            columns = np.exp(-0.5 * offsets * offsets)
            half = len(columns) // 2
            self._level_factors[fixed] = _combinations(columns[:half]), _combinations(columns[half:])
        return self._level_factors[fixed]


def _combinations(columns: Floats) -> Floats:
    """(k, levels, n) gives (levels ** k, n)."""
    rows = columns.shape[2]
    product = columns[0] if len(columns) else np.ones((1, rows))
    for column in columns[1:]:
        product = (product[:, None, :] * column).reshape(-1, rows)
    return product
