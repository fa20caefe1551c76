"""Prints to photograph: shapes, the beads laid along them, and the conditions that they are seen in."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from benchmarks.photos.render import Conditions, render
from vision import CameraModel, Scoring, Track, View
from vision.scene import Pose

_STEPS = 6  # pieces of bead to a segment
Widths = Callable[[np.ndarray], np.ndarray]  # of the distance along the path, in mm


def _polar(radius: np.ndarray | float, angle: np.ndarray) -> np.ndarray:
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle)])


_TURNS = np.linspace(4, 16, 60)
SHAPES: dict[str, list] = {
    "line": [[(-16, 0), (16, 0)]],
    "square": [[(-6, -6), (6, -6), (6, 6), (-6, 6), (-6, -6)]],
    "zigzag": [[(-12 + 4 * k, 8 * (k % 2) - 4) for k in range(7)]],
    "spiral": [_polar(0.5 * _TURNS, _TURNS)],
    "circle": [_polar(6, np.linspace(0, 2 * np.pi, 25))],
    "crossing": [[(-8, -5), (8, 5), (8, -5), (-8, 5)]],
    "comb": [[(-7, y), (7, y)] for y in (-3, -1, 1, 3)],
    "dashes": [[(x, -2), (x + 1, 2)] for x in (-8, -3, 2, 7)],
}


def shape(name: str, width_mm: float = 0.8) -> Track:
    """Centred on the origin."""
    track = Track.from_polylines(SHAPES[name], width_mm)
    return replace(track, start_mm=track.start_mm - track.centre_mm, end_mm=track.end_mm - track.centre_mm)


def lay(track: Track, widths: Widths, pose: Pose | None = None) -> tuple[list[np.ndarray], np.ndarray]:
    """The beads for `render`, and each segment's true mean width."""
    t = np.linspace(0, 1, _STEPS + 1)
    length = np.hypot(*(track.end_mm - track.start_mm).T)
    width = widths((np.cumsum(length) - length)[:, None] + t * length[:, None])
    points = track.start_mm[:, None] + t[:, None] * (track.end_mm - track.start_mm)[:, None]
    beads = np.dstack([pose.place(points) if pose else points, width])
    pieces = np.where(np.minimum(width[:, 1:], width[:, :-1]) > 0, (width[:, 1:] + width[:, :-1]) / 2, 0)
    return list(beads), pieces.mean(axis=1)


def wavy(rng: np.random.Generator, width_mm: float) -> Widths:
    period, phase = rng.uniform(14, 30), rng.uniform(0, 7)
    return lambda along: width_mm * (1 + 0.2 * np.sin(2 * np.pi * along / period + phase))


def awful(rng: np.random.Generator, width_mm: float) -> Widths:
    """A stiff paste's first print: late, then swinging between nothing and three times the target."""
    late, period = rng.uniform(3, 10), rng.uniform(35, 60)
    return lambda along: (
        width_mm
        * np.where(
            along < late, 0, np.maximum(1.3 - 1.7 * np.cos(2 * np.pi * (along - late) / period + 0.7), 0)
        )
    )


def _colours(rng: np.random.Generator) -> Conditions:
    dark, light = rng.uniform(15, 80) + rng.uniform(-8, 8, 3), rng.uniform(160, 230) + rng.uniform(-8, 8, 3)
    bed, ink = (dark, light) if rng.random() < 0.5 else (light, dark)
    return Conditions(
        bed=tuple(bed), ink=tuple(ink), blur_px=rng.uniform(0.5, 1.3), noise=rng.uniform(0.5, 3)
    )


def _coloured(rng: np.random.Generator) -> dict:
    grey = rng.uniform(100, 160)
    return {"bed": (grey,) * 3, "ink": tuple(grey + rng.permutation([-60, -10, 70])), "jpeg": 90}


