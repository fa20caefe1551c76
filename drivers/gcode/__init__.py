"""Turns beads and operator requests into G-code that has been checked against the machine."""

from drivers.gcode.beads import compile_print
from drivers.gcode.machine import LimitError, Machine, fit_bed_plane
from drivers.gcode.moves import move_to, push, relieve_and_lift, travel_seconds, travel_to
from drivers.gcode.program import Bead, Command, Program
from drivers.gcode.scripts import script, standalone_header

__all__ = [
    "Bead",
    "Command",
    "LimitError",
    "Machine",
    "Program",
    "compile_print",
    "fit_bed_plane",
    "move_to",
    "push",
    "relieve_and_lift",
    "script",
    "standalone_header",
    "travel_seconds",
    "travel_to",
]
