"""The emergency stop. It travels by two routes at once, under one key.

A file in the data folder reaches a worker on this host in milliseconds, with or without the database.
A command row reaches a worker anywhere. The worker renames the file, or marks the row, to answer.
"""

import time
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel
from sqlalchemy import select

from service.lab.events import record
from service.lab.holds import hold
from service.lab.lab import Lab
from service.lab.queue import locked_printer
from service.lab.stop_files import ANSWERS, REQUESTED, StopFile, file_stop
from service.storage.database import UNAVAILABLE
from service.storage.states import CommandState, Hold
from service.storage.tables import CommandRow

STOP = "emergency_stop"
_PATIENCE_S = 1.0


class StopReport(BaseModel):
    acknowledged: bool
    """M112 was sent, or the printer stood idle with its port closed. If not, use its own switch."""
    latched: bool
    """Nothing will move until an operator confirms."""


def emergency_stop(lab: Lab, printer: str, actor: str, filed: StopFile | None = None) -> StopReport:
    filed = filed or file_stop(lab.settings, printer)
    file, key, stored = filed.path, filed.path.stem, False
    with suppress(*UNAVAILABLE):
        latch_stop(lab, printer, key, actor)
        stored = True
    deadline = time.monotonic() + _PATIENCE_S
    while (reached := _answer(lab, file, stored)) is None and time.monotonic() < deadline:
        time.sleep(0.01)
    if stored:
        # The database holds the latch now. Otherwise the file does, until a worker stores it.
        with suppress(*UNAVAILABLE, OSError):
            if reached is not None:
                latch_stop(lab, printer, key, actor, reached)
            for ending in (REQUESTED, *ANSWERS.values()):
                file.with_suffix(ending).unlink(missing_ok=True)
    return StopReport(acknowledged=bool(reached), latched=stored or filed.written)


def latch_stop(lab: Lab, printer: str, key: str, actor: str, reached: bool | None = None) -> None:
    """Stores a stop. Both routes call this, so the second call must not undo a confirmation in between."""
    with lab.db.write() as session:
        row = locked_printer(session, printer)
        command = session.scalar(select(CommandRow).where(CommandRow.key == key))
        # A stop that was sent only after the go-ahead has halted the firmware again.
        if command is None or (reached is not None and command.state == CommandState.EXPIRED):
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
        if reached is None:
            record(session, "printer.emergency_stop", actor, printer=printer)
        else:
            command.state = CommandState.DONE if reached else CommandState.FAILED


def _answer(lab: Lab, file: Path, stored: bool) -> bool | None:
    """Whether the stop reached the printer; None until its worker has answered."""
    for reached, ending in ANSWERS.items():
        if file.with_suffix(ending).exists():
            return reached
    if stored:
        with suppress(*UNAVAILABLE), lab.db.read() as session:
            state = session.scalar(select(CommandRow.state).where(CommandRow.key == file.stem))
            if state in (CommandState.DONE, CommandState.FAILED):
                return state == CommandState.DONE
    return None
