"""The exact maximum of the summed UCB, in time linear in the number of steps.

The sum is a chain: what came earlier matters only through the last w − 1 choices, which are the state.
"""

import numpy as np

from optimizer.delayed.objective import SummedUcb
from optimizer.delayed.windows import Indices
from optimizer.printing import Floats

MAX_WINDOW_CHOICES = 1_000_000
MAX_CYCLIC_CHOICES = 10_000_000
MAX_TOTAL_CHOICES = 2_000_000_000


def check_size(levels: int, window: int, cyclic: bool, steps: int = 1) -> None:
    # A cycle is searched once from every state.
    exponent, limit = (2 * window - 1, MAX_CYCLIC_CHOICES) if cyclic else (window, MAX_WINDOW_CHOICES)
    limit = min(limit, MAX_TOTAL_CHOICES // steps)
    if levels**exponent > limit:
        raise ValueError(
            f"An exact search with {levels} levels and a window of {window} weighs {levels}^{exponent} "
            f'choices at each step, and the limit here is {limit:,}. Use algorithm="refined".'
        )


def viterbi(objective: SummedUcb) -> Indices:
    levels, width = len(objective.levels), objective.windows.shape[1]
    states = levels ** (width - 1)
    cyclic = objective.cyclic
    check_size(levels, width, cyclic, objective.steps)
    value = np.zeros(1)
    if cyclic:
        closing = _best_closing_state(objective, states)
        value = np.where(np.arange(states) == closing, 0.0, -np.inf)

    dropped = []  # for each full window, the best oldest choice given the state after it
    for window in range(len(objective.windows)):
        value = (value[:, None] + objective.table(window).reshape(-1, levels)).ravel()
        if len(value) > states:
            by_oldest = value.reshape(levels, states)
            dropped.append(by_oldest.argmax(axis=0).astype(np.min_scalar_type(levels)))
            value = by_oldest.max(axis=0)

    state = closing if cyclic else int(value.argmax())
    newest_first = []
    for oldest in reversed(dropped):
        state, choice = divmod(int(oldest[state]) * states + state, levels)
        newest_first.append(choice)
    while len(newest_first) < objective.steps:
        state, choice = divmod(state, levels)
        newest_first.append(choice)
    return np.array(newest_first[::-1])


def _best_closing_state(objective: SummedUcb, states: int) -> int:
    """A cycle ends in the state that it began in. Row s follows the paths that began in state s."""
    levels = len(objective.levels)
    value: Floats = np.where(np.eye(states, dtype=bool), 0.0, -np.inf)
    for window in range(len(objective.windows)):
        extended = value[:, :, None] + objective.table(window).reshape(states, levels)
        value = extended.reshape(states, levels, states).max(axis=1)
    return int(value.diagonal().argmax())
