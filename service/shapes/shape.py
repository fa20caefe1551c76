"""A shape is strokes: polylines in mm, with +Y up."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from service.errors import InputError

Floats = NDArray[np.float64]
Points = NDArray[np.complex128]  # x + iy, which keeps plane geometry short
Bounds = tuple[float, float, float, float]  # x0, y0, x1, y1


class ShapeError(InputError):
    """A drawing cannot be read, or cannot be printed as it is."""


@dataclass(frozen=True, eq=False)
class Stroke:
    """What is printed without lifting the tip. A closed outline ends on its first point."""

    points_mm: Floats  # (n, 2)
    width_mm: Floats  # (n - 1,) NaN where the drawing gives none
    speed_mm_s: Floats  # (n - 1,) likewise

    @classmethod
    def through(
        cls, points_mm: ArrayLike, width_mm: ArrayLike = np.nan, speed_mm_s: ArrayLike = np.nan
    ) -> Self:
        """Takes a width and a speed for each edge, or one for all."""
        points = np.array(points_mm, dtype=float)
        edges = len(points) - 1
        return cls(points, np.full(edges, width_mm, dtype=float), np.full(edges, speed_mm_s, dtype=float))

    @cached_property
    def length_mm(self) -> float:
        edges = self.points_mm[1:] - self.points_mm[:-1]
        return float(np.hypot(edges[:, 0], edges[:, 1]).sum())

    def reversed(self) -> Self:
        return type(self)(self.points_mm[::-1], self.width_mm[::-1], self.speed_mm_s[::-1])


@dataclass(frozen=True, eq=False)
class Shape:
    name: str
    strokes: tuple[Stroke, ...]  # in the order of printing
    notes: tuple[str, ...] = ()  # what was left out or assumed in reading it

    @property
    def length_mm(self) -> float:
        return sum(stroke.length_mm for stroke in self.strokes)

    @property
    def bounds_mm(self) -> Bounds:
        """Of the centre line: x0, y0, x1, y1."""
        return bounds_of(np.concatenate([stroke.points_mm for stroke in self.strokes]))

    @property
    def size_mm(self) -> tuple[float, float]:
        x0, y0, x1, y1 = self.bounds_mm
        return x1 - x0, y1 - y0

    def to_data(self) -> dict[str, Any]:
        """Plain JSON, with null for NaN."""
        strokes = [
            {
                "points_mm": stroke.points_mm.tolist(),
                "width_mm": _with_nulls(stroke.width_mm),
                "speed_mm_s": _with_nulls(stroke.speed_mm_s),
            }
            for stroke in self.strokes
        ]
        return {"name": self.name, "strokes": strokes, "notes": list(self.notes)}

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        return cls(
            data["name"], tuple(Stroke.through(**stroke) for stroke in data["strokes"]), tuple(data["notes"])
        )


def bounds_of(points_mm: Floats) -> Bounds:
    (x0, y0), (x1, y1) = points_mm.min(axis=0).tolist(), points_mm.max(axis=0).tolist()
    return x0, y0, x1, y1


def as_complex(xy: Floats) -> Points:
    return xy[:, 0] + 1j * xy[:, 1]


def as_xy(points: Points) -> Floats:
    return np.column_stack([points.real, points.imag])


def _with_nulls(values: Floats) -> list[float | None] | None:
    missing = np.isnan(values)
    return None if missing.all() else np.where(missing, np.array(None), values).tolist()
