"""Between the user's units and the sampler's."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

WIDEST_SCALE = 1e140


def checked_bounds(bounds: ArrayLike) -> np.ndarray:
    try:
        bounds = np.array(bounds, dtype=float)
    except TypeError, ValueError:
        raise ValueError(f"bounds must be a list of (low, high) pairs of numbers, not {bounds!r}.") from None
    if bounds.ndim != 2 or bounds.shape[1] != 2 or not len(bounds):
        raise ValueError(f"bounds must hold one (low, high) pair for each input, not shape {bounds.shape}.")
    if not (np.isfinite(bounds).all() and (bounds[:, 0] < bounds[:, 1]).all()):
        raise ValueError("Each pair of bounds must be finite, with low below high.")
    return bounds


@dataclass(frozen=True)
class Scaling:
    """Inputs go to the unit cube, less any that never vary; y goes to mean 0 and range 1."""

    box: np.ndarray  # (all inputs, 2)
    columns: np.ndarray  # the inputs that are kept
    y_mean: float
    y_range: float

    @classmethod
    def of(cls, X: np.ndarray, y: np.ndarray, bounds: ArrayLike | None) -> Scaling:
        corners = X
        if bounds is not None:
            bounds = checked_bounds(bounds)
            if len(bounds) != X.shape[1]:
                raise ValueError(f"X has {X.shape[1]} inputs, but there are bounds for {len(bounds)}.")
            corners = np.vstack([X, bounds.T])
        box = np.column_stack([corners.min(axis=0), corners.max(axis=0)])
        varying = np.flatnonzero(box[:, 0] < box[:, 1])
        columns = varying if len(varying) else np.zeros(1, int)
        y_range = float(np.ptp(y) or abs(y[0]) or 1.0)
        if not 1 / WIDEST_SCALE < y_range < WIDEST_SCALE:
            raise ValueError(
                f"y is of size {y_range:.3g}, too extreme for its variance to be held. Rescale it."
            )
        return cls(box, columns, float(y.mean()), y_range)

    @property
    def low(self) -> np.ndarray:
        return self.box[self.columns, 0]

    @property
    def width(self) -> np.ndarray:
        width = self.box[self.columns, 1] - self.low
        return np.where(width > 0, width, np.inf)

    def unit(self, X: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray((X[:, self.columns] - self.low) / self.width)
