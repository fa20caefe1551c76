"""How each simulated firmware behaves.

Kept apart from the driver's dialects, so that a mistake in one is not mirrored by the other.
"""

from dataclasses import dataclass, replace
from typing import Literal


@dataclass(frozen=True)
class Personality:
    banner: tuple[str, ...]
    reports: dict[str, str]  # fixed answers; {e_steps} and {acceleration} are filled in
    commands: frozenset[str]  # those that it knows besides `reports` and the common ones
    unknown: str  # {line} and {word} are filled in
    temperatures: str
    halt: tuple[str, ...]
    cold: tuple[str, ...]
    runaway: tuple[str, ...] = ("Error:Thermal Runaway, system stopped! Heater_ID: 0",)
    framing: Literal["strict", "checksum only", "ignored"] = "strict"
    drops_repeats: bool = False
    advanced_ok: bool = False
    answers_blank_lines: bool = False
    max_line: int = 95
    receive_bytes: float = float("inf")  # with more than this unread, it says so and drops them
    partial_line_s: float = float("inf")  # an unfinished line is dropped after this
    boot_report: str | None = None  # which of `reports` follows the banner
    boot_s: float = 1.0
    says_busy: bool = True
    emergency_parser: bool = False
    stop_delay_s: float = 0.0  # motion goes on this long after M112
    halted_refusal: tuple[str, ...] = ()  # with none, it is silent until it is reset
    restart: str | None = None
    halts_without_thermistor: bool = False
    unhomed: str | None = None  # how it refuses to move before homing
    out_of_range: str | None = None  # how it refuses such a move; the others clip it
    clips_low_side: bool = True
    home_mm: tuple[float, float, float] = (0.0, 0.0, 0.0)
    min_temperature: int = 170
    cold_query: str | None = "echo:Cold extrudes are {state} (min temp {minimum}C)"
    cold_states: tuple[str, str] = ("disabled", "enabled")
    needs_tool: bool = False
    g90_sets_e: bool = False
    tracks_relative_e: bool = True
    g92_reports: bool = True  # and G28 too
    m114_waits: bool = False
    position: str = "X:{:.2f} Y:{:.2f} Z:{:.2f} E:{:.2f} Count X:{:.0f} Y:{:.0f} Z:{:.0f}"
    dwell_is_queued: bool = False  # and G4 S is ignored
    m410_hangs: bool = False
    too_long: tuple[str, ...] = ("echo: too long extrusion prevented",)
    steps_per_mm: tuple[float, float, float] = (80.0, 80.0, 400.0)
    max_speed_mm_s: tuple[float, float, float, float] = (300.0, 300.0, 5.0, 25.0)
    min_move_steps: int = 6
    min_steps_s: float = 32.0
    corner_mm_s: float = 4.0  # the speed through a right angle
    queue_moves: int = 15
    queue_s: float = float("inf")
    release_s: float = 120.0  # idle motors are let go after this


def _m503(steps: str, speeds: str) -> str:
    return (
        f"echo:Steps per unit:\necho:  M92 {steps} E{{e_steps:.2f}}\n"
        f"echo:Maximum feedrates (units/s):\necho:  M203 {speeds}\n"
        "echo:Maximum Acceleration (units/s2):\necho:  M201 X3000.00 Y3000.00 Z100.00 E10000.00\n"
        "echo:  M204 P{acceleration:.2f} R3000.00 T{acceleration:.2f}"
    )


_MARLIN_COMMANDS = frozenset({"M92", "M108", "M155", "M200", "M211", "M302", "M410", "M999"})
_KILLED = "Error:Printer halted. kill() called!"
_COLD = "echo: cold extrusion prevented"

_MARLIN = Personality(
    banner=("start", "Marlin 2.1.2.2", "echo:Hardcoded Default Settings Loaded"),
    boot_report="M503",
    reports={
        "M115": "FIRMWARE_NAME:Marlin 2.1.2.2 (simulated) PROTOCOL_VERSION:1.0 EXTRUDER_COUNT:1\n"
        "Cap:AUTOREPORT_TEMP:1\nCap:EMERGENCY_PARSER:0",
        "M503": _m503("X80.00 Y80.00 Z400.00", "X300.00 Y300.00 Z5.00 E25.00"),
        "M92": "  M92 X80.00 Y80.00 Z400.00 E{e_steps:.2f}",
    },
    commands=_MARLIN_COMMANDS,
    unknown='echo:Unknown command: "{line}"',
    temperatures="T:21.87 /0.00 B:21.87 /0.00 @:0 B@:0",
    halt=("echo:M112 Shutdown", _KILLED),
    cold=(_COLD,),
    drops_repeats=True,
    stop_delay_s=0.65,
    g90_sets_e=True,
)

