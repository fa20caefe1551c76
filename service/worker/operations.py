"""What a worker does for an operator's commands. Each takes the station and the row's arguments."""

from collections.abc import Callable

from drivers.gcode import move_to, push
from service.errors import ConflictError
from service.lab.requests import Jog, PurgeRequest
from service.storage.database import put_blob
from service.storage.tables import Json
from service.worker.station import Station


def home(station: Station, arguments: Json) -> Json:
    station.home()
    return {}


def jog(station: Station, arguments: Json) -> Json:
    to, printer = Jog.model_validate(arguments), station.printer
    if not printer.homed:
        raise ConflictError(f"{station.name} does not know where it is. Home it first.")
    machine = printer.profile.machine
    target_mm = (to.x_mm, to.y_mm, machine.safe_z_mm if to.z_mm is None else to.z_mm)
    printer.run(move_to(machine, *target_mm, from_mm=printer.jogged_to_mm))
    printer.jogged_to_mm = target_mm
    return dict(zip(("x_mm", "y_mm", "z_mm"), target_mm, strict=True))


def purge(station: Station, arguments: Json) -> Json:
    station.connect()
    program = push(station.printer.profile.machine, PurgeRequest.model_validate(arguments).volume_ul)
    station.spend(program)
    return {"volume_ul": program.ink_ul}


def snapshot(station: Station, arguments: Json) -> Json:
    photo = station.look()
    with station.change() as (session, row):
        row.last_photo = put_blob(session, photo.data)
    return {"blob": row.last_photo}


OPERATIONS: dict[str, Callable[[Station, Json], Json]] = {
    "home": home,
    "jog": jog,
    "purge": purge,
    "snapshot": snapshot,
}
