"""Compiles beads into a print."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from drivers.gcode.machine import MIN_MOVE_STEPS, MIN_STEPS_S, LimitError, Machine
from drivers.gcode.moves import check_plunger_move
from drivers.gcode.program import Bead, Program
from drivers.gcode.writer import Writer

_MIN_SPEED_MM_S = 0.01
_MAX_DWELL_S = 600.0
_ROUNDING = 1 + 1e-6


def compile_print(
    beads: Sequence[Bead], machine: Machine, ink_left_ul: float = math.inf, dry: bool = False
) -> Program:
    """The checked G-code for `beads`. A dry print follows them at travel height with the plunger still."""
    if not beads:
        raise LimitError("There is nothing to print.")
    beads = [_checked(bead, machine) for bead in beads]
    if dry:
        beads = [replace(b, volume_ul=0 * b.volume_ul, prime_ul=0.0, retract_ul=0.0) for b in beads]
    writer, rounded = Writer(machine), []
    if not dry:
        writer.zero_plunger()
    writer.go_z(machine.safe_z_mm)
    for bead, steps in zip(beads, _whole_steps(beads, machine), strict=True):
        height_mm = machine.travel_z_mm if dry else machine.print_z_mm + bead.lift_mm
        path = _path_mm(bead, machine, height_mm).tolist()
        (x, y, z), (end_x, end_y, _) = path[0], path[-1]
        writer.travel(x, y, machine.travel_z_mm + machine.bed_z_mm(x, y))
        writer.go_z(z)
        writer.wait()  # from here on the link knows the timing, so it can tell a stall
        prime, *segments, retract = steps.tolist()
        writer.plunge(prime)
        writer.dwell(bead.dwell_s)
        for to, speed_mm_s, count in zip(path[1:], bead.speed_mm_s.tolist(), segments, strict=True):
            writer.draw(tuple(to), speed_mm_s, count, flowing=not dry)
        writer.plunge(retract, flowing=True)
        writer.go_z(machine.travel_z_mm + machine.bed_z_mm(end_x, end_y))
        volumes = steps.astype(float) * machine.step_ul
        rounded.append(
            replace(
                bead, prime_ul=float(volumes[0]), volume_ul=volumes[1:-1], retract_ul=0.0 - float(volumes[-1])
            )
        )
    program = writer.program(rounded)
    if not dry and not program.peak_ul <= ink_left_ul:
        raise LimitError(
            f"The print needs {program.peak_ul:.1f} µl, and the syringe has {ink_left_ul:.1f} µl."
        )
    return program


def _whole_steps(beads: Sequence[Bead], machine: Machine) -> Iterator[NDArray[np.int64]]:
    """Per bead, the steps of its prime, segments and retract, with the remainder carried throughout."""
    remainder = 0.0
    for bead in beads:
        volumes_ul = np.concatenate([[bead.prime_ul], bead.volume_ul, [-bead.retract_ul]])
        wanted = remainder + np.cumsum(volumes_ul) / machine.step_ul
        steps = np.diff(np.rint(wanted), prepend=0).astype(np.int64)
        remainder = wanted[-1] - steps.sum()
        # Marlin would add so short a prime to the first segment. Doing it here keeps the record true.
        if abs(steps[0]) < MIN_MOVE_STEPS:
            steps[:2] = 0, steps[0] + steps[1]
        yield steps


def _path_mm(bead: Bead, machine: Machine, height_mm: float) -> NDArray[np.float64]:
    a, b, c = machine.bed_plane
    path = np.column_stack([bead.points_mm, height_mm + bead.points_mm @ (a, b) + c])
    machine.check_point(*path.min(axis=0))
    machine.check_point(*path.max(axis=0))
    return path.round(3)


def _check_step_rate(
    points_mm: NDArray[np.float64],
    per_s: NDArray[np.float64],
    volumes_ul: NDArray[np.float64],
    machine: Machine,
) -> None:
    """An AVR board would silently speed up a segment in which no motor steps often enough."""
    head_steps = np.abs(np.diff(points_mm, axis=0)).max(axis=1) * machine.avr_steps_per_mm
    steps_s = np.maximum(head_steps, np.abs(volumes_ul) / machine.step_ul) * per_s
    if machine.avr_steps_per_mm and steps_s.min() * _ROUNDING < MIN_STEPS_S:
        diagonal_mm_s = math.ceil(100 * math.sqrt(2) * MIN_STEPS_S / machine.avr_steps_per_mm) / 100
        raise LimitError(
            f"The speed is too low: this firmware may run anything under {MIN_STEPS_S} motor steps a second "
            f"faster than asked. Print at {diagonal_mm_s:g} mm/s or more."
        )


def _checked(bead: Bead, machine: Machine) -> Bead:
    points, speeds, volumes = (
        np.array(values, dtype=float) for values in (bead.points_mm, bead.speed_mm_s, bead.volume_ul)
    )
    n = speeds.size
    if n == 0 or points.shape != (n + 1, 2) or speeds.shape != (n,) or volumes.shape != (n,):
        raise LimitError("A bead needs n + 1 points, n speeds and n volumes, with n at least 1.")
    scalars = (bead.prime_ul, bead.dwell_s, bead.retract_ul, bead.lift_mm)
    if not np.isfinite(np.concatenate([points.ravel(), speeds, volumes, scalars])).all():
        raise LimitError("A bead holds a value that is not a finite number.")
    if not 0 <= bead.dwell_s <= _MAX_DWELL_S:
        raise LimitError(f"A dwell of {bead.dwell_s:g} s is outside 0 to {_MAX_DWELL_S:g} s.")
    for speed in (speeds.min(), speeds.max()):
        if not _MIN_SPEED_MM_S <= speed <= machine.max_speed_mm_s * _ROUNDING:
            raise LimitError(
                f"The speed {speed:g} mm/s is outside {_MIN_SPEED_MM_S} to {machine.max_speed_mm_s:g} mm/s."
            )
    lengths_mm = np.hypot(*np.diff(points, axis=0).T)
    # Without X or Y travel, firmware would apply the head's feed rate to the plunger.
    if not np.diff(points.round(3), axis=0).any(axis=1).all():
        raise LimitError("A bead has a segment of no length.")
    plunger_mm_s = (np.abs(volumes) / machine.ul_per_mm * speeds / lengths_mm).max()
    if plunger_mm_s > machine.max_plunger_mm_s * _ROUNDING:
        raise LimitError(
            f"The plunger would move at {plunger_mm_s:.3g} mm/s, and its limit is "
            f"{machine.max_plunger_mm_s:g} mm/s. Print slower or narrower."
        )
    _check_step_rate(points, speeds / lengths_mm, volumes, machine)
    for volume_ul in (bead.prime_ul, bead.retract_ul, np.abs(volumes).max()):
        check_plunger_move(machine, volume_ul)
    machine.check_clearance(bead.lift_mm)
    _path_mm(replace(bead, points_mm=points), machine, machine.print_z_mm + bead.lift_mm)  # a rehearsal too
    return replace(bead, points_mm=points, speed_mm_s=speeds, volume_ul=volumes)
