"""Decides where segments end: at corners, at steps in width or speed, and evenly in between."""

from dataclasses import dataclass
from itertools import count
from typing import Self

import numpy as np
from numpy.typing import NDArray

from service.shapes.limits import MAX_SEGMENTS, check_count
from service.shapes.shape import Floats, Points, Shape, as_complex

Mask = NDArray[np.bool_]

SEGMENT_MM = 2.0
CHORD_TOLERANCE_MM = 0.048  # flattening the drawing's curves took the rest of 0.05
_SHARP_RAD = np.radians(25)
_GENTLE_RAD = np.radians(3)
_CORNER_SPACING_MM = 0.1  # corners that are closer than this are one corner
_LARGE_STEP = 0.15  # a relative change that is never part of a taper
_EVEN_ATTEMPTS = 6  # at respacing whole runs; after that, chords that still stray are halved
_TRAVEL_MM = 4.0  # longer than any window below, so that no stroke sees its neighbour


@dataclass(frozen=True)
class Track:
    """All strokes end to end, with a travel edge between them, so that one pass cuts them all."""

    points: Points  # (n,)
    along_mm: Floats  # (n,) strictly rising
    is_travel: Mask  # (n - 1,)
    width_mm: Floats  # (n - 1,)
    speed_mm_s: Floats  # (n - 1,)

    @classmethod
    def of(cls, shape: Shape, width_mm: float, speed_mm_s: float) -> Self:
        points = as_complex(np.concatenate([stroke.points_mm for stroke in shape.strokes]))
        joints = np.cumsum([len(stroke.width_mm) for stroke in shape.strokes], dtype=int)[:-1]

        def per_edge(arrays: list[Floats], default: float) -> Floats:
            return np.nan_to_num(np.insert(np.concatenate(arrays), joints, default), nan=default)

        is_travel = np.insert(np.zeros(len(points) - len(shape.strokes), dtype=bool), joints, True)
        lengths = np.where(is_travel, _TRAVEL_MM, np.abs(np.diff(points)))
        real = lengths > 1e-9
        return cls(
            points[np.r_[True, real]],
            np.r_[0, np.cumsum(lengths[real])],
            is_travel[real],
            per_edge([stroke.width_mm for stroke in shape.strokes], width_mm)[real],
            per_edge([stroke.speed_mm_s for stroke in shape.strokes], speed_mm_s)[real],
        )

    def at(self, along_mm: Floats) -> Points:
        return np.interp(along_mm, self.along_mm, self.points)

    def means(self, values: Floats, cuts_mm: Floats) -> Floats:
        """The edges' values, averaged by length between each cut and the next."""
        integral = np.r_[0, np.cumsum(values * np.diff(self.along_mm))]
        return (np.diff(np.interp(cuts_mm, self.along_mm, integral)) / np.diff(cuts_mm)).round(6)


def cut(track: Track) -> Floats:
    """The distances along the track at which segments meet, its two ends included."""
    if len(track.points) < 2:
        return track.along_mm
    stroke_ends = np.r_[True, track.is_travel] | np.r_[track.is_travel, True]
    breaks = stroke_ends | _corners(track, stroke_ends)
    for values in (track.width_mm, track.speed_mm_s):
        breaks |= _steps(track, values, stroke_ends)
    breaks_mm = track.along_mm[breaks]

    # A run may be a quarter of a segment too long before it gets another.
    counts = np.maximum(np.ceil(np.diff(breaks_mm) / SEGMENT_MM - 0.25), 1)
    counts[track.is_travel[breaks[:-1]]] = 1
    cuts_mm = _spread(track, breaks_mm, counts)

    for attempt in count():
        errors_mm = _chord_errors(track, cuts_mm)
        too_far = errors_mm > CHORD_TOLERANCE_MM
        if not too_far.any():
            break
        if attempt >= _EVEN_ATTEMPTS:
            cuts_mm = _spread(track, cuts_mm, np.where(too_far, 2.0, 1.0))
            continue
        # A chord's error grows as its length squared, which says how many segments each stretch deserves.
        progress = np.r_[0, np.cumsum(np.where(too_far, np.sqrt(errors_mm / (0.8 * CHORD_TOLERANCE_MM)), 1))]
        at_breaks = np.interp(breaks_mm, cuts_mm, progress)
        cuts_mm = np.interp(_spread(track, at_breaks, np.ceil(np.diff(at_breaks) - 1e-6)), progress, cuts_mm)
    return cuts_mm


def _spread(track: Track, marks: Floats, counts: Floats) -> Floats:
    """Divides the span from each mark to the next into its count of equal parts."""
    check_count(counts.sum() - track.is_travel.sum(), MAX_SEGMENTS, "segments")
    return np.interp(np.arange(counts.sum() + 1), np.r_[0, np.cumsum(counts)], marks)


def _chord_errors(track: Track, cuts_mm: Floats) -> Floats:
    """How far the drawing strays from each segment."""
    ends = track.at(cuts_mm)
    owner = np.clip(np.searchsorted(cuts_mm, track.along_mm) - 1, 0, len(cuts_mm) - 2)
    chord, offset = np.diff(ends)[owner], track.points - ends[owner]
    share = np.clip((offset * chord.conj()).real / np.maximum(np.abs(chord) ** 2, 1e-18), 0, 1)
    errors = np.zeros(len(cuts_mm) - 1)
    np.maximum.at(errors, owner, np.abs(offset - share * chord))
    return errors


def _corners(track: Track, stroke_ends: Mask) -> Mask:
    """A corner turns as much seen from close by as from afar. Noise fades with distance; a curve grows."""
    along = track.along_mm
    stroke_start = np.maximum.accumulate(np.where(stroke_ends, along, 0))
    stroke_end = np.minimum.accumulate(np.where(stroke_ends, along, np.inf)[::-1])[::-1]

    def turn_within(reach_mm: float) -> Floats:
        before = track.at(np.maximum(along - reach_mm, stroke_start))
        after = track.at(np.minimum(along + reach_mm, stroke_end))
        return np.abs(np.angle((after - track.points) * (track.points - before).conj()))

    edges = np.diff(track.points)
    own = np.r_[0, np.abs(np.angle(edges[1:] * edges[:-1].conj())), 0]
    near, far = turn_within(0.2), turn_within(1.0)
    sharp = (near >= _SHARP_RAD) & (own >= 0.4 * near)
    gentle = (own >= _GENTLE_RAD) & (np.abs(near - own) <= 0.1 * own) & (np.abs(far - own) <= 0.1 * own)
    corners = (sharp | gentle) & (
        np.minimum(along - stroke_start, stroke_end - along) >= _CORNER_SPACING_MM / 2
    )

    found = np.flatnonzero(corners)
    crowded = np.diff(along[found]) < _CORNER_SPACING_MM
    first, second = found[:-1][crowded], found[1:][crowded]
    corners[np.where(near[first] < near[second], first, second)] = False
    return corners


def _steps(track: Track, values: Floats, stroke_ends: Mask) -> Mask:
    """A step is a change that is large, or stands alone. The many small changes of a taper are neither."""
    change = np.where(stroke_ends, 0, np.r_[0, np.abs(np.diff(np.log(values))), 0])
    total = np.r_[0, np.cumsum(change)]
    low, high = (np.searchsorted(track.along_mm, track.along_mm + reach_mm) for reach_mm in (-1.4, 1.4))
    return (change >= _LARGE_STEP) | ((change > 1e-6) & (change >= 0.6 * (total[high] - total[low])))
