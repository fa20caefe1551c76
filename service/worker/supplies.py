"""A place on the bed, and the right ink in the syringe, or else a call for the operator."""

import numpy as np

from drivers.gcode import Program, push, travel_to
from service.errors import InputError
from service.lab.bed import check_fits, find_origin
from service.lab.events import WORKER, record
from service.lab.holds import clear_bed
from service.lab.printers import current_load, usable_ul, used_cells
from service.settings import IdlePurge, Point, Rectangle
from service.storage.states import Hold
from service.storage.tables import CampaignRow, LoadRow, PrinterRow
from service.worker.signals import NeedsOperator
from service.worker.station import Station


def free_place(
    station: Station, footprint_mm: Rectangle, rng: np.random.Generator | None = None
) -> tuple[Point, int]:
    """An origin for the footprint, and the bed on which it is free. Clears a full bed if the printer can."""
    area_mm = station.printer.profile.area_mm
    check_fits(footprint_mm, area_mm)
    with station.lab.db.read() as session:
        row = session.get_one(PrinterRow, station.name)
        origin_mm = find_origin(footprint_mm, area_mm, used_cells(session, row), rng)
    if origin_mm:
        return origin_mm, row.bed
    if not (station.settings.clear_bed_gcode or station.printer.hardware.serves_itself):
        raise NeedsOperator(Hold.BED_FULL, "The bed is full. Clear it, then confirm.")
    station.get_ready()
    station.run_hook(station.settings.clear_bed_gcode)
    with station.change() as (session, row):
        clear_bed(session, row)
        record(session, "printer.bed_cleared", WORKER, printer=station.name)
        station.catch_up(session, row)
    return free_place(station, footprint_mm, rng)


def load_material(station: Station, campaign: CampaignRow) -> LoadRow:
    """The syringe, once it is known to hold the campaign's material."""
    with station.lab.db.read() as session:
        load = current_load(session, station.name)
    if load.material == campaign.material:
        return load
    with station.change() as (session, row):
        load = current_load(session, station.name)
        # Whoever starts a campaign on an idle printer says what is in it. One that was queued cannot know.
        unattended = campaign.schedule_id or (row.flowed_at and campaign.created_at < row.flowed_at)
        if load.material and unattended and not station.printer.hardware.changes_own_material:
            message = (
                f"The syringe holds {load.material}. Mount a full one of {campaign.material}, then confirm."
            )
            raise NeedsOperator(Hold.MATERIAL_CHANGE, message)
        if load.material:
            # Nobody said how full the new one is, so the ledger goes on from where it stood.
            load = LoadRow(printer=station.name, volume_ul=load.left_ul)
            session.add(load)
        load.material = campaign.material
        session.flush()
        station.catch_up(session, row)
    return load


def enough_ink(station: Station, load: LoadRow, program: Program) -> bool:
    """False if the printer had to refill itself, which outdates the plan."""
    settings = station.settings
    if program.peak_ul <= usable_ul(load.left_ul, settings):
        return True
    if program.peak_ul > usable_ul(1000 * settings.syringe_ml, settings):
        raise InputError(f"One print needs {program.peak_ul / 1000:.2f} ml, more than a full syringe gives.")
    if not station.printer.hardware.serves_itself:
        raise station.syringe_low(load.left_ul)
    with station.change() as (session, _):
        session.add(LoadRow(printer=station.name, volume_ul=1000 * settings.syringe_ml))
        record(session, "printer.refilled", WORKER, printer=station.name)
    return False


def purge_idle_tip(station: Station, purge: IdlePurge) -> None:
    machine = station.printer.profile.machine
    station.spend(travel_to(machine, *purge.at_mm))
    station.spend(push(machine, purge.volume_ul))
    station.printer.park()
    with station.change() as (session, _):
        record(session, "printer.idle_purge", WORKER, printer=station.name, volume_ul=purge.volume_ul)
