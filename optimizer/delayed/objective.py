"""The summed upper confidence bound, as the searches see it. A choice is an index into the levels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from optimizer.delayed.grid import GridPosterior
from optimizer.delayed.windows import PAD, Indices
from optimizer.printing import Floats

RANDOM_STARTS = 32
BLOCK = 2000  # bounds the memory of one prediction


@dataclass(frozen=True)
class SummedUcb:
    steps: int
    windows: Indices  # (R, w)
    cyclic: bool
    contexts: Floats  # (R, w * d)
    posteriors: Sequence[GridPosterior]  # one a window
    levels: Floats
    exploration: float
    seed: tuple[int, int]

    def table(self, window: int) -> Floats:
        """The UCB of every choice for the window's steps, padding aside; the newest step varies fastest."""
        prefix = self.contexts[window]
        if self.windows[window, 0] == PAD:
            prefix = np.append(prefix, np.zeros(np.count_nonzero(self.windows[window] == PAD)))
        grids = self.posteriors[window]
        return self._ucb(*grids.predict(prefix)) if self.exploration else grids.mean(prefix)

    def scores(self, windows: Sequence[int], choices: Indices) -> Floats:
        """Choices (m, k, w) for k windows that share a GP give (m,), summed over the windows."""
        fixed = self.contexts.shape[1]
        rows = np.empty((*choices.shape[:2], fixed + choices.shape[2]))
        rows[..., :fixed] = self.contexts[windows]
        rows[..., fixed:] = np.where(self.windows[windows] == PAD, 0.0, self.levels[choices])
        posterior, rows = self.posteriors[windows[0]].posterior, rows.reshape(-1, rows.shape[2])
        blocks = [self._ucb(*posterior.predict(rows[at : at + BLOCK])) for at in range(0, len(rows), BLOCK)]
        return np.concatenate(blocks).reshape(choices.shape[:2]).sum(axis=1)

    def starts(self, window: int) -> Indices:
        """(m, w): choices to climb from. Far from the data the UCB is flat, so those tried are among them."""
        width, count = self.windows.shape[1], len(self.levels)
        tried = self.posteriors[window].posterior.X[:, -width:]
        order = np.argsort(self.levels)
        ascending = self.levels[order]
        nearest = order[np.searchsorted((ascending[1:] + ascending[:-1]) / 2, tried)]
        steady = np.arange(count)[:, None].repeat(width, axis=1)
        random = np.random.default_rng(self.seed).integers(count, size=(RANDOM_STARTS, width))
        return np.concatenate([nearest, steady, random])

    def _ucb(self, mean: Floats, variance: Floats) -> Floats:
        return mean + self.exploration * np.sqrt(variance)
