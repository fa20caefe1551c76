"""Draws the bed and its ink as the simulated camera sees them."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import cv2
import numpy as np
from numba import njit
from numpy.typing import NDArray

from drivers.sim.bed import Pass
from drivers.sim.moves import Floats
from drivers.sim.optics import Optics
from drivers.sim.settings import SimCameraSettings

Picture = NDArray[np.uint8]  # (height, width, 3): blue, green, red
Singles = NDArray[np.float32]
Integers = NDArray[np.signedinteger]

TEXELS, TEXELS_PER_MM = 512, 8.0  # the texture repeats every 64 mm
NOISE_OFFSETS = 1 << 20


@lru_cache(maxsize=1)
def _grain() -> Singles:
    """Fine grain over broad mottling, with unit variance. Its last row and column repeat the first."""
    frequency = np.hypot(np.fft.fftfreq(TEXELS)[:, None], np.fft.rfftfreq(TEXELS)) * TEXELS_PER_MM
    spectrum = np.exp(-((frequency / 2) ** 2)) + 8 * np.exp(-((frequency / 0.2) ** 2))
    grain = np.fft.irfft2(np.fft.rfft2(np.random.default_rng(0).normal(size=(TEXELS, TEXELS))) * spectrum)
    return np.pad(grain / grain.std(), (0, 1), "wrap").astype(np.float32)


@njit(cache=True, nogil=True, fastmath=True)
def _draw_bed(points: Singles, x0: float, y0: float, texture: Singles, light: Singles, out: Singles) -> None:
    """`x0` and `y0` are the picture's centre in texels, large enough that every pixel's is positive."""
    scale, u0, v0 = np.float32(TEXELS_PER_MM), np.float32(x0), np.float32(y0)
    for row in range(out.shape[0]):
        for column in range(out.shape[1]):
            u, v = points[row, column, 0] * scale + u0, points[row, column, 1] * scale + v0
            whole_u, whole_v = np.int32(u), np.int32(v)
            u, v = u - np.float32(whole_u), v - np.float32(whole_v)
            j, i = whole_u & (TEXELS - 1), whole_v & (TEXELS - 1)
            near = texture[i, j] + u * (texture[i, j + 1] - texture[i, j])
            far = texture[i + 1, j] + u * (texture[i + 1, j + 1] - texture[i + 1, j])
            out[row, column] = (near + v * (far - near)) * light[row, column]


@njit(cache=True, fastmath=True, inline="always")
def _nearest_disc(capsule: Any, x: Any, y: Any) -> tuple[Any, Any, Any]:
    """The point's offset from the disc of the capsule that covers it most deeply, and that disc's radius."""
    x0, y0, radius, along_x, along_y, length, taper, lean = capsule
    x, y = x - x0, y - y0
    t = min(max(x * along_x + y * along_y + abs(x * along_y - y * along_x) * lean, np.float32(0)), length)
    return x - t * along_x, y - t * along_y, radius + t * taper


@njit(cache=True, fastmath=True, inline="always")
def _unpacked(capsules: Singles, k: int) -> tuple[Any, ...]:
    """As scalars, which stay in registers and let the loop over a row be vectorised."""
    row = capsules[k]
    return row[0], row[1], row[2], row[3], row[4], row[5], row[6], row[7]


@njit(cache=True, nogil=True, fastmath=True)
def _owners(xs: Singles, ys: Singles, capsules: Singles, boxes: Integers, pixel_mm: Singles) -> Integers:
    """For each pixel, the capsule that it lies deepest in, counting from 1; 0 on the bare bed."""
    depths, owners = np.zeros(xs.shape, np.float32), np.zeros(xs.shape, np.int32)
    for k in range(len(capsules)):
        capsule, owner, fringe = _unpacked(capsules, k), np.int32(k + 1), pixel_mm[k] * np.float32(0.5)
        columns = min((boxes[k, 2] - boxes[k, 0] + 15) // 16 * 16, xs.shape[1])  # whole vectors
        left = min(boxes[k, 0], xs.shape[1] - columns)
        for row in range(np.uint64(boxes[k, 1]), np.uint64(boxes[k, 3])):
            for offset in range(columns):
                column = np.uint64(left + offset)
                x, y, radius = _nearest_disc(capsule, xs[row, column], ys[row, column])
                depth, deepest = radius + fringe - np.sqrt(x * x + y * y), depths[row, column]
                owners[row, column] = owner if depth > deepest else owners[row, column]
                depths[row, column] = max(depth, deepest)
    return owners


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _paint(
    picture: Picture,
    xs: Singles,
    ys: Singles,
    light: Singles,
    owners: Integers,
    capsules: Singles,
    pixel_mm: Singles,
    colours: Floats,
    shading: float,
) -> None:
    """An edge is a ramp one pixel wide, which keeps a bead's area exact at any angle."""
    for row in range(owners.shape[0]):
        for column in range(owners.shape[1]):
            k = owners[row, column] - 1
            if k < 0:
                continue
            x, y, radius = _nearest_disc(_unpacked(capsules, k), xs[row, column], ys[row, column])
            distance = np.sqrt(x * x + y * y)
            cover = (
                min(min(radius - distance + pixel_mm[k] / 2, 2 * radius) / pixel_mm[k], 1.0) * colours[k, 3]
            )
            per_radius = 1 / max(radius, 1e-3)
            facing = (0.8 * y - 0.6 * x) * per_radius  # the lamp is up and to the left
            relief = shading * max(1 - (distance * per_radius) ** 2, 0.0)
            glint = 100 * relief * max(1 - 16 * (facing - 0.4) ** 2, 0.0) ** 2
            for channel in range(3):
                ink = min((colours[k, channel] * (1 + relief * facing) + glint) * light[row, column], 255.0)
                bed = picture[row, column, channel]
                picture[row, column, channel] = np.uint8(bed + cover * (ink - bed) + 0.5)


