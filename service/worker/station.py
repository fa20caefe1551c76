"""A printer together with the lab's records of it: what episodes and operators' commands work with."""

import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from uuid import uuid4

from sqlalchemy.orm import Session

from drivers.gcode import Program, script
from service.errors import ConflictError, Interrupted
from service.lab.lab import Lab
from service.lab.learner import Learner
from service.lab.printers import (
    current_calibration,
    current_load,
    ensure_setup,
    setup_fields,
    stored_profile,
    usable_ul,
)
from service.lab.queue import locked_printer
from service.lab.thinker import Thinker
from service.printer.hardware import build_hardware
from service.printer.printer import Photo, Printer
from service.settings import PrinterSettings
from service.storage.states import Hold
from service.storage.tables import PrinterRow
from service.worker.signals import NeedsOperator
from service.worker.spool import Spool
from service.worker.watcher import Watcher


class Station:
    def __init__(self, lab: Lab, name: str) -> None:
        self.lab, self.name, self.settings = lab, name, lab.settings.printer(name)
        self.worker_id = f"{socket.gethostname()} {uuid4().hex[:8]}"
        self.printer = Printer(build_hardware(self.settings))
        self.watcher = Watcher(lab, name, self.printer, self.worker_id)
        self.spool = Spool(lab, name)
        self.thinker = Thinker(self.check_in)
        self.closing = threading.Event()
        with lab.db.write() as session:
            self.setup = ensure_setup(session, setup_fields(name, self.settings))
            self.printer.profile = stored_profile(lab, session, name)
        self.learner = Learner(lab, self.setup, self.thinker)
        self.calibration_id: int | None = None
        # When this worker last moved the plunger, if it may again unasked.
        self.pushed_at: float | None = None
        self.photo_bytes = 0  # of the latest cell's photos
        self._campaign: tuple[int, float] | None = None
        self._started = False
        self._bed = 0
        self._load: tuple[int, str | None] | None = None
        self._confirmed_at: datetime | None = None

    def use_setup(self, settings: PrinterSettings) -> None:
        """A campaign may have a standoff of its own, and what it learns belongs to that set-up."""
        if settings.standoff_mm != self.setup.standoff_mm:
            with self.lab.db.write() as session:
                setup = ensure_setup(session, setup_fields(self.name, settings))
            self.setup, self.learner = setup, Learner(self.lab, setup, self.thinker)

    @contextmanager
    def working_on(self, campaign_id: int) -> Iterator[None]:
        self._campaign = campaign_id, time.monotonic()
        try:
            yield
        finally:
            self._campaign = None

    def must_stop(self) -> bool:
        called_off = self._campaign is not None and self.watcher.called_off(*self._campaign)
        return called_off or self.printer.stopped or self.closing.is_set()

    def check_in(self) -> None:
        if self.must_stop():
            raise Interrupted

    @contextmanager
    def change(self) -> Iterator[tuple[Session, PrinterRow]]:
        """A transaction with the printer's row locked, for as long as this worker is the one on record."""
        with self.lab.db.write() as session:
            row = locked_printer(session, self.name)
            if row.worker_id != self.worker_id:
                raise Interrupted
            yield session, row

    def catch_up(self, session: Session, row: PrinterRow) -> None:
        """Takes in what operators have done since the last look."""
        hardware, load = self.printer.hardware, current_load(session, self.name)
        if row.bed != self._bed:
            hardware.bed_cleared()
        if (load.id, load.material) != self._load:
            hardware.syringe_loaded(load.material, load.left_ul / 1000)
        if row.confirmed_at != self._confirmed_at:
            self.printer.homed = False  # somebody has had their hands in it
        self._bed, self._load, self._confirmed_at = row.bed, (load.id, load.material), row.confirmed_at
        calibration = current_calibration(session, self.name)
        if calibration and calibration.id != self.calibration_id:
            stored = stored_profile(self.lab, session, self.name).calibration
            self.printer.profile = replace(self.printer.profile, calibration=stored)
            self.calibration_id = calibration.id

    def connect(self) -> None:
        """Opens the port, if it is not open. Nothing moves."""
        if not self.printer.connected:
            with self.lab.db.read() as session:
                may_recover = session.get_one(PrinterRow, self.name).may_recover
            self.printer.connect(recover=may_recover)
            with self.change() as (_, row):
                row.may_recover, row.detected = False, self.printer.profile.detected.model_dump()

    def look(self) -> Photo:
        """A picture from where the camera is, which also shows that it works and how large its frames are."""
        photo = self.printer.snapshot()
        with self.change() as (_, row):
            row.detected = self.printer.profile.detected.model_dump()
        return photo

    def home(self) -> None:
        self.connect()
        self._started = False
        self.printer.home()

    def get_ready(self) -> None:
        """Homes and runs the start G-code, unless that has been done."""
        if not self.printer.homed:
            self.home()
        if not self._started:
            self.run_hook(self.settings.start_gcode)
            self._started = True

    def run_hook(self, gcode: str) -> None:
        if gcode.strip():
            self.spend(script(gcode, self.printer.profile.machine))

    def spend(self, program: Program) -> None:
        """Runs a program outside any episode, with its ink entered in the ledger first."""
        if program.ink_ul or program.peak_ul:
            with self.change() as (session, _):
                load = current_load(session, self.name)
                if program.peak_ul > usable_ul(load.left_ul, self.settings):
                    raise self.syringe_low(load.left_ul)
                if load.left_ul - program.ink_ul > 1000 * self.settings.syringe_ml:
                    raise ConflictError("That would pull the plunger out of the syringe.")
                load.used_ul += program.ink_ul
        if not self.printer.run(program, self.must_stop).completed:
            raise Interrupted

    @staticmethod
    def syringe_low(left_ul: float) -> NeedsOperator:
        message = f"The syringe is down to {left_ul / 1000:.2f} ml. Refill it, then confirm."
        return NeedsOperator(Hold.SYRINGE_LOW, message)
