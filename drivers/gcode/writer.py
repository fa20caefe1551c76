"""Writes moves one after another, keeping track of the tip, the plunger and the time they take."""

import math
from collections.abc import Iterable

from drivers.gcode.machine import Machine
from drivers.gcode.program import MODES, Bead, Command, Program, decimal

Point = tuple[float, float, float]

_Z_ACCELERATION_MM_S2 = 100.0  # Marlin's default; lead screws accelerate far slower than belts


def travel_speed_mm_s(machine: Machine) -> float:
    return min(machine.travel_speed_mm_s, machine.max_speed_mm_s)


class Writer:
    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._commands = list(MODES)
        self._at: Point | None = None
        self._steps = 0
        self._e_mm = 0.0

    def program(self, beads: Iterable[Bead] = ()) -> Program:
        return Program.of(self._commands, beads)

    def zero_plunger(self) -> None:
        """Comes before any E. It also keeps the firmware's 32-bit E small enough to stay exact."""
        self._commands.append(Command("G92 E0"))

    def wait(self) -> None:
        self._commands.append(Command("M400"))

    def dwell(self, seconds: float) -> None:
        if milliseconds := round(seconds * 1000):
            self._commands.append(Command(f"G4 P{milliseconds}", milliseconds / 1000, flowing=True))

    def go_z(self, z: float) -> None:
        machine, speed = self._machine, self._machine.z_speed_mm_s
        machine.check_axis("Z", z)
        if self._at is None:
            seconds, slack_s = 0.0, (machine.max_z_mm - machine.min_z_mm) / speed
        else:
            seconds, slack_s = abs(z - self._at[2]) / speed, speed / _Z_ACCELERATION_MM_S2
            self._at = (self._at[0], self._at[1], z)
        self._move(f" Z{decimal(z)}", speed, seconds, slack_s, 0, False)

    def travel(self, x: float, y: float, z: float) -> None:
        machine, speed = self._machine, travel_speed_mm_s(self._machine)
        machine.check_point(x, y, z)
        seconds, slack_s = 0.0, speed / machine.acceleration_mm_s2
        if self._at is None:
            slack_s += math.dist(machine.travel_mm[:2], machine.travel_mm[2:]) / speed
        else:
            seconds = math.dist(self._at, (x, y, z)) / speed
        self._at = (x, y, z)
        self._move(f" X{decimal(x)} Y{decimal(y)} Z{decimal(z)}", speed, seconds, slack_s, 0, False)

    def draw(self, to: Point, speed_mm_s: float, steps: int, flowing: bool) -> None:
        """One segment. The caller has checked the whole stroke's limits at once."""
        assert self._at is not None
        axes = f" X{decimal(to[0])} Y{decimal(to[1])}"
        if to[2] != self._at[2]:
            axes += f" Z{decimal(to[2])}"
        seconds = math.dist(self._at, to) / speed_mm_s
        self._at = to
        self._move(axes, speed_mm_s, seconds, speed_mm_s / self._machine.acceleration_mm_s2, steps, flowing)

    def plunge(self, steps: int, flowing: bool = False) -> None:
        if steps:
            speed = self._machine.plunger_only_mm_s
            self._move("", speed, abs(steps) / self._machine.e_steps_per_mm / speed, 0.01, steps, flowing)

    def _move(
        self, axes: str, speed: float, seconds: float, slack_s: float, steps: int, flowing: bool
    ) -> None:
        feed = f" F{decimal(speed * 60)}"
        if not steps:
            self._commands.append(Command(f"G1{axes}{feed}", seconds, slack_s, flowing=flowing))
            return
        # E is the difference of rounded totals, so that its last digit cannot add up to a step.
        self._steps += steps
        before_mm, self._e_mm = self._e_mm, round(self._steps / self._machine.e_steps_per_mm, 6)
        text = f"G1{axes} E{decimal(self._e_mm - before_mm, 6)}{feed}"
        ink_ul = steps * self._machine.step_ul
        self._commands.append(
            Command(text, seconds, slack_s, ink_ul, flowing, repeatable=False, e_after_mm=self._e_mm)
        )
