"""Moving and printing outside any campaign, with the bed map and the ink ledger kept true."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from sqlalchemy.orm import Session

from drivers.gcode import Program, script
from optimizer.printing import nominal_actions
from service.errors import ConflictError, InputError, Interrupted
from service.lab.bed import cell_at, check_fits, find_origin
from service.lab.events import events_of
from service.lab.job import Job
from service.lab.printers import claim_cell, current_load, usable_ul, used_cells
from service.printer.printer import Photo
from service.printer.profile import Viewpoint
from service.settings import Point, Rectangle
from service.storage.database import put_blob
from service.storage.tables import EventRow, Json, PrinterRow
from service.worker.campaign import park
from service.worker.signals import NeedsOperator
from service.worker.station import Station

_LONGEST_S = 400  # whoever gives a command waits ten minutes for its answer


def home_without_ink(station: Station) -> None:
    """Homes, and runs the start G-code less its plunger moves, since that may shift or level the axes."""
    station.printer.profile.check(station.name)
    station.home()
    run_without_ink(station, station.settings.start_gcode)


def run_without_ink(station: Station, gcode: str) -> None:
    commands = [
        replace(command, text=re.sub(r" E\S+", "", command.text), ink_ul=0.0)
        if command.word in ("G0", "G1")
        else command
        for command in script(gcode, station.printer.profile.machine).commands
    ]
    if commands:
        station.spend(Program.of(commands))


@contextmanager
def parking(station: Station) -> Iterator[None]:
    """Parks afterwards, whatever goes wrong, unless it is the printer itself."""
    try:
        yield
    except ValueError, NeedsOperator, Interrupted:
        park(station)
        raise
    park(station)


def require_ink(station: Station, program: Program) -> None:
    with station.lab.db.read() as session:
        left_ul = current_load(session, station.name).left_ul
    if program.peak_ul > usable_ul(left_ul, station.settings):
        raise ConflictError(
            f"That takes {program.peak_ul / 1000:.2f} ml, and the syringe has {left_ul / 1000:.2f} ml. "
            "Refill it, and say so with `beadloop confirm --syringe-ml ML`."
        )


def free_origin(station: Station, job: Job, area_mm: Rectangle) -> Point:
    check_fits(job.footprint_mm, area_mm)
    with station.lab.db.read() as session:
        used = used_cells(session, session.get_one(PrinterRow, station.name))
    if origin_mm := find_origin(job.footprint_mm, area_mm, used):
        return origin_mm
    raise ConflictError(
        "Earlier prints are in the way. Clear the bed, and say so with `beadloop confirm --bed-cleared`."
    )


def checked_program(station: Station, job: Job, origin_mm: Point, dry: bool = False) -> Program:
    """At nominal flow. What could refuse the print does so here, before anything has moved."""
    job.profile.check_zero()
    job.profile.check(station.name)
    program = job.program(nominal_actions(job.path), origin_mm, dry=dry)
    if program.duration_s > _LONGEST_S:
        raise InputError(
            f"It would take {program.duration_s:.0f} s, and may take {_LONGEST_S}. Give a higher speed."
        )
    require_ink(station, program)
    return program


def print_once(station: Station, job: Job, origin_mm: Point, program: Program) -> None:
    """Enters the cell and the ink before the first byte is sent."""
    station.run_hook(station.settings.wipe_gcode)
    with station.change() as (session, row):
        claim_cell(session, row, cell_at(job.footprint_mm, origin_mm))
    try:
        station.spend(program)
    except Interrupted:
        station.printer.park(retract_ul=job.path.purge.retract_ul)
        raise


def photograph(station: Station, viewpoint: Viewpoint, empty: Photo | None = None) -> Photo:
    """It becomes the printer's last photo, so that the operator can see what went wrong."""
    station.check_in()
    (photo,) = station.printer.photograph([viewpoint], [empty] if empty else [])
    with station.change() as (session, row):
        row.last_photo = put_blob(session, photo.data)
    return photo


def last_event(session: Session, printer: str, kind: str) -> Json | None:
    newest = events_of(printer).where(EventRow.kind == kind).order_by(EventRow.id.desc())
    event = session.scalar(newest.limit(1))
    return event.detail if event else None