PERSONALITIES = {
    "marlin": _MARLIN,
    "marlin1": replace(
        _MARLIN,
        banner=("start", "echo:Marlin 1.1.9", "", "echo:Hardcoded Default Settings Loaded"),
        reports={
            "M115": "FIRMWARE_NAME:Marlin  FIRMWARE_VERSION:1.1.9.34 MACHINE_TYPE:LulzBot TAZ 6 (simulated)\n"
            "Cap:AUTOREPORT_TEMP:1\nCap:EMERGENCY_PARSER:1",
            "M503": _m503("X100.50 Y100.50 Z1600.00", "X300.00 Y300.00 Z3.00 E25.00"),
        },
        commands=_MARLIN_COMMANDS - {"M108"} | {"M900"},
        temperatures="T:22.00 /0.00 B:22.00 /0.00 @:0 B@:0",
        halt=(_KILLED,),
        cold=(_COLD, _COLD),
        too_long=_MARLIN.too_long * 2,
        drops_repeats=False,
        advanced_ok=True,
        boot_report=None,
        boot_s=5.0,
        emergency_parser=True,
        stop_delay_s=0.0,
        halts_without_thermistor=True,
        clips_low_side=False,
        home_mm=(-19.0, 258.0, 10.0),
        min_temperature=120,
        g90_sets_e=False,
        m114_waits=True,
        m410_hangs=True,
        steps_per_mm=(100.5, 100.5, 1600.0),
        max_speed_mm_s=(300.0, 300.0, 3.0, 25.0),
        corner_mm_s=8.0,
    ),
    "prusa": replace(
        _MARLIN,
        banner=("\0start", "echo: 3.13.3"),
        reports={
            "M115": "FIRMWARE_NAME:Prusa-Firmware 3.13.3 based on Marlin MACHINE_TYPE:simulated MK3S",
            "M503": _m503("X100.00 Y100.00 Z400.00", "X200.00 Y200.00 Z12.00 E120.00"),
        },
        commands=frozenset({"M92", "M155", "M200", "M302", "M900"}),
        unknown="Unknown {word[0]} code: {line}",
        halt=(_KILLED,),
        drops_repeats=False,
        receive_bytes=127,
        partial_line_s=2.0,
        stop_delay_s=0.0,
        halts_without_thermistor=True,
        min_temperature=175,
        cold_query=None,
        g90_sets_e=False,
        g92_reports=False,
        steps_per_mm=(100.0, 100.0, 400.0),
        max_speed_mm_s=(200.0, 200.0, 12.0, 120.0),
        corner_mm_s=8.0,
        release_s=60.0,
    ),
    "reprapfirmware": Personality(
        banner=(),
        reports={
            "M115": "FIRMWARE_NAME: RepRapFirmware for Duet 2 FIRMWARE_VERSION: 3.5.3 ELECTRONICS: simulated",
            "M92": "Steps/mm: X: 80.000, Y: 80.000, Z: 400.000, E: {e_steps:.3f}",
            "M201": "Accelerations (mm/sec^2): X: 3000.0, Y: 3000.0, Z: 100.0, E: 3000.0",
            "M203": "Max speeds (mm/min): X: 18000.0, Y: 18000.0, Z: 300.0, E: 1500.0, min. speed 0.60",
            "M204": "Maximum printing acceleration {acceleration:.1f}, "
            "maximum travel acceleration {acceleration:.1f} mm/sec^2",
        },
        commands=frozenset({"M200", "M302", "M572", "M906"}),
        unknown="Error: Bad command: {line}",
        temperatures="T:22.0 /0.0 B:22.0 /0.0",
        halt=("Emergency Stop! Reset the controller to continue.",),
        runaway=("Error: Heater 0 fault: temperature rising too slowly",),
        cold=("Warning: Tool 0 was not driven because its heater temperatures were not high enough",),
        framing="checksum only",
        max_line=255,
        boot_s=0.0,
        says_busy=False,
        emergency_parser=True,
        halted_refusal=("Error: {word}: Machine is halted",),
        restart="M999",
        unhomed="Error: G1: insufficient axes homed",
        cold_query="Cold extrusion is {state}",
        cold_states=("forbidden", "allowed"),
        needs_tool=True,
        tracks_relative_e=False,
        g92_reports=False,
        too_long=(),
        min_move_steps=1,
        min_steps_s=0.0,
        corner_mm_s=8.0,
        queue_moves=40,
        queue_s=2.0,
        release_s=30.0,
    ),
    "klipper": Personality(
        banner=("// Klipper state: Ready",),
        reports={"M115": "ok FIRMWARE_NAME:Klipper FIRMWARE_VERSION:simulated"},
        commands=frozenset({"SET_PRESSURE_ADVANCE", "SET_IDLE_TIMEOUT"}),
        unknown='// Unknown command:"{word}"',
        temperatures="T0:0.0 /0.0",
        halt=("// Klipper state: Shutdown", "ok"),
        runaway=("// Klipper state: Shutdown", "!! Heater extruder not heating at expected rate"),
        cold=("// Extrude below minimum temp", "!! Extrude below minimum temp"),
        framing="ignored",
        answers_blank_lines=True,
        max_line=4096,
        boot_s=0.0,
        says_busy=False,
        emergency_parser=True,
        halted_refusal=("// Printer is shutdown", "!! Shutdown due to M112 command"),
        restart="FIRMWARE_RESTART",
        unhomed="!! Must home axis first: {:.3f} {:.3f} {:.3f} [{:.3f}]",
        out_of_range="!! Move out of range: {:.3f} {:.3f} {:.3f} [{:.3f}]",
        min_temperature=0,  # as printer.cfg must have it for a syringe
        g92_reports=False,
        position="X:{:.3f} Y:{:.3f} Z:{:.3f} E:{:.3f}",
        dwell_is_queued=True,
        too_long=(),
        min_move_steps=0,
        min_steps_s=0.0,
        corner_mm_s=5.0,
        queue_moves=1000,
        queue_s=2.0,
        release_s=600.0,
    ),
}
