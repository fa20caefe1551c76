"""What the simulated firmware hands to the simulated mechanics."""

from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True, slots=True)
class Block:
    """One straight move as the motors make it, with a trapezoid of speed.

    Speeds are along the XYZ path, or of the plunger where only it moves. The plunger advances in
    proportion to the distance covered.
    """

    start_mm: tuple[float, float, float]
    end_mm: tuple[float, float, float]
    plunger_mm: float  # a whole number of motor steps
    entry_mm_s: float
    peak_mm_s: float
    exit_mm_s: float
    acceleration_mm_s2: float
    duration_s: float


class Mechanics(Protocol):
    def execute(self, block: Block) -> None: ...

    def idle(self, seconds: float) -> None:
        """Time passes with the motors at rest."""
