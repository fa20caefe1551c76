"""Scores a print: find it, learn how its ink looks, measure it, and sum up each segment."""

from collections.abc import Sequence

import numpy as np

from vision.attempts import Hunt
from vision.finding import shows_bed
from vision.reading import Readings
from vision.registration import VOTERS
from vision.results import Scoring, SegmentScore
from vision.sampling import nearest_frame, prepare
from vision.scene import Pose, Track, View
from vision.stations import place_stations, spread
from vision.summary import summarise

_MIN_BEAD_PX = 2.0


def score(views: Sequence[View], track: Track, *, search_mm: float = 2.5) -> Scoring:
    """Measures the bead along `track`, which may lie `search_mm` off in X and Y and be turned by 4 degrees.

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

    hunt = Hunt(frames, track, stations, search_mm)
    found = hunt.best()
    if found is None:
        if hunt.sightings[0].is_conspicuous:
            return _unseen(track, "Something lies along the path, but it has no edges that can be measured.")
        bare = shows_bed(frames, stations, Pose(track.centre_mm, np.zeros(2)), None)
        nothing = Readings(np.where(bare, 0.0, np.nan), np.full(len(stations), np.nan), ~bare)
        return Scoring(segments=summarise(track, stations, nothing, 0.0))
    if found.is_askew:
        return _unseen(track, "The bead is too clear to tell its edges from its reflections. Dye the paste.")
    if hunt.lies_elsewhere(found):
        note = f"The print lies over {search_mm:g} mm from its place. Check the scale and the calibration."
        return _unseen(track, note)
    return Scoring(
        segments=summarise(track, stations, found.readings, views[0].camera.width_bias_mm),
        shift_mm=(found.pose.shift_mm[0], found.pose.shift_mm[1]),
        rotation_deg=np.degrees(found.pose.angle_rad),
    )


def _unseen(track: Track, note: str) -> Scoring:
    return Scoring(
        segments=tuple(SegmentScore(target_mm=target) for target in track.target_mm.tolist()), note=note
    )
