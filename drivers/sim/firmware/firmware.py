"""The simulated firmware's serial port and clock."""

import errno
import math
import threading
import time

from drivers.sim.block import Mechanics
from drivers.sim.firmware.board import Board
from drivers.sim.firmware.faults import Event, Faults
from drivers.sim.firmware.interpreter import Configuration
from drivers.sim.firmware.personalities import PERSONALITIES
from drivers.sim.firmware.planner import Planner, Point

_BYTE_S = 10 / 115200


class SimFirmware:
    """A transport with a printer behind it.

    In instant mode time is virtual. A reader that keeps time by `now()` lives in that time, and its
    time-outs use it up. For any other reader, such as the pump of a pseudo-terminal, it passes only
    while the firmware has work to wait for, so the delays of a real host never reach the ink.
    """

    def __init__(
        self,
        mechanics: Mechanics,
        dialect: str = "marlin",
        realtime: bool = False,
        e_steps_per_mm: float = 1600.0,
        faults: Faults | None = None,
        seed: int = 0,
        acceleration_mm_s2: float = 500.0,
        position_mm: Point = (0.0, 0.0, 10.0),
        limits_mm: tuple[Point, Point] | None = None,
        max_extrude_cross_section_mm2: float = 50.0,
        max_extrude_only_mm: float = 200.0,
    ) -> None:
        if dialect not in PERSONALITIES:
            raise ValueError(
                f"There is no simulated firmware {dialect!r}. There are: {', '.join(PERSONALITIES)}."
            )
        personality = PERSONALITIES[dialect]
        configuration = Configuration(
            e_steps_per_mm, limits_mm, max_extrude_cross_section_mm2, max_extrude_only_mm
        )
        self._planner = Planner(mechanics, personality, acceleration_mm_s2, position_mm)
        self._board = Board(personality, configuration, self._planner, faults or Faults(), seed)
        self._epoch = time.monotonic() if realtime else None
        self._lock = threading.RLock()
        self._written = threading.Event()
        self._inbox: list[tuple[float, bytes]] = []
        self._timekeeper: int | None = None

    @property
    def position_mm(self) -> Point:
        """Where the tip truly is, as of the last finished move."""
        return self._planner.position_mm

    @property
    def history(self) -> list[str]:
        """The latest commands that it has taken and understood."""
        with self._lock:
            return list(self._board.history)

    @property
    def halted(self) -> bool:
        with self._lock:
            self._catch_up()
            return self._board.halted

    @property
    def motors_held(self) -> bool:
        with self._lock:
            self._catch_up()
            idle_s = 0.0 if len(self._planner) else self._board.time - self._planner.moved_at
            return not self._board.halted and idle_s < self._board.interpreter.release_s

    def now(self) -> float:
        self._timekeeper = threading.get_ident()
        return self._time()

    def write(self, data: bytes) -> None:
        """Takes no lock, so that an emergency stop never waits for the physics."""
        self._raise_if_unplugged()
        self._inbox.append((self._time(), bytes(data)))
        if self._epoch is not None or self._timekeeper != threading.get_ident():
            self._written.set()

    def read(self, timeout_s: float) -> bytes:
        if self._epoch is None and self._timekeeper == threading.get_ident():
            return self._read_virtually(self._board.time + timeout_s)
        deadline = time.monotonic() + timeout_s
        while True:
            self._written.clear()
            data = self._read_virtually(math.inf if self._epoch is None else self._time())
            left_s = deadline - time.monotonic()
            if data or left_s <= 0:
                return data
            # Waking for every block keeps the mechanics from falling behind.
            events = [self._board.next_event(), self._planner.next_event if len(self._planner) else math.inf]
            self._written.wait(left_s if self._epoch is None else min(left_s, min(events) - self._time()))

    def close(self) -> None:
        """The printer carries on with what it has been sent."""
        with self._lock:
            self._catch_up()

    def reset(self) -> None:
        """A power cycle, which is also what opening the port does to most boards."""
        with self._lock:
            self._catch_up()
            self._board.output.clear()
            self._board.boot()

    def settle(self) -> None:
        """Brings the mechanics up to the present. In instant mode, that is when motion has ended."""
        with self._lock:
            self._catch_up()
            while self._epoch is None and len(self._planner):
                self._board.run_until(min(self._planner.next_event, self._board.next_event()))
            self._planner.settle(self._board.time)

    def set_faults(self, faults: Faults) -> None:
        with self._lock:
            self._board.set_faults(faults)

    def inject(self, event: Event) -> None:
        with self._lock:
            self._catch_up()
            self._board.inject(event)
        self._written.set()

    def _time(self) -> float:
        return self._board.time if self._epoch is None else time.monotonic() - self._epoch

    def _catch_up(self) -> None:
        board = self._board
        while self._inbox:
            written_at, data = self._inbox.pop(0)
            board.run_until(board.time + len(data) * _BYTE_S if self._epoch is None else written_at)
            board.receive(data)
        board.run_until(self._time())

    def _read_virtually(self, deadline: float) -> bytes:
        """Runs the firmware's clock on until it has something to say, or to the deadline."""
        with self._lock:
            board = self._board
            self._catch_up()
            while not board.output and board.time < deadline:
                if (until := min(board.next_event(), deadline)) == math.inf:
                    break
                board.run_until(until)
                self._catch_up()
            self._raise_if_unplugged()
            data = bytes(board.output)
            board.output.clear()
            return data

    def _raise_if_unplugged(self) -> None:
        if self._board.unplugged:
            raise OSError(errno.EIO, "the simulated printer is unplugged")
