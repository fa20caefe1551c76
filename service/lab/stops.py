"""The emergency stop. It travels by two routes at once, under one key.

A file in the data folder reaches a worker on this host in milliseconds, with or without the database.
A command row reaches a worker anywhere. The worker renames the file, or marks the row, to acknowledge.
"""

import time
from contextlib import suppress

from pydantic import BaseModel
from sqlalchemy import select

from service.lab.events import record
from service.lab.holds import hold
from service.lab.lab import Lab
from service.lab.queue import locked_printer
from service.lab.stop_files import ACKNOWLEDGED, StopFile, file_stop
from service.storage.database import UNAVAILABLE
from service.storage.states import CommandState, Hold
from service.storage.tables import CommandRow

STOP = "emergency_stop"
_PATIENCE_S = 1.0


class StopReport(BaseModel):
    acknowledged: bool
    """The printer's worker has sent M112. If not, use the printer's own switch."""
    latched: bool
    """Nothing will move until an operator confirms."""


def emergency_stop(lab: Lab, printer: str, actor: str, filed: StopFile | None = None) -> StopReport:
    filed = filed or file_stop(lab.settings, printer)
    file, key, stored = filed.path, filed.path.stem, False
    with suppress(*UNAVAILABLE):
        latch_stop(lab, printer, key, actor)
        stored = True
    deadline = time.monotonic() + _PATIENCE_S
    while not (
        acknowledged := file.with_suffix(ACKNOWLEDGED).exists() or (stored and _marked_done(lab, key))
    ):
        if time.monotonic() > deadline:
            break
        time.sleep(0.01)
    if stored:
        # The database holds the latch now. Otherwise the file does, until a worker stores it.
        with suppress(*UNAVAILABLE, OSError):
            if acknowledged:
                latch_stop(lab, printer, key, actor, sent=True)
            file.unlink(missing_ok=True)
            file.with_suffix(ACKNOWLEDGED).unlink(missing_ok=True)
    return StopReport(acknowledged=acknowledged, latched=stored or filed.written)


def latch_stop(lab: Lab, printer: str, key: str, actor: str, sent: bool = False) -> None:
    """Stores a stop. Both routes call this, so the second call must not undo a confirmation in between."""
    with lab.db.write() as session:
        row = locked_printer(session, printer)
        command = session.scalar(select(CommandRow).where(CommandRow.key == key))
        # A stop that was sent only after the go-ahead has halted the firmware again.
        if command is None or (sent and command.state == CommandState.EXPIRED):
            way_back = row.detected.get("recovery") or ""
            hold(
                session,
                row,
                Hold.EMERGENCY_STOP,
                f"Emergency stop. Check the printer, then confirm. {way_back}".strip(),
                actor,
            )
        if command is None:
            command = CommandRow(printer=printer, kind=STOP, key=key)
            session.add(command)
        if not sent:
            record(session, "printer.emergency_stop", actor, printer=printer)
        else:
            command.state = CommandState.DONE


def _marked_done(lab: Lab, key: str) -> bool:
    with suppress(*UNAVAILABLE), lab.db.read() as session:
        return session.scalar(select(CommandRow.state).where(CommandRow.key == key)) == CommandState.DONE
    return False
