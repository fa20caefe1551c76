"""Measures the bead at stations: a width, no ink, or nothing where the photo leaves doubt."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numba import njit

from vision.appearance import GREY, Look, without_bed
from vision.edges import MERGED, bed_level, locate_edges, pair_edges, slopes, smoothed, unblur
from vision.sampling import Frame, median, sample
from vision.scene import Pose
from vision.stations import Stations

_ZOOM_OUT = 3  # for a second look at stations where no bead was found
_CLIPPED = 250
_SOFTER, _PULL_GAIN = 1.35, 1.2


@dataclass(frozen=True, eq=False)
class Readings:
    """One value a station, NaN where there is none."""

    width_mm: np.ndarray
    offset_mm: np.ndarray
    doubtful: np.ndarray  # the photo is to blame for the missing width, not the path's meeting itself


@dataclass(frozen=True, eq=False)
class _Found:
    edges: np.ndarray  # (S, 2), in the look's samples
    steepness: np.ndarray  # (S, 2), against a typical edge
    pull: np.ndarray  # by how much the bead's shading has widened the span between the edges
    bare: np.ndarray  # whether the path has the level of the bed, and no edges


def read(frames: Sequence[Frame], stations: Stations, pose: Pose, look: Look) -> Readings:
    near = _find(frames, stations, pose, look, 1)
    edges, steepness = near.edges, near.steepness
    target = stations.target_mm / look.pitch_mm
    edges[_is_clutter(near, stations.along_mm, target, look.blur)] = np.nan
    bare = near.bare & np.isnan(edges).any(axis=1)
    lost = np.flatnonzero(np.isnan(edges).any(axis=1))
    if len(lost):
        # A profile that lies wholly on a blob is as flat as one on the bare bed.
        far = _find(frames, stations[lost], pose, look, _ZOOM_OUT)
        fat = (np.abs(far.edges).min(axis=1) > 1.2 * target[lost]) & (far.steepness.min(axis=1) > 0.6)
        edges[lost] = np.where(fat[:, None], far.edges, np.nan)
        bare[lost] &= far.bare & ~fat & shows_bed(frames, stations[lost], pose, look.bed_grey)

    # An edge within the blur of a neighbour's is pushed away from it.
    edges[np.abs(edges) > stations.room_mm / look.pitch_mm - 1.3 * look.blur] = MERGED
    span, centre = _spans(edges, stations.along_mm, look.blur)
    width = unblur(span, np.nan_to_num(steepness.mean(axis=1), nan=1.0), look.blur)
    width -= np.nan_to_num(running_median(near.pull, stations.along_mm, 1.0)) * (span > 3 * look.blur)
    width_mm = np.where(bare, 0, width * look.pitch_mm)

    # Under the wider bead of another pass, this one's cannot be told.
    apart_mm = np.hypot(*(stations.point_mm[stations.rival] - stations.point_mm).T)
    buried = (width_mm[stations.rival] > np.maximum(2 * apart_mm, width_mm)) | (
        stations.room_mm.max(axis=1) == 0
    )
    width_mm[buried] = np.nan
    crowded = buried | (edges == MERGED).any(axis=1)
    return Readings(width_mm, np.where(buried, np.nan, centre * look.pitch_mm), np.isnan(width_mm) & ~crowded)


def _is_clutter(found: _Found, along_mm: np.ndarray, target: np.ndarray, blur: float) -> np.ndarray:
    """Pairs of edges that are too faint for their width, or short and beside the path."""
    right, left = np.where(np.isfinite(found.edges), found.edges, np.nan).T
    paired = np.isfinite(left + right)
    faint = (left - right > 3.5 * blur) & (found.steepness.max(axis=1) < 0.3)
    faint |= found.steepness.min(axis=1) < 0.15 * found.steepness.max(axis=1)
    beside = np.abs(left + right) / 2 > 0.25 * (left - right) + 0.15 * target
    if beside.any():
        usual = running_median((left + right) / 2, along_mm, 1.5)
        steady = paired & ~faint & (np.abs((left + right) / 2 - usual) < 0.25 * target)
        beside &= ~steady | (running_median(steady.astype(np.float64), along_mm, 1.5) < 1)
    return faint | beside


def _spans(edges: np.ndarray, along_mm: np.ndarray, blur: float) -> tuple[np.ndarray, np.ndarray]:
    """The distance between the edges, and their middle. A merged edge is taken to mirror the free one."""
    right, left = np.where(np.isfinite(edges), edges, np.nan).T
    centre, span = (left + right) / 2, left - right
    # More ink widens a bead on both sides. Dust, a scratch or a crossing line moves one edge alone.
    stray = np.abs(centre - running_median(centre, along_mm, 1.5))
    if np.isfinite(stray).any():
        span[stray > np.maximum(6 * median(stray[np.isfinite(stray)]) + 0.3, 0.03 * span)] = np.nan
    centre[np.isnan(span)] = np.nan
    one_sided = (edges == MERGED).sum(axis=1) == 1
    if one_sided.any():
        middle = np.nan_to_num(running_median(centre, along_mm, 3.0))
        mirrored = 2 * np.where(np.isnan(left), middle - right, left - middle)
        span[one_sided] = np.where(mirrored > 3 * blur, mirrored, np.nan)[one_sided]
    return span, centre


def _find(frames: Sequence[Frame], stations: Stations, pose: Pose, look: Look, zoom: int) -> _Found:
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
    return _Found(edges * zoom, steepness / look.place_slope, _pull(plain, edges, look), bare)


def _pull(profiles: np.ndarray, edges: np.ndarray, look: Look) -> np.ndarray:
    """Shading beside an edge moves its steepest point, by more the more it is blurred.

    So blurring further shows how far the photo's own blur has moved it.
    """
    sigma = round(np.sqrt(look.place_sigma**2 + (_SOFTER**2 - 1) * look.blur**2), 1)
    softer, _, _ = locate_edges(slopes(profiles, sigma), edges, int(look.blur + 1))
    span, softer_span = (np.diff(np.where(np.isfinite(pair), pair, np.nan))[:, 0] for pair in (edges, softer))
    moved = unblur(softer_span, np.ones(1), _SOFTER * look.blur) - unblur(span, np.ones(1), look.blur)
    return np.where(
        span > 3 * _SOFTER * look.blur, np.clip(_PULL_GAIN * moved, -look.blur, look.blur), np.nan
    )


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


@njit(cache=True)
def running_median(values: np.ndarray, along_mm: np.ndarray, within_mm: float) -> np.ndarray:
    """The median of the values that are known within that distance along the stroke."""
    medians, window = np.full(len(values), np.nan), np.empty(len(values))
    low = 0
    for s in range(len(values)):
        while along_mm[low] < along_mm[s] - within_mm:
            low += 1
        count = 0
        for q in range(low, len(values)):
            if along_mm[q] > along_mm[s] + within_mm:
                break
            if not np.isnan(values[q]):
                at = count
                while at and window[at - 1] > values[q]:
                    window[at] = window[at - 1]
                    at -= 1
                window[at] = values[q]
                count += 1
        if count:
            medians[s] = (window[count // 2] + window[(count - 1) // 2]) / 2
    return medians
