"""The thesis's synthetic problem: a reward drawn from the GP itself, on five steps of five levels."""

from dataclasses import dataclass
from itertools import product
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from optimizer import DelayedOptimizer
from optimizer.delayed.windows import window_steps
from optimizer.gp import Hyperparameters, covariance
from optimizer.printing import Floats

Integers = NDArray[np.int64]

STEPS, WINDOW, LEVELS = 5, 3, 5
LENGTHSCALE, NOISE = 2.0, 0.01
FIXED_PATTERN = np.array([1, 0, 1, 0, 1])
SEQUENCES = np.array(list(product(range(LEVELS), repeat=STEPS)))


@dataclass(frozen=True)
class Setting:
    context_values: tuple[float, float]
    edges: str
    exploration: float
    changing: bool = False


FIXED = Setting((0, 5), "valid", 1.0)  # these two are the settings of the thesis's published code
CHANGING = Setting((0, 5), "valid", 1.0, changing=True)
AS_WRITTEN = Setting((2, 1), "cyclic", 5.0)  # and these are the ones in its text


class Learner(Protocol):
    def tell(self, contexts: Any, actions: Any, rewards: Any) -> None: ...

    def ask(self, contexts: Any) -> NDArray[Any]: ...


def optimizer_for(algorithm: str, setting: Setting) -> DelayedOptimizer:
    levels = np.arange(LEVELS)
    return DelayedOptimizer(algorithm, levels, WINDOW, setting.edges, setting.exploration, LENGTHSCALE, NOISE)


class Problem:
    """One random function. A pattern says which of the two context values each step has."""

    def __init__(self, setting: Setting, seed: int) -> None:
        self.setting = setting
        self._windows = window_steps(STEPS, WINDOW, setting.edges)
        self._best: dict[bytes, float] = {}
        # The kernel is a product, so a draw is white noise coloured along each axis in turn.
        axes = [setting.context_values] * WINDOW + [tuple(range(LEVELS))] * WINDOW
        table = np.random.default_rng(seed).normal(size=[len(axis) for axis in axes])
        unit = Hyperparameters(np.array([LENGTHSCALE]), 1.0, NOISE)
        for axis in axes:
            points = np.array(axis, dtype=float)[:, None]
            table = np.tensordot(table, np.linalg.cholesky(covariance(points, points, unit)), (0, 1))
        self._table = table.reshape(2**WINDOW, LEVELS**WINDOW)

    def rewards(self, pattern: Integers, actions: Integers) -> Floats:
        places = np.arange(WINDOW)[::-1]
        return self._table[pattern[self._windows] @ 2**places, actions[..., self._windows] @ LEVELS**places]

    def best_total(self, pattern: Integers) -> float:
        key = pattern.tobytes()
        if key not in self._best:
            self._best[key] = self.rewards(pattern, SEQUENCES).sum(axis=1).max()
        return self._best[key]

    def regrets(self, learner: Learner, start: int, episodes: int) -> Floats:
        """Of the random first episode and of those that follow it."""
        rng = np.random.default_rng(start)
        actions = rng.integers(LEVELS, size=STEPS)
        patterns = rng.integers(2, size=(episodes + 1, STEPS))
        if not self.setting.changing:
            patterns[:] = FIXED_PATTERN
        contexts = np.array(self.setting.context_values, dtype=float)[patterns]
        regrets = np.empty(episodes + 1)
        for episode, pattern in enumerate(patterns):
            if episode:
                actions = learner.ask(contexts[episode])
            rewards = self.rewards(pattern, actions)
            learner.tell(contexts[episode], actions, rewards)
            regrets[episode] = self.best_total(pattern) - rewards.sum()
        return regrets
