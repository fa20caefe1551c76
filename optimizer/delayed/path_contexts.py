"""A print as contexts. They are about 1 in size, and 0 in steady flow, as the padding is."""

import numpy as np

from optimizer.printing import Floats, Path, nominal_actions

MEMORY_S = 1.0  # in the middle of the lags that pastes have
SMALLEST = 1e-6


def durations_s(path: Path) -> Floats:
    return np.maximum(path.length_mm / path.speed_mm_s, SMALLEST)


def path_contexts(path: Path) -> Floats:
    """(T, 4): the flow wanted against the last segment's and the last second's, the turn, and how lately
    the stroke began."""
    duration_s = durations_s(path)
    flow = np.maximum(nominal_actions(path).volume_ul, SMALLEST) / duration_s
    # The purge sets the pressure, and a retract and its prime roughly keep it from stroke to stroke.
    purge_flow = max(path.purge.volume_ul, SMALLEST) / max(path.purge.duration_s, SMALLEST)
    recent_flow, freshness = np.empty(len(flow)), np.empty(len(flow))
    recent, fresh = purge_flow, 1.0
    begins = np.diff(path.stroke, prepend=-1) != 0
    for segment, kept in enumerate(np.exp(-duration_s / MEMORY_S)):
        fresh = 1.0 if begins[segment] else fresh
        recent_flow[segment], freshness[segment] = recent, fresh
        recent, fresh = kept * recent + (1 - kept) * flow[segment], kept * fresh
    return np.column_stack(
        [
            np.diff(np.log(flow), prepend=np.log(purge_flow)),
            np.log(flow / recent_flow),
            np.abs(path.turn_rad) / np.pi,
            freshness,
        ]
    )
