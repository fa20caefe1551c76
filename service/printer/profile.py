"""All that is known of a printer, from its settings, its firmware and its calibration."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from pydantic import BaseModel

from drivers.gcode import LimitError, Machine, script
from service.errors import InputError
from service.settings import Point, PrinterSettings, Rectangle
from vision import CameraModel, plan_tiles
from vision.calibration import Lens

_ASSUMED_SIZE_PX = (1920, 1080)  # only for estimates, until the camera has been seen
_PRIME_SHARE = 0.5  # of the plunger's top speed
_HOOKS = ("home_gcode", "start_gcode", "wipe_gcode", "park_gcode", "clear_bed_gcode")
_Z_SPEED_MM_S = 5.0
_MAX_SPEED_MM_S = 200.0


class Detected(BaseModel, frozen=True):
    """What the hardware said of itself when it was last connected."""

    firmware: str | None = None
    dialect: str | None = None
    recovery: str | None = None
    e_steps_per_mm: float | None = None
    acceleration_mm_s2: float | None = None
    max_speed_mm_s: float | None = None
    max_z_speed_mm_s: float | None = None
    max_plunger_mm_s: float | None = None
    size_px: tuple[int, int] | None = None


class Calibration(BaseModel, frozen=True):
    lens: Lens | None = None
    camera: CameraModel | None = None
    bed_plane: tuple[float, float, float] = (0.0, 0.0, 0.0)


@dataclass(frozen=True)
class Viewpoint:
    nozzle_mm: Point
    anchor_mm: Point  # what the camera model's millimetres are relative to


@dataclass(frozen=True)
class Profile:
    settings: PrinterSettings
    detected: Detected = field(default_factory=Detected)
    calibration: Calibration = field(default_factory=Calibration)

    @cached_property
    def machine(self) -> Machine:
        settings, detected = self.settings, self.detected
        plunger_mm_s = min(settings.max_plunger_mm_s, detected.max_plunger_mm_s or np.inf)
        max_speed_mm_s = detected.max_speed_mm_s or _MAX_SPEED_MM_S
        return Machine(
            travel_mm=settings.travel_mm,
            print_z_mm=settings.print_z_mm,
            travel_z_mm=settings.travel_z_mm,
            min_z_mm=settings.lowest_z_mm,
            max_z_mm=settings.max_z_mm,
            syringe_bore_mm=settings.syringe_bore_mm,
            e_steps_per_mm=detected.e_steps_per_mm or settings.e_steps_per_mm,
            max_plunger_mm_s=plunger_mm_s,
            prime_mm_s=_PRIME_SHARE * plunger_mm_s,
            travel_speed_mm_s=min(settings.travel_speed_mm_s, max_speed_mm_s),
            z_speed_mm_s=min(_Z_SPEED_MM_S, detected.max_z_speed_mm_s or np.inf),
            max_speed_mm_s=max_speed_mm_s,
            acceleration_mm_s2=detected.acceleration_mm_s2 or settings.acceleration_mm_s2,
            bed_plane=self.calibration.bed_plane,
        )

    @cached_property
    def camera(self) -> CameraModel:
        given = self.settings.camera
        size_px = self.detected.size_px or given.size_px or _ASSUMED_SIZE_PX
        return self.calibration.camera or CameraModel.ideal(given.px_per_mm, size_px, given.offset_mm)

    @cached_property
    def area_mm(self) -> Rectangle:
        """The part of the print area that the camera can be brought to see."""
        seen = (
            np.array(self.camera.field_mm)
            + np.tile(self.settings.camera.follows, 2) * self.settings.travel_mm
        )
        allowed = self.settings.print_area_mm
        return (
            max(seen[0], allowed[0]),
            max(seen[1], allowed[1]),
            min(seen[2], allowed[2]),
            min(seen[3], allowed[3]),
        )

    def check(self, name: str) -> None:
        """Raises if the settings' heights or G-code hooks would take the printer past a limit."""
        setting = "settings"
        try:
            machine = self.machine
            for setting in _HOOKS:
                script(getattr(self.settings, setting), machine)
        except LimitError as error:
            raise InputError(f"{name}, {setting}: {error}") from error

    def viewpoint(self, anchor_mm: Point) -> Viewpoint:
        """The nearest that the nozzle can bring the camera to `anchor_mm`."""
        camera, travel = self.settings.camera, self.settings.travel_mm
        # Along an axis on which the camera stays put, the nozzle only has to be out of the picture.
        clear_mm = camera.nozzle_clear_mm or travel[:2]
        x, y = (
            np.where(camera.follows, np.clip(anchor_mm, travel[:2], travel[2:]), clear_mm).round(2).tolist()
        )
        return Viewpoint((x, y), (x * camera.follows[0], y * camera.follows[1]))

    def viewpoints(self, bounds_mm: Rectangle) -> list[Viewpoint]:
        """The photos that cover a rectangle of the bed."""
        return list(dict.fromkeys(self.viewpoint(anchor) for anchor in plan_tiles(bounds_mm, self.camera)))
