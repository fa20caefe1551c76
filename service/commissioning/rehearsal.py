"""A shape traced in the air, where its next print would go, with the plunger still."""

from pydantic import BaseModel

from drivers.gcode import travel_to
from service.commissioning.printing import checked_program, free_origin, home_without_ink, run_without_ink
from service.commissioning.requests import RehearsalRequest
from service.lab.bed import cell_at
from service.lab.job import Job, bounds_of
from service.lab.shapes import stored_shape
from service.settings import Point, Rectangle
from service.shapes import segment
from service.storage.tables import Json
from service.worker.station import Station


class Rehearsal(BaseModel, use_attribute_docstrings=True):
    origin_mm: Point
    """What was added to the shape's coordinates."""
    cell_mm: Rectangle
    duration_s: float
    """Of tracing the shape."""
    photos: int
    """The places from which a print of it is photographed. The camera was taken to each."""


def rehearse(station: Station, arguments: Json) -> Json:
    request = RehearsalRequest.model_validate(arguments)
    with station.lab.db.read() as session:
        segments = segment(stored_shape(session, request.shape_id), request.width_mm, request.speed_mm_s)
    station.connect()  # for the firmware's own limits
    job = Job(segments, profile := station.printer.profile)
    origin_mm = free_origin(station, job, profile.area_mm)
    program = checked_program(station, job, origin_mm, dry=True)
    viewpoints = profile.viewpoints(bounds_of(job.track(origin_mm)))
    home_without_ink(station)
    run_without_ink(station, station.settings.wipe_gcode)
    station.spend(program)
    for viewpoint in viewpoints:
        station.spend(travel_to(profile.machine, *viewpoint.nozzle_mm))
    run_without_ink(station, station.settings.park_gcode)
    cell_mm = cell_at(job.footprint_mm, origin_mm)
    return Rehearsal(
        origin_mm=origin_mm, cell_mm=cell_mm, duration_s=program.duration_s, photos=len(viewpoints)
    ).model_dump()
