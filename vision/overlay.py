"""Pictures of a print for people: seen from above, cropped, with its tiles joined."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from vision.results import Scoring
from vision.scene import Pose, Track, View, resample

_MARGIN_MM = 3.5
_SIDE_PX = (640, 1400)  # the longer side's least and most
_FOOTER = (720, 56)  # in its own units, so that its type keeps its share of a wide picture
_FULL_SCALE = 0.5  # the error, as a fraction of the target, at the ends of the colour scale
# BGR, from too thin to too wide. Blue and orange stay apart in every common colour blindness.
_SCALE = np.array([(178, 94, 5), (233, 180, 86), (245, 245, 245), (60, 180, 250), (0, 85, 213)])
_UNSEEN, _DARK, _PAPER = (130, 130, 130), (30, 30, 30), (255, 255, 255)
_SUBPIXEL_BITS = 4


@dataclass(frozen=True, eq=False)
class _Sheet:
    image: np.ndarray
    top_left_mm: np.ndarray
    px_per_mm: float

    def fixed_point(self, points_mm: np.ndarray) -> list:
        pixels = (points_mm - self.top_left_mm) * (self.px_per_mm, -self.px_per_mm)
        return np.rint(pixels * 2**_SUBPIXEL_BITS).astype(int).tolist()


def draw_photo(views: Sequence[View], track: Track) -> np.ndarray:
    sheet = _join(views, track)
    return _with_footer(sheet, legend=False)


def draw_overlay(views: Sequence[View], track: Track, scoring: Scoring) -> np.ndarray:
    """Each segment's measured edges and middle in the colour of its error, leaving the bead visible."""
    sheet = _join(views, track)
    pose = Pose(track.centre_mm, np.array(scoring.shift_mm), np.radians(scoring.rotation_deg))
    ends = np.stack([pose.place(track.start_mm), pose.place(track.end_mm)], axis=1)
    weight = max(2, round(0.3 * float(np.median(track.target_mm)) * sheet.px_per_mm))
    lines: list[tuple[list, tuple[int, ...], int]] = []
    for (start, end), segment in zip(ends, scoring.segments, strict=True):
        along = end - start
        normal = np.array([-along[1], along[0]]) / max(float(np.hypot(*along)), 1e-9)
        middle = np.array([start + 0.06 * along, end - 0.06 * along]) + normal * (segment.offset_mm or 0)
        if segment.error_mm is None:
            lines.append((sheet.fixed_point(middle), _UNSEEN, 1))
            continue
        colour = _colour(segment.error_mm / segment.target_mm)
        lines.append((sheet.fixed_point(middle), colour, weight))
        if segment.width_mm:
            lines += [
                (sheet.fixed_point(middle + normal * s * segment.width_mm / 2), colour, 0) for s in (-1, 1)
            ]
    for (start, end), _, thickness in lines:
        if thickness:
            cv2.line(sheet.image, start, end, _DARK, thickness + 2, cv2.LINE_AA, _SUBPIXEL_BITS)
    for (start, end), colour, thickness in lines:
        cv2.line(sheet.image, start, end, colour, max(thickness, 1), cv2.LINE_AA, _SUBPIXEL_BITS)
    return _with_footer(sheet, legend=True)


def _colour(relative_error: float) -> tuple[int, ...]:
    stops = np.linspace(-_FULL_SCALE, _FULL_SCALE, len(_SCALE))
    return tuple(int(np.interp(relative_error, stops, channel)) for channel in _SCALE.T)


def _join(views: Sequence[View], track: Track) -> _Sheet:
    """Each pixel comes from the tile that it lies deepest in."""
    x0, y0, x1, y1 = track.bounds_mm
    size_mm = np.array([x1 - x0, y1 - y0]) + 2 * (_MARGIN_MM + track.target_mm.max())
    native = views[0].camera.px_per_mm
    px_per_mm = float(np.clip(native * size_mm.max(), *_SIDE_PX) / size_mm.max())
    size = np.maximum(np.ceil(size_mm * px_per_mm).astype(int), (_SIDE_PX[0], 1))
    top_left = track.centre_mm + size / px_per_mm / 2 * (-1, 1)
    image, depth = np.full((size[1], size[0], 3), 200, np.uint8), np.zeros(size[::-1], np.float32)
    for view in views:
        x, y = view.grid_maps(top_left.tolist(), 1 / px_per_mm, (int(size[0]), int(size[1])))
        width, height = view.camera.size_px
        inset = np.minimum(np.minimum(x, width - 1 - x), np.minimum(y, height - 1 - y)) + 0.5
        shrink = round(native / px_per_mm)
        source = cv2.blur(view.image, (shrink | 1, shrink | 1)) if shrink > 1 else view.image
        cv2.copyTo(resample(source, (x, y)), (inset > depth).view(np.uint8), image)
        depth = np.maximum(depth, inset)
    return _Sheet(image, top_left, px_per_mm)


@dataclass(frozen=True, eq=False)
class _Footer:
    image: np.ndarray
    unit_px: float

    def box(self, left: float, top: float, right: float, bottom: float) -> np.ndarray:
        x0, y0, x1, y1 = (round(side * self.unit_px) for side in (left, top, right, bottom))
        return self.image[y0:y1, x0:x1]

    def write(self, text: str, x: float, align: float) -> None:
        font, scale, weight = cv2.FONT_HERSHEY_SIMPLEX, 0.52 * self.unit_px, round(self.unit_px)
        width = cv2.getTextSize(text, font, scale, weight)[0][0]
        corner = round(x * self.unit_px - align * width), round(45 * self.unit_px)
        cv2.putText(self.image, text, corner, font, scale, _DARK, weight, cv2.LINE_AA)


def _with_footer(sheet: _Sheet, legend: bool) -> np.ndarray:
    """Adds a strip with a scale bar of a round length."""
    unit_px = sheet.image.shape[1] / _FOOTER[0]
    footer = _Footer(
        np.full((round(_FOOTER[1] * unit_px), sheet.image.shape[1], 3), _PAPER, np.uint8), unit_px
    )
    longest_mm = 200 * unit_px / sheet.px_per_mm
    decade = 10.0 ** np.floor(np.log10(longest_mm))
    bar_mm = max(step * decade for step in (1, 2, 5) if step * decade <= longest_mm)
    footer.box(14, 16, _FOOTER[0], 22)[:, : round(bar_mm * sheet.px_per_mm)] = _DARK
    footer.write(f"{bar_mm:g} mm", 14, align=0)
    if legend:
        _draw_legend(footer)
    return np.vstack([sheet.image, footer.image])


def _draw_legend(footer: _Footer) -> None:
    left, right = _FOOTER[0] - 334, _FOOTER[0] - 14
    footer.box(left - 1, 11, right + 1, 27)[:] = _DARK
    scale = footer.box(left, 12, right, 26)
    scale[:] = [_colour(error) for error in np.linspace(-_FULL_SCALE, _FULL_SCALE, scale.shape[1])]
    footer.write(f"{_FULL_SCALE:.0%} thin", left, align=0)
    footer.write("on target", (left + right) / 2, align=0.5)
    footer.write(f"{_FULL_SCALE:.0%} wide", right, align=1)
    footer.box(left - 95, 17, left - 45, 21)[:] = _DARK
    footer.box(left - 95, 18, left - 45, 20)[:] = _UNSEEN
    footer.write("not seen", left - 70, align=0.5)
