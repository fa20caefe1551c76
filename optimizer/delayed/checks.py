"""Turns what a caller passes into arrays and numbers, or says what is wrong with it."""

from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike

from optimizer.printing import Floats

MAX_LEVELS = 10_000
LARGEST = 1e30  # squares of ratios of these still fit a double


def numbers(name: str, values: ArrayLike, *, allow_nan: bool = False) -> Floats:
    try:
        array = np.asarray(values, dtype=float)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"The {name} must be an array of numbers.") from error
    size = np.abs(array)
    if allow_nan and (size > LARGEST).any():
        raise ValueError(f"The {name} must be finite and within ±{LARGEST:g}, or NaN for not measured.")
    if not allow_nan and not (size <= LARGEST).all():
        raise ValueError(f"The {name} must be finite and within ±{LARGEST:g}, with no NaN.")
    return array


def distinct_levels(levels: ArrayLike) -> Floats:
    values = numbers("levels", levels)
    if values.ndim != 1 or len(np.unique(values)) != len(values) or not 2 <= len(values) <= MAX_LEVELS:
        raise ValueError(f"The levels must be a flat list of 2 to {MAX_LEVELS:,} different numbers.")
    return values.copy()


def whole_number(name: str, value: object, lowest: int, highest: float = LARGEST) -> int:
    if not isinstance(value, Integral) or not lowest <= int(value) <= highest:
        raise ValueError(f"The {name} must be a whole number from {lowest} to {highest:g}, not {value!r}.")
    return int(value)


def real_number(name: str, value: object, lowest: float = 0.0) -> float:
    if not isinstance(value, Real) or not lowest <= float(value) <= LARGEST:
        raise ValueError(f"The {name} must be a finite number of at least {lowest:g}, not {value!r}.")
    return float(value)
