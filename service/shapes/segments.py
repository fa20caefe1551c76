"""Cuts a shape into the straight moves that are planned, printed and measured."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from service.shapes import limits
from service.shapes.cutting import Track, cut
from service.shapes.shape import Bounds, Floats, Shape, ShapeError, as_xy, bounds_of

DEFAULT_WIDTH_MM = 1.0
DEFAULT_SPEED_MM_S = 10.0
_SHORTEST_MM = 1e-3  # G-code has three decimals


@dataclass(frozen=True, eq=False)
class Segments:
    start_mm: Floats  # (T, 2)
    end_mm: Floats  # (T, 2)
    target_mm: Floats  # (T,) the width wanted
    speed_mm_s: Floats
    length_mm: Floats
    turn_rad: Floats  # at the segment's start, positive to the left; 0 where a stroke begins
    stroke: NDArray[np.int64]  # counts up from 0
    place: Floats  # of the segment's middle in its stroke, from 0 to 1

    def __len__(self) -> int:
        return len(self.length_mm)

    @property
    def bounds_mm(self) -> Bounds:
        """Of the centre line: x0, y0, x1, y1."""
        return bounds_of(np.concatenate([self.start_mm, self.end_mm]))

    def shifted(self, offset_mm: ArrayLike) -> Self:
        offset = np.asarray(offset_mm, dtype=float)
        return replace(self, start_mm=self.start_mm + offset, end_mm=self.end_mm + offset)


def segment(shape: Shape, width_mm: float | None = None, speed_mm_s: float | None = None) -> Segments:
    """The width and the speed serve wherever the drawing gives none."""
    limits.check_length(shape.length_mm, shape.size_mm)
    width_mm = DEFAULT_WIDTH_MM if width_mm is None else width_mm
    speed_mm_s = DEFAULT_SPEED_MM_S if speed_mm_s is None else speed_mm_s
    for what, value, (low, high), unit in (
        ("width", width_mm, limits.WIDTH_RANGE_MM, "mm"),
        ("speed", speed_mm_s, limits.SPEED_RANGE_MM_S, "mm/s"),
    ):
        if not low <= value <= high:
            raise ShapeError(f"The {what} must be between {low:g} and {high:g} {unit}, not {value:g}.")

    track = Track.of(shape, width_mm, speed_mm_s)
    cuts_mm = cut(track)
    ends = track.at(cuts_mm)
    edge = np.searchsorted(track.along_mm, (cuts_mm[:-1] + cuts_mm[1:]) / 2) - 1
    printed = ~track.is_travel[edge] & (np.abs(np.diff(ends)) >= _SHORTEST_MM)
    if not printed.any():
        raise ShapeError("The drawing is too small to print. Set its size or its units.")

    start, end = ends[:-1][printed], ends[1:][printed]
    length_mm = np.abs(end - start)
    _, first, stroke = np.unique(
        np.cumsum(track.is_travel)[edge][printed], return_index=True, return_inverse=True
    )
    turn_rad = np.angle((end - start) * np.roll(end - start, 1).conj()).round(9) + 0.0
    turn_rad[first] = 0
    before_mm = np.cumsum(length_mm) - length_mm
    return Segments(
        start_mm=as_xy(start),
        end_mm=as_xy(end),
        target_mm=track.means(track.width_mm, cuts_mm)[printed],
        speed_mm_s=track.means(track.speed_mm_s, cuts_mm)[printed],
        length_mm=length_mm,
        turn_rad=turn_rad,
        stroke=stroke.astype(np.int64),
        place=(before_mm - before_mm[first][stroke] + length_mm / 2) / np.bincount(stroke, length_mm)[stroke],
    )
