"""The operator's own G-code: home, start, wipe, park and clear-bed."""

import math
import re
from dataclasses import replace

from drivers.gcode.machine import LimitError, Machine
from drivers.gcode.program import MODES, Command, Program, decimal
from drivers.gcode.writer import travel_speed_mm_s

_MAX_LINE = 83  # firmware takes 95 characters, of which the line number and checksum need up to 12
_OPEN_ENDED_S = 300.0  # for homing, probing and macros
_CODE = re.compile(r"([GMT])0*(\d+(?:\.\d+)?)(.*)")
_MACRO = re.compile(r"[A-Z_][A-Z_][A-Z0-9_]*(?= |$)")
_PARAMETER = re.compile(r" ?([A-Z]) ?([-+]?(?:\d+\.?\d*|\.\d+))")
_SECOND_CODE = re.compile(r"(?<![A-Z_])[GM]\d")
_MESSAGES = {"M117", "M118"}
_KEEP_POSITION = {"G4", "G21", "G90", "G91", "M82", "M83", "M400"}
_REFUSED = {
    "G2": "arcs cannot be checked against the limits; use G1",
    "G3": "arcs cannot be checked against the limits; use G1",
    "G5": "curves cannot be checked against the limits; use G1",
    "G20": "all lengths are in mm",
    "M110": "the driver numbers the lines",
    "M112": "it is the emergency stop",
    "M410": "it hangs Marlin before 2.0.8",
    "M999": "it restarts the firmware",
}
# Commands that would change what a plunger move means, with the only parameters that leave it alone.
_NEUTRAL = {
    "M200": "D0",
    "M220": "S100",
    "M221": "S100",
    "M572": "D0 S0",
    "M900": "K0",
    "SET_PRESSURE_ADVANCE": "ADVANCE=0",
}
_RELEASING, _STILL_HELD = ("M18", "M84"), ("S0", "E")

_STANDALONE_SETUP = """\
; E is plunger travel in mm. Each firmware reports the others' set-up commands as unknown.
G21
M302 P1 S0
M220 S100
M221 S100
M200 D0
M900 K0
M572 D0 S0
SET_PRESSURE_ADVANCE ADVANCE=0
T0 P0
"""


def script(text: str, machine: Machine) -> Program:
    """Checks G-code that starts in absolute XYZ and relative E, and puts those modes back after it."""
    reader = _Reader(machine)
    commands: list[Command] = []
    # Not splitlines(), for which a form feed or U+2028 would end a comment and start a command.
    for line in re.split(r"[\r\n]", text.replace("\ufeff", "")):
        code = " ".join(re.sub(r"\([^)]*\)", " ", line.partition(";")[0]).split())
        if code:
            try:
                commands += reader.read(code)
            except LimitError as error:
                raise LimitError(f"G-code line {code[:_MAX_LINE]!r}: {error}") from None
    return Program.of([*MODES, *commands, *MODES] if commands else [])


def standalone_header(machine: Machine, home_gcode: str) -> str:
    """What an exported print needs before it, on any firmware."""
    syringe = f"; For a syringe of {decimal(machine.syringe_bore_mm)} mm bore.\n"
    return syringe + _STANDALONE_SETUP + script(home_gcode, machine).text


