"""Where each pixel of the simulated camera looks: a pinhole camera with one radial distortion term."""

import cv2
import numpy as np
from numpy.typing import NDArray

from drivers.sim.moves import Floats
from drivers.sim.settings import SimCameraSettings


class Optics:
    """Points on the bed are in mm from the point at the picture's centre."""

    def __init__(self, settings: SimCameraSettings) -> None:
        self._size_px = np.array(settings.size_px)
        self._centre_px = (self._size_px - 1) / 2
        self._focal_px = float(max(settings.size_px))
        self._distortion = settings.distortion
        tilt = cv2.Rodrigues(np.radians([*settings.perspective_deg, 0.0]))[0]
        turn = cv2.Rodrigues(np.radians([0.0, 0.0, settings.rotation_deg]))[0]
        self._to_rays = tilt @ np.diag([-1 if settings.mirrored else 1, -1, 1]) @ turn
        self._to_rays[:, 2] = 0, 0, self._focal_px / settings.px_per_mm

        width, height = settings.size_px
        x = ((np.arange(width) - self._centre_px[0]) / self._focal_px).astype(np.float32)
        y = ((np.arange(height) - self._centre_px[1]) / self._focal_px).astype(np.float32)[:, None]
        seen = x * x + y * y
        scale = np.ones_like(seen)
        for _ in range(5 if self._distortion else 0):  # Newton's method on scale (1 + k1 r² scale²) = 1
            bend = self._distortion * seen * scale * scale
            scale -= (scale * (1 + bend) - 1) / (1 + 3 * bend)
        rays = np.dstack([x * scale, y * scale])
        self._widest_ray = np.array([np.abs(rays[..., axis]).max() for axis in (0, 1)]) + 2 / self._focal_px
        # (height, width, 2): the point that each pixel sees
        self.points_mm: NDArray[np.float32] = cv2.perspectiveTransform(rays, np.linalg.inv(self._to_rays))
        rim = np.vstack([self.points_mm[[0, -1]].reshape(-1, 2), self.points_mm[:, [0, -1]].reshape(-1, 2)])
        margin_mm = 2 / settings.px_per_mm
        self.low_mm, self.high_mm = rim.min(axis=0) - margin_mm, rim.max(axis=0) + margin_mm

    def pixels(self, points_mm: Floats) -> Floats:
        """(..., 2) as column and row, with whole numbers at the pixels' centres."""
        return self._through_lens(self._rays(points_mm))

    def boxes(self, low_mm: Floats, high_mm: Floats) -> NDArray[np.int64]:
        """(N, 4): the left, top, right and bottom of the pixels that can see into each box on the bed."""
        low_mm, high_mm = (corner.clip(self.low_mm, self.high_mm) for corner in (low_mm, high_mm))
        grid = np.array([(u, v) for u in (0, 0.5, 1) for v in (0, 0.5, 1)])[:, None]
        rays = self._rays(low_mm + grid * (high_mm - low_mm))
        # Far outside the picture, barrel distortion folds back into it.
        pixels = self._through_lens(rays.clip(-self._widest_ray, self._widest_ray))
        corners = [
            (pixels.min(axis=0) - 1).clip(0, self._size_px),
            (pixels.max(axis=0) + 3).clip(0, self._size_px),
        ]
        return np.hstack(corners).astype(np.int64)

    def pixel_mm(self, pixels: NDArray[np.int64]) -> NDArray[np.float32]:
        """(N,): the side of a square as large as each of these pixels is on the bed."""
        column, row = np.minimum(pixels, self._size_px - 2).T
        here = self.points_mm[row, column]
        across, down = self.points_mm[row, column + 1] - here, self.points_mm[row + 1, column] - here
        return np.sqrt(np.abs(across[:, 0] * down[:, 1] - across[:, 1] * down[:, 0]))

    def _rays(self, points_mm: Floats) -> Floats:
        rays = points_mm @ self._to_rays[:, :2].T + self._to_rays[:, 2]
        return rays[..., :2] / np.maximum(rays[..., 2:], 1e-6)

    def _through_lens(self, rays: Floats) -> Floats:
        stretch = 1 + self._distortion * (rays[..., :1] ** 2 + rays[..., 1:] ** 2)
        return self._centre_px + self._focal_px * stretch * rays
