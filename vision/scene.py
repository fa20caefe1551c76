"""What is scored: photos of the bed, and the path that was printed on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from vision.camera import CameraModel
from vision.photos import PhotoError, as_colour, as_image


@dataclass(frozen=True, eq=False)
class View:
    """One photo. `empty` is the same view before printing."""

    image: np.ndarray
    camera: CameraModel
    anchor_mm: tuple[float, float] = (0.0, 0.0)
    empty: np.ndarray | None = None

    def __post_init__(self) -> None:
        for name in ("image", "empty"):
            if getattr(self, name) is None:
                continue
            image = as_colour(as_image(getattr(self, name))).view()
            if image.shape[1::-1] != self.camera.size_px:
                raise PhotoError(
                    "The photo is {} x {} px, but the camera was calibrated at {} x {} px. Set the "
                    "camera back to that size, or calibrate it again.".format(
                        *image.shape[1::-1], *self.camera.size_px
                    )
                )
            image.flags.writeable = False  # also keeps the compiled loops to one signature
            object.__setattr__(self, name, image)

    def to_px(self, points_mm: np.ndarray) -> np.ndarray:
        return self.camera.to_px(points_mm - self.anchor_mm)

    def inset_px(self, points_px: np.ndarray) -> np.ndarray:
        """How far each point is inside the photo; negative outside."""
        (x, y), (width, height) = points_px.T, self.camera.size_px
        return np.minimum(np.minimum(x, width - 1 - x), np.minimum(y, height - 1 - y))

    def grid_maps(
        self, top_left_mm: Sequence[float], pitch_mm: float, size: tuple[int, int]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Maps for `resample`, of the bed seen from straight above, with pixel (0, 0) at `top_left_mm`."""
        x, y = top_left_mm[0] - self.anchor_mm[0], top_left_mm[1] - self.anchor_mm[1]
        return self.camera.pixel_maps(np.array([[pitch_mm, 0, x], [0, -pitch_mm, y], [0, 0, 1]]), size)


def resample(image: np.ndarray, maps: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
    return cv2.remap(image, *maps, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


@dataclass(frozen=True, eq=False)
class Track:
    """Straight segments in bed coordinates, consecutive within a stroke."""

    start_mm: np.ndarray  # (T, 2)
    end_mm: np.ndarray  # (T, 2)
    target_mm: np.ndarray  # (T,)
    stroke: np.ndarray  # (T,)

    def __post_init__(self) -> None:
        count = np.size(self.target_mm)
        for name, shape in (("start_mm", (count, 2)), ("end_mm", (count, 2)), ("target_mm", (count,))):
            values = np.array(getattr(self, name), float, order="C")
            if values.shape != shape or not np.isfinite(values).all():
                raise ValueError(f"A track's {name} must be finite numbers of shape {shape}.")
            object.__setattr__(self, name, values)
        object.__setattr__(self, "stroke", np.array(self.stroke, np.int64))
        if count == 0 or self.stroke.shape != (count,) or (self.target_mm <= 0).any():
            raise ValueError("A track needs segments, each with a stroke and a positive target width.")

    @classmethod
    def from_polylines(
        cls, polylines_mm: Sequence[np.ndarray], width_mm: float, step_mm: float = 2.0
    ) -> Self:
        """One stroke for each polyline, its edges cut into segments of about `step_mm`."""
        strokes = []
        for line in map(np.asarray, polylines_mm):
            counts = np.maximum(1, np.rint(np.hypot(*np.diff(line, axis=0).T) / step_mm)).astype(int)
            edges = [
                np.linspace(a, b, n, endpoint=False) for a, b, n in zip(line, line[1:], counts, strict=False)
            ]
            strokes.append(np.vstack([*edges, line[-1]]))
        stroke = np.repeat(np.arange(len(strokes)), [len(points) - 1 for points in strokes])
        starts, ends = np.vstack([p[:-1] for p in strokes]), np.vstack([p[1:] for p in strokes])
        return cls(starts, ends, np.full(len(stroke), width_mm), stroke)

    @property
    def bounds_mm(self) -> tuple[float, float, float, float]:
        points = np.vstack([self.start_mm, self.end_mm])
        x0, y0, x1, y1 = np.append(points.min(axis=0), points.max(axis=0)).tolist()
        return x0, y0, x1, y1

    @property
    def centre_mm(self) -> np.ndarray:
        return np.reshape(self.bounds_mm, (2, 2)).mean(axis=0)


@dataclass(frozen=True, eq=False)
class Pose:
    """Where the print lies: its track, turned anticlockwise about `pivot_mm` and then shifted."""

    pivot_mm: np.ndarray
    shift_mm: np.ndarray
    angle_rad: float = 0.0

    def turn(self, vectors: np.ndarray) -> np.ndarray:
        cos, sin = np.cos(self.angle_rad), np.sin(self.angle_rad)
        return vectors @ np.array([[cos, sin], [-sin, cos]])

    def place(self, points_mm: np.ndarray) -> np.ndarray:
        return self.turn(points_mm - self.pivot_mm) + (self.pivot_mm + self.shift_mm)
