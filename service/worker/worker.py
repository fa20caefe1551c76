"""A worker's life: it takes the printer's lock, then serves commands and campaigns until it is closed."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress

from sqlalchemy import select

from drivers.cameras import CameraError
from drivers.gcode import LimitError
from drivers.link import EmergencyStop, LinkError
from service.errors import ConflictError, InputError, Interrupted
from service.lab.commands import refusal
from service.lab.events import WORKER
from service.lab.holds import close_episodes, hold, note_crash, open_episodes
from service.lab.lab import Lab
from service.lab.queue import CONNECTING, campaigns_in, locked_printer, move, queue_of
from service.lab.stopping import Ending
from service.lab.stops import STOP
from service.storage.database import UNAVAILABLE
from service.storage.locks import printer_lock
from service.storage.states import MOTION_HOLDS, CampaignState, CommandState, EpisodeState, Hold
from service.storage.tables import CampaignRow, CommandRow, Json, PrinterRow, now
from service.worker.campaign import advance, end, park
from service.worker.notifier import Notifier
from service.worker.operations import OPERATIONS
from service.worker.signals import NeedsOperator
from service.worker.station import Station
from service.worker.supplies import purge_idle_tip

_IDLE_S = 0.5
_RECONNECT_S = 3.0
_RECORD_BYTES = 1 << 20  # an episode without its photos

log = logging.getLogger(__name__)


class PrinterTakenError(ConflictError):
    pass


class Worker:
    def __init__(
        self, lab: Lab, name: str, takes: Callable[[CampaignRow], bool] = lambda campaign: True
    ) -> None:
        """Claims the printer and tries its port and camera. `takes` picks the campaigns that it will run."""
        self.station = station = Station(lab, name)
        self._takes = takes
        self._owed: list[Callable[[], None]] = []  # what must be stored before anything else happens
        self._tried_at = -_RECONNECT_S
        self._notifier = Notifier(lab, name) if lab.settings.notify else None
        station.printer.profile.check(name)
        self._lock = printer_lock(lab.db, name)
        if not self._lock.acquire(wait_s=2):
            raise PrinterTakenError(f"Printer {name} is in use by another beadloop worker, server or run.")
        station.spool.flush()
        with lab.db.write() as session:
            row = locked_printer(session, name)
            note_crash(session, row)
            row.worker_id, row.heartbeat_at, row.offline = station.worker_id, now(), CONNECTING
        station.watcher.start()
        if self._notifier:
            station.watcher.repeat(self._notifier.send_news, 1.0)

    def run(self) -> None:
        """Until `close` is called. If this raises, the next worker finds a crash."""
        station, outage = self.station, False
        try:
            while not station.closing.is_set():
                try:
                    busy, outage = self._step(after_outage=outage), False
                except UNAVAILABLE as error:
                    if not outage:
                        log.warning("The database is unavailable: %s", getattr(error, "orig", error))
                    busy, outage = False, True
                    self._guarded(lambda: park(station))
                if not busy:
                    station.watcher.news.clear()
                    station.watcher.news.wait(_IDLE_S)
            self._sign_off()
        finally:
            station.watcher.close()
            station.thinker.close()
            station.printer.disconnect()
            station.printer.close_camera()
            self._lock.release()

    def close(self, crashed: str | None = None) -> None:
        """From any thread: cuts a print short, parks and ends `run`. `crashed` calls for an operator."""
        if crashed:
            self._owe_hold(Hold.CRASH, crashed)
        self.station.closing.set()
        self.station.watcher.news.set()

    def _step(self, after_outage: bool) -> bool:
        """Does one thing. False if there was nothing to do."""
        station, printer = self.station, self.station.printer
        stops = printer.stops
        if not self._lock.acquire(wait_s=2):
            raise PrinterTakenError(f"Another worker took {station.name} while the database was away.")
        self._settle()
        if after_outage:
            # A full disk still answers reads, so the printer would keep setting out for the same print.
            station.lab.db.check_room(_RECORD_BYTES + 3 * station.photo_bytes)
        with station.lab.db.read() as session:
            row = session.get_one(PrinterRow, station.name)
            station.catch_up(session, row)
            campaign = next(filter(self._takes, queue_of(session, station.name)), None)
            pending = select(CommandRow.id).filter_by(printer=station.name, state=CommandState.PENDING)
            command_id = session.scalar(
                pending.where(CommandRow.kind != STOP).order_by(CommandRow.id).limit(1)
            )
            unsent = open_episodes(session, station.name, EpisodeState.PRINTING)
        if row.worker_id != station.worker_id:
            self._rejoin()
            return True
        if printer.stopped or row.hold in MOTION_HOLDS:
            printer.disconnect()
            station.pushed_at = None
        if row.hold not in MOTION_HOLDS:
            printer.release(stops)
        if unsent:
            self._guarded(self._drop_unsent_print)
        elif command_id:
            self._guarded(lambda: self._obey(command_id))
        elif campaign and campaign.state in (CampaignState.QUEUED, CampaignState.RUNNING):
            self._guarded(lambda: advance(station, campaign), campaign)
        else:
            self._guarded(lambda: self._idle(row))
            return bool(self._owed)
        return True

    def _guarded(self, work: Callable[[], None], campaign: CampaignRow | None = None) -> None:
        """Turns each way in which work can go wrong into the hold that it calls for."""
        station = self.station
        try:
            work()
        except Interrupted, EmergencyStop:
            pass  # whoever asked for it has stored why
        except UNAVAILABLE:
            raise
        except LinkError as error:
            station.printer.disconnect()
            self._owe_hold(Hold.PRINTER_FAULT, f"{error} Check the printer, then confirm.")
        except (NeedsOperator, CameraError) as error:
            if isinstance(error, NeedsOperator):
                self._owe_hold(error.reason, str(error))
            else:
                self._owe_hold(Hold.CAMERA_FAULT, f"{error} Mend that, then confirm.")
            self._guarded(lambda: park(station))
        except Exception as error:
            if campaign is None:
                raise
            if not isinstance(error, InputError | LimitError):
                log.exception("Campaign %d failed", campaign.id)
            how = Ending("error", str(error) or repr(error), CampaignState.FAILED)
            self._owed.append(lambda: end(station, campaign.id, how))
            self._guarded(lambda: park(station))

    def _owe_hold(self, reason: Hold, message: str) -> None:
        def store() -> None:
            with self.station.lab.db.write() as session:
                hold(session, locked_printer(session, self.station.name), reason, message)

        self._owed.append(store)

    def _settle(self) -> None:
        self.station.watcher.store_stops()
        self.station.spool.flush()
        while self._owed:
            with suppress(Interrupted):
                self._owed[0]()
            self._owed.pop(0)

    def _rejoin(self) -> None:
        """This worker was taken for dead while the database was away. The hold that came of it stands."""
        with self.station.lab.db.write() as session:
            row = locked_printer(session, self.station.name)
            note_crash(session, row)
            row.worker_id, row.heartbeat_at = self.station.worker_id, now()
        self.station.printer.disconnect()

    def _drop_unsent_print(self) -> None:
        with self.station.change() as (session, _):
            note = "The database went away as the print was about to begin."
            close_episodes(session, self.station.name, EpisodeState.PRINTING, note)

    def _obey(self, command_id: int) -> None:
        station = self.station
        with station.change() as (session, row):
            command = session.get_one(CommandRow, command_id)
            if command.state != CommandState.PENDING:
                return
            if command.expires_at and now() > command.expires_at:
                command.state = CommandState.EXPIRED
                return
            problem, command.state = refusal(session, row, command.kind), CommandState.STARTED
        state, result = CommandState.FAILED, {"error": problem or "It was cut short by a stop or a shutdown."}
        try:
            if not problem:
                state, result = CommandState.DONE, OPERATIONS[command.kind](station, command.arguments)
        except (ValueError, CameraError, NeedsOperator, LinkError) as error:
            result = {"error": str(error)}
            if isinstance(error, LinkError) and station.printer.connected:
                raise
        finally:
            self._owed.append(lambda: self._answer(command_id, state, result))

    def _answer(self, command_id: int, state: CommandState, result: Json) -> None:
        with self.station.lab.db.write() as session:
            command = session.get_one(CommandRow, command_id)
            command.state, command.result = state, result

    def _idle(self, row: PrinterRow) -> None:
        station, purge = self.station, self.station.settings.idle_purge
        if row.hold in MOTION_HOLDS:
            self._report(row, None)
        elif (
            row.offline or not station.printer.connected
        ) and time.monotonic() - self._tried_at > _RECONNECT_S:
            try:
                station.connect()
                station.look()
                self._report(row, None)
            except (LinkError, CameraError) as error:
                self._report(row, None if station.printer.stopped else str(error))
            self._tried_at = time.monotonic()
        if station.printer.connected:
            station.printer.check()
        # Under any hold somebody may be at work in the printer, unless all that it lacks is bed.
        undisturbed = station.printer.homed and station.printer.parked and row.hold in (None, Hold.BED_FULL)
        if (
            purge
            and undisturbed
            and station.pushed_at
            and time.monotonic() - station.pushed_at > 60 * purge.every_minutes
        ):
            station.pushed_at = None
            purge_idle_tip(station, purge)
            station.pushed_at = time.monotonic()

    def _report(self, seen: PrinterRow, offline: str | None) -> None:
        if seen.offline != offline:
            with self.station.change() as (_, row):
                row.offline = offline

    def _sign_off(self) -> None:
        station = self.station
        with station.lab.db.read() as session:
            in_campaign = campaigns_in(session, station.name, CampaignState.RUNNING)
        if in_campaign:
            self._guarded(lambda: park(station))
        self._settle()
        with suppress(Interrupted), station.change() as (session, row):
            row.worker_id = row.offline = None
            for campaign in campaigns_in(session, station.name, CampaignState.RUNNING):
                move(session, campaign, campaign.requested or CampaignState.QUEUED, WORKER, "shutdown")
        if self._notifier:
            self._notifier.send_news()
