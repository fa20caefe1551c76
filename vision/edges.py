"""Finds a bead's two edges in profiles. Ink is the higher level; positions are samples from the middle."""

from functools import lru_cache

import cv2
import numpy as np
from numba import njit

MERGED = np.inf  # in place of an edge where the bead runs into another part of the path
_MAX_CANDIDATES = 24
_ONE = np.ones(1, np.float32)


@lru_cache(maxsize=64)
def _kernels(sigma: float) -> tuple[np.ndarray, np.ndarray]:
    x = np.arange(-int(3.5 * sigma + 1), int(3.5 * sigma + 1) + 1)[None]
    bell = np.exp(-0.5 * (x / sigma) ** 2)
    return (bell / bell.sum()).astype(np.float32), (x * bell / (x * x * bell).sum()).astype(np.float32)


def smoothed(profiles: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.sepFilter2D(profiles, -1, _kernels(sigma)[0], _ONE, borderType=cv2.BORDER_REPLICATE)


def slopes(profiles: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.sepFilter2D(profiles, -1, _kernels(sigma)[1], _ONE, borderType=cv2.BORDER_REPLICATE)


def bed_level(profiles: np.ndarray) -> np.ndarray:
    """A low quantile, since ink may fill most of a profile, and a shadow or a highlight a little of it."""
    few = np.sort(profiles[:, :: max(1, profiles.shape[1] // 32)], axis=1)
    return few[:, few.shape[1] // 5]


@njit(cache=True, fastmath=False)
def pair_edges(
    level: np.ndarray,
    slope: np.ndarray,
    room: np.ndarray,
    reach: np.ndarray,
    target: np.ndarray,
    threshold: float,
    centring: float,
) -> np.ndarray:
    """The right and left edge of each profile, to the nearest sample; NaN where no pair will do.

    `level` is 0 on the bed and 1 on typical ink, and `slope` is 1 at a typical edge. The best pair is steep,
    holds the most ink and the least bed, and is centred on the path. So it spans a highlight or a clear core,
    but not a neighbouring line. The target width only breaks ties.
    """
    count, half = len(level), level.shape[1] // 2
    edges = np.full((count, 2), np.nan)
    ink, bare, climb = np.zeros(2 * half + 2), np.zeros(2 * half + 2), np.zeros(2 * half + 2)
    place, merit = np.empty((2, _MAX_CANDIDATES + 1), np.int64), np.empty((2, _MAX_CANDIDATES + 1))
    found, ends = np.zeros(2, np.int64), np.zeros(2, np.int64)
    for s in range(count):
        row, steep, wanted = level[s], slope[s], target[s]
        for side in range(2):
            ends[side] = half + (2 * side - 1) * int(min(room[s, side], reach[s, side], half - 1))
        full = 0.3
        for i in range(max(ends[0], half - int(wanted)), min(ends[1], half + int(wanted)) + 1):
            full = min(max(full, row[i]), 1.0)
        ink[ends[0]] = bare[ends[0]] = climb[ends[0]] = 0.0
        for i in range(ends[0], ends[1] + 1):
            share = row[i] / full
            ink[i + 1] = ink[i] + min(max(2.5 * share - 1.0, 0.0), 1.0)
            bare[i + 1] = bare[i] + min(max(1.5 - 3.5 * abs(share), 0.0), 1.0)
            climb[i + 1] = climb[i] + (abs(row[i + 1] - row[i]) / full if abs(steep[i]) > 0.3 else 0.0)
        for side in range(2):
            outward, n = 2 * side - 1, 0
            for i in range(ends[1 - side] + outward, ends[side], outward):
                here = -outward * steep[i]
                peak = here > threshold and here >= -outward * steep[i - 1] and here > -outward * steep[i + 1]
                if peak and n < _MAX_CANDIDATES and (i - half) * outward > -wanted:
                    place[side, n], merit[side, n] = i, min(here, 1.1)
                    n += 1
            if room[s, side] < reach[s, side] and row[ends[side]] > 0.4 * full:
                place[side, n], merit[side, n] = ends[side], 0.4
                n += 1
            found[side] = n
        best = 0.0
        for a in range(found[0]):
            for b in range(found[1]):
                right, left = place[0, a], place[1, b]
                width, centre = left - right, abs((left + right) / 2 - half)
                if width <= 0 or centre > 0.5 * width + 0.6 * wanted:
                    continue
                merged_right, merged_left = right == ends[0], left == ends[1]
                value = merit[0, a] + merit[1, b] + 1.5
                value += 0.8 * (ink[left + 1] - ink[right]) / (ink[ends[1] + 1] + 1e-6)
                value -= 1.5 * (bare[left] - bare[right + 1]) / width
                if merged_right or merged_left:
                    width = max(width, 2 * (left - half if merged_right else half - right))
                else:
                    value -= centring * (centre / max(width, wanted)) ** 2
                ratio = np.log(width / wanted)
                value -= 0.3 * ratio if ratio > 0 else -0.8 * ratio
                if ratio > 0.7:  # a highlight is one dip; two are the gaps to the neighbours
                    value -= 0.3 * max(climb[left] - climb[right] - 3.0, 0.0)
                if value > best:
                    best = value
                    edges[s, 0] = MERGED if merged_right else right - half
                    edges[s, 1] = MERGED if merged_left else left - half
    return edges


@njit(cache=True)
def locate_edges(
    slope: np.ndarray, edges: np.ndarray, within: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each edge's place between samples, steepness and blur, from a Gaussian through the peak slope."""
    half = slope.shape[1] // 2
    place, steepness, blur = edges.copy(), np.full(edges.shape, np.nan), np.full(edges.shape, np.nan)
    for s in range(len(edges)):
        for side in range(2):
            if not np.isfinite(edges[s, side]):
                continue
            row, sign, start = slope[s], 1.0 - 2 * side, half + round(edges[s, side])
            peak = start
            for i in range(max(start - within, 1), min(start + within, 2 * half - 1) + 1):
                if sign * row[i] > sign * row[peak]:
                    peak = i
            top = sign * row[peak]
            if top <= 0:
                place[s, side] = np.nan
                continue
            before = np.log(max(sign * row[peak - 1] / top, 0.05))
            after = np.log(max(sign * row[peak + 1] / top, 0.05))
            bend = max(-before - after, 1e-6)
            place[s, side] = peak - half + min(max(0.5 * (after - before) / bend, -1.0), 1.0)
            steepness[s, side], blur[s, side] = top, 1 / np.sqrt(bend)
    return place, steepness, blur


def _bar_tables() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For a blurred bar, in blurs: its width, the distance between its steepest points, their slope."""
    width, x = np.linspace(0.02, 6, 100)[:, None], np.linspace(0, 4, 801)
    slope = np.exp(-0.5 * (x - width / 2) ** 2) - np.exp(-0.5 * (x + width / 2) ** 2)
    return width[:, 0], 2 * x[slope.argmax(axis=1)], slope.max(axis=1)


_BAR_WIDTH, _BAR_SPAN, _BAR_SLOPE = _bar_tables()


def unblur(span: np.ndarray, steepness: np.ndarray, blur: float) -> np.ndarray:
    """The width of a bead whose edges lie `span` apart.

    Blur keeps the edges of a thread apart and makes them fainter, so there the faintness gives the width.
    """
    span = span / blur
    by_span = span - np.interp(span, _BAR_SPAN, _BAR_SPAN - _BAR_WIDTH)
    by_slope = np.minimum(np.interp(steepness, _BAR_SLOPE, _BAR_WIDTH), span)
    trust = np.clip((span - 2.4) / 0.5, 0, 1)
    return blur * (trust * by_span + (1 - trust) * by_slope)
