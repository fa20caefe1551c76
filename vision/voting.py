"""Counts, for every shift and turn, how much the photo looks like a line along the path."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numba import njit

from vision.sampling import Frame, median, nearest_frame
from vision.scene import resample
from vision.stations import Stations

MAX_TURN_RAD = np.radians(4.0)
# In target widths from the path: the core, a flank for beads near the target, and one for fat beads.
_TAPS = np.array([0.4, 1.0, 2.1])
_MAX_CELLS = 1500  # along a side of the search's picture
# From blue, green and red to brightness and two hues. Hue counts more, since grain and shadow have none.
TO_OPPONENT = np.array([[1, 1, 1], [2.8, -1.4, -1.4], [0, 2.4, -2.4]], np.float32) / 3

Place = tuple[int, int, int]  # a turn, a row and a column


@dataclass(frozen=True, eq=False)
class _Tile:
    picture: np.ndarray
    voters: np.ndarray  # the indices of those that lie deepest in it
    cells: np.ndarray  # theirs


@dataclass(frozen=True, eq=False)
class Poll:
    strength: np.ndarray  # of each place
    angles: np.ndarray
    shifts: int  # cells to each side
    cell_mm: float
    in_view: np.ndarray  # for each voter
    mean_colour: np.ndarray  # blue, green and red
    bed: np.ndarray  # its colour around the print, in the pictures' channels
    bed_spread: float
    tiles: list[_Tile]
    taps: np.ndarray  # (voters, 3, 2), in cells
    swing: np.ndarray  # (voters, turns, 2), in cells

    def shift_mm(self, at: Place) -> np.ndarray:
        return self.cell_mm * np.array([at[2] - self.shifts, self.shifts - at[1]])

    def colours_across(self, at: Place) -> np.ndarray:
        """(voters, 7, 3), from the far flank on one side to that on the other."""
        turn, row, column = at
        colours = np.zeros((len(self.taps), 7, 3))
        steps = np.concatenate([-self.taps[:, ::-1], 0 * self.taps[:, :1], self.taps], axis=1)
        for tile in self.tiles:
            middles = tile.cells + self.swing[tile.voters, turn] + (column - self.shifts, row - self.shifts)
            cells = middles[:, None] + steps[tile.voters]
            colours[tile.voters] = tile.picture[cells[..., 1], cells[..., 0]]
        return colours


def take_poll(
    frames: Sequence[Frame], voters: Stations, pivot_mm: np.ndarray, search_mm: float, fatten: float
) -> Poll:
    arms = voters.point_mm - pivot_mm
    radius_mm = max(float(np.hypot(*arms.T).max()), 1e-3)
    widths_mm = fatten * voters.target_mm
    cell_mm = max(0.4 * median(widths_mm), search_mm / 24, 2 * radius_mm / _MAX_CELLS)
    shifts = int(np.ceil(search_mm / cell_mm))
    turns = int(np.ceil(MAX_TURN_RAD * radius_mm / cell_mm / 1.5))
    angles = np.arange(-turns, turns + 1) * (MAX_TURN_RAD / turns)
    # Cells count right and down, so y changes sign.
    swing = np.stack([-arms[:, 1], -arms[:, 0]], axis=1)[:, None] * angles[:, None]
    swing = np.rint(swing / cell_mm).astype(np.int64)
    across = voters.normal * (1, -1) * (widths_mm / cell_mm)[:, None]
    taps = np.rint(across[:, None] * _TAPS[:, None]).astype(np.int64)
    margin_mm = (shifts + np.abs(swing).max() + np.abs(taps).max() + 2) * cell_mm

    votes = np.zeros((len(angles), 2 * shifts + 1, 3 * (2 * shifts + 1)), np.float32)
    owner = nearest_frame(frames, voters.point_mm, slack_mm=search_mm)
    tiles, colours = [], []
    for index in np.unique(owner[owner >= 0]):
        own = np.flatnonzero(owner == index)
        picture, cells, colour = _from_above(frames[index], voters.point_mm[own], margin_mm, cell_mm)
        _vote(picture.reshape(len(picture), -1), cells, taps[own], swing[own], votes)
        tiles.append(_Tile(picture, own, cells))
        colours.append(colour)
    strength = np.sqrt(votes.reshape(len(angles), 2 * shifts + 1, -1, 3) ** 2 @ np.ones(3, np.float32))
    rim = np.vstack(
        [side for tile in tiles for side in (*tile.picture[[0, -1]], *tile.picture.swapaxes(0, 1)[[0, -1]])]
    )
    bed = np.median(rim, axis=0)
    spread = float(np.quantile(np.linalg.norm(rim - bed, axis=1), 0.8))
    return Poll(
        strength,
        angles,
        shifts,
        cell_mm,
        owner >= 0,
        np.mean(colours, axis=0),
        bed,
        spread,
        tiles,
        taps,
        swing,
    )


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
    return cv2.transform(picture, TO_OPPONENT), cells, colour


def ridge_between(core: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """By how much the core differs from both flanks in the same sense, which a shadow's edge does not."""
    a, b = core - left, core - right
    return np.maximum(np.minimum(a, b), 0) + np.minimum(np.maximum(a, b), 0)


@njit(cache=True, fastmath=True)
def _vote(
    picture: np.ndarray, cells: np.ndarray, taps: np.ndarray, swing: np.ndarray, votes: np.ndarray
) -> None:
    """Adds each voter's ridge to every pose. A row of `picture` or `votes` holds three channels a cell.

    The square root counts, so that a long faint bead outvotes a short bright scratch.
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
