"""Finds the print in the photos: a search over shifts and turns, and a fit to the measured bead."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from vision.sampling import Frame, median
from vision.scene import Pose
from vision.stations import Stations, is_one_line
from vision.voting import MAX_TURN_RAD, TO_OPPONENT, Place, Poll, ridge_between, take_poll

VOTERS = 96
_MAX_PEAKS = 12
_MAX_SIGHTINGS = 6
_FROM_OPPONENT = np.linalg.inv(TO_OPPONENT).T


@dataclass(frozen=True, eq=False)
class Sighting:
    """A pose at which the path looks like a line, which on a bare bed is only noise."""

    pose: Pose
    fatten: float
    votes: float
    voters: Stations
    contrast: np.ndarray  # (voters, 3): the colour of the path, minus that of the bed beside it
    bed_colour: np.ndarray
    grain: np.ndarray  # (3, 3): the covariance of the bed's colour from one spot to the next

    def resembles(self, other: Self) -> bool:
        """Whether both see ink of one colour, and not the ink and the bed between it."""
        mine, theirs = self.contrast.sum(axis=0), other.contrast.sum(axis=0)
        return bool(mine @ theirs > 0.7 * np.linalg.norm(mine) * np.linalg.norm(theirs))

    @property
    def is_conspicuous(self) -> bool:
        """Much of the path differs from the bed by more than its grain would explain."""
        ink = self.contrast.sum(axis=0)
        ink = ink / max(np.linalg.norm(ink), 1e-9)
        return bool(np.quantile(self.contrast @ ink, 0.6) > 8 + 2 * np.sqrt(ink @ self.grain @ ink))


def search(
    frames: Sequence[Frame], stations: Stations, pivot_mm: np.ndarray, search_mm: float, fatten: float
) -> list[Sighting]:
    """The likeliest pose, and then its rivals. `fatten` looks for a bead that many times its target."""
    voters = _choose_voters(stations)
    poll = take_poll(frames, voters, pivot_mm, search_mm, fatten)
    one_line = is_one_line(stations)
    merit = poll.strength * _prior(poll, one_line)
    peaks = _peaks(merit, 0.25 if one_line else 0.5)
    if len(peaks) > 1:
        peaks.sort(key=lambda at: -merit[at] * _ink_odds(poll, at))
    if one_line:
        nearest = _nearest_line(poll, peaks, voters.normal[0], 1.2 * fatten * median(voters.target_mm))
        peaks.sort(key=lambda at: at != nearest)
    return [_sighting(poll, at, voters, pivot_mm, fatten) for at in peaks[:_MAX_SIGHTINGS]]


def _sighting(poll: Poll, at: Place, voters: Stations, pivot_mm: np.ndarray, fatten: float) -> Sighting:
    colours = poll.colours_across(at)
    core = colours[:, 2:5].mean(axis=1, keepdims=True)
    contrast = ridge_between(core, colours[:, 1::-1], colours[:, 5:]).mean(axis=1) @ _FROM_OPPONENT
    steps = np.diff(colours[:, [1, 5]], axis=0).reshape(-1, 3) @ _FROM_OPPONENT
    steps = steps[np.argsort(np.abs(steps).sum(axis=1))[: len(steps) * 3 // 4]]  # without other lines
    grain = steps.T @ steps / max(len(steps), 1)
    pose = Pose(pivot_mm, poll.shift_mm(at), float(poll.angles[at[0]]))
    return Sighting(pose, fatten, float(poll.strength[at]), voters, contrast, poll.mean_colour, grain)


def _nearest_line(poll: Poll, peaks: list[Place], normal: np.ndarray, clear_mm: float) -> Place:
    """Of the lines in the first peak's ink. A whole neighbour gets more votes than a line with gaps."""
    across_mm = np.array([poll.shift_mm(at) @ normal for at in peaks])
    right, ink, left = np.median(poll.colours_across(peaks[0])[:, 1::2], axis=0)
    tolerance = 0.4 * max(np.linalg.norm(ink - right), np.linalg.norm(ink - left))
    nearest = 0
    for index, at in enumerate(peaks):
        if abs(across_mm[index] - across_mm[nearest]) > clear_mm and abs(across_mm[index]) < abs(
            across_mm[nearest]
        ):
            colour = np.median(poll.colours_across(at)[:, 3], axis=0)
            nearest = index if np.linalg.norm(colour - ink) < tolerance else nearest
    return peaks[nearest]


