"""Algorithms 3 and 4 as the thesis states them, in vectorised NumPy, with the GP refitted once an episode."""

import numpy as np
from scipy.linalg import solve_triangular

from benchmarks.thesis.synthetic import FIXED, LENGTHSCALE, LEVELS, NOISE, SEQUENCES, STEPS, WINDOW, Integers
from optimizer.printing import Floats

WINDOWS = np.arange(STEPS - WINDOW + 1)[:, None] + np.arange(WINDOW)
FIRST_WINDOWS = np.unique(SEQUENCES[:, :WINDOW], axis=0)


def _kernel(A: Floats, B: Floats) -> Floats:
    exponent = A @ B.T
    exponent -= 0.5 * (A * A).sum(axis=1)[:, None]
    exponent -= 0.5 * (B * B).sum(axis=1)
    exponent /= LENGTHSCALE**2
    return np.exp(exponent, out=exponent)


class _Refitted:
    def __init__(self) -> None:
        self._X, self._y = np.empty((0, 2 * WINDOW)), np.empty(0)

    def tell(self, contexts: Floats, actions: Integers, rewards: Floats) -> None:
        self._X = np.vstack([self._X, np.hstack([contexts[WINDOWS], actions[WINDOWS]])])
        self._y = np.append(self._y, rewards)
        self._cholesky = np.linalg.cholesky(_kernel(self._X, self._X) + NOISE * np.eye(len(self._y)))
        self._whitened = solve_triangular(self._cholesky, self._y, lower=True, check_finite=False)

    def _ucb(self, contexts: Floats, actions: Integers) -> Floats:
        rows = np.concatenate([np.broadcast_to(contexts, actions.shape), actions], axis=-1)
        cross = _kernel(rows.reshape(-1, 2 * WINDOW), self._X).T
        projected = solve_triangular(self._cholesky, cross, lower=True, check_finite=False, overwrite_b=True)
        sd = np.sqrt(np.maximum(1 - np.einsum("ij,ij->j", projected, projected), 0))
        return (self._whitened @ projected + FIXED.exploration * sd).reshape(actions.shape[:-1])


class Enumeration(_Refitted):
    def ask(self, contexts: Floats) -> Integers:
        return SEQUENCES[self._ucb(contexts[WINDOWS], SEQUENCES[:, WINDOWS]).sum(axis=1).argmax()]


class Greedy(_Refitted):
    def ask(self, contexts: Floats) -> Integers:
        actions = list(FIRST_WINDOWS[self._ucb(contexts[:WINDOW], FIRST_WINDOWS).argmax()])
        for window in WINDOWS[1:]:
            candidates = np.array([[*actions[1 - WINDOW :], level] for level in range(LEVELS)])
            actions.append(self._ucb(contexts[window], candidates).argmax())
        return np.array(actions)
