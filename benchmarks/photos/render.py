"""Draws beads of known width as a camera would see them. It shares no code with the simulated rig."""

from dataclasses import dataclass

import cv2
import numpy as np

from vision import CameraModel, View

Colour = tuple[float, float, float]


@dataclass(frozen=True)
class Conditions:
    bed: Colour = (200, 200, 200)
    ink: Colour = (50, 50, 50)
    absorption: float = 0.0  # above 0 the ink is translucent, and denser where it is thicker
    rim: float = 0.0  # how much refraction darkens a clear bead's rim
    shading: float = 0.0  # how much darker the bead is at its sides
    highlight: float = 0.0  # a glossy streak along the bead
    cast_shadow: float = 0.0
    glare: float = 0.0  # a patch of reflected lamp
    shade: float = 0.0  # the shadow of the gantry across the bed
    uneven: float = 0.0
    texture: float = 0.0  # as a fraction of the bed's level
    grain_px: float = 1.5
    grid: float = 0.0  # lines printed on the bed
    dust: float = 0.0  # specks per 100 mm2
    scratches: float = 0.0  # per 100 mm2
    blur_px: float = 0.8
    sharpen: float = 0.0
    noise: float = 1.5
    jpeg: int = 0


def render(
    beads: list[np.ndarray],
    camera: CameraModel,
    conditions: Conditions,
    seed: int = 0,
    *,
    anchor_mm: tuple[float, float] = (0.0, 0.0),
    earlier: tuple[np.ndarray, ...] = (),
) -> View:
    """A bead is rows of x, y and width in mm, close together. `earlier` ones are in the empty photo too."""
    rng, c = np.random.default_rng(seed), conditions
    width, height = camera.size_px
    bed = _bed(rng, (height, width), camera.px_per_mm, c)
    y, x = np.ogrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j]
    x, y = x.astype(np.float32), y.astype(np.float32)
    a, b, glare_x, glare_y, edge = rng.uniform(-0.7, 0.7, 5).tolist()
    light = 1 - c.uneven * (0.4 * (x * x + y * y) + 0.5 * (a * x + b * y))
    light = light * (1 - c.shade * (0.5 + 0.5 * np.tanh((x + a * y - edge) * 25)))
    glare = 255 * c.glare * np.exp(-((x - glare_x) ** 2 + (y - glare_y / 2) ** 2) / 0.04)
    lamp = rng.uniform(0, 2 * np.pi)

    def photograph(lines: list[np.ndarray], gain: float, drift_px: np.ndarray) -> np.ndarray:
        scene = _lay(bed, [line - (*anchor_mm, 0) for line in lines], camera, c, lamp) if lines else bed
        scene = (scene * light[..., None] + glare[..., None]) * gain
        if drift_px.any():
            move = np.column_stack([np.eye(2), drift_px])
            scene = cv2.warpAffine(
                scene, move, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT
            )
        return _expose(scene, rng, c)

    image = photograph([*earlier, *beads], 1.0, np.zeros(2))
    return View(
        image, camera, anchor_mm, photograph(list(earlier), rng.uniform(0.88, 1.1), rng.uniform(-2, 2, 2))
    )


def _bed(rng: np.random.Generator, shape: tuple[int, int], px_per_mm: float, c: Conditions) -> np.ndarray:
    pattern = np.ones(shape, np.float32)
    if c.texture:
        for size_px, share in ((c.grain_px, 0.85), (6 * c.grain_px, 0.5)):
            coarse = rng.standard_normal([int(side / size_px / 2) + 2 for side in shape], np.float32)
            pattern += c.texture * share * cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC)
    if c.grid:
        pitch, thick = round(10 * px_per_mm), max(1, round(0.15 * px_per_mm))
        pattern[(np.arange(shape[0]) + rng.integers(pitch)) % pitch < thick] *= 1 - c.grid
        pattern[:, (np.arange(shape[1]) + rng.integers(pitch)) % pitch < thick] *= 1 - c.grid
    bed = np.clip(pattern[..., None] * np.array(c.bed, np.float32), 0, 255).astype(np.uint8)
    area = shape[0] * shape[1] / px_per_mm**2 / 100
    for _ in range(round(c.scratches * area)):
        start = rng.uniform(0, shape[::-1])
        end = start + rng.normal(0, 6 * px_per_mm, 2)
        level = np.clip(np.add(c.bed, rng.uniform(-70, 70)), 0, 255).tolist()
        cv2.line(
            bed,
            start.astype(int).tolist(),
            end.astype(int).tolist(),
            level,
            max(1, int(px_per_mm / 16)),
            cv2.LINE_AA,
        )
    for _ in range(round(c.dust * area)):
        centre, radius = (
            rng.integers(0, shape[::-1]).tolist(),
            max(1, round(rng.uniform(0.03, 0.15) * px_per_mm)),
        )
        cv2.circle(bed, centre, radius, [rng.uniform(20, 240)] * 3, -1, cv2.LINE_AA)
    return bed.astype(np.float32)


