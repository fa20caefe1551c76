"""By how much the camera reads beads too wide, from a line whose width is known by other means."""

import math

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
from service.commissioning.requests import BiasRequest, LineRequest
from service.errors import ConflictError, InputError
from service.lab.events import WORKER, record
from service.lab.job import Job
from service.printer.profile import Profile, Viewpoint
from service.settings import Point
from service.shapes import Shape, Stroke, segment
from service.storage.database import put_blob
from service.storage.tables import BlobRow, Json
from service.worker.station import Station
from vision import Track, View, check_resolution, decode_photo, score
from vision.calibration import CalibrationError, measure_bias

_PRINTED = "calibration.line_printed"
_LENGTH_MM = 60.0
_STRETCH = (0.75, 0.9)  # of the line: where the flow has settled, and short of the blob at its end
_SHORTEST_MM = 2.0
# A difference past both of these is a slip of the finger, or an edge that the camera cannot see.
_MAX_BIAS_PX, _MAX_BIAS_SHARE = 3.0, 0.1


class PrintedLine(BaseModel, use_attribute_docstrings=True):
    start_mm: Point
    """With `end_mm`, the stretch of the line whose width is to be measured."""
    end_mm: Point
    reads_mm: float
    """What the camera makes of that stretch."""


def print_line(station: Station, arguments: Json) -> Json:
    request, profile = LineRequest.model_validate(arguments), _calibrated(station)
    check_resolution(profile.camera, request.width_mm)
    margins_mm = 2 * (station.settings.cell_margin_mm + request.width_mm)
    length_mm = max(min(_LENGTH_MM, profile.area_mm[2] - profile.area_mm[0] - margins_mm), 1.0)
    shape = Shape("line", (Stroke.through([(0, 0), (length_mm, 0)]),))
    job = Job(segment(shape, request.width_mm, request.speed_mm_s), profile)
    x, y = origin_mm = free_origin(station, job, profile.area_mm)
    program = checked_program(station, job, origin_mm)
    end_x = x + _STRETCH[1] * length_mm
    start_x = max(x + _STRETCH[0] * length_mm, end_x - np.ptp(profile.camera.field_mm[::2]) / 2)
    start_mm, end_mm = (round(start_x, 1), y), (round(end_x, 1), y)
    viewpoint = _facing(profile, start_mm, end_mm)
    station.home()
    with parking(station):
        station.get_ready()
        empty = photograph(station, viewpoint)
        print_once(station, job, origin_mm, program)
        photo = photograph(station, viewpoint, empty)
    scoring = score(station.printer.views([photo], [empty]), _track(start_mm, end_mm, request.width_mm))
    widths_mm = [part.width_mm for part in scoring.segments if part.width_mm and part.status == "ok"]
    if len(widths_mm) < len(scoring.segments) / 2:
        raise ConflictError("The line is missing or broken. Purge until ink flows, then print another.")
    line = PrintedLine(start_mm=start_mm, end_mm=end_mm, reads_mm=float(np.median(widths_mm))).model_dump()
    with station.change() as (session, _):
        seen: Json = {
            "photo": put_blob(session, photo.data),
            "empty": put_blob(session, empty.data),
            "anchor_mm": photo.anchor_mm,
            "homography": profile.camera.homography,
            "bias_mm": profile.camera.width_bias_mm,
        }
        record(session, _PRINTED, WORKER, printer=station.name, **line, **seen)
    return line


def calibrate_bias(station: Station, arguments: Json) -> Json:
    request, profile = BiasRequest.model_validate(arguments), _calibrated(station)
    if request.start_mm and request.end_mm:
        check_resolution(profile.camera, request.width_mm)
        start_mm, end_mm = request.start_mm, request.end_mm
        viewpoint = _facing(profile, start_mm, end_mm)
        home_without_ink(station)
        with parking(station):
            (view,) = station.printer.views([photograph(station, viewpoint)])
    else:
        view, line = _printed_line(station)
        start_mm, end_mm = line["start_mm"], line["end_mm"]
        _check_plausible(line["reads_mm"] + line["bias_mm"], request.width_mm, profile)
    try:
        camera = measure_bias(view, _track(start_mm, end_mm, request.width_mm), request.width_mm)
    except CalibrationError as error:
        raise InputError(f"{error} It was looked for as {request.width_mm:g} mm wide.") from error
    _check_plausible(request.width_mm + camera.width_bias_mm, request.width_mm, profile)
    report = {"known_mm": request.width_mm, "bias_mm": camera.width_bias_mm}
    with station.change() as (session, _):
        store_step(session, station.name, "bias", WORKER, report, camera=camera)
    return {}


def _check_plausible(seen_mm: float, known_mm: float, profile: Profile) -> None:
    if abs(seen_mm - known_mm) > max(_MAX_BIAS_PX / profile.camera.px_per_mm, _MAX_BIAS_SHARE * seen_mm):
        raise InputError(
            f"The camera sees {seen_mm:.2f} mm, too far from {known_mm:g} mm to be its bias, so nothing was "
            "stored. Check that figure, which is in mm. If it is right, mend the focus or the light."
        )


def _calibrated(station: Station) -> Profile:
    station.connect()
    profile = station.printer.profile
    if profile.calibration.camera is None:
        raise ConflictError("The bias comes after the scale. Run `beadloop calibrate bed` first.")
    profile.check_calibration()
    return profile


def _printed_line(station: Station) -> tuple[View, Json]:
    """As it was just after printing, which is when episodes see a bead, and before calipers touched it."""
    camera = station.printer.profile.camera
    with station.lab.db.read() as session:
        line = last_event(session, station.name, _PRINTED)
        if line and np.array_equal(line["homography"], camera.homography):
            photo, empty = (session.get(BlobRow, line[name]) for name in ("photo", "empty"))
            if photo and empty:
                view = View(decode_photo(photo.data), camera, line["anchor_mm"], decode_photo(empty.data))
                return view, line
    raise ConflictError(
        "No line has been printed with this calibration. Run `beadloop calibrate line`, or say where a "
        "reference line lies."
    )


def _facing(profile: Profile, start_mm: Point, end_mm: Point) -> Viewpoint:
    ends_mm, field_mm = np.array([start_mm, end_mm]), profile.camera.field_mm
    viewpoint = profile.viewpoint(ends_mm.mean(axis=0) - profile.camera.centre_mm)
    in_view = (ends_mm - viewpoint.anchor_mm >= field_mm[:2]) & (
        ends_mm - viewpoint.anchor_mm <= field_mm[2:]
    )
    if math.dist(start_mm, end_mm) < _SHORTEST_MM or not in_view.all():
        raise InputError(
            f"The line must be at least {_SHORTEST_MM:g} mm long, and lie where one photo can show all of it."
        )
    return viewpoint


def _track(start_mm: Point, end_mm: Point, width_mm: float) -> Track:
    return Track.from_polylines([np.array([start_mm, end_mm])], width_mm, step_mm=1.0)