def _choose_voters(stations: Stations) -> Stations:
    """Rare directions get more than their share: only a raster's short turns place it along its rows."""
    heading = np.rint(np.arctan2(*stations.normal.T) * (6 / np.pi)).astype(np.int64) % 6
    share = np.cumsum(np.bincount(heading)[heading] ** -0.5)
    return stations[np.unique(np.searchsorted(share, (np.arange(VOTERS) + 0.5) * (share[-1] / VOTERS)))]


def _prior(poll: Poll, one_line: bool) -> np.ndarray:
    """Of two places that fit alike the nearer wins: firmly for one line, which any neighbour fits."""
    offsets = np.arange(-poll.shifts, poll.shifts + 1) / max(poll.shifts, 1)
    distance = np.hypot(offsets[:, None], offsets)
    nearness = np.exp(-0.45 * distance) if one_line else 1 / (1 + 0.2 * distance**2)
    return (1 - 0.05 * (poll.angles / MAX_TURN_RAD) ** 2)[:, None, None] * nearness


def _peaks(merit: np.ndarray, weakest: float) -> list[Place]:
    """The best pose, and those that rival it."""
    best = merit.max(axis=0)
    rows, columns = np.nonzero((best >= cv2.dilate(best, None)) & (best >= weakest * best.max()))
    order = np.argsort(-best[rows, columns])[:_MAX_PEAKS]
    return [(int(merit[:, y, x].argmax()), y, x) for y, x in zip(rows[order], columns[order], strict=True)]


def _ink_odds(poll: Poll, at: Place) -> float:
    """The strip of bed between two lines is a ridge too, but it has the bed's colour and the bed's grain."""
    colours = poll.colours_across(at)[poll.in_view]
    flanks_and_core = colours[:, 1::2]
    right, core, left = np.linalg.norm(flanks_and_core - poll.bed, axis=2).mean(axis=0)
    apart = np.linalg.norm(flanks_and_core - colours[:, 3:4], axis=2).mean(axis=0).max()
    unlike_bed = (core - (left + right) / 2) / (apart + 1)
    trust = 0.15 + 0.45 * max(1 - 2 * poll.bed_spread / (apart + 1), 0)
    grain = 2 + np.median(np.abs(np.diff(flanks_and_core, axis=0)).mean(axis=2), axis=0)
    smoother = np.clip(np.log(grain[::2].mean() / grain[1]), -1, 1)
    return float(np.exp(trust * unlike_bed + 0.2 * smoother))


def refine(pose: Pose, stations: Stations, offset_mm: np.ndarray, is_straight: bool) -> Pose:
    """The pose that centres the path on the bead. What the bead leaves open, like a circle's turn, is 0."""
    known = np.isfinite(offset_mm)
    if not known.any():
        return pose
    offset_mm, normal = offset_mm[known], pose.turn(stations.normal[known])
    arm = pose.turn(stations.point_mm[known] - pose.pivot_mm)
    design = np.column_stack([normal, arm[:, 0] * normal[:, 1] - arm[:, 1] * normal[:, 0]])
    # The search knows where a raster's turns lie, even if none of them could be measured.
    now = np.array([*(pose.shift_mm * is_straight), pose.angle_rad])
    width_mm = median(stations.target_mm)
    prior = np.diag((0.04 * width_mm / np.array([1.0, 1.0, MAX_TURN_RAD / 3])) ** 2)
    weight = np.ones(len(offset_mm))
    for tolerance in (0.3, 0.1, 0.05, 0.05):
        weighted = design.T * weight
        change = np.linalg.solve(weighted @ design + prior, weighted @ offset_mm - prior @ now)
        weight = 1 / (1 + ((offset_mm - design @ change) / (tolerance * width_mm)) ** 2)
    return Pose(pose.pivot_mm, pose.shift_mm + change[:2], pose.angle_rad + float(change[2]))
