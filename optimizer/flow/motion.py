"""How long the head takes over each piece of a path, when its acceleration is limited."""

import numpy as np
from numpy.typing import NDArray

from optimizer.printing import Floats

JUNCTION_DEVIATION_MM = 0.02  # typical of firmware; the fitted `corner_time` scales its effect


def corner_speed_mm_s(turn_rad: Floats, acceleration_mm_s2: float) -> Floats:
    cosine = np.abs(np.cos(turn_rad / 2))
    return np.sqrt(acceleration_mm_s2 * JUNCTION_DEVIATION_MM * cosine / np.maximum(1 - cosine, 1e-12))


def piece_seconds(
    length_mm: Floats,
    speed_mm_s: Floats,
    entry_mm_s: Floats,
    begins_stroke: NDArray[np.bool_],
    acceleration_mm_s2: float,
) -> Floats:
    """Trapezoidal profiles, entering no piece faster than `entry_mm_s`, and at rest between strokes."""
    entry = np.minimum(entry_mm_s, np.minimum(speed_mm_s, np.roll(speed_mm_s, 1)))
    squared = np.append(np.where(begins_stroke, 0.0, entry), 0.0) ** 2
    # The firmware's forward and backward passes are running minima of v² ∓ 2as.
    reach = 2 * acceleration_mm_s2 * np.append(0.0, np.cumsum(length_mm))
    squared = np.minimum.accumulate(squared - reach) + reach
    squared = np.minimum.accumulate((squared + reach)[::-1])[::-1] - reach
    ends = np.sqrt(np.maximum(squared, 0.0))
    first, last = ends[:-1], ends[1:]
    peak = np.minimum(speed_mm_s, np.sqrt(acceleration_mm_s2 * length_mm + (first**2 + last**2) / 2))
    lost = ((peak - first) ** 2 + (peak - last) ** 2) / (2 * acceleration_mm_s2)
    return (length_mm + lost) / peak
