"""What is to be printed, and the lines that print it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Bead:
    """One stroke in bed coordinates: lower, prime, dwell, one move per segment, retract, lift."""

    points_mm: NDArray[np.float64]  # (n + 1, 2)
    speed_mm_s: NDArray[np.float64]  # (n,)
    volume_ul: NDArray[np.float64]  # (n,)
    prime_ul: float
    dwell_s: float
    retract_ul: float  # positive pulls back
    lift_mm: float = 0.0


@dataclass(frozen=True, slots=True)
class Command:
    text: str
    seconds: float = 0.0  # the least that it takes
    slack_s: float = 0.0  # how much longer it may take: acceleration, or a start that is not known
    ink_ul: float = 0.0
    flowing: bool = False  # the syringe is under pressure, so a pause before this line spoils the bead
    repeatable: bool = True  # running it twice does what running it once does
    e_after_mm: float | None = None  # the firmware's E once it has run, where that is known

    @property
    def word(self) -> str:
        return self.text.partition(" ")[0]

    @property
    def plunger_mm(self) -> float:
        """Of a move with relative E."""
        return sum(float(word[1:]) for word in self.text.split() if word[0] == "E")

    def with_absolute_e(self) -> str:
        """The same move for M82 mode, in which running it twice pushes nothing twice."""
        assert self.e_after_mm is not None
        return re.sub(r" E\S+", f" E{decimal(self.e_after_mm, 6)}", self.text)


@dataclass(frozen=True)
class Program:
    commands: tuple[Command, ...]
    beads: tuple[Bead, ...]  # as rounded to whole motor steps
    ink_ul: float  # net
    peak_ul: float  # the plunger's furthest advance
    duration_s: float  # without acceleration, or the way to the first point

    @classmethod
    def of(cls, commands: Iterable[Command], beads: Iterable[Bead] = ()) -> Program:
        commands = tuple(commands)
        pushed_ul = list(accumulate((command.ink_ul for command in commands), initial=0.0))
        duration_s = sum(command.seconds for command in commands)
        return cls(commands, tuple(beads), pushed_ul[-1], max(pushed_ul), duration_s)

    @property
    def text(self) -> str:
        return "".join(f"{command.text}\n" for command in self.commands)


# Every program sets these, since a script may have been aborted in another mode.
# M83 comes second because G90 makes E absolute again on Marlin 2.
MODES = (Command("G90"), Command("M83"))


def decimal(value: float, places: int = 3) -> str:
    """Never an exponent: firmware reads E1e-05 as 1 mm."""
    return f"{value:z.{places}f}".rstrip("0").rstrip(".")
