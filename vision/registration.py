"""Finds the print in the photos: a search over shifts and turns, and a fit to the measured bead."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from vision.sampling import Frame, median, nearest_frame
from vision.scene import Pose
from vision.stations import Stations, straight_direction
from vision.voting import TO_OPPONENT, from_above, ridge_between, vote

MAX_TURN_RAD = np.radians(4.0)
VOTERS = 96
# In target widths from the path: the core, a flank for beads near the target, and one for fat beads.
_TAPS = np.array([0.4, 1.0, 2.1])
_MAX_CELLS = 1500  # along a side of the search's picture
_MAX_RIVALS = 12
_FROM_OPPONENT = np.linalg.inv(TO_OPPONENT).T


@dataclass(frozen=True, eq=False)
class Sighting:
    """The pose at which the path looks most like a line, which on a bare bed is only noise."""

    pose: Pose
    fatten: float
    votes: float
    voters: Stations
    contrast: np.ndarray  # (voters, 3): the colour of the path, minus that of the bed beside it
    bed_colour: np.ndarray
    grain: np.ndarray  # (3, 3): the covariance of the bed's colour from one spot to the next


def search(
    frames: Sequence[Frame], stations: Stations, pivot_mm: np.ndarray, search_mm: float, fatten: float
) -> Sighting:
    """`fatten` looks for a bead that many times its target."""
    voters = _choose_voters(stations)
    arms = voters.point_mm - pivot_mm
    radius_mm = max(float(np.hypot(*arms.T).max()), 1e-3)
    widths_mm = fatten * voters.target_mm
    cell_mm = max(0.4 * median(widths_mm), search_mm / 24, 2 * radius_mm / _MAX_CELLS)
    shifts = int(np.ceil(search_mm / cell_mm))
    turns = int(np.ceil(MAX_TURN_RAD * radius_mm / cell_mm / 1.5))
    angles = np.arange(-turns, turns + 1) * (MAX_TURN_RAD / turns)
    # Cells count right and down, so y changes sign here and back below.
    swing = np.stack([-arms[:, 1], -arms[:, 0]], axis=1)[:, None] * angles[:, None]
    swing = np.rint(swing / cell_mm).astype(np.int64)
    across = voters.normal * (1, -1) * (widths_mm / cell_mm)[:, None]
    taps = np.rint(across[:, None] * _TAPS[:, None]).astype(np.int64)
    margin_mm = (shifts + np.abs(swing).max() + np.abs(taps).max() + 2) * cell_mm

    votes = np.zeros((len(angles), 2 * shifts + 1, 3 * (2 * shifts + 1)), np.float32)
    owner = nearest_frame(frames, voters.point_mm, slack_mm=search_mm)
    pictures = []
    for index, frame in enumerate(frames):
        own = np.flatnonzero(owner == index)
        if len(own):
            picture, cells, colour = from_above(frame, voters.point_mm[own], margin_mm, cell_mm)
            vote(picture.reshape(len(picture), -1), cells, taps[own], swing[own], votes)
            pictures.append((picture, cells, own, colour))

    def colours_across(turn: int, row: int, column: int) -> np.ndarray:
        """(voters, 7, 3), from the far flank on one side to that on the other."""
        colours = np.zeros((len(voters), 7, 3))
        steps = np.concatenate([-taps[:, ::-1], 0 * taps[:, :1], taps], axis=1)
        for picture, cells, own, _ in pictures:
            at = (cells + swing[own, turn] + (column - shifts, row - shifts))[:, None] + steps[own]
            colours[own] = picture[at[..., 1], at[..., 0]]
        return colours

    strength = np.sqrt(votes.reshape(len(angles), 2 * shifts + 1, -1, 3) ** 2 @ np.ones(3, np.float32))
    merit = strength * _prior(angles, shifts, straight_direction(stations) is not None)
    peaks = _peaks(merit)
    if len(peaks) > 1:
        has_empty = frames[0].view.empty is not None
        bed = np.zeros(3) if has_empty else np.median(pictures[0][0][::2, ::2], axis=(0, 1))
        peaks.sort(key=lambda at: -merit[at] * _ink_odds(colours_across(*at)[owner >= 0], bed, has_empty))
    turn, row, column = peaks[0]
    colours = colours_across(turn, row, column)
    core = colours[:, 2:5].mean(axis=1, keepdims=True)
    contrast = ridge_between(core, colours[:, 1::-1], colours[:, 5:]).mean(axis=1) @ _FROM_OPPONENT
    steps = np.diff(colours[:, [1, 5]], axis=0).reshape(-1, 3) @ _FROM_OPPONENT
    steps = steps[np.argsort(np.abs(steps).sum(axis=1))[: len(steps) * 3 // 4]]  # without other lines
    grain = steps.T @ steps / max(len(steps), 1)
    pose = Pose(pivot_mm, cell_mm * np.array([column - shifts, shifts - row]), float(angles[turn]))
    return Sighting(pose, fatten, float(strength[turn, row, column]), voters, contrast, pictures[0][3], grain)


def _choose_voters(stations: Stations) -> Stations:
    """Rare directions get more than their share: only a raster's short turns place it along its rows."""
    heading = np.rint(np.arctan2(*stations.normal.T) * (6 / np.pi)).astype(np.int64) % 6
    share = np.cumsum(np.bincount(heading)[heading] ** -0.5)
    return stations[np.unique(np.searchsorted(share, (np.arange(VOTERS) + 0.5) * (share[-1] / VOTERS)))]


