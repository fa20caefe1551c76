"""Finds the print in the photos: a search over shifts and turns, and a fit to the measured bead."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numba import njit

from vision.sampling import Frame, median, nearest_frame
from vision.scene import Pose, resample
from vision.stations import Stations, spread

MAX_TURN_RAD = np.radians(4.0)
VOTERS = 96
_FLANKS = (1.0, 2.1)  # in target widths from the path: one for beads near the target, one for fat ones
_MAX_CELLS = 1500  # along a side of the search's picture


@dataclass(frozen=True, eq=False)
class Sighting:
    """The pose at which the path looks most like a line, which on a bare bed is only noise."""

    pose: Pose
    fatten: float
    votes: float
    voters: Stations
    contrast: np.ndarray  # (voters, 3): the colour of the path, minus that of the bed beside it
    bed_colour: np.ndarray


def search(
    frames: Sequence[Frame], stations: Stations, pivot_mm: np.ndarray, search_mm: float, fatten: float
) -> Sighting:
    """`fatten` looks for a bead that many times its target."""
    voters = stations[spread(len(stations), VOTERS)]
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
    taps = np.rint(across[:, None] * np.array([0.4, *_FLANKS])[:, None]).astype(np.int64)
    margin_mm = (shifts + np.abs(swing).max() + np.abs(taps).max() + 2) * cell_mm

    votes = np.zeros((len(angles), 2 * shifts + 1, 3 * (2 * shifts + 1)), np.float32)
    owner = nearest_frame(frames, voters.point_mm, slack_mm=search_mm)
    pictures = []
    for index, frame in enumerate(frames):
        own = np.flatnonzero(owner == index)
        if len(own):
            picture, cells, colour = _from_above(frame, voters.point_mm[own], margin_mm, cell_mm)
            _vote(picture.reshape(len(picture), -1), cells, taps[own], swing[own], votes)
            pictures.append((picture, cells, own, colour))

    offsets = np.arange(-shifts, shifts + 1)
    strength = np.sqrt(votes.reshape(len(angles), len(offsets), -1, 3) ** 2 @ np.ones(3, np.float32))
    # Of two lines that fit alike the nearer wins, and nothing slides along a straight one.
    distance = (offsets[:, None] ** 2 + offsets**2) / max(shifts, 1) ** 2
    prior = (1 - 0.05 * (angles / MAX_TURN_RAD) ** 2)[:, None, None] / (1 + 0.2 * distance)
    turn, row, column = np.unravel_index(np.argmax(strength * prior), strength.shape)
    contrast = np.zeros((len(voters), 3))
    for picture, cells, own, _ in pictures:
        found = cells + swing[own, turn] + (offsets[column], offsets[row])
        contrast[own] = _contrast(picture, found, taps[own])
    pose = Pose(pivot_mm, cell_mm * np.array([offsets[column], -offsets[row]]), float(angles[turn]))
    return Sighting(pose, fatten, float(strength[turn, row, column]), voters, contrast, pictures[0][3])


def _from_above(
    frame: Frame, points_mm: np.ndarray, margin_mm: float, cell_mm: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A coarse picture around the points, less the empty bed; the points' cells in it; its mean colour."""
    low, high = points_mm.min(axis=0) - margin_mm, points_mm.max(axis=0) + margin_mm
    columns, rows = (np.ceil((high - low) / cell_mm).astype(int) + 1).tolist()
    corner = (low[0] - cell_mm / 4, high[1] + cell_mm / 4)
    maps = frame.view.grid_maps(corner, cell_mm / 2, (2 * columns, 2 * rows))

    def shrunk(image: np.ndarray, shift_px: np.ndarray) -> np.ndarray:
        fine = resample(image, (maps[0] + float(shift_px[0]), maps[1] + float(shift_px[1])))
        return cv2.resize(fine, (columns, rows), interpolation=cv2.INTER_AREA).astype(np.float32)

    picture = shrunk(frame.view.image, np.zeros(2))
    colour = np.array(cv2.mean(picture)[:3])
    if frame.view.empty is not None:
        picture -= frame.empty_gain * shrunk(frame.view.empty, frame.empty_shift_px)
    cells = np.rint((points_mm - (low[0], high[1])) / (cell_mm, -cell_mm)).astype(np.int64)
    return picture, cells, colour


def _contrast(picture: np.ndarray, cells: np.ndarray, taps: np.ndarray) -> np.ndarray:
    """The ridge that `_vote` counts, at one place for each voter and uncompressed."""
    ahead, behind = cells[:, None] + taps, cells[:, None] - taps
    left, right = picture[ahead[..., 1], ahead[..., 0]], picture[behind[..., 1], behind[..., 0]]
    core = (picture[cells[:, 1], cells[:, 0]] + left[:, 0] + right[:, 0])[:, None] / 3
    a, b = core - left[:, 1:], core - right[:, 1:]
    return (np.maximum(np.minimum(a, b), 0) + np.minimum(np.maximum(a, b), 0)).mean(axis=1)


@njit(cache=True, fastmath=True)
def _vote(
    picture: np.ndarray, cells: np.ndarray, taps: np.ndarray, swing: np.ndarray, votes: np.ndarray
) -> None:
    """Adds each voter's ridge to every pose. A row of `picture` or `votes` holds three channels a cell.

    A ridge differs from both flanks in the same sense, which the edge of a shadow does not. Its square root
    counts, so that a long faint bead outvotes a short bright scratch.
    """
    span = votes.shape[1]
    zero, third = np.float32(0), np.float32(1 / 3)
    for v in range(len(cells)):
        slack_x, slack_y = abs(swing[v, 0, 0]), abs(swing[v, 0, 1])
        ridge = np.empty((span + 2 * slack_y, 3 * (span + 2 * slack_x)), np.float32)
        x, top = 3 * (cells[v, 0] - span // 2 - slack_x), cells[v, 1] - span // 2 - slack_y
        x0, x1, x2 = 3 * taps[v, 0, 0], 3 * taps[v, 1, 0], 3 * taps[v, 2, 0]
        y0, y1, y2 = taps[v, 0, 1], taps[v, 1, 1], taps[v, 2, 1]
        for row in range(len(ridge)):
            y, out = top + row, ridge[row]
            mid, left, right = picture[y, x:], picture[y + y0, x + x0 :], picture[y - y0, x - x0 :]
            near_left, near_right = picture[y + y1, x + x1 :], picture[y - y1, x - x1 :]
            far_left, far_right = picture[y + y2, x + x2 :], picture[y - y2, x - x2 :]
            for i in range(len(out)):
                core = (mid[i] + left[i] + right[i]) * third
                a, b, c, d = (
                    core - near_left[i],
                    core - near_right[i],
                    core - far_left[i],
                    core - far_right[i],
                )
                total = (
                    max(min(a, b), zero) + min(max(a, b), zero) + max(min(c, d), zero) + min(max(c, d), zero)
                )
                out[i] = np.copysign(np.sqrt(abs(total)), total)
        for turn in range(len(votes)):
            for row in range(span):
                tally = votes[turn, row]
                source = ridge[row + slack_y + swing[v, turn, 1], 3 * (slack_x + swing[v, turn, 0]) :]
                for i in range(len(tally)):
                    tally[i] += source[i]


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
