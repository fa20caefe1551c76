"""A shape traced in the air, where its next print would go, with the plunger still."""

from pydantic import BaseModel

from drivers.gcode import travel_to
from optimizer.printing import nominal_actions
from service.commissioning.printing import free_origin, home_without_ink
from service.commissioning.requests import RehearsalRequest
from service.errors import InputError
from service.lab.bed import cell_at
from service.lab.job import Job, bounds_of
from service.lab.shapes import stored_shape
from service.settings import Point, Rectangle
from service.shapes import segment
from service.storage.tables import Json
from service.worker.station import Station

_LONGEST_S = 400  # whoever gives a command waits ten minutes for its answer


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
    profile.check_zero()
    origin_mm = free_origin(station, job, profile.area_mm)
    program = job.program(nominal_actions(job.path), origin_mm, dry=True)
    if program.duration_s > _LONGEST_S:
        raise InputError(
            f"It would take {program.duration_s:.0f} s, and may take {_LONGEST_S}. Give a higher speed."
        )
    viewpoints = profile.viewpoints(bounds_of(job.track(origin_mm)))
    home_without_ink(station)
    station.spend(program)
    for viewpoint in viewpoints:
        station.spend(travel_to(profile.machine, *viewpoint.nozzle_mm))
    cell_mm = cell_at(job.footprint_mm, origin_mm)
    return Rehearsal(
        origin_mm=origin_mm, cell_mm=cell_mm, duration_s=program.duration_s, photos=len(viewpoints)
    ).model_dump()
