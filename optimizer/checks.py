"""Refuses malformed input to a planner, naming the cause, before it reaches compiled code."""

from collections.abc import Sequence

import numpy as np

from optimizer.printing import Actions, Observation, Path, Plunger


def check_print(path: Path, plunger: Plunger) -> None:
    segments, strokes = len(path.stroke), len(path.travel_s)
    if not segments:
        raise ValueError("A path needs at least one segment.")
    _check_arrays(path, segments, "segment", "length_mm", "speed_mm_s", "target_mm", "turn_rad")
    _check_arrays(path, strokes, "stroke", "travel_s")
    steps = np.diff(path.stroke)
    if path.stroke[0] != 0 or path.stroke[-1] != strokes - 1 or ((steps != 0) & (steps != 1)).any():
        raise ValueError(f"stroke must count up from 0 to {strokes - 1}, since there are {strokes} travels.")
    positive = (
        (path, ("length_mm", "speed_mm_s", "target_mm", "standoff_mm", "acceleration_mm_s2")),
        (plunger, ("max_rate_ul_s", "prime_rate_ul_s", "step_ul")),
    )
    for owner, names in positive:
        for name in names:
            if not 0 < np.min(getattr(owner, name)) <= np.max(getattr(owner, name)) < np.inf:
                raise ValueError(f"{name} must be positive and finite.")
    others = [*vars(path.purge).values(), plunger.max_prime_ul, plunger.fill, path.travel_s.min()]
    if not all(0 <= value < np.inf for value in others):
        raise ValueError("The purge, travel_s, max_prime_ul and fill must be finite and not negative.")


def check_actions(path: Path, actions: Actions) -> None:
    _check_arrays(actions, len(path.stroke), "segment", "volume_ul")
    _check_arrays(actions, len(path.travel_s), "stroke", "prime_ul", "dwell_s", "retract_ul")
    if actions.dwell_s.min() < 0:
        raise ValueError("dwell_s must not be negative.")


def check_history(history: Sequence[Observation]) -> None:
    if not history:
        raise ValueError("Learning needs at least one print.")
    for observation in history:
        check_print(observation.path, observation.plunger)
        check_actions(observation.path, observation.actions)
        width_mm = observation.width_mm
        if np.shape(width_mm) != observation.path.stroke.shape:
            raise ValueError(f"width_mm needs one value for each of {len(observation.path.stroke)} segments.")
        if np.isinf(width_mm).any() or (width_mm < 0).any():
            raise ValueError("width_mm must be finite and not negative, or NaN where it was not measured.")


def _check_arrays(owner: object, count: int, unit: str, *names: str) -> None:
    for name in names:
        values = getattr(owner, name)
        if np.shape(values) != (count,):
            raise ValueError(f"{name} needs one value for each of {count} {unit}s, not {np.shape(values)}.")
        if not np.isfinite(values).all():
            raise ValueError(f"{name} must be finite.")
