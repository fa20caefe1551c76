"""The places along a track at which the bead is measured, and how much room each has."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numba import njit

from vision.scene import Track

SPACING_MM = 0.25
STROKE_BREAK_MM = 1e4  # added to the distance along the path between strokes, so that none are neighbours


@dataclass(frozen=True, eq=False)
class Stations:
    point_mm: np.ndarray  # (S, 2)
    normal: np.ndarray  # (S, 2), to the left
    length_mm: np.ndarray  # of the stretch that the station stands for
    along_mm: np.ndarray
    target_mm: np.ndarray
    segment: np.ndarray
    # (S, 2), right and left: how far out another part of the path becomes the nearer one. Ink past that
    # is not this station's. Both are 0 where the path runs over itself.
    room_mm: np.ndarray
    rival: np.ndarray  # the nearest station of another pass, or the station itself if none is near

    def __len__(self) -> int:
        return len(self.segment)

    def __getitem__(self, which: np.ndarray) -> Self:
        return type(self)(*(getattr(self, field.name)[which] for field in fields(self)))


def place_stations(track: Track, spacing_mm: float = SPACING_MM) -> Stations:
    step = track.end_mm - track.start_mm
    length = np.hypot(*step.T)
    counts = np.clip(np.rint(length / spacing_mm), 2, 400).astype(np.int64)
    first = np.concatenate([[0], np.cumsum(counts)])
    segment = np.repeat(np.arange(len(counts)), counts)
    fraction = (np.arange(first[-1]) - first[segment] + 0.5) / counts[segment]
    breaks = np.concatenate([[0], np.cumsum(track.stroke[1:] != track.stroke[:-1])])
    along = (np.cumsum(length) - length + STROKE_BREAK_MM * breaks)[segment] + fraction * length[segment]
    heading = np.arctan2(step[:, 1], step[:, 0])
    normal = np.column_stack([-np.sin(heading), np.cos(heading)])[segment]
    point = track.start_mm[segment] + fraction[:, None] * step[segment]
    target = track.target_mm[segment]
    middle = track.start_mm + step / 2
    near_mm = 5 * track.target_mm.max() + length.max()
    room, rival = _room(point, normal, along, target, first, middle, np.argsort(middle[:, 0]), near_mm)
    room[length[segment] == 0] = 0
    return Stations(point, normal, (length / counts)[segment], along, target, segment, room, rival)


def straight_direction(stations: Stations) -> np.ndarray | None:
    """The direction of a track whose segments are all parallel."""
    direction = stations.normal[0, ::-1] * (1, -1)
    return direction if np.abs(stations.normal @ direction).max() < 0.05 else None


def is_one_line(stations: Stations) -> bool:
    across_mm = stations.point_mm @ stations.normal[0]
    return straight_direction(stations) is not None and bool(np.ptp(across_mm) < stations.target_mm.min())


def spread(count: int, at_most: int) -> np.ndarray:
    """Indices spread evenly over `count` items."""
    chosen = min(count, at_most)
    return ((np.arange(chosen) + 0.5) * (count / max(chosen, 1))).astype(np.int64)


@njit(cache=True, fastmath=True)
def _room(
    point: np.ndarray,
    normal: np.ndarray,
    along: np.ndarray,
    target: np.ndarray,
    first: np.ndarray,
    middle: np.ndarray,
    by_x: np.ndarray,
    near_mm: float,
) -> tuple[np.ndarray, np.ndarray]:
    """The distance along each normal to the path's medial axis, and each station's rival."""
    room = np.full((len(point), 2), 1e3)
    rival, nearest = np.arange(len(point)), np.full(len(point), np.inf)
    low = 0
    for own in by_x:
        while middle[by_x[low], 0] < middle[own, 0] - near_mm:
            low += 1
        for other in by_x[low:]:
            if middle[other, 0] > middle[own, 0] + near_mm:
                break
            if other == own or abs(middle[other, 1] - middle[own, 1]) > near_mm:
                continue
            for s in range(first[own], first[own + 1]):
                for q in range(first[other], first[other + 1]):
                    dx, dy = point[q, 0] - point[s, 0], point[q, 1] - point[s, 1]
                    square, across = dx * dx + dy * dy, dx * normal[s, 0] + dy * normal[s, 1]
                    if square < nearest[s] and (along[q] - along[s]) ** 2 > 3 * square + target[q] ** 2:
                        rival[s], nearest[s] = q, square
                        if square < (0.3 * target[q]) ** 2:
                            room[s, 0] = room[s, 1] = 0.0
                    side = 1 if across > 0 else 0
                    if square < 2 * abs(across) * room[s, side]:
                        room[s, side] = square / (2 * abs(across))
    return room, rival


@njit(cache=True)
def running_median(values: np.ndarray, along_mm: np.ndarray, within_mm: float) -> np.ndarray:
    """The median of the values that are known within that distance along the stroke."""
    medians, window = np.full(len(values), np.nan), np.empty(len(values))
    low = 0
    for s in range(len(values)):
        while along_mm[low] < along_mm[s] - within_mm:
            low += 1
        count = 0
        for q in range(low, len(values)):
            if along_mm[q] > along_mm[s] + within_mm:
                break
            if not np.isnan(values[q]):
                at = count
                while at and window[at - 1] > values[q]:
                    window[at] = window[at - 1]
                    at -= 1
                window[at] = values[q]
                count += 1
        if count:
            medians[s] = (window[count // 2] + window[(count - 1) // 2]) / 2
    return medians
