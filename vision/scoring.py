"""Scores a print: find it, learn how its ink looks, measure it, and sum up each segment."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from vision.appearance import Look, learn_look
from vision.reading import Readings, read, shows_bed
from vision.registration import Sighting, refine, search
from vision.results import Scoring, SegmentScore
from vision.sampling import Frame, median, prepare
from vision.scene import Pose, Track, View
from vision.stations import Stations, place_stations
from vision.summary import summarise

_MIN_BEAD_PX = 2.0
_FAT = 3.0  # a second search is for a bead this many times its target


def score(views: Sequence[View], track: Track, *, search_mm: float = 2.5) -> Scoring:
    """Measures the bead along `track`, which may lie `search_mm` off in X and in Y and be turned by 4 degrees.

    Several views are tiles of one print.
    """
    if not views or not 0 <= search_mm < np.inf:
        raise ValueError("Scoring needs at least one photo, and a search distance of 0 mm or more.")
    stations = place_stations(track)
    frames = [prepare(view, stations) for view in views]
    if track.target_mm.max() * max(frame.px_per_mm for frame in frames) < _MIN_BEAD_PX:
        return _unseen(track, f"The bead would be under {_MIN_BEAD_PX:g} px wide in this photo.")
    planned = Pose(track.centre_mm, np.zeros(2))
    for fatten in (1.0, _FAT):
        sighting = search(frames, stations, planned.pivot_mm, search_mm, fatten)
        if sighting is None:
            return _unseen(track, "The path lies outside the photo.")
        learned = learn_look(frames, sighting, fatten)
        if learned is None:
            continue
        look, inked, offset_mm = learned
        pose = refine(sighting.pose, inked, offset_mm)
        direction = _straight_direction(stations)
        if direction is not None:
            pose = _slide_to_ends(frames, track, direction, pose, look, search_mm)
        readings = read(frames, stations, pose, look)
        if not _is_bead(stations, readings):
            continue
        if direction is None and _lies_elsewhere(frames, stations, sighting, readings, search_mm):
            return _unseen(
                track, f"The print lies over {search_mm:g} mm from its place. Calibrate the camera."
            )
        return Scoring(
            segments=summarise(track, stations, readings, views[0].camera.width_bias_mm),
            shift_mm=(pose.shift_mm[0], pose.shift_mm[1]),
            rotation_deg=np.degrees(pose.angle_rad),
        )
    bare = shows_bed(frames, stations, planned, None)
    nothing = Readings(np.where(bare, 0.0, np.nan), np.full(len(stations), np.nan), ~bare)
    return Scoring(segments=summarise(track, stations, nothing, 0.0))


def _unseen(track: Track, note: str) -> Scoring:
    return Scoring(
        segments=tuple(SegmentScore(target_mm=target) for target in track.target_mm.tolist()), note=note
    )


def _is_bead(stations: Stations, readings: Readings) -> bool:
    """On a bare bed the search settles on dust or a scratch. A bead is longer than one and wider than the other."""
    solid = readings.width_mm > 0.25 * stations.target_mm
    run = min(
        round(max(2.0, 2.5 * median(stations.target_mm)) / max(median(stations.length_mm), 1e-3)),
        len(solid) // 3,
    )
    return bool(np.convolve(solid, np.ones(run + 1), "valid").max() >= 0.8 * (run + 1))


def _lies_elsewhere(
    frames: Sequence[Frame], stations: Stations, sighting: Sighting, readings: Readings, search_mm: float
) -> bool:
    """An outline that is too far off still fits along two sides, and its other sides would read as gaps."""
    if np.mean(readings.width_mm == 0) < 0.15:
        return False
    wider = search(frames, stations, sighting.pose.pivot_mm, 3 * search_mm)
    if wider is None or np.abs(wider.pose.shift_mm).max() <= search_mm:
        return False
    return wider.votes > 1.3 * sighting.votes


def _straight_direction(stations: Stations) -> np.ndarray | None:
    """The direction of a track whose segments are all parallel."""
    direction = stations.normal[0, ::-1] * (1, -1)
    return direction if np.abs(stations.normal @ direction).max() < 0.05 else None


def _slide_to_ends(
    frames: Sequence[Frame], track: Track, direction: np.ndarray, pose: Pose, look: Look, search_mm: float
) -> Pose:
    """Places a straight print along itself.

    Ink that starts late or stops early says nothing about that. Ink beyond one end does, if the other end
    is short by as much, for the nozzle was never there.
    """
    points = np.vstack([track.start_mm, track.end_mm])
    ends = np.array([np.argmin(points @ direction), np.argmax(points @ direction)])
    targets = track.target_mm[ends % len(track.target_mm)]
    outward = np.array([-direction, direction])
    reach_mm = search_mm + 2 * targets.max()
    probes = Track(
        points[ends] - reach_mm * outward, points[ends] + reach_mm * outward, targets, np.arange(2)
    )
    stations = place_stations(probes, spacing_mm=0.125)
    stations = replace(stations, room_mm=np.full_like(stations.room_mm, 1e3))
    widths_mm = np.nan_to_num(read(frames, stations, pose, look).width_mm).reshape(2, -1)
    step_mm = 2 * reach_mm / widths_mm.shape[1]
    beyond_mm, cap_mm = np.full(2, -np.inf), np.zeros(2)
    for end, width_mm in enumerate(widths_mm):
        inked = np.flatnonzero(width_mm > 0.3 * max(width_mm.max(), targets[end]))
        # The bead ends at its first real break: what lies further out is another line.
        inked = inked[: np.argmax(np.append(np.diff(inked), np.inf) > 4) + 1]
        if len(inked) > 3:
            beyond_mm[end] = (inked[-1] + 1) * step_mm - reach_mm
            cap_mm[end] = width_mm[inked[-int(1.5 * targets[end] / step_mm + 1) :]].max() / 2
    over = int(np.argmax(beyond_mm - cap_mm))
    excess_mm, shortfall_mm = beyond_mm[over] - cap_mm[over], cap_mm[1 - over] - beyond_mm[1 - over]
    if excess_mm < step_mm or shortfall_mm < 0.6 * excess_mm - step_mm or excess_mm > search_mm + step_mm:
        return pose
    if shortfall_mm - excess_mm < cap_mm.sum() + step_mm:  # whole, with ends round or square
        excess_mm = (excess_mm + shortfall_mm) / 2
    return replace(pose, shift_mm=pose.shift_mm + excess_mm * pose.turn(outward[over]))
