"""Looks across the path at each station, for the bead's edges or for the bare bed."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numba import njit

from vision.appearance import GREY, Look, without_bed
from vision.edges import bed_level, locate_edges, pair_edges, slopes, smoothed, unblur
from vision.sampling import Frame, median, sample
from vision.scene import Pose
from vision.stations import Stations

_CLIPPED = 250
_SOFTER = 1.35


@dataclass(frozen=True, eq=False)
class Found:
    edges: np.ndarray  # (S, 2), in the look's samples
    steepness: np.ndarray  # (S, 2), against a typical edge
    pull: np.ndarray  # by how much the bead's shading has widened the span between the edges
    hollow: np.ndarray  # the fraction of that span that has the level of the bed
    bare: np.ndarray  # whether the path has the level of the bed, and no edges
    flat: np.ndarray  # whether there is room for a bead, and no edge in all that room


def find(frames: Sequence[Frame], stations: Stations, pose: Pose, look: Look, zoom: int) -> Found:
    pitch_mm = look.pitch_mm * zoom
    profiles = sample(frames, stations, pose, look.weights, pitch_mm, look.half)
    plain, marks = without_bed(profiles, look.contrast)
    level = smoothed(plain, look.find_sigma)
    level = (level - bed_level(level)[:, None]) / look.contrast
    slope = slopes(plain, look.find_sigma) / look.find_slope
    target, reach = stations.target_mm / pitch_mm, np.maximum(profiles.in_view - 1, 0)
    edges = pair_edges(level, slope, stations.room_mm / pitch_mm, reach, zoom * target, look.threshold, 4.0)
    edges, steepness, _ = locate_edges(slopes(plain, look.place_sigma), edges, int(look.find_sigma + 0.5))

    core = np.minimum(0.6 * target, stations.room_mm.min(axis=1) / pitch_mm / 2)
    bare = (np.abs(_mean_between(level, -core / 2, core / 2)) < 0.35) & (reach.min(axis=1) > target)
    if zoom == 1:
        bare &= _mean_between(np.abs(slope), -core, core) < max(0.15, 0.6 * look.threshold)
    else:
        edges[_mean_between(level, -target, target) < 0.5] = np.nan
    bed = (
        look.bed
        if profiles.empty is None
        else np.maximum(_mean_between(profiles.empty, -core, core), look.bed)
    )
    bare &= _mean_between(profiles.photo, -core, core) - bed < 0.55 * look.contrast
    if marks is not None:
        # Where the bed was already the colour of ink, new ink does not show.
        bare &= _mean_between(marks, -core, core) < 0.5 * look.contrast
        for side in (0, 1):
            at = np.where(np.isfinite(edges[:, side]), edges[:, side], 0)
            hidden = _mean_between(marks, at - 2 * look.blur, at + 2 * look.blur) > 0.55 * look.contrast
            edges[hidden, side] = np.nan
    edges[_is_washed_out(profiles.photo, edges, steepness, look)] = np.nan
    right, left = np.where(np.isfinite(edges), edges, 0).T
    hollow = _mean_between((np.abs(level) < 0.35).astype(np.float32), right, left)
    room = stations.room_mm / pitch_mm
    x = np.arange(-look.half, look.half + 1)
    sloping = (np.abs(slope) > max(look.threshold, 0.5)) & (x > -room[:, :1]) & (x < room[:, 1:])
    flat = ~sloping.any(axis=1) & (room.min(axis=1) > 0.75 * target)
    return Found(edges * zoom, steepness / look.place_slope, _pull(plain, edges, look), hollow, bare, flat)


def _is_washed_out(photo: np.ndarray, edges: np.ndarray, steepness: np.ndarray, look: Look) -> np.ndarray:
    """A faint edge against pure white is where glare fades, and the bead's own edge is lost in it."""
    white = 255 * look.weights.sum()
    if abs(look.bed - white) < 10:
        return np.zeros(edges.shape, bool)
    beyond = np.where(np.isfinite(edges), edges, 0) + np.array([-3, 3]) * look.blur
    levels = np.column_stack([_mean_between(photo, at, at) for at in beyond.T])
    return (
        (np.abs(levels - white) < 4)
        & (steepness < 0.45 * look.place_slope)
        & (look.weights.sum() ** 2 > 0.25)
    )


def _pull(profiles: np.ndarray, edges: np.ndarray, look: Look) -> np.ndarray:
    """Shading beside an edge moves its steepest point, by more the more it is blurred.

    So blurring further shows how far the photo's own blur has moved it.
    """
    sigma = round(np.sqrt(look.place_sigma**2 + (_SOFTER**2 - 1) * look.blur**2), 1)
    softer, _, _ = locate_edges(slopes(profiles, sigma), edges, int(look.blur + 1))
    span, softer_span = (np.diff(np.where(np.isfinite(pair), pair, np.nan))[:, 0] for pair in (edges, softer))
    moved = unblur(softer_span, np.ones(1), _SOFTER * look.blur) - unblur(span, np.ones(1), look.blur)
    # In theory the gain runs from 1.2, for a gentle ramp beside the edge, to over 2 for a dome or a dark rim.
    pull = moved * np.minimum(1.4 + 2.5 * np.abs(moved) / look.blur, 2.2)
    return np.where(span > 3 * _SOFTER * look.blur, np.clip(pull / look.blur, -1.5, 1.5) * look.blur, np.nan)


def shows_bed(frames: Sequence[Frame], stations: Stations, pose: Pose, bed_grey: float | None) -> np.ndarray:
    """Whether each station is in view, and neither in glare nor behind something unlike the bed."""
    profiles = sample(frames, stations, pose, GREY, median(stations.target_mm) / 2, 2)
    grey, in_view = profiles.photo[:, 2], profiles.in_view.min(axis=1) > 1
    if bed_grey is None:
        bed_grey = median(grey[in_view]) if in_view.any() else 0.0
    glare = (profiles.photo.max(axis=1) > _CLIPPED) & (bed_grey < _CLIPPED - 10)
    return in_view & ~glare & (grey > 0.45 * bed_grey - 10) & (grey < 1.7 * bed_grey + 20)


@njit(cache=True)
def _mean_between(rows: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    half, means = rows.shape[1] // 2, np.zeros(len(rows))
    for s in range(len(rows)):
        first, last = max(half + round(low[s]), 0), min(half + round(high[s]), 2 * half)
        for i in range(first, last + 1):
            means[s] += rows[s, i] / (last - first + 1)
    return means
