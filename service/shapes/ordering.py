"""Orders strokes for short travel, because a lifted tip goes on oozing."""

import numpy as np

from service.shapes import limits
from service.shapes.shape import Points, Stroke, as_complex

_PASSES = 3  # of 2-opt; more gain next to nothing


def order(strokes: list[Stroke]) -> list[Stroke]:
    """Nearest neighbour or the file's order, whichever is shorter, improved by 2-opt."""
    limits.check_count(len(strokes), limits.MAX_STROKES, "strokes")
    if len(strokes) < 2:
        return strokes
    # A tour lists the end by which each stroke is entered: 2i is its start, and 2i + 1 its finish.
    ends = as_complex(np.concatenate([stroke.points_mm[[0, -1]] for stroke in strokes]))
    tour = min(
        np.arange(0, len(ends), 2),
        _nearest_neighbour(ends),
        key=lambda tour: np.abs(ends[tour[1:]] - ends[tour[:-1] ^ 1]).sum().round(6),
    )
    unsettled = np.ones(len(strokes), dtype=bool)
    for _ in range(_PASSES):
        if unsettled.any():
            _reverse_stretches(tour, ends, unsettled)
    return [
        strokes[end // 2].reversed() if ends[end] != ends[end & ~1] else strokes[end // 2]
        for end in tour.tolist()
    ]


def _nearest_neighbour(ends: Points) -> np.ndarray:
    x, y = ends.real.copy(), ends.imag.copy()
    tour = [0]
    for _ in range(len(ends) // 2 - 1):
        x[tour[-1]] = x[tour[-1] ^ 1] = np.inf
        here = ends[tour[-1] ^ 1]
        tour.append(int(((x - here.real) ** 2 + (y - here.imag) ** 2).argmin()))
    return np.array(tour)


def _reverse_stretches(tour: np.ndarray, ends: Points, unsettled: np.ndarray) -> None:
    """One pass of 2-opt, in place: prints a stretch of the tour backwards wherever that saves travel.

    Only the travels that touch an unsettled stroke are tried, and a change unsettles its neighbours again.
    """
    stale = True
    for gap in range(len(tour) + 1):  # the travel before that stroke; the first and the last are free
        around = tour[max(gap - 1, 0) : gap + 1] // 2
        if not unsettled[around].any():
            continue
        unsettled[around[0]] = False
        if stale:
            leaves, arrives = ends[tour ^ 1], ends[tour]
            travel = np.r_[0, np.abs(arrives[1:] - leaves[:-1]), 0]
        saved = travel + travel[gap]
        if gap:
            saved[1:] -= np.abs(leaves - leaves[gap - 1])
        if gap < len(tour):
            saved[:-1] -= np.abs(arrives - arrives[gap])
        saved[gap] = 0
        other = int(saved.argmax())
        if stale := bool(saved[other] > 1e-6):
            first, stop = sorted((gap, other))
            tour[first:stop] = tour[first:stop][::-1] ^ 1
            unsettled[tour[[first, stop - 1]] // 2] = True
