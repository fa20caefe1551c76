"""The syringe over its bed: what the firmware's motors act on."""

import copy
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from drivers.sim import physics
from drivers.sim.bed import Bed, Pass, surface_heights_mm
from drivers.sim.block import Block
from drivers.sim.moves import Floats, Moves
from drivers.sim.pastes import Paste
from drivers.sim.settings import RigSettings

BATCH = 1024


@dataclass(frozen=True)
class Ink:
    """Where the paste is. The sum changes only when the syringe is loaded or cleaned."""

    barrel_ul: float  # what the plunger can still displace
    stored_ul: float  # displaced, but still in the syringe or on its tip
    laid_ul: float
    wasted_ul: float  # ooze that curled up the tip, and the volume of bubbles


class SimMechanics:
    """Moves are queued, and run in one batch when somebody looks. Any thread may look."""

    def __init__(self, settings: RigSettings) -> None:
        rng = np.random.default_rng([settings.seed, 1])
        self._bore_mm = settings.syringe_bore_mm
        self._bounds_mm = np.array(settings.bed_mm, dtype=float)
        self._heights_mm = surface_heights_mm(settings, rng)
        self._state = np.zeros(1, physics.STATE)
        self._state["random"] = rng.integers(2**63)
        self._state["z"] = np.inf  # clear of the bed until a move says where the tip is
        self._randomness = 1.0
        self._start_afresh()
        self.load(settings.paste, settings.syringe_ml)

    def _start_afresh(self) -> None:
        self._lock = threading.RLock()
        self._queue: list[Block | float] = []
        self._recordings: list[list[Block | float]] = []
        self.clear_bed()

    def execute(self, block: Block) -> None:
        self._enqueue(block)

    def idle(self, seconds: float) -> None:
        self._enqueue(seconds)

    def _enqueue(self, move: Block | float) -> None:
        with self._lock:
            for moves in (self._queue, *self._recordings):
                moves.append(move)
            if len(self._queue) >= BATCH:
                self._catch_up()

    def _catch_up(self) -> None:
        if self._queue:
            queued, self._queue = self._queue, []
            self._run(Moves.of(queued))

    def _run(self, moves: Moves) -> None:
        deposits = physics.run(self._state, self._plant, moves.table, self._heights_mm, self._bounds_mm)
        self._bed.lay(deposits, self.paste)

    @contextmanager
    def _now(self) -> Iterator[np.void]:
        with self._lock:
            self._catch_up()
            yield self._state[0]

    def replay(self, moves: Moves) -> None:
        with self._now():
            self._run(moves)

    @contextmanager
    def recording(self) -> Iterator[list[Block | float]]:
        moves: list[Block | float] = []
        with self._lock:
            self._recordings.append(moves)
        try:
            yield moves
        finally:
            with self._lock:
                self._recordings = [other for other in self._recordings if other is not moves]

    def twin(self) -> SimMechanics:
        with self._now():
            twin = copy.copy(self)
            twin._state = self._state.copy()
        twin._randomness = 0.0
        twin._plant = twin._plant._replace(randomness=0.0)
        state = twin._state[0]
        state["noise"] = state["bubble_ul"] = state["next_bubble_size_ul"] = 0
        twin._start_afresh()
        return twin

    def load(self, paste: Paste, volume_ml: float) -> None:
        with self._now() as state:
            self.paste = paste
            self._plant = physics.Plant.of(paste, self._bore_mm)._replace(randomness=self._randomness)
            state["barrel_ul"] = 1000 * volume_ml
            state["drift"] = state["noise"] = state["touching"] = 0
            self.clog(False)

    def clog(self, clogged: bool) -> None:
        with self._now() as state:
            state["clogged"] = clogged
            if not clogged:
                physics.bring_to_rest(self._state, self._plant)

    def force_bubble(self, after_ul: float, volume_ul: float) -> None:
        with self._now() as state:
            state["next_bubble_ul"], state["next_bubble_size_ul"] = after_ul, volume_ul

    def clear_bed(self) -> None:
        with self._now() as state:
            self._bed = Bed(self._bounds_mm)
            state["touching"] = 0

    @property
    def bubbles(self) -> int:
        with self._now() as state:
            return int(state["bubbles"])

    @property
    def ink(self) -> Ink:
        with self._now() as state:
            held_ul = sum(state[name] for name in ("stored_ul", "creep_ul", "hanging_ul", "carried_ul"))
            amounts = state["barrel_ul"], held_ul - state["void_ul"], state["laid_ul"], state["wasted_ul"]
            return Ink(*map(float, amounts))

    @property
    def nozzle_mm(self) -> Floats:
        with self._now() as state:
            return np.array([state["x"], state["y"]])

    def surface_z_mm(self, x_mm: float, y_mm: float) -> float:
        return physics.surface_z_mm(self._heights_mm, self._bounds_mm, float(x_mm), float(y_mm))

    def passes_near(self, low_mm: Floats, high_mm: Floats) -> list[Pass]:
        with self._now():
            return self._bed.passes_near(low_mm, high_mm)

    def true_widths(self, start_mm: Floats, end_mm: Floats) -> Floats:
        with self._now():
            return self._bed.true_widths(start_mm, end_mm)
