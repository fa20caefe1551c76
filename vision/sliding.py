"""Places a straight print along itself, which its sides leave open."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from vision.appearance import Look
from vision.reading import read
from vision.sampling import Frame
from vision.scene import Pose, Track
from vision.stations import place_stations, spread

_MAX_STROKES = 6
_SLACK_MM = 0.15


def slide_to_ends(
    frames: Sequence[Frame], track: Track, direction: np.ndarray, pose: Pose, look: Look, search_mm: float
) -> Pose:
    """Ink that starts late or stops early is no sign of a shift.

    Ink beyond one end of a stroke is, if the other end is short by as much, for the nozzle was never there.
    """
    first = np.flatnonzero(np.diff(track.stroke, prepend=track.stroke[0] - 1))
    chosen = spread(len(first), _MAX_STROKES)
    first, last = first[chosen], np.append(first[1:], len(track.stroke))[chosen] - 1
    ends = np.stack([track.start_mm[first], track.end_mm[last]], axis=1)
    forwards = np.where((ends[:, 1] - ends[:, 0]) @ direction < 0, -1, 1)
    outward = (forwards[:, None] * (-1, 1)).reshape(-1, 1) * direction
    ends, targets = ends.reshape(-1, 2), track.target_mm[np.column_stack([first, last]).ravel()]
    reach_mm = search_mm + 2 * targets.max()
    probes = Track(ends - reach_mm * outward, ends + reach_mm * outward, targets, np.arange(len(ends)))
    stations = place_stations(probes, spacing_mm=min(0.15, 4 * look.pitch_mm))
    # On a short stroke the two probes overlap, which is not the path meeting itself.
    stations = replace(stations, room_mm=np.full_like(stations.room_mm, 1e3), rival=np.arange(len(stations)))
    readings = read(frames, stations, pose, look)
    is_aside = np.abs(readings.offset_mm) > 0.2 * np.maximum(readings.width_mm, stations.target_mm)
    widths_mm = np.where(is_aside, np.nan, readings.width_mm).reshape(len(ends), -1)
    step_mm = 2 * reach_mm / widths_mm.shape[1]

    beyond_mm, caps_mm = np.array([_ink_end(*end, step_mm) for end in zip(widths_mm, targets, strict=True)]).T
    beyond_mm -= reach_mm + caps_mm
    over = int(np.argmax(beyond_mm))
    excess_mm, shortfall_mm = beyond_mm[over], -beyond_mm[over ^ 1]
    if not step_mm / 2 < excess_mm < search_mm + _SLACK_MM or shortfall_mm < 0.6 * excess_mm - step_mm:
        return pose
    is_whole = (
        shortfall_mm - excess_mm < caps_mm[over] + caps_mm[over ^ 1] + _SLACK_MM
    )  # round or square ends
    if is_whole:
        excess_mm = (excess_mm + shortfall_mm) / 2
    return replace(pose, shift_mm=pose.shift_mm + excess_mm * pose.turn(outward[over]))


def _ink_end(width_mm: np.ndarray, target_mm: float, step_mm: float) -> tuple[float, float]:
    """How far along the widths the bead ends, and the radius of its cap. It should end at their middle."""
    middle, known_mm = len(width_mm) // 2, np.nan_to_num(width_mm)
    inked = np.flatnonzero(known_mm > 0.3 * max(np.quantile(known_mm, 0.7), target_mm))
    # A break within the stroke is a gap. What starts again beyond its end is another line.
    resumes = np.append(inked[1:], np.inf)
    inked = (
        inked[: np.argmax(((resumes - inked) * step_mm > 0.65) & (resumes > middle)) + 1]
        if len(inked)
        else inked
    )
    if len(inked) < 4:
        return -np.inf, 0.0
    cap_mm = known_mm[inked[-int(1.5 * target_mm / step_mm + 1) :]].max() / 2
    after = width_mm[inked[-1] + 1 : max(middle, inked[-1]) + round(1 / step_mm)]
    if len(after) and np.mean(after == 0) < 0.3:  # it has gone out of sight, which is no end
        return max(middle * step_mm + cap_mm, (inked[-1] + 1) * step_mm), cap_mm
    return (inked[-1] + 1) * step_mm, cap_mm
