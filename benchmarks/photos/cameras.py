"""Cameras as labs mount them: turned, tilted, perhaps mirrored, and off to one side of the nozzle."""

from dataclasses import replace

import numpy as np

from benchmarks.photos.prints import Widths, conditions, lay
from benchmarks.photos.render import render
from vision import CameraModel, Lens, Track, View
from vision.calibration import mark_pattern

ANCHOR_MM = (100.0, 80.0)


def askew(
    rng: np.random.Generator, size_px: tuple[int, int] = (800, 600), px_per_mm: float = 14
) -> CameraModel:
    """Tilted by up to 25 degrees, behind a lens with barrel distortion."""
    focal_px, centre_px = 1.1 * size_px[0], (size_px[0] / 2, size_px[1] / 2)
    lens = Lens(
        size_px=size_px,
        focal_px=(focal_px,) * 2,
        centre_px=centre_px,
        distortion=(-0.15, 0.05, 0, 0, 0),
        coverage=1.2,
    )
    tilt = np.radians(rng.uniform(0, 25))
    tilting = np.array([[1, 0, 0], [0, np.cos(tilt), 0], [0, np.sin(tilt), focal_px / px_per_mm]])
    offset = np.array([[1, 0, rng.uniform(-40, 40)], [0, 1, rng.uniform(-40, 40)], [0, 0, 1]])
    homography = (
        lens.matrix @ _turning(rng) @ tilting @ _turning(rng) @ np.diag([rng.choice([-1, 1]), 1, 1]) @ offset
    )
    return CameraModel(size_px=size_px, homography=homography.tolist(), lens=lens)


def _turning(rng: np.random.Generator) -> np.ndarray:
    angle = rng.uniform(0, 2 * np.pi)
    return np.array([[np.cos(angle), -np.sin(angle), 0], [np.sin(angle), np.cos(angle), 0], [0, 0, 1]])


def photograph_marks(seed: int, hardship: str, widths: Widths) -> tuple[View, list[np.ndarray]]:
    """20 mm marks somewhere in view, with a purge line beside them and an earlier print near by."""
    rng = np.random.default_rng(seed)
    camera = askew(rng)
    corner = np.add(ANCHOR_MM, camera.centre_mm) - 10 + rng.uniform(-4, 4, 2)
    marks = [line + corner for line in mark_pattern(20)]
    purge, earlier = np.array([(0, -4), (10, -4)]), np.array([(26, 0), (26, 20), (36, 20), (36, 0)])
    beads, _ = lay(Track.from_polylines([*marks, purge + corner], 0.8), widths)
    old, _ = lay(Track.from_polylines([earlier + corner], 0.8), lambda along: np.full_like(along, 0.8))
    view = render(beads, camera, conditions(hardship, rng), seed, anchor_mm=ANCHOR_MM, earlier=tuple(old))
    return (view if seed % 2 else replace(view, empty=None)), marks


def worst_miss_mm(fitted: CameraModel, true: CameraModel, within_mm: float = 15) -> float:
    """How far the fit misplaces the corners of a square about the picture's centre."""
    points = true.centre_mm + within_mm * np.array([(-1, -1), (-1, 1), (1, -1), (1, 1)])
    return float(np.hypot(*(fitted.to_mm(true.to_px(points)) - points).T).max())
