"""The camera's view of the bed and its offset from the nozzle, by printing marks and finding them."""

import math
from dataclasses import replace

import numpy as np
from pydantic import BaseModel

from service.commissioning.calibrations import store_step
from service.commissioning.printing import (
    checked_program,
    free_origin,
    home_without_ink,
    last_event,
    parking,
    photograph,
    print_once,
)
from service.commissioning.requests import MarksRequest
from service.errors import ConflictError, InputError
from service.lab.events import WORKER, record
from service.lab.job import Job
from service.printer.printer import Photo
from service.printer.profile import Profile, Viewpoint
from service.settings import Point, Rectangle
from service.shapes import Shape, Stroke, segment
from service.storage.tables import Json, PrinterRow
from service.worker.station import Station
from vision import CameraModel, Track, View, score
from vision.calibration import BedFit, CalibrationError, calibrate_bed, mark_pattern

_MARKS = "calibration.marks"  # recorded as their print begins, and again when it is whole
_SHARE_OF_VIEW = 0.6  # of its shorter side, so that the marks fit however the camera is turned
_LARGEST_MM = 80.0
_PURGE_ROOM_MM = 10.0
_AROUND = ((1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1))
_NUDGE_MM = 2.0  # within the distance that scoring searches
_MAX_DRIFT_MM = 0.5


class _Marks(BaseModel):
    origin_mm: Point
    size_mm: float
    width_mm: float
    bed: int
    whole: bool = False

    @property
    def lines_mm(self) -> list[np.ndarray]:
        return [line + self.origin_mm for line in mark_pattern(self.size_mm)]

    @property
    def centre_mm(self) -> np.ndarray:
        return np.add(self.origin_mm, self.size_mm / 2)


def calibrate_by_marks(station: Station, arguments: Json) -> Json:
    request = MarksRequest.model_validate(arguments)
    station.connect()
    station.look()
    # The camera may have been moved since any earlier calibration, so the search starts from the settings.
    profile = station.printer.profile
    station.printer.profile = _seeing(profile, None)
    try:
        fit, report = (
            _with_marks_on_bed(station) if request.reuse_marks else _with_new_marks(station, request)
        )
    finally:
        station.printer.profile = profile
    with station.change() as (session, _):
        changes = {
            "camera": fit.camera,
            "camera_basis": profile.camera_basis,
            "photo_z_mm": profile.photo_z_mm,
        }
        store_step(session, station.name, "bed", WORKER, report, **changes)
    return {}


def _with_new_marks(station: Station, request: MarksRequest) -> tuple[BedFit, Json]:
    profile, settings = station.printer.profile, station.settings
    bed, earlier = _on_the_bed(station)
    if earlier:  # taken for the new ones, they would give an offset that is wrong and passes every check
        raise ConflictError(
            f"Earlier marks are still on the bed. {'Use them with --reuse-marks. Or: ' * earlier.whole}"
            "Clear the bed, and say so with `beadloop confirm --bed-cleared`."
        )
    room_mm = _shorter_side(profile.area_mm) - 2 * settings.cell_margin_mm - _PURGE_ROOM_MM
    view_mm = _shorter_side(profile.camera.field_mm)
    size_mm = request.size_mm or max(5.0, round(min(_SHARE_OF_VIEW * view_mm, room_mm, _LARGEST_MM), 1))
    width_mm = request.width_mm or float(np.clip(2.5 * settings.standoff_mm, size_mm / 50, size_mm / 15))
    if width_mm > size_mm / 10:
        raise InputError(
            f"In marks of {size_mm:g} mm, beads over {size_mm / 10:g} mm wide would run together."
        )
    shape = Shape("marks", tuple(Stroke.through(line) for line in mark_pattern(size_mm)))
    job = Job(segment(shape, width_mm, request.speed_mm_s), profile)
    _check_in_sight(profile, job.footprint_mm)
    origin_mm = free_origin(station, job, _surely_seen(profile, job.footprint_mm))
    program = checked_program(station, job, origin_mm)
    marks = _Marks(origin_mm=origin_mm, size_mm=size_mm, width_mm=width_mm, bed=bed)
    station.home()
    with parking(station):
        station.get_ready()
        empty = photograph(station, _facing(profile, marks))
        _record(station, marks)
        print_once(station, job, origin_mm, program)
        _record(station, marks.model_copy(update={"whole": True}))
        return _calibrate(station, marks, empty)


def _with_marks_on_bed(station: Station) -> tuple[BedFit, Json]:
    _, marks = _on_the_bed(station)
    if not (marks and marks.whole):
        raise ConflictError("There are no whole marks on the bed to reuse.")
    station.printer.profile.check_zero()
    home_without_ink(station)
    with parking(station):
        return _calibrate(station, marks, None)


def _on_the_bed(station: Station) -> tuple[int, _Marks | None]:
    """The bed's number, and the marks that have been printed since it was cleared."""
    with station.lab.db.read() as session:
        bed, last = session.get_one(PrinterRow, station.name).bed, last_event(session, station.name, _MARKS)
    return bed, _Marks.model_validate(last) if last and last["bed"] == bed else None


