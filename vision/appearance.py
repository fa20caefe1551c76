"""Learns from the photo itself what this ink looks like on this bed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from vision.edges import bed_level, locate_edges, pair_edges, slopes, smoothed
from vision.registration import Sighting
from vision.sampling import Frame, Profiles, median, sample
from vision.stations import Stations

REACH = 2.2  # profiles run this many target widths to each side
GREY = np.full(3, 1 / 3)
_MAX_HALF = 700  # samples to each side
_MIN_CONTRAST = 3.0  # grey levels
_FINEST_SIGMA = 0.8


@dataclass(frozen=True, eq=False)
class Look:
    """Lengths are in samples, and levels in the channels' weighted sum, which is higher on ink."""

    weights: np.ndarray
    pitch_mm: float
    half: int
    contrast: float
    find_sigma: float  # the smoothing at which edges are found
    find_slope: float  # a typical edge's slope there
    threshold: float  # the faintest edge, as a fraction of that
    place_sigma: float  # the smoothing at which they are placed
    place_slope: float
    blur: float  # of an edge after that smoothing
    bed: float
    bed_grey: float


def profile_grid(px_per_mm: float, widest_mm: float) -> tuple[float, int]:
    """The distance between samples, a pixel unless the bead is huge, and their number to each side."""
    pitch_mm = max(1 / px_per_mm, REACH * widest_mm / _MAX_HALF)
    return pitch_mm, int(REACH * widest_mm / pitch_mm) + 4


def without_bed(profiles: Profiles, contrast: float) -> tuple[np.ndarray, np.ndarray | None]:
    """The profiles as they would be on a plain bed, and the bed's marks that were taken out.

    Ink hides the marks under it, so they are taken out only as far as the bed shows.
    """
    if profiles.empty is None:
        return profiles.photo, None
    marks = profiles.empty - bed_level(profiles.empty)[:, None]
    change = profiles.photo - marks
    cover = (change - bed_level(change)[:, None]) / np.maximum(contrast - marks, 0.4 * contrast)
    return change + np.clip(cover, 0, 1) * marks, marks


def learn_look(frames: Sequence[Frame], sighting: Sighting) -> tuple[Look, Stations, np.ndarray] | None:
    """The look, some stations with ink, and the bead's offset there in mm. None if nothing is like ink."""
    fatten = sighting.fatten
    weights = _ink_weights(sighting)
    ridge = sighting.contrast @ weights
    strong = np.sort(ridge)[-max(2, len(ridge) // 24)]
    if strong < _MIN_CONTRAST / 4:
        return None
    inked = sighting.voters[np.flatnonzero(ridge > 0.35 * strong)]
    px_per_mm = median(np.array([frame.px_per_mm for frame in frames]))
    pitch_mm, half = profile_grid(px_per_mm, fatten * sighting.voters.target_mm.max())
    profiles = sample(frames, inked, sighting.pose, weights, pitch_mm, half)
    target, room = fatten * inked.target_mm / pitch_mm, inked.room_mm / pitch_mm
    find_sigma = max(1.0, round(median(target) / 18, 1))

    core = np.abs(np.arange(-half, half + 1)) <= target[:, None]
    change = smoothed(
        profiles.photo if profiles.empty is None else profiles.photo - profiles.empty, find_sigma
    )
    contrast = median(np.where(core, change, -np.inf).max(axis=1) - bed_level(change))
    if contrast < _MIN_CONTRAST:
        return None
    plain, _ = without_bed(profiles, contrast)
    level, slope = smoothed(plain, find_sigma), slopes(plain, find_sigma)
    level = (level - bed_level(level)[:, None]) / contrast
    steepest = max(median(np.minimum(slope.max(axis=1), -slope.min(axis=1))), 1e-3)
    edges = pair_edges(level, slope / steepest, room, profiles.in_view, target, 0.2, 1.0)
    edges, steepness, blur = locate_edges(slope, edges, 1)
    paired = np.isfinite(edges).all(axis=1)
    if paired.sum() < 2:
        return None
    inked, plain, edges = inked[paired], plain[paired], edges[paired]
    # Thin stretches are fainter than the ink is, so the wider half of the bead sets the standard.
    span = edges[:, 1] - edges[:, 0]
    wide = span >= median(span)
    find_slope = median(steepness[paired][wide])
    x = np.arange(-half, half + 1)
    clear = 3 * min(median(blur[paired]), half / 12)
    outside = (x < edges[:, :1] - clear) | (x > edges[:, 1:] + clear)
    outside[:, [0, -1]] = True
    # Lines close beside this one fill the outside with slopes, but those hardly change along the path.
    further = replace(
        inked, point_mm=inked.point_mm + inked.normal[:, ::-1] * (1, -1) * inked.target_mm[:, None] / 2
    )
    change = plain - without_bed(sample(frames, further, sighting.pose, weights, pitch_mm, half), contrast)[0]

    def noise_at(sigma: float) -> float:
        return min(
            _deviation(slopes(plain, sigma)[outside]), 1.5 * _deviation(slopes(change, sigma)[outside])
        )

    noise = noise_at(find_sigma)
    if find_slope < 2.5 * noise or median(blur[paired]) > max(0.45 * median(target) / fatten, 4.0):
        return None

    # Smoothing beyond the photo's own blur lets the bead's shading pull at its edges.
    place_sigma, place_slope, place_blur = find_sigma, find_slope, median(blur[paired][wide])
    while (sigma := max(round(0.55 * place_blur, 1), _FINEST_SIGMA)) < 0.9 * place_sigma:
        _, steepness, blur = locate_edges(slopes(plain[wide], sigma), edges[wide], int(find_sigma + 1))
        if not median(steepness) > 10 * noise_at(sigma):
            break
        place_sigma, place_slope, place_blur = sigma, median(steepness), median(blur)

    beside = np.clip(np.rint((edges + np.array([-clear, clear])) * 8 / half + (7.5, 8.5)), 0, 16).astype(int)
    bed, bed_grey = (
        median(
            np.take_along_axis(
                sample(frames, inked, sighting.pose, mix, pitch_mm * half / 8, 8).photo, beside, 1
            )
        )
        for mix in (weights, GREY)
    )
    threshold = min(max(3 * noise / find_slope, 0.15), 0.5)
    look = Look(
        weights, pitch_mm, half, contrast, find_sigma, find_slope, threshold,
        place_sigma, place_slope, place_blur, bed, bed_grey,
    )  # fmt: skip
    return look, inked, edges.mean(axis=1) * pitch_mm


def _ink_weights(sighting: Sighting) -> np.ndarray:
    """Favours hue over brightness where the ink has one, because shadow, glare and texture have none."""
    ink = sighting.contrast.sum(axis=0)
    bed = (sighting.bed_colour + 10) / np.linalg.norm(sighting.bed_colour + 10)
    floor = 2 + np.trace(sighting.grain) / 15 + (0.05 * np.linalg.norm(ink) / len(sighting.contrast)) ** 2
    weights = np.linalg.solve(floor * (np.eye(3) + 1.5 * np.outer(bed, bed)) + sighting.grain, ink)
    return weights / max(np.abs(weights).sum(), 1e-9)


def _deviation(values: np.ndarray) -> float:
    return 1.48 * median(np.abs(values[:: max(1, len(values) // 1000)]))
