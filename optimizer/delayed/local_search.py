"""Searches whose cost does not grow as levels ** window."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from optimizer.delayed.objective import SummedUcb
from optimizer.delayed.windows import PAD, Indices

MAX_ENUMERATED = 100_000
MAX_SWEEPS = 50
ROUNDING = 1e-12


def greedy(objective: SummedUcb) -> Indices:
    """The best first window, then the best newest step of each later one. Wrapping windows are ignored."""
    choices = np.zeros(objective.steps, dtype=np.intp)
    first = min(objective.windows.shape[1], objective.steps) - 1 if objective.cyclic else 0
    _choose_whole_window(objective, first, choices)
    for window in range(first + 1, len(objective.windows)):
        step = objective.windows[window, -1]
        choices[step] = _best_level(objective, [window], step, choices)
    return choices


def refined(objective: SummedUcb) -> Indices:
    """The greedy choices, changed one at a time for as long as that raises the summed UCB."""
    choices = greedy(objective)
    _climb(objective, range(len(objective.windows)), choices)
    return choices


def _choose_whole_window(objective: SummedUcb, window: int, choices: Indices) -> None:
    members = objective.windows[window]
    steps = members[members != PAD][-objective.steps :]
    shape = (len(objective.levels),) * len(steps)
    if len(objective.levels) ** len(steps) > MAX_ENUMERATED:
        starts = objective.starts(window)[:, -len(steps) :]
        choices[steps] = _best_of(objective, window, starts)
        _climb(objective, [window], choices)
    elif objective.cyclic and len(steps) < len(members):  # a short cycle repeats steps within a window
        choices[steps] = _best_of(objective, window, np.indices(shape).reshape(len(steps), -1).T)
    else:
        choices[steps] = np.unravel_index(objective.table(window).argmax(), shape)


def _best_of(objective: SummedUcb, window: int, candidates: Indices) -> Indices:
    """Candidates (m, k) are choices for the sequence's first k steps."""
    return candidates[objective.scores([window], candidates[:, objective.windows[[window]]]).argmax()]


def _climb(objective: SummedUcb, windows: Iterable[int], choices: Indices) -> None:
    """Coordinate ascent in place, first step to last, coming back only to the neighbours of a change."""
    holding: dict[int, list[int]] = defaultdict(list)
    for window in windows:
        for step in set(objective.windows[window].tolist()) - {PAD}:
            holding[step].append(window)
    unsettled = np.ones(objective.steps, dtype=bool)
    steps = sorted(holding)
    for _ in range(MAX_SWEEPS):
        if not unsettled[steps].any():
            return
        for step in steps:
            if unsettled[step]:
                best = _best_level(objective, holding[step], step, choices)
                if best != choices[step]:
                    choices[step] = best
                    neighbours = objective.windows[holding[step]]
                    unsettled[neighbours[neighbours != PAD]] = True
                unsettled[step] = False


def _best_level(objective: SummedUcb, windows: list[int], step: int, choices: Indices) -> int:
    """The present choice wins a tie, so that rounding cannot make a climb go round in circles."""
    members = objective.windows[windows]
    each_level = np.arange(len(objective.levels))[:, None, None]
    scores = objective.scores(windows, np.where(members == step, each_level, choices[members]))
    best, present = int(scores.argmax()), int(choices[step])
    return best if scores[best] - scores[present] > ROUNDING * abs(scores[present]) else present