def _lay(
    bed: np.ndarray, beads: list[np.ndarray], camera: CameraModel, c: Conditions, lamp: float
) -> np.ndarray:
    depth_mm, radius_mm, sideways = _nearest(beads, camera, np.array([np.cos(lamp), np.sin(lamp)]))
    scale = camera.px_per_mm
    cover = np.clip(depth_mm * scale + 0.5, 0, 1)
    scene = bed.copy()
    if c.cast_shadow:
        throw_px = 0.5 * scale * float(np.median(np.concatenate([bead[:, 2] for bead in beads]))) / 2
        move = np.array([[1, 0, -throw_px * np.cos(lamp)], [0, 1, throw_px * np.sin(lamp)]])
        shadow = cv2.GaussianBlur(cv2.warpAffine(cover, move, camera.size_px), (0, 0), 0.5 * throw_px + 0.3)
        scene *= 1 - c.cast_shadow * shadow[..., None]
    on = cover > 0
    # Taken at the middle of the part of the pixel that is covered.
    inside_mm = np.where(cover[on] < 1, cover[on] / 2 / scale, depth_mm[on])
    out = np.clip(1 - inside_mm / radius_mm[on], 0, 1)[:, None]
    thickness = np.sqrt(1 - out**2)
    colour = np.array(c.ink, np.float32) * (1 - c.shading * (1 - thickness))
    if c.absorption:
        colour = colour + (scene[on] - colour) * np.exp(-c.absorption * (0.35 + 0.65 * thickness))
    colour = colour * (1 - c.rim * out**4)
    colour = (
        colour + (255 - colour) * c.highlight * np.exp(-(((out - 0.3) / 0.18) ** 2)) * sideways[on][:, None]
    )
    scene[on] += cover[on][:, None] * (colour - scene[on])
    return scene


def _nearest(beads: list[np.ndarray], camera: CameraModel, lamp: np.ndarray) -> tuple[np.ndarray, ...]:
    """For each pixel: how deep it lies in the ink, the bead's radius, and how much it faces the lamp."""
    shape = camera.size_px[::-1]
    depth, radius, sideways = (
        np.full(shape, -1, np.float32),
        np.ones(shape, np.float32),
        np.zeros(shape, np.float32),
    )
    scale = camera.px_per_mm
    for bead in beads:
        pixels = camera.to_px(bead[:, :2])
        axes = np.stack([camera.to_px(bead[:, :2] + step) - pixels for step in 0.01 * np.eye(2)], axis=2)
        to_mm = np.linalg.inv(axes * 100)
        for k in range(len(bead) - 1):
            r0, r1 = bead[k, 2] / 2, bead[k + 1, 2] / 2
            pad = 1.4 * scale * max(r0, r1) + 2
            x0, y0 = np.maximum(pixels[k : k + 2].min(axis=0) - pad, 0).astype(int)
            x1, y1 = np.minimum(pixels[k : k + 2].max(axis=0) + pad + 1, camera.size_px).astype(int)
            if min(r0, r1) <= 0 or x1 <= x0 or y1 <= y0:
                continue
            u, v = np.arange(x0, x1) - pixels[k, 0], np.arange(y0, y1)[:, None] - pixels[k, 1]
            x, y = to_mm[k, 0, 0] * u + to_mm[k, 0, 1] * v, to_mm[k, 1, 0] * u + to_mm[k, 1, 1] * v
            dx, dy = bead[k + 1, :2] - bead[k, :2]
            t = np.clip((x * dx + y * dy) / (dx * dx + dy * dy + 1e-12), 0, 1)
            x, y, r = x - t * dx, y - t * dy, r0 + t * (r1 - r0)
            distance = np.hypot(x, y)
            window = np.s_[y0:y1, x0:x1]
            deeper = r - distance > depth[window]
            facing = np.clip(1.5 * (x * lamp[0] + y * lamp[1]) / (distance + 1e-9), 0, 1)
            for layer, value in ((depth, r - distance), (radius, r), (sideways, facing)):
                np.copyto(layer[window], value, where=deeper)
    return depth, radius, sideways


def _expose(scene: np.ndarray, rng: np.random.Generator, c: Conditions) -> np.ndarray:
    scene = cv2.GaussianBlur(scene, (0, 0), c.blur_px)
    if c.sharpen:
        scene = scene + c.sharpen * (scene - cv2.GaussianBlur(scene, (0, 0), 1.5))
    image = np.clip(scene + c.noise * rng.standard_normal(scene.shape, np.float32) + 0.5, 0, 255).astype(
        np.uint8
    )
    if c.jpeg:
        image = cv2.imdecode(
            cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, c.jpeg])[1], cv2.IMREAD_COLOR
        )
    return image
