"""Keeps impossible numbers out of the compiled loops, which would hang on them or answer nonsense."""

import numpy as np


class SimulatorError(ValueError):
    """The simulated rig was asked for something that it cannot be or do."""


def require_range(name: str, value: object, low: float, high: float) -> None:
    numbers = np.asarray(value, dtype=float)
    if not ((low <= numbers) & (numbers <= high)).all():
        raise SimulatorError(f"The simulator's {name} must be from {low:g} to {high:g}, not {value}.")


def require_ranges(settings: object, **ranges: tuple[float, float]) -> None:
    for name, (low, high) in ranges.items():
        require_range(name, getattr(settings, name), low, high)