def _record(station: Station, marks: _Marks) -> None:
    with station.change() as (session, _):
        record(session, _MARKS, WORKER, printer=station.name, **marks.model_dump())


def _calibrate(station: Station, marks: _Marks, empty: Photo | None) -> tuple[BedFit, Json]:
    profile = station.printer.profile
    fit, viewpoint = _search(station, marks, empty)
    centred = _facing(_seeing(profile, fit.camera), marks)
    if math.dist(centred.anchor_mm, viewpoint.anchor_mm) > 0.15 * marks.size_mm:
        fit, viewpoint = _fit(profile, marks, photograph(station, centred), None), centred
    drift_mm = _drift_mm(station, marks, fit.camera, viewpoint)
    if drift_mm > _MAX_DRIFT_MM:
        raise CalibrationError(
            "The marks were found, but when the nozzle moved they were not where the settings say. Check "
            "camera.mount and camera.bed_moves, and that camera and substrate are firmly held."
        )
    report = marks.model_dump(exclude={"bed", "whole"})
    return fit, report | {"residual_mm": fit.residual_mm, "drift_mm": drift_mm}


def _search(station: Station, marks: _Marks, empty: Photo | None) -> tuple[BedFit, Viewpoint]:
    """Looks where the settings say, and then half a view away on each side."""
    profile = station.printer.profile
    first, step_mm = _facing(profile, marks), _shorter_side(profile.camera.field_mm) / 2
    around = [profile.viewpoint(np.multiply(way, step_mm) + first.anchor_mm) for way in _AROUND]
    failures = []
    for viewpoint in dict.fromkeys([first, *around]):
        before = empty if viewpoint == first else None
        photo = photograph(station, viewpoint, before)
        try:
            return _fit(profile, marks, photo, before), viewpoint
        except CalibrationError as error:
            failures.append(error)
    photograph(station, first)  # the one for the operator to look at
    x_mm, y_mm = marks.centre_mm
    raise CalibrationError(
        f"{failures[0]} camera.offset_mm must be right to within about {step_mm:.0f} mm. The marks lie "
        f"around X = {x_mm:.0f}, Y = {y_mm:.0f}; if they are whole, try again with --reuse-marks."
    )


def _fit(profile: Profile, marks: _Marks, photo: Photo, empty: Photo | None) -> BedFit:
    lens = profile.calibration.lens
    return calibrate_bed(
        photo.image,
        empty.image if empty else None,
        marks.lines_mm,
        photo.anchor_mm,
        lens if lens and lens.size_px == profile.camera.size_px else None,
        profile.camera.px_per_mm,
        width_mm=marks.width_mm,
    )


def _drift_mm(station: Station, marks: _Marks, camera: CameraModel, fitted_at: Viewpoint) -> float:
    """How far the model misplaces the marks in a photo that it was not fitted to, from a little way off."""
    middle_mm = np.reshape(station.settings.travel_mm, (2, 2)).mean(axis=0)
    nudge_mm = np.copysign(_NUDGE_MM, middle_mm - fitted_at.nozzle_mm)
    photo = photograph(station, station.printer.profile.viewpoint_of(fitted_at.nozzle_mm + nudge_mm))
    scoring = score(
        [View(photo.image, camera, photo.anchor_mm)], Track.from_polylines(marks.lines_mm, marks.width_mm)
    )
    return math.hypot(*scoring.shift_mm) if scoring.seen_fraction and not scoring.is_empty else math.inf


def _check_in_sight(profile: Profile, footprint_mm: Rectangle) -> None:
    needs, has = (np.maximum(np.subtract(box[2:], box[:2]), 0) for box in (footprint_mm, profile.area_mm))
    if (needs > has).any():
        raise InputError(
            "The marks need {:.0f} x {:.0f} mm, and by lab.toml the camera can see {:.0f} x {:.0f} mm of the "
            "print area. Give a smaller size, or check camera.mount, px_per_mm and offset_mm: for a fixed "
            "camera that is the point of the bed at the picture's centre.".format(*needs, *has)
        )


def _surely_seen(profile: Profile, footprint_mm: Rectangle) -> Rectangle:
    """Along an axis on which the camera cannot search, that is only the middle of its view."""
    low, high = np.reshape(profile.area_mm, (2, 2))
    half_mm = np.subtract(footprint_mm[2:], footprint_mm[:2]) / 2 + 0.1
    spare_mm = np.where(profile.settings.camera.follows, 0, np.maximum((high - low) / 2 - half_mm, 0))
    x0, y0, x1, y1 = np.append(low + spare_mm, high - spare_mm).tolist()
    return x0, y0, x1, y1


def _facing(profile: Profile, marks: _Marks) -> Viewpoint:
    return profile.viewpoint(marks.centre_mm - profile.camera.centre_mm)


def _seeing(profile: Profile, camera: CameraModel | None) -> Profile:
    return replace(profile, calibration=profile.calibration.model_copy(update={"camera": camera}))


def _shorter_side(box: Rectangle) -> float:
    return min(box[2] - box[0], box[3] - box[1])
