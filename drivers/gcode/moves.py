"""Single moves: to the camera, jogs, purges and the way out of an aborted print."""

import math

from drivers.gcode.machine import MIN_MOVE_STEPS, LimitError, Machine
from drivers.gcode.program import Program
from drivers.gcode.writer import Writer, travel_speed_mm_s

_MAX_PLUNGER_MOVE_MM = 50.0  # Klipper's default limit; Marlin's is 200


def travel_seconds(machine: Machine, from_xy: tuple[float, float], to_xy: tuple[float, float]) -> float:
    """Lift, travel and lower, from one stroke's end to the next one's start."""
    distance_mm, speed = math.dist(from_xy, to_xy), travel_speed_mm_s(machine)
    acceleration = machine.acceleration_mm_s2
    peak = min(speed, math.sqrt(distance_mm * acceleration))
    across_s = distance_mm / peak + peak / acceleration if peak else 0.0
    return across_s + 2 * (machine.travel_z_mm - machine.print_z_mm) / machine.z_speed_mm_s


def travel_to(machine: Machine, x: float, y: float) -> Program:
    """Goes to travel height first, then to x, y."""
    writer = Writer(machine)
    writer.go_z(machine.safe_z_mm)
    writer.travel(x, y, machine.travel_z_mm + machine.bed_z_mm(x, y))
    return writer.program()


def move_to(
    machine: Machine, x: float, y: float, z: float, from_mm: tuple[float, float, float] | None = None
) -> Program:
    """Goes to the firmware's own x, y, z, with no bed plane added, crossing at travel height or above.

    Given where the tip is, a move in Z alone goes straight there.
    """
    machine.check_point(x, y, z)
    writer = Writer(machine)
    if from_mm is None or math.dist(from_mm[:2], (x, y)) > 1e-3:
        crossing_z = max(z, machine.safe_z_mm)
        writer.go_z(crossing_z)
        writer.travel(x, y, crossing_z)
    writer.go_z(z)
    return writer.program()


def push(machine: Machine, volume_ul: float) -> Program:
    """Moves the plunger alone. A negative volume pulls it back."""
    check_plunger_move(machine, volume_ul)
    steps = round(volume_ul / machine.step_ul)
    if volume_ul and abs(steps) < MIN_MOVE_STEPS:
        raise LimitError(
            f"{abs(volume_ul):g} µl is too little to move alone: firmware holds back anything under "
            f"{MIN_MOVE_STEPS} motor steps, which is {MIN_MOVE_STEPS * machine.step_ul:.2g} µl."
        )
    writer = Writer(machine)
    writer.zero_plunger()
    writer.plunge(steps)
    return writer.program()


def relieve_and_lift(machine: Machine, retract_ul: float) -> Program:
    check_plunger_move(machine, retract_ul)
    if retract_ul < 0:
        raise LimitError(f"A retract of {retract_ul:g} µl would add pressure.")
    writer = Writer(machine)
    writer.zero_plunger()
    writer.plunge(-round(retract_ul / machine.step_ul))
    writer.go_z(machine.safe_z_mm)
    return writer.program()


def check_plunger_move(machine: Machine, volume_ul: float) -> None:
    most_ul = _MAX_PLUNGER_MOVE_MM * machine.ul_per_mm
    if not abs(volume_ul) <= most_ul:
        raise LimitError(f"One plunger move can be at most {most_ul:.0f} µl, not {abs(volume_ul):g} µl.")
