"""Counts, for every shift and turn, how much the photo looks like a line along the path."""

import cv2
import numpy as np
from numba import njit

from vision.sampling import Frame
from vision.scene import resample

# From blue, green and red to brightness and two hues. Hue counts more, since grain and shadow have none.
TO_OPPONENT = np.array([[1, 1, 1], [2.8, -1.4, -1.4], [0, 2.4, -2.4]], np.float32) / 3


def from_above(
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
def vote(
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
