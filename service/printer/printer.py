"""A printer and its camera as one instrument."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from pydantic import BaseModel

from drivers.cameras import Camera, CameraError
from drivers.gcode import Program, move_to, relieve_and_lift, script, travel_to
from drivers.link import EmergencyStop, Firmware, Link, LinkError, RunReport
from service.printer.hardware import Hardware
from service.printer.profile import Detected, Profile, Viewpoint
from service.settings import Point
from vision import PhotoError, View, decode_photo, frame_fault

_ATTEMPTS_PER_PHOTO = 3


@dataclass(frozen=True)
class Photo:
    data: bytes  # as the camera gave it
    image: np.ndarray
    anchor_mm: Point


class Zeroing(BaseModel, frozen=True, use_attribute_docstrings=True):
    """How far the zeroing of the tip has come."""

    points_mm: list[Point]
    touched_mm: list[float] = []
    """The Z at which the tip met the gauge, for the points that are done. It stands over the next."""
    z_mm: float
    start_z_mm: float
    """At which the tip came to this point."""
    lowest_z_mm: float
    gauge_mm: float
    done: bool = False
    """The last point was touched, and the bed's plane is stored."""


class Printer:
    """One thread drives it; `emergency_stop` may come from any other."""

    def __init__(self, hardware: Hardware) -> None:
        self.hardware = hardware
        self.profile = Profile(hardware.settings)
        self.firmware: Firmware | None = None
        self.homed = False
        self.parked = True
        # These three last until any other program runs, or the port is closed.
        self.over_mm: Point | None = None
        self.jogged_to_mm: tuple[float, float, float] | None = None
        self.zeroing: Zeroing | None = None
        self.stops = 0
        self._stops_released = 0
        self._link: Link | None = None
        self._out_of_reach = False  # the link failed while the firmware may have had moves queued
        self._camera: Camera | None = None
        self._last_print: Photo | None = None

    @property
    def stopped(self) -> bool:
        return self.stops != self._stops_released

    @property
    def connected(self) -> bool:
        return self._link is not None

    def emergency_stop(self) -> bool:
        """False if the printer may be moving, and M112 could not be sent."""
        self.stops += 1
        if link := self._link:
            self._out_of_reach = not link.emergency_stop()
        return not self._out_of_reach

    def release(self, stops: int) -> None:
        """Forgets that many stops. Counting keeps one that arrives meanwhile in force."""
        self._stops_released = stops

    def connect(self, recover: bool = False) -> Firmware:
        """Opens the port and sets the firmware up. Nothing moves."""
        self.disconnect()
        self._refuse_if_stopped()
        self._link = Link(self.hardware.open_port())
        try:
            self._refuse_if_stopped()
            firmware = self._link.connect(recover=recover)
        except LinkError:
            self.disconnect()
            raise
        reported = {name: getattr(firmware, name, None) for name in Detected.model_fields}
        reported |= {"firmware": firmware.name, "size_px": self.profile.detected.size_px}
        self.profile = replace(self.profile, detected=Detected.model_validate(reported))
        self.firmware, self._out_of_reach = firmware, False
        return firmware

    def check(self) -> None:
        """Raises if the printer was reset, halted or unplugged while it stood idle."""
        self._live_link().check()

    def disconnect(self) -> None:
        link, self._link, self.homed = self._link, None, False
        self.over_mm = self.jogged_to_mm = self.zeroing = None
        if link:
            link.close()

    def close_camera(self) -> None:
        camera, self._camera = self._camera, None
        if camera:
            camera.close()

    def run(self, program: Program, should_abort: Callable[[], bool] = lambda: False) -> RunReport:
        """Sends a program and waits until its motion has ended."""
        self.parked = False
        self.over_mm = self.jogged_to_mm = self.zeroing = None
        link = self._live_link()
        try:
            return link.run(program, should_abort)
        except LinkError:
            self._out_of_reach |= not self.stopped
            raise

    def jog(self, x_mm: float, y_mm: float, z_mm: float) -> None:
        """To the firmware's own coordinates. It crosses at travel height or above."""
        # A shorter tip has to be zeroed below the substrate of the last.
        machine = replace(self.profile.machine, min_z_mm=self.profile.settings.lowest_z_mm)
        self.run(move_to(machine, x_mm, y_mm, z_mm, from_mm=self.jogged_to_mm))
        self.over_mm, self.jogged_to_mm = (x_mm, y_mm), (x_mm, y_mm, z_mm)

    def run_script(self, gcode: str) -> None:
        if gcode.strip():
            self.run(script(gcode, self.profile.machine))

    def home(self) -> None:
        if self.jogged_to_mm:  # the tip may be down on the bed, and homing crosses it
            x_mm, y_mm, z_mm = self.jogged_to_mm
            self.jog(x_mm, y_mm, max(z_mm, self.profile.machine.safe_z_mm))
        self.homed = False
        self.run_script(self.profile.settings.home_gcode)
        self.homed = True

    def park(self, retract_ul: float = 0.0) -> None:
        over_mm = self.over_mm
        self.run(relieve_and_lift(self.profile.machine, retract_ul))
        self.over_mm = over_mm
        self.run_script(self.profile.settings.park_gcode)
        self.parked = True

    def take_log(self) -> str:
        return self._link.take_log() if self._link else ""

    @property
    def camera(self) -> Camera:
        if self._camera is None:
            self._camera = self.hardware.open_camera()
        return self._camera

    def snapshot(self, anchor_mm: Point = (0.0, 0.0)) -> Photo:
        """A fresh picture from wherever the camera is now."""
        try:
            data = self.camera.capture()
            image = decode_photo(data)
        except (CameraError, PhotoError) as error:
            self.close_camera()
            raise CameraError(str(error)) from error
        size_px = (image.shape[1], image.shape[0])
        if size_px != self.profile.detected.size_px:
            self.profile = replace(
                self.profile, detected=self.profile.detected.model_copy(update={"size_px": size_px})
            )
        return Photo(data, image, anchor_mm)

    def photograph(self, viewpoints: Sequence[Viewpoint], empty: Sequence[Photo] = ()) -> list[Photo]:
        """Sound photos from each viewpoint. `empty` holds the same views from before a print."""
        photos = []
        for index, viewpoint in enumerate(viewpoints):
            self.run(travel_to(self.profile.machine, *viewpoint.nozzle_mm))
            photos.append(self._sound_photo(viewpoint, empty[index] if empty else None))
        self._last_print = photos[-1] if empty else None
        return photos

    def views(self, photos: Sequence[Photo], empty: Sequence[Photo] = ()) -> list[View]:
        return [
            View(photo.image, self.profile.camera, photo.anchor_mm, empty[index].image if empty else None)
            for index, photo in enumerate(photos)
        ]

    def _sound_photo(self, viewpoint: Viewpoint, empty: Photo | None) -> Photo:
        expected_px = self.profile.camera.size_px
        moved_on = (
            self._last_print
            if self._last_print and self._last_print.anchor_mm != viewpoint.anchor_mm
            else None
        )
        earlier = empty or moved_on  # a frame that this one cannot equal
        for attempt in range(_ATTEMPTS_PER_PHOTO):
            # The firmware's own clock lets the frame stop shaking; a retake waits a little longer.
            self.run_script(f"G4 P{round(1000 * (self.profile.settings.camera.settle_s + attempt))}")
            self.over_mm = viewpoint.nozzle_mm
            try:
                photo = self.snapshot(viewpoint.anchor_mm)
            except CameraError as error:
                problem = str(error)
                continue
            if (size_px := self.profile.detected.size_px) != expected_px:
                raise CameraError(
                    f"The camera gives {size_px} px, not the {expected_px} px that it was set up with. "
                    "Restore its resolution, or calibrate it again."
                )
            fault = frame_fault(
                photo.image,
                previous=earlier.image if earlier else None,
                reference=empty.image if empty else None,
            )
            if fault is None:
                return photo
            problem = fault.message
        raise CameraError(problem)

    def _live_link(self) -> Link:
        self._refuse_if_stopped()
        if self._link is None:
            raise LinkError("The printer is not connected.")
        return self._link

    def _refuse_if_stopped(self) -> None:
        if self.stopped:
            raise EmergencyStop("The emergency stop is latched.")
