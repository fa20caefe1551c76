"""Where the hyperparameters come from. Rows of one width share them."""

from collections import deque
from dataclasses import replace

import numpy as np

from optimizer.gp import FitError, Hyperparameters, fit_hyperparameters
from optimizer.printing import Floats

RECENT_ROWS = 1000
REFIT_GROWTH = 1.25


class Fixed:
    def __init__(self, hyperparameters: Hyperparameters, columns: int) -> None:
        if len(hyperparameters.lengthscale) not in (1, columns):
            raise ValueError(
                f"The GP has {columns} inputs here, but {len(hyperparameters.lengthscale)} length scales."
            )
        lengthscale = np.broadcast_to(hyperparameters.lengthscale, columns).copy()
        self._hyperparameters = replace(hyperparameters, lengthscale=lengthscale)

    def add(self, X: Floats, y: Floats) -> None:
        """Nothing is learned from the rows."""

    def current(self) -> Hyperparameters:
        return self._hyperparameters


class Fitted:
    """Refits when the rows have grown by a quarter, so most episodes only extend the posterior."""

    def __init__(self, seed: int) -> None:
        self._seed = seed
        self._recent: deque[Floats] = deque(maxlen=RECENT_ROWS)
        self._told = 0
        self._due = 0.0
        self._hyperparameters: Hyperparameters | None = None

    def add(self, X: Floats, y: Floats) -> None:
        self._recent.extend(np.column_stack([X, y]))
        self._told += len(y)

    def current(self) -> Hyperparameters:
        if self._hyperparameters is None or self._told >= self._due:
            self._due = min(REFIT_GROWTH * self._told, self._told + RECENT_ROWS)
            rows = np.array(self._recent)
            try:
                # No warm start: a fit to the first few rows is a poor optimum to stay near.
                self._hyperparameters = fit_hyperparameters(rows[:, :-1], rows[:, -1], seed=self._seed)
            except FitError:
                if self._hyperparameters is None:
                    raise
        return self._hyperparameters
