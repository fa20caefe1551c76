"""All that is known of a printer, from its settings, its firmware and its calibration."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from pydantic import BaseModel

from drivers.gcode import LimitError, Machine, script
from service.errors import ConflictError, InputError
from service.settings import Point, PrinterSettings, Rectangle
from vision import CameraModel, Lens, plan_tiles

_ASSUMED_SIZE_PX = (1920, 1080)  # only for estimates, until the camera has been seen
_PRIME_SHARE = 0.5  # of the plunger's top speed
_HOOKS = ("home_gcode", "start_gcode", "wipe_gcode", "park_gcode", "clear_bed_gcode")
_DRY_HOOKS = ("home_gcode", "park_gcode")  # they run even with an empty syringe, past the ink ledger
_Z_SPEED_MM_S = 5.0
_MAX_SPEED_MM_S = 200.0
_MAX_TILED_PIXELS = 250_000_000  # a print's photos, before and after, are all in memory to be scored
_PHOTO_HEIGHT_SLACK_MM = 0.5  # under 1% of the scale, for a camera 50 mm or more from the bed

Basis = dict[str, str | float | None]  # the settings on which a calibration rests, by their names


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
    avr_steps_per_mm: float | None = None
    size_px: tuple[int, int] | None = None


class Calibration(BaseModel, frozen=True):
    bed_plane: tuple[float, float, float] = (0.0, 0.0, 0.0)  # the substrate's height above the settings'
    zero_basis: Basis = {}  # empty until the tip has been zeroed
    lens: Lens | None = None
    camera: CameraModel | None = None
    camera_basis: Basis = {}
    photo_z_mm: float | None = None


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
            min_z_mm=self.lowest_z_mm,
            max_z_mm=settings.max_z_mm,
            syringe_bore_mm=settings.syringe_bore_mm,
            e_steps_per_mm=detected.e_steps_per_mm or settings.e_steps_per_mm,
            max_plunger_mm_s=plunger_mm_s,
            prime_mm_s=_PRIME_SHARE * plunger_mm_s,
            travel_speed_mm_s=min(settings.travel_speed_mm_s, max_speed_mm_s),
            z_speed_mm_s=min(_Z_SPEED_MM_S, detected.max_z_speed_mm_s or np.inf),
            max_speed_mm_s=max_speed_mm_s,
            acceleration_mm_s2=detected.acceleration_mm_s2 or settings.acceleration_mm_s2,
            avr_steps_per_mm=detected.avr_steps_per_mm or 0.0,
            bed_plane=self.calibration.bed_plane,
        )

    @property
    def lowest_z_mm(self) -> float:
        """Unless min_z_mm fixes it, it rises to a substrate that zeroing found higher than was set."""
        settings, (a, b, c) = self.settings, self.calibration.bed_plane
        if settings.min_z_mm is not None or self.zero_outdated:
            return settings.lowest_z_mm
        x0, y0, x1, y1 = settings.travel_mm
        rise_mm = min(a * x0, a * x1) + min(b * y0, b * y1) + c
        return settings.lowest_z_mm + max(0.0, math.floor(100 * rise_mm) / 100)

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

    @property
    def broken_limit(self) -> str | None:
        """How the settings' heights or G-code hooks would take the printer past a limit."""
        setting = "settings"
        try:
            machine = self.machine
            for setting in _HOOKS:
                if script(getattr(self.settings, setting), machine).peak_ul and setting in _DRY_HOOKS:
                    return f"{setting}: It must push no ink. Do that in start_gcode or wipe_gcode."
        except LimitError as error:
            return f"{setting}: {error}"
        return None

    def check(self, name: str) -> None:
        if broken := self.broken_limit:
            raise InputError(f"{name}, {broken}")

    def surface_z_mm(self, x_mm: float, y_mm: float) -> float:
        """The Z at which the tip touches the substrate."""
        return self.settings.substrate_z_mm + self.machine.bed_z_mm(x_mm, y_mm)

    @property
    def photo_z_mm(self) -> float:
        x0, y0, x1, y1 = self.settings.print_area_mm
        return self.settings.travel_z_mm + self.machine.bed_z_mm((x0 + x1) / 2, (y0 + y1) / 2)

    @property
    def zero_basis(self) -> Basis:
        settings = self.settings
        return {
            "tip": settings.tip,
            "substrate": settings.substrate,
            "home_gcode": settings.home_gcode,
            "print_z_mm less standoff_mm": round(settings.substrate_z_mm, 4),
        }

    @property
    def camera_basis(self) -> Basis:
        camera = self.settings.camera
        return {
            "camera.mount": camera.mount,
            "camera.bed_moves": camera.bed_moves,
            "camera.focus": camera.focus,
        }

    @property
    def zero_outdated(self) -> str | None:
        """What has changed since the tip was zeroed."""
        return _changed(self.calibration.zero_basis, self.zero_basis)

    @property
    def camera_outdated(self) -> str | None:
        """What has changed since the camera's view of the bed was calibrated."""
        then_mm = self.calibration.photo_z_mm
        if then_mm is not None and abs(self.photo_z_mm - then_mm) > _PHOTO_HEIGHT_SLACK_MM:
            return "the height at which photos are taken"
        return _changed(self.calibration.camera_basis, self.camera_basis)

    def check_zero(self) -> None:
        """Neither the old zero nor none at all is safe for another tip or substrate."""
        if changed := self.zero_outdated:
            raise ConflictError(
                f"Since the tip was zeroed, {changed} changed. Zero it again with `beadloop calibrate zero`."
            )

    def check_calibration(self) -> None:
        self.check_zero()
        if changed := self.camera_outdated:
            raise ConflictError(
                f"Since the camera was calibrated, {changed} changed. Run `beadloop calibrate bed` again."
            )

    def viewpoint(self, anchor_mm: Point | np.ndarray) -> Viewpoint:
        """The nearest that the nozzle can bring the camera to `anchor_mm`."""
        camera, (low, high) = self.settings.camera, np.reshape(self.settings.travel_mm, (2, 2))
        # Along an axis on which the camera stays put, the nozzle only has to be out of the picture.
        clear_mm = camera.nozzle_clear_mm or np.where(camera.offset_mm < (low + high) / 2, high, low)
        return self.viewpoint_of(np.where(camera.follows, np.round(anchor_mm, 2), clear_mm))

    def viewpoint_of(self, nozzle_mm: np.ndarray) -> Viewpoint:
        """With the nozzle as near to `nozzle_mm` as it may go."""
        travel, follows = self.settings.travel_mm, self.settings.camera.follows
        x, y = np.clip(nozzle_mm, travel[:2], travel[2:]).astype(float).tolist()
        return Viewpoint((x, y), (x * follows[0], y * follows[1]))

    def viewpoints(self, bounds_mm: Rectangle) -> list[Viewpoint]:
        """The photos that cover a rectangle of the bed."""
        anchors = plan_tiles(bounds_mm, self.camera)
        if len(anchors) > (most := max(1, _MAX_TILED_PIXELS // math.prod(self.camera.size_px))):
            raise InputError(
                f"The shape would take {len(anchors)} photos, and a print can have {most} of this size. "
                "Make it smaller, or move the camera further away."
            )
        return list(dict.fromkeys(self.viewpoint(anchor) for anchor in anchors))


def _changed(then: Basis, present: Basis) -> str | None:
    return " and ".join(name for name, value in then.items() if present[name] != value) or None
