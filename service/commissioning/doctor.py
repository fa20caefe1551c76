"""`beadloop doctor`: what is wrong with a printer and its camera, and how to mend it. Nothing moves."""

import re

import numpy as np
from pydantic import BaseModel

from drivers.cameras import CameraError
from drivers.gcode.machine import MIN_MOVE_STEPS
from drivers.link import Firmware, LinkError
from optimizer.printing import bead_area_mm2
from service.commissioning.findings import Finding, calibration_findings, ok, problem, unknown, warning
from service.commissioning.requests import DoctorRequest
from service.printer.profile import Profile
from service.settings import CameraSettings
from service.storage.states import Hold
from service.storage.tables import Json, PrinterRow
from service.worker.station import Station
from vision import MIN_BEAD_PX, ResolutionError, check_resolution, frame_fault, frame_quality

_SEGMENT_MM = 2.0
_FEWEST_STEPS = 2  # to a segment; with fewer, a plan can only switch the flow on and off
_MAX_BLUR = 0.15  # of the bead's width; past it the two edges run into each other
_MAX_CLIPPED = 0.02
_DIM = 0.08
_COLD_ADVICE = {
    "klipper": "In printer.cfg set min_extrude_temp: 0, and raise max_extrude_cross_section and "
    "max_extrude_only_distance. Then check with `beadloop purge 20` that the plunger moves.",
}


class Diagnosis(BaseModel, use_attribute_docstrings=True):
    ready: bool
    """No finding is a problem."""
    findings: list[Finding]


def examine(station: Station, arguments: Json) -> Json:
    width_mm = DoctorRequest.model_validate(arguments).width_mm
    with station.lab.db.read() as session:
        row = session.get_one(PrinterRow, station.name)
    held, stopped = row.hold_message, row.hold == Hold.EMERGENCY_STOP or station.printer.stopped
    findings = [problem("hold", held, "Do that, and run `beadloop confirm`.")] if held else []
    findings += [*_printer(station, width_mm, stopped), *_camera(station, width_mm)]
    findings += [
        _resolution(station.printer.profile, width_mm),
        *calibration_findings(station.printer.profile),
    ]
    ready = all(finding.status != "problem" for finding in findings)
    return Diagnosis(ready=ready, findings=findings).model_dump()


def _printer(station: Station, width_mm: float, stopped: bool) -> list[Finding]:
    printer, settings = station.printer, station.settings
    rest = [unknown(check, "It needs the port.") for check in ("firmware", "cold extrusion", "E resolution")]
    if stopped:  # opening the port would reset most boards out of their halt
        return [unknown("port", "It stays closed until the emergency stop is confirmed."), *rest]
    try:
        station.connect()
        printer.check()
    except LinkError as error:
        mend = "Check the cable, the power, and port and baud in lab.toml. `beadloop ports` lists the ports."
        return [problem("port", str(error), mend), *rest]
    assert printer.firmware is not None
    port = ok("port", f"{settings.port} answers at {settings.baud} baud.")
    if re.fullmatch(r"/dev/tty(ACM|USB)\d+", settings.port):
        found = f"{port.found} After a restart that name may belong to another device."
        port = warning("port", found, "Use its path in /dev/serial/by-id/.")
    return [port, _firmware(printer.firmware), _cold(printer.firmware), _steps(printer.profile, width_mm)]


def _firmware(firmware: Firmware) -> Finding:
    if firmware.dialect == "unknown":
        found = f"It calls itself {firmware.name!r}, which is not known, so it is treated as Marlin."
        return warning("firmware", found, "Watch a `beadloop rehearse` and the first print.")
    found = f"{firmware.name}, driven as {firmware.dialect}."
    if not firmware.emergency_parser:
        return warning(
            "firmware",
            f"{found} It may go on moving for a moment after an emergency stop.",
            "Build it with EMERGENCY_PARSER if it offers that, and keep the power switch in reach.",
        )
    return ok("firmware", found)


def _cold(firmware: Firmware) -> Finding:
    check = "cold extrusion"
    if firmware.cold_extrusion_allowed is None:
        mend = _COLD_ADVICE.get(firmware.dialect, "Check with `beadloop purge 20` that the plunger moves.")
        return unknown(check, "This firmware does not say whether the plunger may move while cold.", mend)
    if firmware.cold_extrusion_allowed:
        return ok(check, "The plunger may move with no heater.")
    mend = "Build the firmware without PREVENT_COLD_EXTRUSION, or with EXTRUDE_MINTEMP 0."
    return problem(check, "The firmware still forbids it after M302, so the plunger would not move.", mend)


