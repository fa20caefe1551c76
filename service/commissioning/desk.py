"""Gives a terminal a printer's worker: the one that is running, or else one of its own."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from service.lab.commands import MOTIONLESS, command
from service.lab.holds import notice_dead_worker
from service.lab.lab import Lab
from service.lab.queue import worker_alive
from service.lab.requests import Request
from service.lab.stops import emergency_stop
from service.storage.database import read_blob
from service.storage.tables import Json, PrinterRow
from service.worker.hosts import any_worker


@dataclass(frozen=True)
class Desk:
    lab: Lab
    printer: str
    actor: str
    own_worker: bool  # which has only just opened the port, and so does not know where the tip is

    def ask(self, kind: str, request: Request | None = None) -> Json:
        try:
            return command(self.lab, self.printer, kind, request.model_dump() if request else {}, self.actor)
        except KeyboardInterrupt:
            # Our own worker winds down as we leave. Another's would go on moving.
            if not self.own_worker and kind not in MOTIONLESS:
                emergency_stop(self.lab, self.printer, self.actor)
            raise

    def snapshot(self) -> bytes:
        digest = self.ask("snapshot")["blob"]
        with self.lab.db.read() as session:
            return read_blob(session, digest)


@contextmanager
def open_desk(lab: Lab, printer: str, actor: str) -> Iterator[Desk]:
    notice_dead_worker(lab, printer)
    with lab.db.read() as session:
        elsewhere = worker_alive(session.get_one(PrinterRow, printer))
    worker = ExitStack()
    if not elsewhere:
        worker.enter_context(any_worker(lab, printer))
    try:
        yield Desk(lab, printer, actor, own_worker=not elsewhere)
    finally:
        try:
            worker.close()
        except KeyboardInterrupt:  # a second one, while the moves that the firmware has queued run out
            emergency_stop(lab, printer, actor)
            raise
