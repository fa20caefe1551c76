"""Which steps each reward depends on."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from optimizer.printing import Floats

Indices = NDArray[np.intp]

EDGES = ("valid", "padded", "cyclic")
PAD = -1  # stands for a step before the first, whose action and context are 0


@lru_cache(maxsize=16)
def window_steps(steps: int, window: int, edges: str) -> Indices:
    """(rewards, window): row r lists the steps behind reward r, oldest first."""
    first_end = window - 1 if edges == "valid" else 0
    windows = np.arange(first_end, steps)[:, None] + np.arange(1 - window, 1)
    windows = windows % steps if edges == "cyclic" else np.maximum(windows, PAD)
    windows.flags.writeable = False
    return windows


def gather(values: Floats, windows: Indices) -> Floats:
    """(steps, d) gives (rewards, window * d), with zeros for the padding."""
    padded = np.concatenate([values, np.zeros((1, values.shape[1]))])
    return padded[windows].reshape(len(windows), windows.shape[1] * values.shape[1])
