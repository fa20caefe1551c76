"""Where on the bed the next print goes."""

from collections.abc import Sequence

import numpy as np

from service.errors import InputError
from service.settings import Point, Rectangle

_GRID_MM = 0.1  # cells lie on a grid, so that origins are round numbers in the G-code
_SLACK_MM = 1e-6


def check_fits(footprint_mm: Rectangle, area_mm: Rectangle) -> None:
    if find_origin(footprint_mm, area_mm, []) is None:
        needs, has = (np.maximum(np.subtract(box[2:], box[:2]), 0) for box in (footprint_mm, area_mm))
        raise InputError(
            f"The shape is too large for the bed: with its purge line and margins it needs {needs[0]:.0f} x "
            f"{needs[1]:.0f} mm, and the print area within sight is {has[0]:.0f} x {has[1]:.0f} mm."
        )


def find_origin(
    footprint_mm: Rectangle,
    area_mm: Rectangle,
    used: Sequence[Rectangle],
    rng: np.random.Generator | None = None,
) -> Point | None:
    """What to add to a footprint to put it in the lowest, then leftmost, free place; None if the bed is full.

    With `rng` it takes any free place at random, so that no treatment gets one corner of the bed to itself.
    """
    cells = np.reshape(used, (-1, 4))
    origins, overlaps = [], []
    for axis in (0, 1):
        low, high = footprint_mm[axis], footprint_mm[axis + 2]
        edges = np.append(cells[:, axis + 2], area_mm[axis])
        if rng:
            pitch = np.ceil((high - low) / _GRID_MM - _SLACK_MM) * _GRID_MM
            edges = np.append(edges, np.arange(area_mm[axis], area_mm[axis + 2], pitch))
        along = np.unique(np.round(np.ceil((edges - low) / _GRID_MM - _SLACK_MM) * _GRID_MM, 6))
        along = along[along + high <= area_mm[axis + 2] + _SLACK_MM]
        origins.append(along)
        starts_before = along[:, None] + low < cells[:, axis + 2] - _SLACK_MM
        overlaps.append((starts_before & (along[:, None] + high > cells[:, axis] + _SLACK_MM)).astype(float))
    free = np.argwhere(overlaps[1] @ overlaps[0].T == 0)
    if not len(free):
        return None
    row, column = free[rng.integers(len(free)) if rng else 0]
    return float(origins[0][column]), float(origins[1][row])


def cell_at(footprint_mm: Rectangle, origin_mm: Point) -> Rectangle:
    x, y = origin_mm
    return footprint_mm[0] + x, footprint_mm[1] + y, footprint_mm[2] + x, footprint_mm[3] + y
