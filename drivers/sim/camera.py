"""The simulated rig's camera, and the ways that it fails."""

import math
import threading
from typing import Literal, get_args

import cv2
import numpy as np
from numpy.typing import ArrayLike

from drivers.cameras import CameraError
from drivers.sim.mechanics import SimMechanics
from drivers.sim.moves import Floats
from drivers.sim.ranges import SimulatorError
from drivers.sim.render import Picture, renderer_for
from drivers.sim.settings import SimCameraSettings

CameraFault = Literal["dark", "blurred", "frozen", "blocked", "unplugged"]

DEFOCUS_MM = 0.6


class SimCamera:
    locked = frozenset({"exposure", "focus", "white_balance"})

    def __init__(self, settings: SimCameraSettings, mechanics: SimMechanics, seed: int) -> None:
        self.settings = settings
        self._mechanics = mechanics
        self._rng = np.random.default_rng([seed, 2])
        self._grain_mm = self._rng.uniform(0, 64, 2)
        self._lock = threading.Lock()
        self._last: bytes | None = None
        self.fail(None)

    def fail(self, fault: CameraFault | None, frames: int | None = None) -> None:
        """Spoils the next `frames` pictures, or all of them until `fail(None)`."""
        if fault is not None and fault not in get_args(CameraFault):
            raise SimulatorError(f"The camera can be {', '.join(get_args(CameraFault))}, not {fault!r}.")
        with self._lock:
            self._fault, self._spoilt_frames = fault, math.inf if frames is None else frames

    @property
    def centre_mm(self) -> Floats:
        """The point of the bed that is now at the picture's centre."""
        return np.add(self.settings.offset_mm, self._mechanics.nozzle_mm * self.settings.follows)

    def pixels(self, points_mm: ArrayLike) -> Floats:
        """Where points of the bed now truly appear, as column and row. For judging a calibration."""
        return renderer_for(self.settings).optics.pixels(np.subtract(points_mm, self.centre_mm))

    def capture(self) -> bytes:
        with self._lock:
            fault = self._fault if self._spoilt_frames > 0 else None
            self._spoilt_frames -= 1
            if fault == "unplugged":
                raise CameraError("The simulated camera is unplugged.")
            if fault != "frozen" or self._last is None:
                renderer, centre_mm = renderer_for(self.settings), self.centre_mm
                view_mm = centre_mm + renderer.optics.low_mm, centre_mm + renderer.optics.high_mm
                picture = renderer.draw(centre_mm, self._mechanics.passes_near(*view_mm), self._grain_mm)
                self._last = renderer.expose(self._spoil(picture, fault), self._rng)
            return self._last

    def _spoil(self, picture: Picture, fault: CameraFault | None) -> Picture:
        if fault == "dark":
            return cv2.convertScaleAbs(picture, alpha=0.03)
        if fault == "blurred":
            return cv2.stackBlur(picture, (2 * round(2.4 * DEFOCUS_MM * self.settings.px_per_mm) + 1,) * 2)
        if fault == "blocked":  # something right in front of the lens: dim, and with no detail
            patches = self._rng.uniform(0.8, 1.2, (3, 4, 1)) * (70, 85, 120)
            return cv2.resize(patches.astype(np.uint8), self.settings.size_px, interpolation=cv2.INTER_CUBIC)
        return picture

    def close(self) -> None:
        """The rig keeps its camera, so a later campaign can use it again."""
