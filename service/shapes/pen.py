"""Collects what a reader draws as cubic Béziers, and flattens them once the final size is known."""

import cmath
import math
from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from service.shapes import limits
from service.shapes.shape import Floats, Points, Stroke, as_xy

_FLATNESS_MM = 0.002
_ARC_STEP_RAD = math.pi / 4  # a cubic follows this much of a circle to 4 parts in a million
_SMALL_CURVE_FLATNESS = 5e-4  # of a curve's span, so that small curves keep their length too


class Pen:
    """Takes points as x + iy in the drawing's coordinates, and keeps them in mm."""

    def __init__(self) -> None:
        self.position = 0j
        self.width_mm = math.nan  # of the strokes that start from now on
        self._start = 0j
        self._is_down = False
        self._axes = (1 + 0j, 1j, 0j)
        self._curves: list[tuple[complex, complex, complex, complex]] = []
        self._stroke_starts: list[int] = []
        self._stroke_widths: list[float] = []
        self._placements: list[tuple[complex, complex, complex]] = []

    @property
    def is_blank(self) -> bool:
        return not self._curves

    def place(self, x_axis: complex, y_axis: complex, origin: complex) -> None:
        """Says where the coordinates of the next strokes lie, in mm."""
        self._axes = (x_axis, y_axis, origin)

    def move(self, to: complex) -> None:
        self.position = self._start = to
        self._is_down = False

    def line(self, to: complex) -> None:
        third = (to - self.position) / 3
        self.cubic(self.position + third, to - third, to)

    def polyline(self, points: Iterable[complex]) -> None:
        for index, point in enumerate(points):
            (self.line if index else self.move)(point)

    def quadratic(self, control: complex, to: complex) -> None:
        self.cubic((self.position + 2 * control) / 3, (to + 2 * control) / 3, to)

    def cubic(self, first: complex, second: complex, to: complex) -> None:
        if not self._is_down:
            self._is_down = True
            self._stroke_starts.append(len(self._curves))
            self._stroke_widths.append(self.width_mm)
            self._placements.append(self._axes)
            limits.check_count(len(self._placements), limits.MAX_ELEMENTS, "separate lines")
        self._curves.append((self.position, first, second, to))
        self.position = to
        limits.check_count(len(self._curves), limits.MAX_POINTS, "points")

    def arc(self, radial: complex, tangential: complex, sweep_rad: float, to: complex) -> None:
        """Follows centre + radial cos t + tangential sin t from here, and lands exactly on `to`."""
        centre = self.position - radial
        steps = max(1, math.ceil(abs(sweep_rad) / _ARC_STEP_RAD - 1e-9))
        handle = 4 / 3 * math.tan(sweep_rad / steps / 4)
        turn = cmath.rect(1, sweep_rad / steps)
        for step in range(1, steps + 1):
            first = self.position + handle * tangential
            radial, tangential = (
                radial * turn.real + tangential * turn.imag,
                tangential * turn.real - radial * turn.imag,
            )
            end = to if step == steps else centre + radial
            self.cubic(first, end - handle * tangential, end)

    def close(self) -> None:
        if self.position != self._start:
            self.line(self._start)
        self._is_down = False

    def nodes_mm(self) -> Points:
        """The ends of all curves, which lie on the drawing."""
        return self._placed()[:, ::3].ravel()

    def strokes(self, size_mm: float | None) -> list[Stroke]:
        """`size_mm` scales the longer side, and any widths with it."""
        if self.is_blank:
            return []
        curves, scale = self._placed(), 1.0
        limits.check_coordinates(curves)
        if size_mm is not None and (rough_mm := _longer_side(_flatten(curves, np.full(len(curves), 4))[0])):
            scale = size_mm / rough_mm
        points, firsts = _flatten(curves, _pieces_needed(curves * scale))
        if size_mm is not None and rough_mm:
            scale = size_mm / _longer_side(np.r_[points, curves[:, 3]])

        # Each curve gave its points but the last, so a stroke still needs its own end.
        stroke_ends = np.array([*self._stroke_starts[1:], len(curves)])
        xy = as_xy(np.insert(points, firsts[stroke_ends], curves[stroke_ends - 1, 3]) * scale).round(6) + 0.0
        cuts = [0, *(firsts[stroke_ends] + np.arange(1, len(stroke_ends) + 1)).tolist()]
        widths = np.repeat(np.array(self._stroke_widths) * scale, np.diff(cuts)).round(6)
        speeds = np.full(len(xy), np.nan)
        return [Stroke(xy[a:b], widths[a : b - 1], speeds[a : b - 1]) for a, b in pairwise(cuts)]

    def _placed(self) -> Points:
        curves = np.array(self._curves)
        counts = np.diff([*self._stroke_starts, len(curves)])
        x_axis, y_axis, origin = np.repeat(np.array(self._placements), counts, axis=0).T[..., None]
        return curves.real * x_axis + curves.imag * y_axis + origin


def _longer_side(points: Points) -> float:
    return float(max(np.ptp(points.real), np.ptp(points.imag)))


def _pieces_needed(curves: Points) -> Floats:
    """Wang's bound on the equal steps that keep a cubic's chords within the flatness."""
    bend = np.abs(np.diff(curves, 2, axis=1)).max(axis=1)
    span = np.abs(np.diff(curves, axis=1)).sum(axis=1)
    flatness = np.clip(span * _SMALL_CURVE_FLATNESS, _FLATNESS_MM / 10, _FLATNESS_MM)
    pieces = np.maximum(np.ceil(np.sqrt(0.75 * bend / flatness)), 1)
    limits.check_count(pieces.sum(), limits.MAX_POINTS, "points at this size")
    return pieces


def _flatten(curves: Points, pieces: np.ndarray) -> tuple[Points, np.ndarray]:
    """The start of every piece, and where each curve's pieces begin among them."""
    counts = pieces.astype(int)
    firsts = np.r_[0, np.cumsum(counts)]
    t = (np.arange(firsts[-1]) - np.repeat(firsts[:-1], counts)) / np.repeat(counts, counts)
    p0, p1, p2, p3 = np.repeat(curves, counts, axis=0).T
    return (1 - t) ** 2 * ((1 - t) * p0 + 3 * t * p1) + t**2 * (3 * (1 - t) * p2 + t * p3), firsts
