"""One GP on rewards, whose cost follows the distinct rows rather than all the rows told."""

from itertools import islice

import numpy as np

from optimizer.delayed.grid import GridPosterior
from optimizer.gp import Hyperparameters, Posterior
from optimizer.printing import Floats

MIN_NOISE = 1e-8  # of the variance: below this, double precision cannot tell close rows apart
SPARE_ROWS = 64

Tally = dict[bytes, tuple[float, int]]  # a row's bytes: the sum and the number of its rewards


class RewardModel:
    """k rewards at one row count as their mean with noise / k, which gives the same posterior."""

    def __init__(self, levels: Floats, max_rows: int) -> None:
        self._levels = levels
        self._max_rows = max_rows
        self._all: Tally = {}  # least recently seen first
        self._new: Tally = {}
        self._grids: GridPosterior | None = None

    def add(self, X: Floats, y: Floats) -> None:
        for row, reward in zip(X, y.tolist(), strict=True):
            key = row.tobytes()
            for tally in (self._all, self._new):
                total, count = tally.pop(key, (0.0, 0))
                tally[key] = total + reward, count + 1
        if len(self._all) > self._max_rows:
            self._all = dict(islice(self._all.items(), len(self._all) - self._max_rows, None))
            self._new, self._grids = {}, None

    def rows(self) -> tuple[Floats, Floats]:
        """Unmerged rows that have this model's posterior."""
        X, means, counts = _arrays(self._all)
        repeats = counts.astype(int)
        return X.repeat(repeats, axis=0), means.repeat(repeats)

    def posterior(self, hyperparameters: Hyperparameters) -> GridPosterior:
        grids = self._grids
        # Extending appends a repeat as a row of its own, so start afresh once repeats are the majority.
        if (
            grids is None
            or grids.posterior.hyperparameters is not hyperparameters
            or len(grids.posterior.X) + len(self._new) > 2 * len(self._all) + SPARE_ROWS
        ):
            X, means, counts = _arrays(self._all)
            posterior = Posterior(X, means, hyperparameters, _noise(hyperparameters, counts))
            grids = GridPosterior(posterior, self._levels)
        elif self._new:
            X, means, counts = _arrays(self._new)
            grids.extend(X, means, _noise(hyperparameters, counts))
        self._new, self._grids = {}, grids
        return grids


def _arrays(tally: Tally) -> tuple[Floats, Floats, Floats]:
    totals, counts = np.array(list(tally.values())).T
    return np.frombuffer(b"".join(tally)).reshape(len(tally), -1), totals / counts, counts


def _noise(hyperparameters: Hyperparameters, counts: Floats) -> Floats:
    return np.maximum(hyperparameters.noise / counts, MIN_NOISE * hyperparameters.variance)