def _steps(profile: Profile, width_mm: float) -> Finding:
    check, machine = "E resolution", profile.machine
    volume_ul = _SEGMENT_MM * float(bead_area_mm2(np.array(width_mm), profile.settings.standoff_mm))
    steps = volume_ul / machine.step_ul
    found = (
        f"At {machine.e_steps_per_mm:g} steps/mm, {_SEGMENT_MM:g} mm of a {width_mm:g} mm bead is "
        f"{steps:.1f} motor steps."
    )
    if steps < MIN_MOVE_STEPS:
        bore_mm = machine.syringe_bore_mm * (steps / MIN_MOVE_STEPS) ** 0.5
        mend = (
            "Check that the firmware's E is the plunger's travel in mm (M92 E). Then use finer microsteps, a "
            f"gear, or a syringe of at most {bore_mm:.1f} mm bore."
        )
        return (problem if steps < _FEWEST_STEPS else warning)(check, f"{found} That is too coarse.", mend)
    if profile.detected.e_steps_per_mm is None:
        found = f"{found} The firmware does not report its steps/mm, so that is the figure of lab.toml."
        return unknown(check, found, "Check e_steps_per_mm against the firmware's configuration.")
    return ok(check, found)


def _camera(station: Station, width_mm: float) -> list[Finding]:
    try:
        image = station.look().image
    except CameraError as error:
        mend = "Check camera.source in lab.toml. `beadloop ports` lists the cameras."
        return [
            problem("camera", str(error), mend),
            *(unknown(c, "It needs a picture.") for c in ("focus", "exposure")),
        ]
    camera = ok("camera", f"It gives pictures of {image.shape[1]} x {image.shape[0]} px.")
    settings = station.settings.camera
    if re.fullmatch(r"(/dev/video)?\d+", str(settings.source)):
        found = f"{camera.found} After a restart its number may belong to another camera."
        camera = warning("camera", found, "On Linux, use the path that `beadloop ports` lists.")
    bead_px = max(width_mm * station.printer.profile.camera.px_per_mm, MIN_BEAD_PX)
    locked = station.printer.camera.locked
    return [camera, *(_unless_free(f, locked, settings) for f in _picture(image, bead_px))]


def _picture(image: np.ndarray, bead_px: float) -> list[Finding]:
    """Focus and exposure."""
    quality, fault = frame_quality(image), frame_fault(image)
    exposure = ok(
        "exposure", f"Brightness {quality.brightness:.0%}, with {quality.clipped_fraction:.1%} clipped."
    )
    if fault and fault.kind != "blurred":
        return [
            unknown("focus", "It needs a better picture."),
            problem("exposure", exposure.found, fault.message),
        ]
    if quality.clipped_fraction > _MAX_CLIPPED:
        mend = "Shorten the exposure or diffuse the light: clipping moves a bead's edges."
        exposure = warning("exposure", exposure.found, mend)
    elif quality.brightness < _DIM:
        exposure = warning("exposure", exposure.found, "Unless the substrate is black, add light.")

    if quality.blur_px is None:
        mend = "Lay printed paper under the camera, level with the substrate, and run this again."
        focus = unknown("focus", "There is no edge in view to judge it by.", mend)
    else:
        focus = ok("focus", f"The sharpest edges are blurred by {quality.blur_px:.1f} px.")
        if fault or quality.blur_px > _MAX_BLUR * bead_px:
            mend = "With the tip at travel height, turn the lens or change camera.focus."
            focus = (problem if fault else warning)("focus", focus.found, mend)
    return [focus, exposure]


def _unless_free(finding: Finding, locked: frozenset[str], settings: CameraSettings) -> Finding:
    """A control that is left to itself changes the measured width from one photo to the next."""
    control, is_device = finding.check, re.match(r"/|\d+$", str(settings.source))
    if finding.status in ("warning", "problem"):
        return finding
    if control not in locked:
        found = f"The {control} is not known to be locked."
        mend = f"Switch automatic {control} off on the camera or its server, if it has that."
    elif is_device and getattr(settings, control) is None:
        found = (
            f"The {control} is held where the camera put it, which may differ once it is plugged in again."
        )
        mend = f"Set camera.{control} in lab.toml. On Linux, `v4l2-ctl --list-ctrls` shows its present value."
    else:
        return finding
    return warning(control, f"{finding.found} {found}", f"{mend} {finding.mend or ''}".strip())


def _resolution(profile: Profile, width_mm: float) -> Finding:
    try:
        check_resolution(profile.camera, width_mm)
    except ResolutionError as error:
        return problem("bead size", str(error), "After moving it, run `beadloop calibrate bed`.")
    bead_px = width_mm * profile.camera.px_per_mm
    return ok("bead size", f"A {width_mm:g} mm bead is {bead_px:.0f} px wide, and {MIN_BEAD_PX} are needed.")
