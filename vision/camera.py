"""Where a point of the bed appears in a photo. Pixel centres have whole coordinates, and y runs down."""

import math
from typing import Self

import cv2
import numpy as np
from pydantic import BaseModel, ConfigDict, PositiveFloat, PositiveInt, model_validator

MIN_BEAD_PX = 8

Row = tuple[float, float, float]


class ResolutionError(ValueError):
    """The camera is too far away to measure the bead."""


class Lens(BaseModel):
    """OpenCV's pinhole model, with distortion k1, k2, p1, p2, k3."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    size_px: tuple[PositiveInt, PositiveInt]
    focal_px: tuple[PositiveFloat, PositiveFloat]
    centre_px: tuple[float, float]
    distortion: tuple[float, float, float, float, float]
    residual_px: float = 0.0
    coverage: PositiveFloat = 1.0  # how far out the board came, where the picture's furthest corner is 1

    @property
    def known_radius(self) -> float:
        """How far from the axis the distortion was measured, in focal lengths."""
        corner_px = np.maximum(self.centre_px, np.subtract(self.size_px, self.centre_px))
        return self.coverage * float(np.hypot(*(corner_px / self.focal_px)))

    @property
    def matrix(self) -> np.ndarray:
        (fx, fy), (cx, cy) = self.focal_px, self.centre_px
        return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])

    def distort(self, points_px: np.ndarray) -> np.ndarray:
        k1, k2, p1, p2, k3 = self.distortion
        x, y = ((points_px - self.centre_px) / self.focal_px).T
        # The polynomial runs wild past the radius that it was fitted to, so there it goes on as k1 alone
        # would, and well outside the picture it is held, lest far points fold back into view.
        r2 = np.minimum(x * x + y * y, (1.3 * self.known_radius / min(self.coverage, 1)) ** 2)
        fitted = np.minimum(r2, self.known_radius**2)
        radial = 1 + r2 * (k1 + fitted * (k2 + fitted * k3))
        bent_x = x * radial + 2 * p1 * x * y + p2 * (r2 + 2 * x * x)
        bent_y = y * radial + 2 * p2 * x * y + p1 * (r2 + 2 * y * y)
        return np.column_stack([bent_x, bent_y]) * self.focal_px + self.centre_px

    def undistort(self, points_px: np.ndarray) -> np.ndarray:
        straight = np.array(points_px, float)
        for _ in range(40):
            straight += 0.7 * (points_px - self.distort(straight))
        return straight


class CameraModel(BaseModel):
    """Maps the bed, in mm from an anchor, to pixels.

    The anchor is the nozzle's XY for a camera on the head, and 0 on axes that the camera does not follow.
    """

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    size_px: tuple[PositiveInt, PositiveInt]
    homography: tuple[Row, Row, Row]  # mm from the anchor to undistorted pixels
    lens: Lens | None = None
    width_bias_mm: float = 0.0  # by how much this camera reads a bead too wide

    @model_validator(mode="after")
    def _invertible(self) -> Self:
        if np.linalg.matrix_rank(np.array(self.homography)) < 3:
            raise ValueError("the camera's homography cannot be inverted")
        return self

    @classmethod
    def ideal(
        cls, px_per_mm: float, size_px: tuple[int, int], offset_mm: tuple[float, float] = (0.0, 0.0)
    ) -> Self:
        """Square to the bed, with +X right, +Y up and the picture's centre at the anchor plus `offset_mm`."""
        if not 0 < px_per_mm < math.inf:
            raise ResolutionError(f"The scale must be a positive number of pixels per mm, not {px_per_mm}.")
        x_px = (size_px[0] - 1) / 2 - px_per_mm * offset_mm[0]
        y_px = (size_px[1] - 1) / 2 + px_per_mm * offset_mm[1]
        return cls(size_px=size_px, homography=((px_per_mm, 0, x_px), (0, -px_per_mm, y_px), (0, 0, 1)))

    def to_px(self, points_mm: np.ndarray) -> np.ndarray:
        straight = project(np.array(self.homography), points_mm)
        return self.lens.distort(straight) if self.lens else straight

    def to_mm(self, points_px: np.ndarray) -> np.ndarray:
        straight = self.lens.undistort(points_px) if self.lens else points_px
        return project(np.linalg.inv(self.homography), straight)

    def pixel_maps(self, grid_to_mm: np.ndarray, size: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
        """The maps with which `cv2.remap` draws a grid on the bed; `grid_to_mm` is 3 x 3."""
        if self.lens is None:
            px_to_grid = np.linalg.inv(np.array(self.homography) @ grid_to_mm)
            return cv2.initUndistortRectifyMap(np.eye(3), None, px_to_grid, np.eye(3), size, cv2.CV_32FC1)
        # Distortion is smooth, so it is computed at every eighth point, with one more all round.
        axes = [8 * np.arange(-1, side // 8 + 2) + 3.5 for side in size]
        grid = np.stack(np.meshgrid(*axes), axis=2)
        sparse = self.to_px(project(grid_to_mm, grid)).reshape(grid.shape).astype(np.float32)
        x, y = (
            cv2.resize(sparse[..., axis], None, fx=8, fy=8)[8 : 8 + size[1], 8 : 8 + size[0]]
            for axis in (0, 1)
        )
        return x, y

    @property
    def centre_mm(self) -> tuple[float, float]:
        """The point at the picture's centre, from the anchor."""
        x, y = self.to_mm((np.array([self.size_px]) - 1) / 2)[0]
        return float(x), float(y)

    @property
    def px_per_mm(self) -> float:
        """The scale at the picture's centre, in the direction in which it is coarsest."""
        step_mm = 1e-3
        points = self.to_px(self.centre_mm + step_mm * np.array([[0, 0], [1, 0], [0, 1]]))
        return round(float(np.linalg.svd((points[1:] - points[0]) / step_mm, compute_uv=False)[-1]), 6)

    @property
    def field_mm(self) -> tuple[float, float, float, float]:
        """x0, y0, x1, y1 from the anchor: the largest upright rectangle about the centre that is in view."""
        t = np.linspace(0, 1, 257)
        border = np.concatenate(
            [np.column_stack(side) for e in (0 * t, 0 * t + 1) for side in ((t, e), (e, t))]
        )
        centre = np.array(self.centre_mm)
        x, y = np.abs(self.to_mm(border * self.size_px - 0.5) - centre).T
        aspects = np.append(np.geomspace(1 / 8, 8, 97), x.max() / y.max())
        heights = np.maximum(x / aspects[:, None], y).min(axis=1)
        best = np.argmax(aspects * heights**2)
        half = heights[best] * np.array([aspects[best], 1])
        x0, y0, x1, y1 = np.round([*(centre - half), *(centre + half)], 6).tolist()
        return x0, y0, x1, y1


def project(homography: np.ndarray, points: np.ndarray) -> np.ndarray:
    return cv2.perspectiveTransform(np.asarray(points, float).reshape(-1, 1, 2), homography).reshape(-1, 2)


def check_resolution(camera: CameraModel, narrowest_mm: float) -> None:
    bead_px = camera.px_per_mm * narrowest_mm
    if bead_px < MIN_BEAD_PX - 1e-6:
        raise ResolutionError(
            f"A {narrowest_mm:g} mm bead is only {math.floor(bead_px * 10) / 10:g} px wide in the photo, and "
            f"measuring it takes {MIN_BEAD_PX} px. Move the camera closer, to "
            f"{math.floor(100 * bead_px / MIN_BEAD_PX)}% of its distance or less "
            f"({MIN_BEAD_PX / narrowest_mm:.3g} px/mm), or print a wider bead."
        )


def plan_tiles(
    bounds_mm: tuple[float, float, float, float], camera: CameraModel, margin_mm: float = 3.0
) -> list[tuple[float, float]]:
    """The anchors from which to photograph x0, y0, x1, y1, row by row and back and forth.

    Every point is at least `margin_mm` inside some tile, or a quarter of the view if that is less.
    """
    field = camera.field_mm
    anchors = []
    for axis in (0, 1):
        low, high, view_mm = bounds_mm[axis], bounds_mm[axis + 2], field[axis + 2] - field[axis]
        useful_mm = view_mm - 2 * min(margin_mm, view_mm / 4)
        count = max(1, math.ceil((high - low) / useful_mm - 1e-9))
        ends = (low + useful_mm / 2, high - useful_mm / 2) if count > 1 else ((low + high) / 2,) * 2
        anchors.append((np.linspace(ends[0], ends[1], count) - (field[axis] + field[axis + 2]) / 2).tolist())
    return [(x, y) for row, y in enumerate(anchors[1]) for x in anchors[0][:: -1 if row % 2 else 1]]