@njit(cache=True, nogil=True)
def _add_noise(levels: NDArray[np.uint8], noise: NDArray[np.int8]) -> None:
    for i in range(len(levels)):
        levels[i] = min(max(np.int16(levels[i]) + noise[i], 0), 255)


def _prepared(capsules: Floats) -> Singles:
    """x, y, radius; the unit heading, the length, the radius's slope, and the lean of the tangent."""
    step = capsules[:, 3:] - capsules[:, :3]
    length = np.hypot(step[:, 0], step[:, 1])
    unit = step / np.maximum(length, 1e-9)[:, None]
    taper = unit[:, 2].clip(-0.9999, 0.9999)
    columns = [capsules[:, :3], unit[:, :2], length, taper, taper / np.sqrt(1 - taper**2)]
    return np.column_stack(columns).astype(np.float32)


class Renderer:
    """All that one camera's frames have in common."""

    def __init__(self, settings: SimCameraSettings) -> None:
        self.optics = Optics(settings)
        self._settings = settings
        width, height = settings.size_px
        x, y = (
            np.linspace(-0.8, 1.2, width, dtype=np.float32),
            np.linspace(-0.7, 1.3, height, dtype=np.float32),
        )
        falloff = x**2 + y[:, None] ** 2
        self._light = 0.95 * (1 - settings.uneven_light * falloff / falloff.max())
        self._xs, self._ys = cv2.split(self.optics.points_mm)
        # The bare bed has no detail finer than a texel, so a close camera samples it at every other pixel.
        coarse = (width // 2, height // 2) if settings.px_per_mm >= 2 * TEXELS_PER_MM else (width, height)
        self._bed_points, self._bed_light = (
            cv2.resize(full, coarse) for full in (self.optics.points_mm, self._light)
        )
        self._texture = 1 + settings.texture * _grain()
        # Drawing millions of normals would cost more than the rest of a frame, so each frame reads this
        # pool from a place of its own.
        pool = np.random.default_rng(0).standard_normal(NOISE_OFFSETS + 3 * width * height, np.float32)
        self._noise = np.rint(settings.noise * pool).clip(-127, 127).astype(np.int8)

    def draw(self, centre_mm: Floats, passes: Sequence[Pass], grain_mm: Floats) -> Picture:
        """A sharp, noiseless picture. `grain_mm` shifts the texture, so that beds differ."""
        brightness = np.empty_like(self._bed_light)
        x0, y0 = (centre_mm + grain_mm + self.optics.low_mm) * TEXELS_PER_MM % TEXELS
        x0, y0 = (x0, y0) - self.optics.low_mm * TEXELS_PER_MM
        _draw_bed(self._bed_points, float(x0), float(y0), self._texture, self._bed_light, brightness)
        brightness = cv2.resize(brightness, self._settings.size_px)
        picture = cv2.merge(
            [cv2.convertScaleAbs(brightness, alpha=c) for c in self._settings.bed_colour[::-1]]
        )
        if passes:
            self._add_ink(picture, centre_mm, passes)
        return picture

    def _add_ink(self, picture: Picture, centre_mm: Floats, passes: Sequence[Pass]) -> None:
        capsules = np.vstack([ink.capsules for ink in passes]) - np.tile([*centre_mm, 0], 2)
        paints = [(*ink.paste.colour[::-1], ink.paste.opacity) for ink in passes]
        colours = np.repeat(np.array(paints, dtype=float), [len(ink.capsules) for ink in passes], axis=0)
        low = np.minimum(capsules[:, :2] - capsules[:, 2:3], capsules[:, 3:5] - capsules[:, 5:])
        high = np.maximum(capsules[:, :2] + capsules[:, 2:3], capsules[:, 3:5] + capsules[:, 5:])
        seen = ((high > self.optics.low_mm) & (low < self.optics.high_mm)).all(axis=1)
        boxes = self.optics.boxes(low[seen], high[seen])
        visible, pixel_mm = (
            _prepared(capsules[seen]),
            self.optics.pixel_mm((boxes[:, :2] + boxes[:, 2:]) // 2),
        )
        owners = _owners(self._xs, self._ys, visible, boxes, pixel_mm)
        shading = float(self._settings.shading)
        _paint(picture, self._xs, self._ys, self._light, owners, visible, pixel_mm, colours[seen], shading)

    def expose(self, picture: Picture, rng: np.random.Generator) -> bytes:
        """Through the lens's blur and the sensor's noise, into a JPEG."""
        if blur_px := self._settings.blur_px:
            taps = 2 * math.ceil(2.5 * blur_px) + 1
            picture = cv2.GaussianBlur(picture, (taps, taps), blur_px)
        _add_noise(picture.reshape(-1), self._noise[rng.integers(NOISE_OFFSETS) :])
        return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, self._settings.jpeg_quality])[
            1
        ].tobytes()


@lru_cache(maxsize=2)
def renderer_for(settings: SimCameraSettings) -> Renderer:
    """A study builds thousands of rigs with the same camera."""
    return Renderer(settings)
