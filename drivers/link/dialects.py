"""Everything in which firmwares differ, as far as the driver is concerned."""

import re
from dataclasses import dataclass, replace

_VALUE = r"(\d+(?:\.\d+)?)"


@dataclass(frozen=True)
class Setting:
    """Where a firmware reports a value. If several lines give one, the lowest counts."""

    name: str  # a field of Firmware
    query: str
    pattern: str
    scale: float = 1.0


@dataclass(frozen=True)
class Dialect:
    name: str
    identity: str  # a pattern for the answer to M115
    setup: tuple[str, ...]  # none of these moves anything, and any may be unknown
    settings: tuple[Setting, ...]
    recovery: str  # the operator's way back from an emergency stop
    restart: str  # the software's way back from a halt
    restart_reboots: bool = False  # so it is sent only to firmware that is seen to be halted
    cold_query: str | None = "M302"
    checksums: bool = True
    checks_numbers: bool = True  # runs each line number once and in order, or asks for it again
    tracks_relative_e: bool | None = True  # so a move in doubt can be repeated with absolute E; None: ask
    emergency_parser: bool = False  # without having to announce it
    queues_dwell: bool = False  # answers G4 at once, like a move
    queue_moves: int = 15
    queue_s: float = float("inf")  # takes no more moves while it holds this much motion
    pause_s: float = 0.0  # how long it may then stop reading


_MODES = ("G21", "G90", "M83", "M220 S100", "M221 S100")
_M503 = (
    Setting("e_steps_per_mm", "M503", rf"M92 (?:T0 |[XYZ]\S+ )*E{_VALUE}"),
    Setting("avr_steps_per_mm", "M503", rf"M92 X{_VALUE} Y{_VALUE}"),
    Setting("acceleration_mm_s2", "M503", rf"M204 [PS]{_VALUE}"),
    Setting("acceleration_mm_s2", "M503", rf"M201 X{_VALUE} Y{_VALUE}"),
    Setting("max_speed_mm_s", "M503", rf"M203 X{_VALUE} Y{_VALUE}"),
    Setting("max_z_speed_mm_s", "M503", rf"M203 .*?Z{_VALUE}"),
    Setting("max_plunger_mm_s", "M503", rf"M203 (?:T0 |[XYZ]\S+ )*E{_VALUE}"),
)
_RRF_SPEEDS = tuple(
    Setting(name, "M203", rf"\(mm/{unit}\).*?{axes}", scale)
    for unit, scale in (("min", 1 / 60), ("sec", 1.0))
    for name, axes in (
        ("max_speed_mm_s", rf"X: {_VALUE}, Y: {_VALUE}"),
        ("max_z_speed_mm_s", rf"Z: {_VALUE}"),
        ("max_plunger_mm_s", rf"E: {_VALUE}"),
    )
)

_MARLIN = Dialect(
    name="marlin",
    identity=r"FIRMWARE_NAME:\s*(Marlin|Prusa-Firmware-Buddy)",
    setup=(*_MODES, "M200 D0", "M900 K0", "M302 P1", "M84 S0"),
    settings=_M503,
    recovery=(
        "Press the printer's reset button, or switch it off and on, then confirm. "
        "Most 8-bit boards reset by themselves when you confirm."
    ),
    restart="M999",
)

