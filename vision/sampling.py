"""Reads brightness profiles across the path straight from the photos, touching no other pixels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numba import njit

from vision.scene import Pose, View
from vision.stations import Stations, spread

_BLOCK_PX = 12
_DRIFT_PX = 4  # how far the empty photo may be off


def median(values: np.ndarray) -> float:
    """The upper median: on short arrays, ten times as fast as NumPy's."""
    return float(np.sort(values, axis=None)[values.size // 2])


@dataclass(frozen=True, eq=False)
class Frame:
    """A view, and how its empty photo lies against it."""

    view: View
    px_per_mm: float
    empty_shift_px: np.ndarray
    empty_gain: float


def prepare(view: View, stations: Stations) -> Frame:
    """Matches the empty photo to the photo, on patches of bed beside the path."""
    some = stations[spread(len(stations), 24)]
    aside = some.normal * (4 * some.target_mm[:, None])
    left, right = view.to_px(some.point_mm + aside), view.to_px(some.point_mm - aside)
    nearest = np.argsort(-view.inset_px((left + right) / 2))[:5]
    px_per_mm = median((np.hypot(*(left - right).T) / (8 * some.target_mm))[nearest])
    if view.empty is None or min(view.camera.size_px) < 4 * _BLOCK_PX:
        return Frame(view, px_per_mm, np.zeros(2), 1.0)
    last = np.subtract(view.camera.size_px, _BLOCK_PX + _DRIFT_PX)
    corners = np.clip(np.vstack([left, right]), _DRIFT_PX, last).astype(np.int64)
    match, gains = _match_blocks(view.image, view.empty, corners)
    row, column = np.unravel_index(np.argmax(match), match.shape)
    shift = np.zeros(2)
    if match[row, column] > 0.15 and 0 < row < 2 * _DRIFT_PX and 0 < column < 2 * _DRIFT_PX:
        for axis, (a, b, c) in enumerate(
            (match[row, column - 1 : column + 2], match[row - 1 : row + 2, column])
        ):
            shift[axis] = (column, row)[axis] - _DRIFT_PX + 0.5 * (a - c) / min(a - 2 * b + c, -1e-9)
    return Frame(view, px_per_mm, shift, median(gains))


@njit(cache=True, fastmath=True)
def _match_blocks(image: np.ndarray, empty: np.ndarray, corners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean correlation of the blocks' green channel at each shift, and each block's change of light."""
    span, size = 2 * _DRIFT_PX + 1, _BLOCK_PX + 2 * _DRIFT_PX
    match, gains = np.zeros((span, span)), np.empty(len(corners))
    # Rows are padded to one length, so that a shift is an offset into a flat array and the loop vectorises.
    block, mask = np.zeros(_BLOCK_PX * size, np.float32), np.zeros(_BLOCK_PX * size, np.float32)
    around = np.zeros(size * size + span, np.float32)
    for k in range(len(corners)):
        x, y = corners[k, 0], corners[k, 1]
        now, before, spread_now = 0.0, 0.0, 1.0
        for i in range(_BLOCK_PX):
            for j in range(_BLOCK_PX):
                now += image[y + i, x + j, 1] / _BLOCK_PX**2
                before += empty[y + i, x + j, 1] / _BLOCK_PX**2
        gains[k] = (now + 2) / (before + 2)
        for i in range(size):
            for j in range(size):
                around[i * size + j] = empty[y + i - _DRIFT_PX, x + j - _DRIFT_PX, 1] - before
                if i < _BLOCK_PX and j < _BLOCK_PX:
                    block[i * size + j], mask[i * size + j] = image[y + i, x + j, 1] - now, 1
                    spread_now += block[i * size + j] ** 2
        for row in range(span):
            for column in range(span):
                moved = around[row * size + column :]
                product = total = square = np.float32(0)
                for i in range(len(block)):
                    product += block[i] * moved[i]
                    total += mask[i] * moved[i]
                    square += mask[i] * moved[i] * moved[i]
                spread_before = abs(square - total * total / _BLOCK_PX**2) + 1
                match[row, column] += product / np.sqrt(spread_now * spread_before) / len(corners)
    return match, gains


def nearest_frame(frames: Sequence[Frame], points_mm: np.ndarray, slack_mm: float = 0.0) -> np.ndarray:
    """For each point the frame that it is deepest in, or -1 if it is over `slack_mm` outside them all."""
    depth_mm = np.array([f.view.inset_px(f.view.to_px(points_mm)) / f.px_per_mm for f in frames])
    return np.where(depth_mm.max(axis=0) >= -slack_mm, depth_mm.argmax(axis=0), -1)


@dataclass(frozen=True, eq=False)
class Profiles:
    """One row a station, from right to left, with the path at the middle sample."""

    photo: np.ndarray
    empty: np.ndarray | None  # in the photo's light
    in_view: np.ndarray  # (S, 2): how many samples to the right and to the left are inside the photo


def sample(
    frames: Sequence[Frame], stations: Stations, pose: Pose, weights: np.ndarray, pitch_mm: float, half: int
) -> Profiles:
    """Profiles of `2 * half + 1` samples of the channels' weighted sum, averaged along each station."""
    point, normal = pose.place(stations.point_mm), pose.turn(stations.normal)
    tangent = normal[:, ::-1] * (1, -1) * stations.length_mm[:, None]
    photo = np.zeros((len(stations), 2 * half + 1), np.float32)
    empty = np.zeros_like(photo) if any(frame.view.empty is not None for frame in frames) else None
    in_view = np.zeros((len(stations), 2))
    owner = nearest_frame(frames, point) if len(frames) > 1 else np.zeros(len(point), np.int64)
    lines = lines_per_station(float(stations.length_mm.max()), pitch_mm)
    ends = np.stack([point, point + normal * pitch_mm, point + tangent], axis=1)
    for index, frame in enumerate(frames):
        rows = np.flatnonzero(owner == index)
        if not len(rows):
            continue
        axes = frame.view.to_px(ends[rows].reshape(-1, 2)).reshape(-1, 3, 2)
        axes[:, 1:] -= axes[:, :1]
        _sample(frame.view.image, weights, axes, lines, rows, photo, in_view)
        if empty is not None and frame.view.empty is not None:
            axes[:, 0] += frame.empty_shift_px
            _sample(frame.view.empty, weights * frame.empty_gain, axes, lines, rows, empty, in_view.copy())
    return Profiles(photo, empty, in_view)


def lines_per_station(length_mm: float, pitch_mm: float) -> int:
    return min(max(round(length_mm / pitch_mm / 1.7), 1), 8)


@njit(cache=True, fastmath=True)
def _sample(
    image: np.ndarray,
    weights: np.ndarray,
    axes: np.ndarray,
    lines: int,
    rows: np.ndarray,
    out: np.ndarray,
    in_view: np.ndarray,
) -> None:
    """Bilinear. `axes` holds each station's place, its step across and its length along, in pixels."""
    height, width = image.shape[:2]
    flat, half = image.reshape(-1), out.shape[1] // 2
    blue, green, red = (
        np.float32(weights[0] / lines),
        np.float32(weights[1] / lines),
        np.float32(weights[2] / lines),
    )
    last_x, last_y = np.float32(width - 1.01), np.float32(height - 1.01)
    one, two, right, down = np.uint64(1), np.uint64(2), np.uint64(3), np.uint64(3 * width)

    def level(at: np.uint64) -> np.float32:
        return (
            blue * np.float32(flat[at])
            + green * np.float32(flat[at + one])
            + red * np.float32(flat[at + two])
        )

    for s in range(len(rows)):
        x0, y0, dx, dy = axes[s, 0, 0], axes[s, 0, 1], axes[s, 1, 0], axes[s, 1, 1]
        if not (0 <= x0 <= last_x and 0 <= y0 <= last_y):
            continue
        for side in range(2):
            sign = 2 * side - 1
            to_x = (last_x - x0 if sign * dx > 0 else x0) / max(abs(dx), 1e-9)
            to_y = (last_y - y0 if sign * dy > 0 else y0) / max(abs(dy), 1e-9)
            in_view[rows[s], side] = min(to_x, to_y)
        profile = out[rows[s]]
        for line in range(lines):
            along = (line + 0.5) / lines - 0.5
            x1, y1 = x0 + along * axes[s, 2, 0] - half * dx, y0 + along * axes[s, 2, 1] - half * dy
            for i in range(len(profile)):
                x = min(max(np.float32(x1 + i * dx), np.float32(0)), last_x)
                y = min(max(np.float32(y1 + i * dy), np.float32(0)), last_y)
                column, row = np.int32(x), np.int32(y)
                u, v = x - np.float32(column), y - np.float32(row)
                at = np.uint64(row) * down + np.uint64(column) * right
                a, b, c, d = level(at), level(at + right), level(at + down), level(at + down + right)
                upper, lower = a + u * (b - a), c + u * (d - c)
                profile[i] += upper + v * (lower - upper)