# Each hardship changes plain conditions by amounts drawn at random.
HARDSHIPS: dict[str, Callable[[np.random.Generator], dict]] = {
    "plain": lambda r: {},
    "coloured": _coloured,
    "translucent": lambda r: {"absorption": r.uniform(0.3, 1.2), "texture": 0.03},
    "clear": lambda r: {
        "bed": (170, 175, 180), "absorption": 0.05, "rim": r.uniform(0.3, 0.6), "highlight": 0.5,
    },
    "glossy": lambda r: {"highlight": r.uniform(0.6, 1), "shading": r.uniform(0.1, 0.4)},
    "glare": lambda r: {"glare": r.uniform(0.4, 1.3)},
    "shadow": lambda r: {"cast_shadow": r.uniform(0.2, 0.45), "shade": r.uniform(0.2, 0.5), "uneven": 0.3},
    "texture": lambda r: {"texture": r.uniform(0.06, 0.14), "grain_px": r.uniform(0.8, 3)},
    "dirt": lambda r: {"dust": r.uniform(10, 30), "scratches": r.uniform(2, 5), "grid": r.uniform(0, 0.5)},
    "webcam": lambda r: {"blur_px": r.uniform(1.3, 2), "noise": r.uniform(4, 8), "sharpen": 0.6, "jpeg": 70},
    "everything": lambda r: {
        "highlight": 0.6, "shading": 0.25, "cast_shadow": 0.25, "shade": 0.25, "uneven": 0.3, "glare": 0.3,
        "texture": 0.06, "dust": 10, "scratches": 2, "blur_px": 1.3, "noise": 4, "jpeg": 80,
    },
}  # fmt: skip


def conditions(hardship: str, rng: np.random.Generator) -> Conditions:
    return replace(_colours(rng), **HARDSHIPS[hardship](rng))


@dataclass(frozen=True, eq=False)
class Print:
    view: View
    track: Track
    true_mm: np.ndarray
    pose: Pose

    def errors_px(self, scoring: Scoring) -> np.ndarray:
        """NaN where the segment was not seen."""
        measured = np.array([segment.width_mm for segment in scoring.segments], float)
        return (measured - self.true_mm) * self.view.camera.px_per_mm


def photograph(
    track: Track,
    hardship: str = "plain",
    seed: int = 0,
    bead_px: float = 16,
    widths: Callable[[np.random.Generator, float], Widths] = wavy,
) -> Print:
    """The track printed up to 2 mm off and 3 degrees turned, with a purge line 4 mm below it."""
    rng = np.random.default_rng(seed)
    width_mm = float(np.median(track.target_mm))
    heading = rng.uniform(0, 2 * np.pi, 1)
    pose = Pose(track.centre_mm, _polar(rng.uniform(0, 2), heading)[0], np.radians(rng.uniform(-3, 3)))
    if np.ptp(np.hypot(*(track.start_mm - track.centre_mm).T)) < 0.01:
        pose = replace(pose, angle_rad=0.0)  # no photo shows how far a circle has turned
    step = track.end_mm - track.start_mm
    if (
        widths is awful and np.linalg.matrix_rank(step, tol=1e-6) == 1
    ):  # nor where a line that starts late lies
        pose = replace(
            pose, shift_mm=pose.shift_mm - step[0] * (pose.shift_mm @ step[0]) / (step[0] @ step[0])
        )
    beads, true_mm = lay(track, widths(rng, width_mm), pose)
    x0, y0, x1, y1 = track.bounds_mm
    below = y0 - max(4, 4 * width_mm)
    purge, _ = lay(
        Track.from_polylines([np.array([(x0, below), (x0 + 8, below)])], width_mm), wavy(rng, width_mm), pose
    )
    scale = bead_px / width_mm
    columns, rows = (np.array([x1 - x0, y1 - y0]) + 7 + 5 * width_mm) * scale
    camera = CameraModel.ideal(scale, (int(columns), int(rows)), tuple(track.centre_mm))
    return Print(render(beads + purge, camera, conditions(hardship, rng), seed), track, true_mm, pose)
