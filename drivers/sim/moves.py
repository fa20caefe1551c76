"""Blocks and pauses as one table, which the physics runs in a single call."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from drivers.sim.block import Block
from drivers.sim.ranges import SimulatorError

Floats = NDArray[np.float64]

START, END = slice(0, 3), slice(3, 6)
PLUNGER, ENTRY, PEAK, EXIT, ACCELERATION, DURATION = range(6, 12)


def _row(move: Block | float) -> tuple[float, ...]:
    if not isinstance(move, Block):
        return (*[np.nan] * 6, 0, 0, 0, 0, 1, move)  # a pause happens wherever the tip is
    speeds = move.entry_mm_s, move.peak_mm_s, move.exit_mm_s, move.acceleration_mm_s2
    return (*move.start_mm, *move.end_mm, move.plunger_mm, *speeds, move.duration_s)


@dataclass(frozen=True)
class Moves:
    """N rows, each a block or a pause. A pause has NaN for its start and end."""

    table: Floats  # (N, 12)

    @classmethod
    def of(cls, moves: Iterable[Block | float]) -> Moves:
        """A number is a pause, in seconds."""
        table = np.array([_row(move) for move in moves], dtype=float).reshape(-1, 12)
        if not np.isfinite(table[:, PLUNGER:]).all() or (table[:, ENTRY:] < 0).any():
            raise SimulatorError("A move's amounts must be finite, and its speeds and duration not negative.")
        return cls(table)

    @property
    def start_mm(self) -> Floats:
        return self.table[:, START]

    @property
    def end_mm(self) -> Floats:
        return self.table[:, END]

    @property
    def plunger_mm(self) -> Floats:
        return self.table[:, PLUNGER].copy()

    @property
    def duration_s(self) -> Floats:
        return self.table[:, DURATION].copy()

    def with_plunger(self, plunger_mm: ArrayLike, duration_s: ArrayLike | None = None) -> Moves:
        """The same path with other plunger amounts, which are not rounded to steps.

        Unless durations are given, a prime or retract keeps its mean rate and so takes longer as it grows.
        """
        table = self.table.copy()
        table[:, PLUNGER] = self._column("plunger amounts", plunger_mm)
        if duration_s is None:
            at_rest = (self.start_mm == self.end_mm).all(axis=1) & (self.table[:, PLUNGER] != 0)
            table[at_rest, DURATION] *= np.abs(table[at_rest, PLUNGER] / self.table[at_rest, PLUNGER])
        else:
            table[:, DURATION] = self._column("durations", duration_s).clip(0)
        return Moves(table)

    def _column(self, name: str, values: ArrayLike) -> Floats:
        column = np.asarray(values, dtype=float)
        if column.shape != (len(self.table),) or not np.isfinite(column).all():
            raise SimulatorError(f"These moves need {len(self.table)} finite {name}, one for each.")
        return column
