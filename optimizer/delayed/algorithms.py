"""Each algorithm is a view of an episode, which makes the GP's rows, and a search."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from optimizer.delayed.local_search import greedy, refined
from optimizer.delayed.names import ALGORITHMS
from optimizer.delayed.objective import SummedUcb
from optimizer.delayed.viterbi import viterbi
from optimizer.delayed.windows import Indices, gather, window_steps
from optimizer.printing import Floats


@dataclass(frozen=True)
class Algorithm:
    span: Literal["step", "window", "sequence"]  # what the GP takes a reward to depend on
    search: Callable[[SummedUcb], Indices]
    sees_contexts: bool = True
    gp_per_step: bool = False

    def windows(self, steps: int, window: int, edges: str) -> Indices:
        """The terms of the sum that is maximised."""
        if self.span == "window":
            return window_steps(steps, window, edges)
        return window_steps(steps, 1 if self.span == "step" else steps, "valid")

    def context_columns(self, contexts: Floats, windows: Indices) -> Floats:
        return gather(contexts if self.sees_contexts else contexts[:, :0], windows)

    def rows(
        self, contexts: Floats, actions: Floats, rewards: Floats, window: int, edges: str
    ) -> tuple[Floats, Floats, Indices]:
        """Inputs (the contexts, then the actions), rewards and newest steps of what was measured."""
        windows = self.windows(len(actions), window, edges)[-len(rewards) :]
        measured = ~np.isnan(rewards)
        if self.span == "sequence":
            # A missing reward counts as the mean of the rest; counting it as 0 would bias the total.
            windows = windows[: int(measured.any())]
            y = np.full(len(windows), rewards[measured].sum() * len(rewards) / max(1, measured.sum()))
        else:
            windows, y = windows[measured], rewards[measured]
        X = np.concatenate(
            [self.context_columns(contexts, windows), gather(actions[:, None], windows)], axis=1
        )
        return X, y, windows[:, -1]


_BY_NAME = {
    "exact": Algorithm("window", viterbi),
    "greedy": Algorithm("window", greedy),
    "refined": Algorithm("window", refined),
    "memoryless": Algorithm("step", viterbi),
    "per_step": Algorithm("step", viterbi, gp_per_step=True),
    "whole_sequence": Algorithm("sequence", greedy),
    "context_free": Algorithm("window", viterbi, sees_contexts=False),
}


def algorithm_named(name: str) -> Algorithm:
    if name not in ALGORITHMS:
        raise ValueError(f"No algorithm is called {name!r}. There are: {', '.join(ALGORITHMS)}.")
    return _BY_NAME[name]
