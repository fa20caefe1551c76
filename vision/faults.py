"""Tells a frame that the camera spoiled from a frame of a bad print.

A false alarm stops a lab overnight, and a clean bed has nothing to focus on. So a frame is faulted only on
positive evidence: a level at the end of the sensor's range, or detail that was there and is gone.
"""

from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from vision.photos import as_grey, as_image

Kind = Literal["dark", "bright", "blurred", "frozen", "blocked"]

_THUMBNAIL_PX = 480
_MESSAGES: dict[Kind, str] = {
    "dark": "The photo is dark. Check the lamp and the lens cap, or lengthen the exposure.",
    "bright": "The photo is washed out. Dim the light or shorten the exposure.",
    "blurred": "The photo is blurred. Refocus, switch autofocus off, and let the printer settle first.",
    "frozen": "The camera sent the same picture again. Reconnect it or restart its streamer.",
    "blocked": "Something is blocking the camera's view of the bed. Clear the view and wipe the lens.",
}


@dataclass(frozen=True)
class FrameFault:
    kind: Kind
    message: str


@dataclass(frozen=True)
class FrameQuality:
    brightness: float  # the mean, from 0 to 1
    clipped_fraction: float  # of the pixels, at the top of the range
    blur_px: float | None  # the Gaussian sigma of the sharpest edges; None if there are no edges


def frame_quality(image: np.ndarray) -> FrameQuality:
    grey = as_grey(as_image(image))
    return FrameQuality(float(grey.mean()) / 255, float(np.mean(grey >= 253)), _blur_px(grey))


def frame_fault(
    image: np.ndarray, *, previous: np.ndarray | None = None, reference: np.ndarray | None = None
) -> FrameFault | None:
    """`previous` is an earlier frame that should differ; `reference` is this view before the print."""
    grey = as_grey(as_image(image))
    kind = _exposure_fault(grey, None if reference is None else as_grey(as_image(reference)))
    if kind is None and previous is not None and _is_repeat(image, previous, grey):
        kind = "frozen"
    if kind is None and reference is not None and reference.shape[:2] == grey.shape:
        kind = _lost_detail(grey, as_grey(as_image(reference)))
    if kind is None and (_blur_px(grey, smeared=True) or 0) > max(5.0, max(grey.shape) / 320):
        kind = "blurred"
    return FrameFault(kind, _MESSAGES[kind]) if kind else None


def _thumbnail(grey: np.ndarray) -> tuple[np.ndarray, int]:
    factor = max(1, min(round(max(grey.shape) / _THUMBNAIL_PX), min(grey.shape)))
    rows, columns = grey.shape[0] // factor, grey.shape[1] // factor
    small = cv2.resize(
        grey[: rows * factor, : columns * factor], (columns, rows), interpolation=cv2.INTER_AREA
    )
    return small.astype(np.float32), factor


def _exposure_fault(grey: np.ndarray, reference: np.ndarray | None) -> Kind | None:
    small, _ = _thumbnail(grey)
    level = float(np.median(small[::4, ::4]))
    # Ink that stands out shows that the exposure will do, however black or white the bed.
    if level < 8 and small.max() < 30:
        return "dark"
    if (
        level >= 254
        and small.min() > 225
        and (reference is not None and np.median(reference[::8, ::8]) < 250)
    ):
        return "bright"
    if level >= 254.5 and small.min() > 250 and reference is None:
        return "bright"
    if reference is not None:
        before = float(np.median(reference[::8, ::8]))
        if level < 0.3 * before - 3 and small.max() < 0.6 * before + 30:
            return "dark"
        if level >= 253 and before < 200:
            return "bright"
    return None


def _is_repeat(image: np.ndarray, previous: np.ndarray, grey: np.ndarray) -> bool:
    """A live sensor never repeats its noise. Equal frames without noise may be two views of a plain bed."""
    if not np.array_equal(image, previous):
        return False
    patch = grey[::7].astype(np.int16)
    return bool(np.mean(np.abs(np.diff(patch, n=2, axis=1)) > 1) > 0.05)


