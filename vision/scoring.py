"""Scores a print: find it, learn how its ink looks, measure it, and sum up each segment."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vision.appearance import Look, learn_look
from vision.finding import shows_bed
from vision.patches import read_patches
from vision.reading import Readings, read
from vision.registration import VOTERS, Sighting, refine, search
from vision.results import Scoring, SegmentScore
from vision.sampling import Frame, median, nearest_frame, prepare
from vision.scene import Pose, Track, View
from vision.sliding import slide_to_ends
from vision.stations import Stations, is_one_line, place_stations, spread, straight_direction
from vision.summary import summarise

_MIN_BEAD_PX = 2.0
_FAT = 2.7  # where the first search leaves doubt, a second is for a bead this many times its target


@dataclass(frozen=True, eq=False)
class _Attempt:
    sighting: Sighting
    look: Look
    pose: Pose
    readings: Readings

    @property
    def centred(self) -> float:
        """The fraction of the path that runs along the middle of a bead."""
        return float(np.mean(np.abs(self.readings.offset_mm) < 0.2 * self.readings.width_mm))

    @property
    def bare(self) -> float:
        return float(np.mean(self.readings.width_mm == 0))

    @property
    def fit(self) -> float:
        return self.centred / 2 - self.bare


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

    sightings = search(frames, stations, track.centre_mm, search_mm, 1.0)
    found = _best_attempt(frames, track, stations, search_mm, sightings)
    if found is None or found.centred < 0.75:
        sighting = search(frames, stations, track.centre_mm, search_mm, _FAT)[0]
        fat = _attempt(frames, track, stations, search_mm, sighting)
        if fat and _supersedes(fat, found, stations):
            found = fat
    if found is None:
        if sightings[0].is_conspicuous:
            return _unseen(track, "Something lies along the path, but it has no edges that can be measured.")
        bare = shows_bed(frames, stations, Pose(track.centre_mm, np.zeros(2)), None)
        nothing = Readings(np.where(bare, 0.0, np.nan), np.full(len(stations), np.nan), ~bare)
        return Scoring(segments=summarise(track, stations, nothing, 0.0))
    found = _unless_in_place(frames, track, stations, search_mm, found)
    if _lies_elsewhere(frames, stations, found, search_mm):
        note = f"The print lies over {search_mm:g} mm from its place. Check the scale and the calibration."
        return _unseen(track, note)
    return Scoring(
        segments=summarise(track, stations, found.readings, views[0].camera.width_bias_mm),
        shift_mm=(found.pose.shift_mm[0], found.pose.shift_mm[1]),
        rotation_deg=np.degrees(found.pose.angle_rad),
    )


def _best_attempt(
    frames: Sequence[Frame], track: Track, stations: Stations, search_mm: float, sightings: list[Sighting]
) -> _Attempt | None:
    """A raster one row off gets nearly all its votes, so where ink is missing the rivals are read too."""
    found, one_line = None, is_one_line(stations)
    for sighting in sightings:
        if found and (one_line or found.bare < 0.02):
            break
        if sighting is sightings[0] or (sighting.resembles(sightings[0]) and sighting.is_conspicuous):
            rival = _attempt(frames, track, stations, search_mm, sighting)
            if rival and (found is None or rival.fit > found.fit + 0.04):
                found = rival
    return found


def _attempt(
    frames: Sequence[Frame], track: Track, stations: Stations, search_mm: float, sighting: Sighting
) -> _Attempt | None:
    learned = learn_look(frames, sighting)
    if learned is None:
        return None
    look, inked, offset_mm = learned
    return _read_at(
        frames,
        track,
        stations,
        search_mm,
        sighting,
        look,
        refine(sighting.pose, inked, offset_mm, straight_direction(stations) is not None),
    )


def _unless_in_place(
    frames: Sequence[Frame], track: Track, stations: Stations, search_mm: float, found: _Attempt
) -> _Attempt:
    """Beads that have run together get no votes, so a print with gaps is also read where it should lie."""
    if found.bare < 0.1 or is_one_line(stations) or np.hypot(*found.pose.shift_mm) < median(track.target_mm):
        return found
    pose = Pose(track.centre_mm, np.zeros(2))
    for _ in range(2):
        pose = refine(
            pose,
            stations,
            read(frames, stations, pose, found.look).offset_mm,
            straight_direction(stations) is not None,
        )
    in_place = _read_at(frames, track, stations, search_mm, found.sighting, found.look, pose)
    return in_place if in_place and in_place.fit > found.fit else found


def _read_at(
    frames: Sequence[Frame],
    track: Track,
    stations: Stations,
    search_mm: float,
    sighting: Sighting,
    look: Look,
    pose: Pose,
) -> _Attempt | None:
    if (direction := straight_direction(stations)) is not None:
        pose = slide_to_ends(frames, track, direction, pose, look, search_mm)
    readings = read(frames, stations, pose, look)
    if not _is_bead(stations, readings):
        return None
    return _Attempt(sighting, look, pose, read_patches(frames, stations, pose, sighting, readings))


def _supersedes(fat: _Attempt, found: _Attempt | None, stations: Stations) -> bool:
    """A fat bead explains a thin one along its edge or its highlight, but not a sound one beside it."""
    if found is None or fat.centred < 0.3:
        return fat.centred >= 0.3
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
    """On a bare bed the search finds dust or a scratch. A bead is longer than one, wider than the other."""
    solid = readings.width_mm > 0.25 * stations.target_mm
    solid = solid[np.isfinite(readings.width_mm) | readings.doubtful]  # a lattice is half crossings
    run = min(
        round(max(2.0, 2.5 * median(stations.target_mm)) / max(median(stations.length_mm), 1e-3)),
        len(solid) // 3,
    )
    return (
        readings.hollow < 0.95
        and solid.any()
        and bool(np.convolve(solid, np.ones(run + 1), "valid").max() >= 0.8 * (run + 1))
    )


def _lies_elsewhere(frames: Sequence[Frame], stations: Stations, found: _Attempt, search_mm: float) -> bool:
    """An outline that is too far off still fits along two sides, and its other sides would read as gaps."""
    if found.bare < 0.15 or straight_direction(stations) is not None:
        return False
    wider = search(frames, stations, found.pose.pivot_mm, 3 * search_mm, found.sighting.fatten)[0]
    return bool(np.abs(wider.pose.shift_mm).max() > search_mm and wider.votes > 1.3 * found.sighting.votes)
