"""Makes a restored lab safe. Its printers may have gone on printing after the backup was made."""

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from service.lab.events import record
from service.lab.holds import close_episodes, hold
from service.lab.printers import claim_cell, current_load
from service.settings import LabSettings, PrinterSettings
from service.storage.states import CommandState, EpisodeState, Hold
from service.storage.tables import CommandRow, LoadRow, PrinterRow

_ANY_BED_MM = (-1e4, -1e4, 1e4, 1e4)


def hold_restored_lab(session: Session, settings: LabSettings, actor: str) -> None:
    record(session, "lab.restored", actor)
    unanswered = CommandRow.state.in_([CommandState.PENDING, CommandState.STARTED])
    session.execute(update(CommandRow).where(unanswered).values(state=CommandState.EXPIRED))
    for printer in session.scalars(select(PrinterRow).order_by(PrinterRow.name)).all():
        printer.worker_id = printer.heartbeat_at = printer.offline = None
        printer.may_recover = False
        for state in (EpisodeState.PRINTING, EpisodeState.PRINTED):
            close_episodes(session, printer.name, state, "The backup was made before it was measured.")
        known = settings.printers.get(printer.name)
        # A simulated bed and syringe are rebuilt from the records, so they cannot differ from them.
        chores = (
            "Confirm to go on." if known and known.simulated else _forget_supplies(session, printer, known)
        )
        message = f"The lab was restored from a backup, and later prints are not in it. {chores}"
        hold(session, printer, Hold.RESTORED, message, actor)


def _forget_supplies(session: Session, printer: PrinterRow, known: PrinterSettings | None) -> str:
    """The bed counts as full and the syringe as empty, until somebody has looked."""
    claim_cell(session, printer, known.print_area_mm if known else _ANY_BED_MM)
    load = current_load(session, printer.name)
    session.add(LoadRow(printer=printer.name, material=load.material, lot=load.lot, volume_ul=0.0))
    return (
        f"Clear the bed, read the syringe (it held {load.left_ul / 1000:.2f} ml), "
        "look through the queue, then confirm with the bed cleared and the syringe's volume."
    )
