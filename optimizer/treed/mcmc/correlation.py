"""The separable power correlation, exp(-Σ |Δᵢ|^power / rangeᵢ)."""

import math

import numpy as np

from optimizer.treed.mcmc.state import entry_point, vectorised

JITTER = 1e-8  # added to every nugget, so that repeated rows and noiseless data still factorise
_TAYLOR = tuple(1 / math.factorial(k) for k in range(11, -1, -1))


@vectorised
def _decay(distance: float) -> float:
    """exp(-distance) to 1e-13. Unlike the library's exp, this compiles to SIMD instructions."""
    small = min(distance, 40.0) * (-1 / 128)
    value = 0.0
    for k in range(len(_TAYLOR)):
        value = value * small + _TAYLOR[k]
    for _ in range(7):
        value *= value
    return value


@vectorised
def fill_row(out: np.ndarray, x: np.ndarray, point: np.ndarray, ranges: np.ndarray, power: float) -> None:
    """The correlation of a point (d,) with the last len(out) columns of x (d, n)."""
    first = x.shape[1] - len(out)
    for j in range(len(out)):
        out[j] = 0.0
    for column in range(len(x)):
        weight, here = 1 / ranges[column], point[column]
        if weight == 0:
            continue
        others = x[column][first:]
        if power == 2:
            for j in range(len(out)):
                out[j] += weight * (others[j] - here) * (others[j] - here)
        else:
            for j in range(len(out)):
                out[j] += weight * abs(others[j] - here) ** power
    for j in range(len(out)):
        out[j] = _decay(out[j])


@entry_point
def correlation(points: np.ndarray, x: np.ndarray, ranges: np.ndarray, power: float) -> np.ndarray:
    """(p, n), between points (p, d) and x (d, n)."""
    out = np.empty((len(points), x.shape[1]))
    for i in range(len(points)):
        fill_row(out[i], x, points[i], ranges, power)
    return out
