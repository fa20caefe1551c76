"""An operator's commands to a worker: rows that it polls, carries out and answers."""

import time
from datetime import timedelta

from sqlalchemy.orm import Session

from service.errors import ConflictError
from service.lab.events import record
from service.lab.lab import Lab
from service.lab.queue import await_worker, campaigns_in, locked_printer, worker_alive
from service.storage.states import MOTION_HOLDS, CampaignState, CommandState
from service.storage.tables import CommandRow, Json, PrinterRow, now

# A move that happens long after it was asked for would surprise whoever stands at the printer.
_SHELF_LIFE = timedelta(seconds=5)
_MOTIONLESS_SHELF_LIFE = timedelta(seconds=60)  # the worker may be waiting for a dead port or camera
_PATIENCE_S = 600
MOTIONLESS = frozenset({"snapshot", "doctor"})


def refusal(session: Session, printer: PrinterRow, kind: str) -> str | None:
    """Asked when a command is given, and again just before it is carried out."""
    if running := campaigns_in(session, printer.name, CampaignState.RUNNING):
        return f"Campaign {running[0].id} is running on {printer.name}. Pause it first."
    if printer.hold in MOTION_HOLDS and kind not in MOTIONLESS:
        return f"{printer.name} waits for an operator: {printer.hold_message}"
    return None


def command(lab: Lab, printer: str, kind: str, arguments: Json, actor: str) -> Json:
    """Has the printer's worker do something, and gives its answer."""
    lab.settings.printer(printer)
    await_worker(lab.db, printer)
    with lab.db.write() as session:
        row = locked_printer(session, printer)
        if not worker_alive(row):
            raise ConflictError(f"{printer} has no worker. Start `beadloop serve` or `beadloop worker`.")
        if problem := refusal(session, row, kind):
            raise ConflictError(problem)
        expires_at = now() + (_MOTIONLESS_SHELF_LIFE if kind in MOTIONLESS else _SHELF_LIFE)
        sent = CommandRow(printer=printer, kind=kind, arguments=arguments, expires_at=expires_at)
        session.add(sent)
        record(session, f"printer.{kind}", actor, printer=printer, arguments=arguments)
    return _answer(lab, sent)


def _answer(lab: Lab, sent: CommandRow) -> Json:
    deadline = time.monotonic() + _PATIENCE_S
    while time.monotonic() < deadline:
        time.sleep(0.03)
        with lab.db.write() as session:
            printer = locked_printer(session, sent.printer)
            row = session.get_one(CommandRow, sent.id)
            if row.state == CommandState.PENDING and row.expires_at and now() > row.expires_at:
                row.state = CommandState.EXPIRED
        if row.state == CommandState.DONE:
            return row.result
        if row.state == CommandState.FAILED:
            raise ConflictError(row.result["error"])
        if row.state == CommandState.EXPIRED:
            raise ConflictError(
                f"The worker of {sent.printer} was busy or stopped, so the command was dropped."
            )
        if not worker_alive(printer):
            break
    raise ConflictError(f"The worker of {sent.printer} did not report back.")
