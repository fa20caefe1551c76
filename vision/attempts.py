"""Reads the bead at each pose that the search suggests, and keeps the reading that fits best."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vision.appearance import Look, learn_look
from vision.patches import read_patches
from vision.reading import CLEAR, Readings, read
from vision.registration import Sighting, refine, search
from vision.sampling import Frame, median
from vision.scene import Pose, Track
from vision.sliding import slide_to_ends
from vision.stations import Stations, is_one_line, straight_direction

_FAT = 2.7  # where the first search leaves doubt, a second is for a bead this many times its target


@dataclass(frozen=True, eq=False)
class Attempt:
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
    def is_askew(self) -> bool:
        """A clear gel shows as two rims, and the path may have settled along one of them."""
        aside = np.abs(self.readings.offset_mm) / self.readings.width_mm
        return bool(self.readings.hollow > CLEAR and np.sum(aside > 0.1) > 0.25 * np.isfinite(aside).sum())

    @property
    def fit(self) -> float:
        return self.centred / 2 - self.bare


@dataclass(frozen=True, eq=False)
class Hunt:
    frames: Sequence[Frame]
    track: Track
    stations: Stations
    search_mm: float

    @cached_property
    def sightings(self) -> list[Sighting]:
        return self._search(self.search_mm, 1.0)

    @cached_property
    def _direction(self) -> np.ndarray | None:
        return straight_direction(self.stations)

    def best(self) -> Attempt | None:
        found = self._best_of_rivals()
        if found is None or found.centred < 0.75:
            fat = self._attempt(self._search(self.search_mm, _FAT)[0])
            found = fat if fat and self._supersedes(fat, found) else found
        return found and self._unless_in_place(found)

    def lies_elsewhere(self, found: Attempt) -> bool:
        """An outline that is too far off still fits along two sides, and the others would read as gaps."""
        if found.bare < 0.15 or self._direction is not None:
            return False
        wider = self._search(3 * self.search_mm, found.sighting.fatten)[0]
        is_beyond = np.abs(wider.pose.shift_mm).max() > self.search_mm
        return bool(is_beyond and wider.votes > 1.3 * found.sighting.votes)

    def _search(self, search_mm: float, fatten: float) -> list[Sighting]:
        return search(self.frames, self.stations, self.track.centre_mm, search_mm, fatten)

    def _best_of_rivals(self) -> Attempt | None:
        """A raster one row off gets nearly all its votes, so where ink is missing the rivals are read too."""
        first, *rivals = self.sightings
        found = self._attempt(first)
        for sighting in rivals:
            if (found and found.bare < 0.02) or is_one_line(self.stations):
                break
            if sighting.resembles(first) and sighting.is_conspicuous:
                rival = self._attempt(sighting)
                found = rival if rival and (found is None or rival.fit > found.fit + 0.04) else found
        return found

    def _unless_in_place(self, found: Attempt) -> Attempt:
        """Beads that have run together get no votes, so a print with gaps is read where it should lie too."""
        is_near = np.hypot(*found.pose.shift_mm) < median(self.track.target_mm)
        if found.bare < 0.1 or is_near or is_one_line(self.stations):
            return found
        return self._or_from(Pose(self.track.centre_mm, np.zeros(2)), found)

    def _or_from(self, pose: Pose, found: Attempt) -> Attempt:
        """The better of that attempt, and one that starts at this pose and follows the bead's middle."""
        for _ in range(3):
            readings = read(self.frames, self.stations, pose, found.look)
            offset_mm = np.where(
                readings.width_mm > 0.5 * self.stations.target_mm, readings.offset_mm, np.nan
            )
            pose = refine(pose, self.stations, offset_mm, self._direction is not None)
        again = self._read_at(found.sighting, found.look, pose)
        return again if again and again.fit > found.fit else found

    def _attempt(self, sighting: Sighting) -> Attempt | None:
        learned = learn_look(self.frames, sighting)
        if learned is None:
            return None
        look, inked, offset_mm = learned
        pose = refine(sighting.pose, inked, offset_mm, self._direction is not None)
        found = self._read_at(sighting, look, pose)
        return self._or_from(found.pose, found) if found and found.is_askew else found

    def _read_at(self, sighting: Sighting, look: Look, pose: Pose) -> Attempt | None:
        if self._direction is not None:
            pose = slide_to_ends(self.frames, self.track, self._direction, pose, look, self.search_mm)
        readings = read(self.frames, self.stations, pose, look)
        if not _is_bead(self.stations, readings):
            return None
        return Attempt(
            sighting, look, pose, read_patches(self.frames, self.stations, pose, sighting, readings)
        )

    def _supersedes(self, fat: Attempt, found: Attempt | None) -> bool:
        """A fat bead explains a thin one along its edge or its highlight, but not a sound one beside it."""
        if fat.centred < 0.3:
            return False
        if found is None:
            return fat.readings.hollow < CLEAR
        if min(fat.readings.hollow, found.readings.hollow) > CLEAR and found.is_askew and not fat.is_askew:
            return True
        apart = fat.pose.place(self.stations.point_mm) - found.pose.place(self.stations.point_mm)
        within = np.abs((apart * self.stations.normal).sum(axis=1)) < 0.6 * fat.readings.width_mm
        explains = within.sum() > 0.5 * (fat.readings.width_mm > 0).sum()
        is_solid = fat.readings.hollow < found.readings.hollow + 0.15  # and not several lines side by side
        return fat.centred > 1.15 * found.centred and ((explains and is_solid) or found.centred < 0.3)


def _is_bead(stations: Stations, readings: Readings) -> bool:
    """On a bare bed the search finds dust or a scratch. A bead is longer than one, wider than the other."""
    solid = readings.width_mm > 0.25 * stations.target_mm
    solid = solid[np.isfinite(readings.width_mm) | readings.doubtful]  # a lattice is half crossings
    if readings.ragged or readings.hollow > 0.95 or not solid.any():
        return False
    if np.mean(np.abs(readings.offset_mm) < 0.1 * readings.width_mm) > 0.3 and solid.mean() > 0.3:
        return True  # even if it has broken into drops
    run_mm = max(2.0, 2.5 * median(stations.target_mm))
    run = min(round(run_mm / max(median(stations.length_mm), 1e-3)), len(solid) // 3)
    return bool(np.convolve(solid, np.ones(run + 1), "valid").max() >= 0.8 * (run + 1))
