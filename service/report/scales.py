"""From data to pixels."""

import math
from dataclasses import dataclass

import numpy as np

from optimizer.printing import Floats


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    start_px: float
    end_px: float

    def __call__(self, values: Floats | float) -> Floats:
        share = (np.asarray(values, dtype=float) - self.low) / (self.high - self.low)
        return self.start_px + share * (self.end_px - self.start_px)


def extent(*arrays: Floats) -> tuple[float, float]:
    """The range of the finite values. It is never empty."""
    values = np.concatenate([np.empty(0), *arrays])
    values = values[np.isfinite(values)]
    low, high = (float(values.min()), float(values.max())) if len(values) else (0.0, 0.0)
    return (low, high) if high > low else (low, low + 1)


def round_ticks(low: float, high: float, count: int, least_step: float = 0) -> list[float]:
    """About `count` multiples of 1, 2 or 5 times a power of ten, which enclose the range."""
    rough = max((high - low) / count, least_step)
    decade = 10.0 ** math.floor(math.log10(rough))
    step = next(factor * decade for factor in (1, 2, 5, 10) if factor * decade >= rough * (1 - 1e-9))
    first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
    return [float(f"{index * step:.12g}") for index in range(first, last + 1)]


def visible(x_px: Floats, y_px: Floats, most: int) -> np.ndarray:
    """Indices that draw like the whole series: past `most` points, each pixel column's lowest and highest."""
    if len(x_px) <= most:
        return np.arange(len(x_px))
    known = np.flatnonzero(np.isfinite(y_px))
    order = known[np.lexsort((y_px[known], np.floor(x_px[known])))]
    edges = np.flatnonzero(np.diff(np.floor(x_px[order]), prepend=-np.inf, append=np.inf))
    return np.unique(order[np.concatenate([edges[:-1], edges[1:] - 1])])
