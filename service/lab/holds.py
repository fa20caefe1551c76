"""Holding a printer for an operator, and the operator's go-ahead."""

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from service.errors import ConflictError, InputError
from service.lab.events import WORKER, record
from service.lab.lab import Lab
from service.lab.queue import campaigns_in, locked_printer, move, move_episode
from service.lab.requests import Confirmation
from service.storage.locks import printer_lock
from service.storage.states import MOTION_HOLDS, CampaignState, CommandState, EpisodeState, Hold
from service.storage.tables import CampaignRow, CommandRow, EpisodeRow, LoadRow, PrinterRow, now


def hold(session: Session, printer: PrinterRow, reason: Hold, message: str, actor: str = WORKER) -> None:
    """A hold that forbids all motion is never replaced by a milder one, nor an emergency stop by any."""
    if printer.hold is None or (reason in MOTION_HOLDS and printer.hold != Hold.EMERGENCY_STOP):
        printer.hold, printer.hold_message = reason, message
        record(session, "printer.held", actor, printer=printer.name, reason=reason, message=message)
    for campaign in campaigns_in(session, printer.name, CampaignState.WAITING):
        campaign.reason, campaign.message = printer.hold, printer.hold_message
    for campaign in campaigns_in(session, printer.name, CampaignState.RUNNING):
        if campaign.requested:
            move(session, campaign, campaign.requested, actor, "operator")
        else:
            move(session, campaign, CampaignState.WAITING, actor, printer.hold, printer.hold_message)


def open_episodes(session: Session, printer: str, state: EpisodeState) -> list[EpisodeRow]:
    query = (
        select(EpisodeRow).join(CampaignRow).where(EpisodeRow.state == state, CampaignRow.printer == printer)
    )
    return list(session.scalars(query))


def close_episodes(session: Session, printer: str, state: EpisodeState, note: str) -> None:
    """Gives up on episodes that nobody will finish. Their cells and ink stay used."""
    ended = EpisodeState.INTERRUPTED if state == EpisodeState.PRINTING else EpisodeState.UNSCORED
    for episode in open_episodes(session, printer, state):
        episode.note = note
        move_episode(session, episode, ended)


def note_crash(session: Session, printer: PrinterRow) -> None:
    """For whoever holds the printer's lock: a worker that is still on record did not exit cleanly."""
    if printer.worker_id is None:
        return
    printer.worker_id = None
    close_episodes(session, printer.name, EpisodeState.PRINTING, "The worker died during the print.")
    _expire_commands(session, printer.name, CommandState.STARTED)
    hold(
        session,
        printer,
        Hold.CRASH,
        "The worker stopped unexpectedly. Check the tip and the bed, then confirm.",
    )


def notice_dead_worker(lab: Lab, name: str) -> None:
    """Holds the printer if its worker died and no other has taken over."""
    with printer_lock(lab.db, name).attempt() as free:
        if free:
            with lab.db.write() as session:
                note_crash(session, locked_printer(session, name))


def confirm(lab: Lab, name: str, done: Confirmation, actor: str) -> None:
    """Lifts the hold. What the confirmation leaves unsaid is taken to be what the hold asked for."""
    capacity_ml = lab.settings.printer(name).syringe_ml
    if (done.syringe_ml or 0) > capacity_ml:
        raise InputError(f"The syringe of {name} holds {capacity_ml:g} ml, not {done.syringe_ml:g}.")
    notice_dead_worker(lab, name)
    with lab.db.write() as session:
        printer = locked_printer(session, name)
        if "hold" in done.model_fields_set and done.hold != printer.hold:
            waits = f"now waits for this: {printer.hold_message}" if printer.hold else "no longer waits."
            raise ConflictError(f"{name} {waits}")
        bed_cleared = printer.hold == Hold.BED_FULL if done.bed_cleared is None else done.bed_cleared
        wanted_syringe = printer.hold in (Hold.SYRINGE_LOW, Hold.MATERIAL_CHANGE) or done.lot
        syringe_ml = done.syringe_ml or (capacity_ml if wanted_syringe else None)
        if campaigns_in(session, name, CampaignState.RUNNING):
            if bed_cleared or syringe_ml:
                raise ConflictError(f"{name} is printing. Pause its campaign before clearing or refilling.")
            return
        if bed_cleared:
            clear_bed(session, printer)
        if syringe_ml:
            session.add(LoadRow(printer=name, volume_ul=1000 * syringe_ml, lot=done.lot))
        detail = {"hold": printer.hold, "bed_cleared": bed_cleared, "syringe_ml": syringe_ml, "lot": done.lot}
        record(session, "printer.confirmed", actor, printer=name, campaign=None, **detail)
        printer.may_recover = printer.may_recover or printer.hold in MOTION_HOLDS
        printer.hold, printer.hold_message, printer.confirmed_at = None, None, now()
        # What was asked for before the go-ahead must not happen after it.
        _expire_commands(session, name, CommandState.PENDING)
        for campaign in campaigns_in(session, name, CampaignState.WAITING):
            campaign.faults_in_a_row = campaign.empty_in_a_row = 0
            move(session, campaign, CampaignState.QUEUED, actor)


def clear_bed(session: Session, printer: PrinterRow) -> None:
    printer.bed += 1
    close_episodes(
        session, printer.name, EpisodeState.PRINTED, "The bed was cleared before it was photographed."
    )


def _expire_commands(session: Session, printer: str, state: CommandState) -> None:
    stale = update(CommandRow).where(CommandRow.printer == printer, CommandRow.state == state)
    session.execute(stale.values(state=CommandState.EXPIRED))
