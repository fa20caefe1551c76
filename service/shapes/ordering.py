"""Orders strokes for short travel, because a lifted tip goes on oozing."""

import numpy as np

from service.shapes import limits
from service.shapes.shape import Points, Stroke, as_complex

_COMPARISONS = 20_000_000  # bounds the 2-opt passes by work done, so that the result never depends on time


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
    for _ in range(min(10, _COMPARISONS // len(strokes) ** 2)):
        if not _reverse_stretches(tour, ends):
            break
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


def _reverse_stretches(tour: np.ndarray, ends: Points) -> bool:
    """One pass of 2-opt, in place: prints a stretch of the tour backwards wherever that saves travel."""
    improved, stale = False, True
    for first in range(len(tour)):
        if stale:
            entries, exits = ends[tour], ends[tour ^ 1]
            onward = np.r_[np.abs(entries[1:] - exits[:-1]), 0]
        saved = onward[first:].copy()
        saved[:-1] -= np.abs(entries[first + 1 :] - entries[first])
        if first:
            saved += onward[first - 1] - np.abs(exits[first:] - exits[first - 1])
        if stale := bool(saved.max() > 1e-6):
            stop = first + int(saved.argmax()) + 1
            tour[first:stop] = tour[first:stop][::-1] ^ 1
            improved = True
    return improved