class _Reader:
    """Follows a script's modes and position as far as they can be known."""

    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._at: dict[str, float] = {}
        self._relative = False
        self._relative_e = True
        self._speed_mm_s: float | None = None

    def read(self, line: str) -> list[Command]:
        if len(line) > _MAX_LINE:
            raise LimitError(f"It is longer than {_MAX_LINE} characters, and firmware would cut it short.")
        if not (line.isascii() and line.isprintable()) or "*" in line or "\\" in line:
            raise LimitError("Use plain ASCII, with no * or backslash.")
        if macro := _MACRO.match(line.upper()):
            _check_harmless(macro[0], line[macro.end() :].strip().upper())
            self._at.clear()
            text = macro[0] + line[macro.end() :]  # a macro's values may be case-sensitive
            # A macro can leave any mode behind.
            return [Command(text, slack_s=_OPEN_ENDED_S, repeatable=False), *self._modes()]
        if not (code := _CODE.fullmatch(line.upper())):
            raise LimitError("It is neither a G, M or T command nor a macro's name.")
        word, rest = code[1] + code[2], code[3].strip()
        if word in _MESSAGES or '"' in rest:
            rest = line[code.start(3) :].strip()
        elif re.search(r"[\d.][eE][-+]?\d", line) and not _is_packed(line):
            raise LimitError("Firmware misreads exponents. Write the number out, with a space before any E.")
        elif _SECOND_CODE.search(rest):
            raise LimitError(
                "Some firmware runs a second command on a line and some does not. Give each its own."
            )
        elif word in ("G0", "G1", "G4", "G92"):
            rest = " ".join(letter + value for letter, value in _parameters(rest).items())
        return self._command(word, rest)

    def _command(self, word: str, rest: str) -> list[Command]:
        text = f"{word} {rest}".strip()
        if len(text) > _MAX_LINE:
            raise LimitError(f"With spaces between its values it is longer than {_MAX_LINE} characters.")
        _check_harmless(word, rest)
        if word in ("G0", "G1"):
            return [self._move(text, _values(rest))]
        if word == "G4":
            values = _values(rest)
            seconds = max(values.get("S", values.get("P", 0) / 1000), 0)
            return [Command(f"G4 P{round(seconds * 1000)}", seconds)]  # Klipper ignores S
        if word in ("G90", "G91"):
            self._relative = word == "G91"
            return self._modes()
        if word in ("M82", "M83"):
            self._relative_e = word == "M83"
            self._at.pop("E", None)  # RepRapFirmware does not count relative moves into E
        elif word == "G92":
            self._at.update(_values(rest))
        elif word not in _KEEP_POSITION:
            if word[0] != "M":
                self._at.clear()
            return [Command(text, slack_s=_OPEN_ENDED_S, repeatable=word == "G28")]
        return [Command(text)]

    def _modes(self) -> list[Command]:
        """Firmwares disagree on what G90 and G91 do to E, so E's mode is always said again."""
        self._relative_e |= self._relative
        return [Command("G91" if self._relative else "G90"), Command("M83" if self._relative_e else "M82")]

    def _move(self, text: str, values: dict[str, float]) -> Command:
        machine = self._machine
        plunger_mm = self._plunger_mm(values["E"]) if "E" in values else 0.0
        x0, y0, x1, y1 = machine.travel_mm
        spans = {"X": x1 - x0, "Y": y1 - y0, "Z": machine.max_z_mm - machine.min_z_mm}
        known = {axis: self._advance(axis, values[axis]) for axis in spans if axis in values}
        least_mm = math.hypot(*(distance or 0.0 for distance in known.values()))
        most_mm = math.hypot(*(spans[axis] if d is None else d for axis, d in known.items()))
        if not most_mm:
            least_mm = most_mm = abs(plunger_mm)
        if "F" in values:
            self._speed_mm_s = values["F"] / 60
        speed = self._speed_mm_s
        if speed is None:  # it would inherit whatever the last print left
            speed = machine.z_speed_mm_s if "Z" in known else travel_speed_mm_s(machine)
            speed = speed if known or not plunger_mm else machine.plunger_only_mm_s
            text += f" F{decimal(speed * 60)}"
        if not 0 < speed <= machine.max_speed_mm_s:
            raise LimitError(f"A speed of {speed:g} mm/s is outside 0 to {machine.max_speed_mm_s:g} mm/s.")
        if most_mm and abs(plunger_mm) * speed / most_mm > machine.max_plunger_mm_s * (1 + 1e-6):
            raise LimitError(
                f"The plunger would pass its limit of {machine.max_plunger_mm_s:g} mm/s. Lower F."
            )
        slowest = min(speed, machine.z_speed_mm_s) if "Z" in known else speed
        command = Command(text, least_mm / speed, 2 * most_mm / slowest + 1, plunger_mm * machine.ul_per_mm)
        return replace(command, repeatable=not (self._relative or plunger_mm))

    def _advance(self, axis: str, value: float) -> float | None:
        """Checks one axis's target where it is known, and gives the distance where that is."""
        before = self._at.get(axis)
        if self._relative and before is None:
            if axis == "Z" and value < 0:
                raise LimitError("It lowers the tip from an unknown height, so it might pass the lowest Z.")
            return abs(value)
        self._at[axis] = value + (before or 0.0) * self._relative
        self._machine.check_axis(axis, self._at[axis])
        return None if before is None else abs(self._at[axis] - before)

    def _plunger_mm(self, value: float) -> float:
        if self._relative_e:
            return value
        if self._relative or "E" not in self._at:
            raise LimitError(
                "Absolute E needs G90, M82 and then G92 E0 before it, or the ink cannot be counted."
            )
        before, self._at["E"] = self._at["E"], value
        return value - before


def _check_harmless(word: str, rest: str) -> None:
    if word in _REFUSED:
        raise LimitError(f"{word} is not allowed here: {_REFUSED[word]}.")
    if rest not in ("", _NEUTRAL.get(word, rest)):
        raise LimitError(
            f"It would change the flow that is learned. Only {word} {_NEUTRAL[word]} is allowed."
        )
    if word in _RELEASING and rest not in _STILL_HELD:
        raise LimitError(
            "Released motors lose their position, and the next print would not know. Leave it out."
        )
    if word == "M92" and "E" in rest:
        raise LimitError(
            "The plunger's steps per mm are read on connecting. Store them in the firmware instead."
        )


def _is_packed(line: str) -> bool:
    """G1X5E1 has no spaces at all, so its E is the plunger's."""
    return " " not in line and "e" not in line and not re.search(r"E[\d.+-]+E", line)


def _parameters(text: str) -> dict[str, str]:
    found = _PARAMETER.findall(text)
    if _PARAMETER.sub("", text) or len(dict(found)) < len(found):
        raise LimitError("Each letter needs one plain number, and may appear once.")
    return dict(found)


def _values(text: str) -> dict[str, float]:
    return {letter: float(value) for letter, value in _parameters(text).items()}
