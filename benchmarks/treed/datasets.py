"""The regression sets: as shared, and drawn afresh from the same functions, sizes and noise."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from benchmarks.reporting import SHARED_DATA
from benchmarks.treed import functions
from optimizer.sampling import latin_hypercube

FOLDS = 5
HAVE_SHARED = SHARED_DATA.is_dir()


@dataclass(frozen=True)
class Split:
    X: np.ndarray
    y: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray
    truth: np.ndarray  # without noise where that is known, else y_test


@dataclass(frozen=True)
class Synthetic:
    function: Callable[[np.ndarray], np.ndarray]
    inputs: int
    low: float
    high: float
    rows: int
    test_rows: int
    noise_sd: float

    @property
    def bounds(self) -> np.ndarray:
        return np.tile([self.low, self.high], (self.inputs, 1))

    def design(self, rows: int, rng: np.random.Generator) -> np.ndarray:
        return self.low + (self.high - self.low) * latin_hypercube(rows, self.inputs, rng)

    def observe(self, X: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return self.function(X) + self.noise_sd * rng.standard_normal(len(X))


SYNTHETIC = {
    "sin1d": Synthetic(functions.sin1d, 1, 0, 20, 100, 200, 0.1),
    "exp2d": Synthetic(functions.exp2d, 2, -2, 6, 200, 400, 0.001),
    "friedman": Synthetic(functions.friedman, 10, 0, 1, 200, 200, 1.0),
    "nonstat3d": Synthetic(functions.nonstat3d, 3, 0, 1, 1000, 300, 0.05),
}


def read(path: str) -> np.ndarray:
    return np.loadtxt(SHARED_DATA / path, delimiter=",", skiprows=1)


def cross_validation(X: np.ndarray, y: np.ndarray, fold: np.ndarray) -> list[Split]:
    held_out = [fold == k for k in np.unique(fold)]
    return [Split(X[~out], y[~out], X[out], y[out], y[out]) for out in held_out]


def shared(name: str) -> list[Split]:
    """One split, or the folds of the motorcycle data."""
    if name == "motorcycle":
        table = read("regression/motorcycle.csv")
        return cross_validation(table[:, :1], table[:, 1], table[:, 2])
    train, test = read(f"regression/{name}_train.csv"), read(f"regression/{name}_test.csv")
    return [Split(train[:, :-1], train[:, -1], test[:, :-2], test[:, -2], test[:, -1])]


def fresh(name: str, seed: int) -> list[Split]:
    """The motorcycle data are real, so only their folds are new."""
    rng = np.random.default_rng(seed)
    if name == "motorcycle":
        table = read("regression/motorcycle.csv")
        return cross_validation(table[:, :1], table[:, 1], rng.permutation(len(table)) % FOLDS)
    problem = SYNTHETIC[name]
    X, X_test = problem.design(problem.rows, rng), problem.design(problem.test_rows, rng)
    return [Split(X, problem.observe(X, rng), X_test, problem.observe(X_test, rng), problem.function(X_test))]