def _prior(angles: np.ndarray, shifts: int, is_straight: bool) -> np.ndarray:
    """Of two places that fit alike the nearer wins: firmly for a straight line, which any neighbour fits."""
    offsets = np.arange(-shifts, shifts + 1) / max(shifts, 1)
    distance = np.hypot(offsets[:, None], offsets)
    nearness = np.exp(-0.45 * distance) if is_straight else 1 / (1 + 0.2 * distance**2)
    return (1 - 0.05 * (angles / MAX_TURN_RAD) ** 2)[:, None, None] * nearness


def _peaks(merit: np.ndarray) -> list[tuple[int, int, int]]:
    """The turn, row and column of the best pose, and of those that rival it."""
    best = merit.max(axis=0)
    rows, columns = np.nonzero((best >= cv2.dilate(best, None)) & (best >= 0.55 * best.max()))
    order = np.argsort(-best[rows, columns])[:_MAX_RIVALS]
    return [(int(merit[:, y, x].argmax()), y, x) for y, x in zip(rows[order], columns[order], strict=True)]


def _ink_odds(colours: np.ndarray, bed: np.ndarray, bed_is_known: bool) -> float:
    """The strip of bed between two lines is a ridge too, but it has the bed's colour and the bed's grain."""
    flanks_and_core = colours[:, 1::2]
    right, core, left = np.linalg.norm(flanks_and_core - bed, axis=2).mean(axis=0)
    apart = np.linalg.norm(flanks_and_core - colours[:, 3:4], axis=2).mean(axis=0).max()
    unlike_bed = (core - (left + right) / 2) / (apart + 1)
    grain = 2 + np.median(np.abs(np.diff(flanks_and_core, axis=0)).mean(axis=2), axis=0)
    smoother = np.clip(np.log(grain[::2].mean() / grain[1]), -1, 1)
    return float(np.exp((0.5 if bed_is_known else 0.15) * unlike_bed + 0.2 * smoother))


def refine(pose: Pose, stations: Stations, offset_mm: np.ndarray) -> Pose:
    """The pose that centres the path on the bead. What the bead leaves open, such as a circle's turn, is 0."""
    known = np.isfinite(offset_mm)
    if not known.any():
        return pose
    offset_mm, normal = offset_mm[known], pose.turn(stations.normal[known])
    arm = pose.turn(stations.point_mm[known] - pose.pivot_mm)
    design = np.column_stack([normal, arm[:, 0] * normal[:, 1] - arm[:, 1] * normal[:, 0]])
    now = np.array([*pose.shift_mm, pose.angle_rad])
    width_mm = median(stations.target_mm)
    prior = np.diag((0.1 * width_mm / np.array([1.0, 1.0, MAX_TURN_RAD / 3])) ** 2)
    weight = np.ones(len(offset_mm))
    for tolerance in (0.3, 0.1, 0.05, 0.05):
        weighted = design.T * weight
        change = np.linalg.solve(weighted @ design + prior, weighted @ offset_mm - prior @ now)
        weight = 1 / (1 + ((offset_mm - design @ change) / (tolerance * width_mm)) ** 2)
    return Pose(pose.pivot_mm, pose.shift_mm + change[:2], pose.angle_rad + float(change[2]))