# The first whose identity matches is taken.
DIALECTS = {
    dialect.name: dialect
    for dialect in (
        replace(
            _MARLIN, name="marlin1", identity=r"FIRMWARE_NAME:\s*Marlin\s+(FIRMWARE_VERSION:|bugfix-|V)?1\."
        ),
        _MARLIN,
        replace(
            _MARLIN,
            name="prusa",
            identity=r"FIRMWARE_NAME:\s*Prusa-Firmware",
            setup=(*_MODES, "M200 D0", "M900 K0", "M302 S0", "M84 S0"),
            cold_query=None,  # a bare M302 would change the setting
        ),
        Dialect(
            name="reprapfirmware",
            identity=r"FIRMWARE_NAME:\s*RepRapFirmware",
            # P0 selects the tool without its macros, which may move. M906 I100 keeps idle motors held.
            setup=("T0 P0", *_MODES, "M200 D0", "M572 D0 S0", "M302 P1", "M906 I100"),
            settings=(
                Setting("e_steps_per_mm", "M92", rf"Steps/mm.*?E: {_VALUE}"),
                Setting("acceleration_mm_s2", "M204", rf"printing acceleration {_VALUE}"),
                Setting("acceleration_mm_s2", "M201", rf"X: {_VALUE}, Y: {_VALUE}"),
                *_RRF_SPEEDS,
            ),
            recovery=(
                "Confirm, which restarts the board with M999. If its USB port goes away while it restarts, "
                "wait a few seconds and confirm again."
            ),
            restart="M999",
            restart_reboots=True,
            checks_numbers=False,
            tracks_relative_e=False,
            emergency_parser=True,
            queue_moves=40,
            queue_s=2.0,
            pause_s=1.0,
        ),
        Dialect(
            name="klipper",
            identity=r"FIRMWARE_NAME:\s*(Klipper|Kalico)",
            setup=(*_MODES, "SET_PRESSURE_ADVANCE ADVANCE=0", "SET_IDLE_TIMEOUT TIMEOUT=31536000"),
            settings=(),
            recovery="Confirm, which restarts Klipper with FIRMWARE_RESTART.",
            restart="FIRMWARE_RESTART",
            restart_reboots=True,
            cold_query=None,
            checksums=False,
            checks_numbers=False,
            emergency_parser=True,
            queues_dwell=True,
            queue_moves=500,
            queue_s=2.0,
            pause_s=1.0,
        ),
        replace(_MARLIN, name="unknown", identity="", tracks_relative_e=None),
    )
}

RESET = "The printer was reset and has lost its position"
_HALTED = "The printer has halted"
_COLD = "The firmware refused to move the plunger while the nozzle is cold"

# Replies that end a job, even where an `ok` follows. Some also match by halves, to survive damage.
FATAL = (
    (r"^\W*(echo:)?start$|Klipper state: Ready", RESET),
    (r"MINTEMP", f"{_HALTED} because it reads no thermistor. Fit one, or a 100 kΩ resistor in its place"),
    (r"MAXTEMP|(?i:thermal runaway)|Heating failed", f"{_HALTED} on a temperature fault"),
    (r"Printer (halted|stopped)|M112 Shutdown|Emergency Stop!|EMERGENCY SHUTDOWN|Machine is halted", _HALTED),
    (r"Klipper state: (Shutdown|Disconnect)|Shutdown due to|Printer is shutdown", _HALTED),
    (r"too long extrusion", "The firmware refused a plunger move as too long"),
    (r"cold extrusion prevented|: cold ext|n prevented|was not driven|were not high enough", _COLD),
    (r"Extrude below minimum temp", f"{_COLD}. Set min_extrude_temp: 0 in printer.cfg"),
    (r"exceeds maximum extrusion", "Klipper refused a move. Raise max_extrude_cross_section in printer.cfg"),
    (r"Extrude only move too long", "Klipper refused a move. Raise max_extrude_only_distance in printer.cfg"),
    (r"extrude with no tool selected", "The firmware has no tool 0. Define the syringe with M563 P0 D0"),
    (r"Must home axis|insufficient axes homed", "The printer refused to move, as it has not been homed"),
    (r"Move out of range", "The printer refused a move outside its own limits. Check travel_mm"),
    (r"endstops hit", "The printer ran into an endstop"),
    (r"^(// ?)?action: ?(pause|cancel)", "The job was stopped at the printer"),
    (r"^!!", "The firmware reported an error"),
)

UNKNOWN_COMMAND = r"Unknown (command|[GMD] code)|Bad command|Command is not supported"
COLD_ALLOWED = r"Cold extru\w+ (?:are|is) (enabled|allowed|disabled|denied|forbidden)"


def detect(m115: str) -> Dialect:
    return next(dialect for dialect in DIALECTS.values() if re.search(dialect.identity, m115))
