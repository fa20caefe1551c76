"""`DelayedOptimizer`: tell it each episode, and ask it for the next one's actions."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from optimizer.delayed import checks
from optimizer.delayed.algorithms import algorithm_named
from optimizer.delayed.grid import GridPosterior
from optimizer.delayed.objective import SummedUcb
from optimizer.delayed.reward_model import MIN_NOISE, RewardModel
from optimizer.delayed.tuning import Fitted, Fixed
from optimizer.delayed.viterbi import check_size, viterbi
from optimizer.delayed.windows import EDGES, Indices
from optimizer.gp import Hyperparameters, botorch_model
from optimizer.printing import Floats

MAX_WINDOW = 1000


class DelayedOptimizer:
    """Chooses a level for each step, to maximise the sum of mean + exploration × latent sd over the rewards.

    A reward depends on `window` consecutive actions and their contexts. With `edges="valid"` there are
    T − window + 1 rewards, and reward r belongs to steps r to r + window − 1. Otherwise there are T, and
    reward t belongs to the window that ends at step t: before step 0, `"padded"` has actions and contexts
    of 0 and `"cyclic"` has the episode's last steps.

    Given `lengthscale` and `noise` (a variance), the GP has zero mean, unit variance and unscaled inputs.
    `hyperparameters` fixes any other GP. With neither, BoTorch fits it. A GP keeps the `max_rows` distinct
    rows that it saw last.
    """

    def __init__(
        self,
        algorithm: str = "exact",
        levels: ArrayLike = (),
        window: int = 3,
        edges: str = "valid",
        exploration: float = 1.0,
        lengthscale: float | None = None,
        noise: float | None = None,
        seed: int = 0,
        *,
        hyperparameters: Hyperparameters | None = None,
        max_rows: int = 2000,
    ) -> None:
        self._algorithm = algorithm_named(algorithm)
        self._levels = checks.distinct_levels(levels)
        given = np.array(levels)
        self._levels_as_given = given if given.dtype.kind in "iu" else self._levels  # integers stay integers
        self._window = checks.whole_number("window", window, 1, MAX_WINDOW)
        if edges not in EDGES:
            raise ValueError(f"The edges must be one of {', '.join(EDGES)}, not {edges!r}.")
        self._edges = edges
        self._cyclic = edges == "cyclic" and self._algorithm.span == "window" and window > 1
        self._exploration = checks.real_number("exploration", exploration)
        self._seed = checks.whole_number("seed", seed, 0)
        self._max_rows = checks.whole_number("max_rows", max_rows, 1)
        self._fixed = _fixed_hyperparameters(lengthscale, noise, hyperparameters)
        if self._algorithm.search is viterbi and self._algorithm.span == "window":
            check_size(len(self._levels), self._window, self._cyclic)
        self._episodes = 0
        self._context_width: int | None = None
        self._tunings: dict[int, Fixed | Fitted] = {}  # by the rows' width
        self._models: dict[int, dict[int, RewardModel]] = {}  # by width, then by step (0 if they share one)

    def tell(self, contexts: ArrayLike, actions: ArrayLike, rewards: ArrayLike) -> None:
        """Contexts are (T,) or (T, d). Actions need not be levels. A NaN reward was not measured."""
        context_rows = self._checked_contexts(contexts)
        steps = len(context_rows)
        taken, earned = checks.numbers("actions", actions), checks.numbers("rewards", rewards, allow_nan=True)
        if taken.shape != (steps,):
            raise ValueError(f"{steps} contexts need {steps} actions, not the shape {taken.shape}.")
        expected = steps - self._window + 1 if self._edges == "valid" else steps
        if earned.shape != (expected,):
            raise ValueError(
                f"{steps} steps with a window of {self._window} and {self._edges} edges have "
                f"{expected} rewards, not the shape {earned.shape}."
            )
        X, y, newest = self._algorithm.rows(context_rows, taken, earned, self._window, self._edges)
        if len(y):
            self._learn(X, y, newest)
        self._context_width = context_rows.shape[1]
        self._episodes += 1

    def ask(self, contexts: ArrayLike, *, exploration: float | None = None) -> NDArray[Any]:
        """T levels. With nothing to go on they are random; the answer changes only after a `tell`."""
        context_rows = self._checked_contexts(contexts)
        weight = self._exploration if exploration is None else checks.real_number("exploration", exploration)
        steps, seed = len(context_rows), (self._seed, self._episodes)
        windows = self._algorithm.windows(steps, self._window, self._edges)
        columns = self._algorithm.context_columns(context_rows, windows)
        width = columns.shape[1] + windows.shape[1]
        if width not in self._models:
            return np.random.default_rng(seed).choice(self._levels_as_given, steps)
        posteriors = self._posteriors(width, len(windows))
        objective = SummedUcb(steps, windows, self._cyclic, columns, posteriors, self._levels, weight, seed)
        return self._levels_as_given[self._algorithm.search(objective)]

    def botorch_models(self) -> list[Any]:
        """Each GP as a `SingleTaskGP`: one, or one a measured step, or one a length of sequence."""
        return [
            botorch_model(*models[step].rows(), self._tunings[width].current())
            for width, models in sorted(self._models.items())
            for step in sorted(models)
        ]

    def _learn(self, X: Floats, y: Floats, newest: Indices) -> None:
        width = X.shape[1]
        if width not in self._models:
            self._tunings[width] = Fixed(self._fixed, width) if self._fixed else Fitted(self._seed)
            self._models[width] = {}
        self._tunings[width].add(X, y)
        models = self._models[width]
        groups = [(0, X, y)]
        if self._algorithm.gp_per_step:
            groups = list(zip(newest.tolist(), X[:, None], y[:, None], strict=True))
        for step, inputs, outputs in groups:
            if step not in models:
                models[step] = RewardModel(self._levels, self._max_rows)
            models[step].add(inputs, outputs)

    def _posteriors(self, width: int, windows: int) -> list[GridPosterior]:
        hyperparameters, models = self._tunings[width].current(), self._models[width]
        if not self._algorithm.gp_per_step:
            return [models[0].posterior(hyperparameters)] * windows
        # A step that never had a reward borrows the GP of the next step that had one, or of the last.
        known = sorted(models)
        lenders = np.searchsorted(known[:-1], np.arange(windows))
        return [models[known[lender]].posterior(hyperparameters) for lender in lenders]

    def _checked_contexts(self, contexts: ArrayLike) -> Floats:
        rows = checks.numbers("contexts", contexts)
        if rows.ndim not in (1, 2) or not len(rows):
            raise ValueError(f"The contexts must have the shape (T,) or (T, d) with T ≥ 1, not {rows.shape}.")
        rows = rows[:, None] if rows.ndim == 1 else rows
        if self._context_width not in (None, rows.shape[1]):
            raise ValueError(f"Earlier contexts had {self._context_width} columns, not {rows.shape[1]}.")
        if self._edges == "valid" and len(rows) < self._window:
            raise ValueError(
                f"{len(rows)} steps do not fill a window of {self._window}, so they have no reward. "
                'Use a shorter window, or edges="padded".'
            )
        return rows


def _fixed_hyperparameters(
    lengthscale: float | None, noise: float | None, given: Hyperparameters | None
) -> Hyperparameters | None:
    if lengthscale is None and noise is None:
        return given
    if lengthscale is None or noise is None or given is not None:
        raise ValueError("Give both lengthscale and noise, or hyperparameters alone, or none to fit the GP.")
    length = checks.real_number("lengthscale", lengthscale, 1 / checks.LARGEST)
    return Hyperparameters(np.array([length]), 1.0, max(checks.real_number("noise", noise), MIN_NOISE))
