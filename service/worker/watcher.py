"""The threads that listen for stops and aborts while the worker's main thread is busy."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from sqlalchemy import Executable, Text, cast, select, union_all, update

from service.lab.events import WORKER
from service.lab.lab import Lab
from service.lab.stop_files import ANSWERS, REQUESTED, stop_folder
from service.lab.stops import STOP, latch_stop
from service.printer.printer import Printer
from service.storage.database import UNAVAILABLE
from service.storage.states import CampaignState, CommandState
from service.storage.tables import CampaignRow, CommandRow, PrinterRow, now

_FILE_POLL_S = 0.008
_ROW_POLL_S = 0.08
_HEARTBEAT_S = 2.0

log = logging.getLogger(__name__)


class Watcher:
    def __init__(self, lab: Lab, name: str, printer: Printer, worker_id: str) -> None:
        self._lab, self._name, self._printer, self._worker_id = lab, name, printer, worker_id
        self._folder = stop_folder(lab.settings, name)
        self._folder.mkdir(parents=True, exist_ok=True)
        self._closing = threading.Event()
        self._stopping = threading.Lock()  # a stop comes by two routes, each with its thread
        self._threads: list[threading.Thread] = []
        self._reached: dict[str, bool] = {}  # by each stop's key
        # Stops that an earlier worker answered but could not store are still in force.
        self._unstored = {
            file.stem: reached
            for reached, ending in ANSWERS.items()
            for file in self._folder.glob(f"*{ending}")
        }
        self._running: frozenset[int] = frozenset()
        self._polled_at = 0.0
        self.news = threading.Event()  # something wants the main thread
        self._query: Executable = union_all(
            select(CommandRow.kind, CommandRow.key).filter_by(printer=name, state=CommandState.PENDING),
            select(CampaignRow.state.cast(Text), cast(CampaignRow.id, Text)).where(
                CampaignRow.printer == name,
                CampaignRow.state.in_([CampaignState.RUNNING, CampaignState.QUEUED]),
                CampaignRow.requested.is_distinct_from(CampaignState.ABORTED),
            ),
        )

    def start(self) -> None:
        self._poll_files()
        self.repeat(self._poll_files, _FILE_POLL_S)
        self.repeat(self._poll_rows, _ROW_POLL_S)
        self.repeat(self._beat, _HEARTBEAT_S)

    def repeat(self, task: Callable[[], None], every_s: float) -> None:
        def loop() -> None:
            while not self._closing.wait(every_s):
                try:
                    with suppress(*UNAVAILABLE):  # the main thread reports that
                        task()
                except Exception:
                    log.exception("%s failed", task.__name__)

        self._threads.append(threading.Thread(target=loop, name=task.__name__, daemon=True))
        self._threads[-1].start()

    def close(self) -> None:
        self._closing.set()
        for thread in self._threads:
            thread.join(timeout=20)

    def called_off(self, campaign_id: int, since: float) -> bool:
        """Whether a campaign that was running at `since` is being aborted, or is no longer this worker's."""
        return self._polled_at > since and campaign_id not in self._running

    def store_stops(self) -> None:
        with self._stopping:  # a stop that the printer has counted must not be missed
            unstored = dict(self._unstored)
        for key, reached in unstored.items():
            latch_stop(self._lab, self._name, key, WORKER, reached)
            self._unstored.pop(key, None)
            (self._folder / f"{key}{ANSWERS[reached]}").unlink(missing_ok=True)

    def _stop(self, key: str) -> bool:
        with self._stopping:
            if key not in self._reached:
                self._reached[key] = self._unstored[key] = self._printer.emergency_stop()
                self.news.set()
            return self._reached[key]

    def _poll_files(self) -> None:
        for file in self._folder.glob(f"*{REQUESTED}"):
            reached = self._stop(file.stem)
            with suppress(FileNotFoundError):
                file.replace(file.with_suffix(ANSWERS[reached]))

    def _poll_rows(self) -> None:
        began = time.monotonic()
        with self._lab.db.engine.connect() as connection:
            rows = connection.execute(self._query).all()
        for kind, key in rows:
            if kind == STOP:
                self._stop(key)
        self._running = frozenset(int(key) for kind, key in rows if kind == CampaignState.RUNNING)
        self._polled_at = began
        if rows:
            self.news.set()
        self.store_stops()

    def _beat(self) -> None:
        with self._lab.db.write() as session:
            ours = update(PrinterRow).filter_by(name=self._name, worker_id=self._worker_id)
            session.execute(ours.values(heartbeat_at=now()))