def _lost_detail(grey: np.ndarray, reference: np.ndarray) -> Kind | None:
    now, before = _thumbnail(grey)[0], _thumbnail(reference)[0]
    if min(now.shape) < 32:
        return None

    def tiles(values: np.ndarray) -> np.ndarray:
        return cv2.resize(values, (12, 8), interpolation=cv2.INTER_AREA)

    def band(values: np.ndarray, sigma: float) -> np.ndarray:
        return cv2.GaussianBlur(values, (0, 0), sigma) - cv2.GaussianBlur(values, (0, 0), 2.5 * sigma)

    ratio = (tiles(now) + 8) / (tiles(before) + 8)
    detail_now, detail_before = band(now, 1.5), band(before, 1.5)
    energy_now, energy_before = tiles(detail_now**2), tiles(detail_before**2)
    # White noise leaves 1.5% of its power in that band, and most of it in the finest differences.
    noise = 0.015 * (1.48 * np.median(np.abs(np.diff(before[::4], axis=1)))) ** 2 / 2
    textured = energy_before > 4 * noise + 0.05
    kept = tiles(detail_now * detail_before) / (energy_before * ratio + 1e-6)
    gone = textured & (kept < 0.15) & (energy_now < 0.5 * energy_before * np.maximum(ratio, 1) ** 2)
    # What is in the way may cover most of the view, so the light is judged by the part that changed least.
    changed = np.abs(np.log(ratio / np.clip(1, *np.quantile(ratio, [0.1, 0.9])))) > np.log(1.6)
    if abs(np.log(np.median(ratio))) > np.log(1.6) and _blur_px(grey) is None and not textured.any():
        return "blocked"
    if np.mean(changed & (gone | ~textured) & (energy_now < 4 * energy_before + 1)) > 0.25:
        return "blocked"
    if textured.mean() > 0.3 and gone.sum() > 0.7 * textured.sum():
        return "blurred" if 0.75 < np.median(ratio) < 1.33 else "blocked"
    blur_before, blur_now = _blur_px(reference), _blur_px(grey)
    softer = blur_before and blur_now and blur_now > 2.5 * blur_before + 1
    return "blurred" if softer and textured.any() and np.median(kept[textured]) < 0.8 else None


def _blur_px(grey: np.ndarray, smeared: bool = False) -> float | None:
    """From how much flatter the steepest edges get under further smoothing.

    With `smeared`, only lines count: the soft edge of a shadow is no sign of bad focus.
    """
    small, factor = _thumbnail(grey)
    if min(small.shape) < 16:
        return None
    feature = np.abs(cv2.GaussianBlur(small, (0, 0), 1.0) - cv2.blur(small, (15, 15)))
    if smeared:
        disc = np.ones((21, 21), np.uint8)
        soft = cv2.blur(small, (3, 3))
        lines = [cv2.morphologyEx(soft, kind, disc) for kind in (cv2.MORPH_TOPHAT, cv2.MORPH_BLACKHAT)]
        feature = np.minimum(feature, np.maximum(*lines) / 3)
    floor = max(4.0, 6 * float(np.median(feature[::4, ::4])))
    half, blurs = min(10 * factor + 22, min(grey.shape) // 2), []
    for _ in range(12):
        _, peak, _, (x, y) = cv2.minMaxLoc(feature)
        if peak < floor:
            break
        cv2.circle(feature, (x, y), 16, 0, -1)
        patch = cv2.getRectSubPix(grey, (2 * half, 2 * half), (x * factor, y * factor), patchType=cv2.CV_32F)
        blur = _edge_blur(patch, 1.0)
        blurs.append(blur if blur < 2.5 else max(blur, _edge_blur(patch, 2.5)))  # noise sharpens a soft edge
    return float(np.quantile(blurs, 0.25)) if len(blurs) >= 3 else None


def _edge_blur(patch: np.ndarray, sigma: float) -> float:
    """A step blurred by b has the slope 1 / sqrt(b^2 + sigma^2), and Sobel adds 1/3 px^2."""
    ratio = max((_steepest(patch, sigma) / max(_steepest(patch, 2.5 * sigma), 1e-6)) ** 2, 1.01)
    return float(np.sqrt(max(sigma**2 * (2.5**2 - ratio) / (ratio - 1) - 1 / 3, 0.0)))


def _steepest(patch: np.ndarray, sigma: float) -> float:
    soft = cv2.GaussianBlur(patch, (0, 0), sigma)
    return float(cv2.magnitude(cv2.Sobel(soft, -1, 1, 0), cv2.Sobel(soft, -1, 0, 1)).max())
