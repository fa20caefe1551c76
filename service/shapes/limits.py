"""Limits on drawings, all well above what fits on a bed or in a syringe."""

import numpy as np

from service.shapes.shape import ShapeError

MAX_FILE_BYTES = 20_000_000
MAX_POINTS = 500_000
MAX_GCODE_LINES = 1_000_000
MAX_ELEMENTS = 100_000  # SVG elements, DXF entities or loose lines, counting every reuse
MAX_NESTING = 100  # of groups, reused elements and blocks
MAX_STROKES = 5_000  # after joining
MAX_SEGMENTS = 50_000
MAX_LENGTH_MM = 100_000
MAX_COORDINATE_MM = 1e9
WIDTH_RANGE_MM = (0.01, 50.0)
SPEED_RANGE_MM_S = (0.01, 1000.0)


def check_count(count: float, limit: int, what: str) -> None:
    if not count <= limit:
        raise ShapeError(f"The drawing has more than {limit:,} {what}, which is the limit.")


def check_length(length_mm: float, size_mm: tuple[float, float]) -> None:
    if not length_mm <= MAX_LENGTH_MM:
        raise ShapeError(
            f"The drawing measures {size_mm[0]:.6g} x {size_mm[1]:.6g} mm and has {length_mm / 1000:.4g} m "
            f"of line; the limit is {MAX_LENGTH_MM / 1000:g} m. Set its size or its units."
        )


def check_coordinates(values_mm: np.ndarray) -> None:
    if not (np.abs(values_mm) <= MAX_COORDINATE_MM).all():
        raise ShapeError(f"A coordinate is not a number, or is beyond {MAX_COORDINATE_MM:g} mm.")
