"""Times emergency stops, from the HTTP request to the printer's hearing M112."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import psutil
from sqlalchemy import select

from benchmarks.operations.site import HAIRPIN, Site, is_busy, spawned_by
from benchmarks.operations.verdict import scores_of
from benchmarks.operations.witness import DRAWING, Witness
from service.storage.states import CommandState
from service.storage.tables import CommandRow
from tests.support.labs import until

PRINTER = "bench"
_PATIENCE_S = 600


class Stopwatch:
    """Each method waits for its moment, stops the printer, confirms, and gives the seconds taken."""

    def __init__(self, site: Site, witness: Witness, worker: psutil.Process) -> None:
        self._site, self._witness, self._worker = site, witness, worker
        self._random = Random(0)
        self._confirmed_at = 0.0
        self._campaign: int | None = None

    def idle(self) -> float:
        until(lambda: self._witness.first_heard("M115", self._confirmed_at), _PATIENCE_S)
        time.sleep(self._random.uniform(0.3, 0.5))
        return self._stop()

    def printing(self) -> float:
        self._campaign = self._campaign or self._site.queue(PRINTER, 1000)
        until(lambda: self._witness.first_heard(DRAWING, self._confirmed_at), _PATIENCE_S)
        time.sleep(self._random.uniform(0, 0.5))
        return self._stop()

    def fitting(self) -> float:
        """A score starts a fit."""
        self._campaign = self._campaign or self._site.queue(PRINTER, 1000, HAIRPIN, planner="flow")
        before = len(scores_of(self._site.lab))
        until(lambda: len(scores_of(self._site.lab)) > before, _PATIENCE_S)
        fitter = spawned_by(self._worker.pid)
        until(lambda: fitter and is_busy(fitter), _PATIENCE_S, every_s=0.002)
        return self._stop()

    def _stop(self) -> float:
        asked_at = time.monotonic()
        self._site.post(f"/printers/{PRINTER}/emergency-stop")
        heard = until(lambda: self._witness.first_heard("M112", asked_at))
        until(self._stored)  # a stop that is stored only after the go-ahead would hold the printer again
        self._confirmed_at = time.monotonic()
        self._site.post(f"/printers/{PRINTER}/confirm")
        return float(heard.at - asked_at)

    def _stored(self) -> bool:
        with self._site.lab.db.read() as session:
            return not session.scalar(select(CommandRow.id).filter_by(state=CommandState.PENDING))


@contextmanager
def stopwatch(postgres: str | None, realtime: bool) -> Iterator[Stopwatch]:
    """With Postgres the worker has a folder of its own, so only the database can carry the stop."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="beadloop-stops-")))
        witness = stack.enter_context(Witness(realtime))
        printers = {PRINTER: witness.settings(remote=bool(postgres))}
        site = stack.enter_context(Site(folder / "server", printers, database=postgres))
        site.start_server()
        if postgres:
            other = stack.enter_context(Site(folder / "worker", printers, database=postgres))
            worker = psutil.Process(other.start_worker(PRINTER).pid)
        else:
            worker = until(site.worker)
        yield Stopwatch(site, witness, worker)
