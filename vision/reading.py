"""Measures the bead at stations: a width, no ink, or nothing where the photo leaves doubt."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numba import njit

from vision.appearance import Look
from vision.edges import MERGED, unblur
from vision.finding import Found, find, shows_bed
from vision.sampling import Frame, median
from vision.scene import Pose
from vision.stations import Stations, running_median

_ZOOM_OUT = 3  # for a second look at stations where no bead was found
_WIDE = 1.6  # times the target: from here on, two edges may belong to different lines
_RAGGED = 0.06  # of the width; real beads stay under 0.03, and a powder-coated bed is about 0.2
CLEAR = 0.25  # with this much of the usual bead at the level of the bed, that level is no sign of a gap


@dataclass(frozen=True, eq=False)
class Readings:
    """One value a station, NaN where there is none."""

    width_mm: np.ndarray
    offset_mm: np.ndarray
    doubtful: np.ndarray  # the photo is to blame for the missing width, not the path's meeting itself
    hollow: float = 0.0  # the fraction of the usual bead that has the level of the bed
    ragged: bool = False  # most of what was read is no bead


def read(frames: Sequence[Frame], stations: Stations, pose: Pose, look: Look) -> Readings:
    near = find(frames, stations, pose, look, 1)
    edges, steepness = near.edges, near.steepness
    target = stations.target_mm / look.pitch_mm
    edges[_is_clutter(near, stations.along_mm, target, look.blur)] = np.nan
    wide = np.diff(np.where(np.isfinite(edges), edges, np.nan))[:, 0] / target
    # A clear gel is hollow all along. Where only the wide stretches are, they span bed and a neighbour.
    usual = (wide > 0.5) & (wide <= _WIDE)
    usual = usual if usual.mean() > 0.1 else wide > 0.5
    hollow = median(near.hollow[usual]) if usual.any() else 0.0
    edges[(wide > 0.5) & (near.hollow > hollow + np.where(wide > _WIDE, 0.2, 0.7))] = np.nan
    bare = near.bare & np.isnan(edges).any(axis=1)
    if hollow > CLEAR:
        bare &= near.flat
    lost = np.flatnonzero(np.isnan(edges).any(axis=1))
    if len(lost):
        # A profile that lies wholly on a blob is as flat as one on the bare bed.
        far = find(frames, stations[lost], pose, look, _ZOOM_OUT)
        fat = (np.abs(far.edges).min(axis=1) > 1.2 * target[lost]) & (far.steepness.min(axis=1) > 0.6)
        fat &= far.hollow < hollow + 0.2
        edges[lost] = np.where(fat[:, None], far.edges, np.nan)
        bare[lost] &= far.bare & ~fat & shows_bed(frames, stations[lost], pose, look.bed_grey)

    # An edge within the blur of a neighbour's is pushed away from it.
    edges[np.abs(edges) > stations.room_mm / look.pitch_mm - 1.3 * look.blur] = MERGED
    span, centre = _spans(edges, stations.along_mm, look.blur)
    width = unblur(span, np.nan_to_num(steepness.mean(axis=1), nan=1.0), look.blur)
    width -= np.nan_to_num(running_median(near.pull, stations.along_mm, 1.0)) * (span > 3 * look.blur)
    width_mm = np.where(bare, 0, width * look.pitch_mm)
    width_mm[_is_spike(width_mm, stations.along_mm, stations.target_mm)] = np.nan

    # Under the wider bead of another pass, this one's cannot be told.
    apart_mm = np.hypot(*(stations.point_mm[stations.rival] - stations.point_mm).T)
    buried = (width_mm[stations.rival] > np.maximum(2 * apart_mm, width_mm)) | (
        stations.room_mm.max(axis=1) == 0
    )
    width_mm[buried] = np.nan
    crowded = buried | (edges == MERGED).any(axis=1)
    offset_mm = np.where(width_mm > 0, centre * look.pitch_mm, np.nan)
    # Edges picked from the grain of a bed jump about from one station to the next, and a bead's do not.
    jumps = np.abs(np.diff(offset_mm, 2, prepend=np.nan, append=np.nan)) / np.maximum(
        width_mm, stations.target_mm / 2
    )
    ragged = bool(np.isfinite(jumps).any()) and median(jumps[np.isfinite(jumps)]) > _RAGGED
    grain = (width_mm > 0) & (running_median(jumps, stations.along_mm, 1.5) > 1.5 * _RAGGED)
    width_mm[grain] = offset_mm[grain] = np.nan
    return Readings(width_mm, offset_mm, np.isnan(width_mm) & ~crowded, hollow, ragged)


def _is_clutter(found: Found, along_mm: np.ndarray, target: np.ndarray, blur: float) -> np.ndarray:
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


@njit(cache=True)
def _is_spike(width_mm: np.ndarray, along_mm: np.ndarray, target_mm: np.ndarray) -> np.ndarray:
    """Wide readings that are far shorter than they are wide: a line across the path, and no blob."""
    spike = np.zeros(len(width_mm), np.bool_)
    for s in np.flatnonzero(width_mm > _WIDE * target_mm):
        first = np.searchsorted(along_mm, along_mm[s] - width_mm[s] / 2)
        last = np.searchsorted(along_mm, along_mm[s] + width_mm[s] / 2)
        around = width_mm[first:last]
        spike[s] = (around > 0.6 * width_mm[s]).sum() < 0.4 * len(around)
    return spike
