"""Scores a print: find it, learn how its ink looks, measure it, and sum up each segment."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vision.appearance import learn_look
from vision.finding import shows_bed
from vision.patches import read_patches
from vision.reading import Readings, read
from vision.registration import VOTERS, Sighting, refine, search
from vision.results import Scoring, SegmentScore
from vision.sampling import Frame, median, nearest_frame, prepare
from vision.scene import Pose, Track, View
from vision.sliding import slide_to_ends
from vision.stations import Stations, place_stations, spread, straight_direction
from vision.summary import summarise

_MIN_BEAD_PX = 2.0
_FAT = 2.7  # where the first search leaves doubt, a second is for a bead this many times its target


@dataclass(frozen=True, eq=False)
class _Attempt:
    sighting: Sighting
    pose: Pose
    readings: Readings

    @property
    def centred(self) -> float:
        """The fraction of the path that runs along the middle of a bead."""
        return float(np.mean(np.abs(self.readings.offset_mm) < 0.2 * self.readings.width_mm))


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
    if (nearest_frame(frames, stations.point_mm[spread(len(stations), VOTERS)], search_mm) < 0).all():
        return _unseen(track, "The path lies outside the photo.")

    found = _attempt(frames, track, stations, search_mm, 1.0)
    if found is None or found.centred < 0.75:
        fat = _attempt(frames, track, stations, search_mm, _FAT)
        if fat and (found is None or _supersedes(fat, found, stations)):
            found = fat
    if found is None:
        bare = shows_bed(frames, stations, Pose(track.centre_mm, np.zeros(2)), None)
        nothing = Readings(np.where(bare, 0.0, np.nan), np.full(len(stations), np.nan), ~bare)
        return Scoring(segments=summarise(track, stations, nothing, 0.0))
    if _lies_elsewhere(frames, stations, found, search_mm):
        return _unseen(track, f"The print lies over {search_mm:g} mm from its place. Calibrate the camera.")
    return Scoring(
        segments=summarise(track, stations, found.readings, views[0].camera.width_bias_mm),
        shift_mm=(found.pose.shift_mm[0], found.pose.shift_mm[1]),
        rotation_deg=np.degrees(found.pose.angle_rad),
    )


def _attempt(
    frames: Sequence[Frame], track: Track, stations: Stations, search_mm: float, fatten: float
) -> _Attempt | None:
    sighting = search(frames, stations, track.centre_mm, search_mm, fatten)
    learned = learn_look(frames, sighting)
    if learned is None:
        return None
    look, inked, offset_mm = learned
    pose = refine(sighting.pose, inked, offset_mm)
    if (direction := straight_direction(stations)) is not None:
        pose = slide_to_ends(frames, track, direction, pose, look, search_mm)
    readings = read(frames, stations, pose, look)
    if not _is_bead(stations, readings):
        return None
    return _Attempt(sighting, pose, read_patches(frames, stations, pose, sighting, readings))


def _supersedes(fat: _Attempt, found: _Attempt, stations: Stations) -> bool:
    """A fat bead explains a thin one along its edge or its highlight, but not a sound one beside it."""
    apart = fat.pose.place(stations.point_mm) - found.pose.place(stations.point_mm)
    within = np.abs((apart * stations.normal).sum(axis=1)) < 0.6 * fat.readings.width_mm
    explains = within.sum() > 0.5 * (fat.readings.width_mm > 0).sum()
    is_solid = fat.readings.hollow < found.readings.hollow + 0.15  # and not several lines side by side
    return fat.centred > 1.15 * found.centred and ((explains and is_solid) or found.centred < 0.3)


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


def _lies_elsewhere(frames: Sequence[Frame], stations: Stations, found: _Attempt, search_mm: float) -> bool:
    """An outline that is too far off still fits along two sides, and its other sides would read as gaps."""
    if np.mean(found.readings.width_mm == 0) < 0.15 or straight_direction(stations) is not None:
        return False
    wider = search(frames, stations, found.pose.pivot_mm, 3 * search_mm, found.sighting.fatten)
    return bool(np.abs(wider.pose.shift_mm).max() > search_mm and wider.votes > 1.3 * found.sighting.votes)
