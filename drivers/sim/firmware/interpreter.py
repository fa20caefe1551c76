"""What each G-code command does. A reset makes a new interpreter, since it forgets everything."""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from drivers.sim.firmware.personalities import Personality
from drivers.sim.firmware.planner import Planner

Job = Iterator[float]  # yields each time until which the command has to wait
Values = dict[str, float]

_WORD = re.compile(r"[GMT]\d+|[A-Z_]{2,}\w*")
_VALUE = re.compile(r"([A-Z]) *([-+]?(?:\d+\.?\d*|\.\d+))?")  # so that E1e-05 reads as E1
_COMMON = frozenset(
    {"G0", "G1", "G4", "G21", "G28", "G90", "G91", "G92", "T0"}
    | {"M17", "M18", "M82", "M83", "M84", "M104", "M105", "M106", "M107", "M109", "M110", "M114"}
    | {"M117", "M119", "M140", "M204", "M220", "M221", "M400"}
)
_HOMING_MM_S, _HOMING_BUMPS_S = 50.0, 3.0
_MAX_EXTRUSION_MM = 200.0
_ENDSTOP_GAP_MM = 0.28  # between the software limit and the switch
_FILAMENT_MM2 = math.pi * 1.75**2 / 4


@dataclass(frozen=True)
class Configuration:
    """What is compiled into the firmware, or stands in printer.cfg."""

    e_steps_per_mm: float
    limits_mm: tuple[tuple[float, float, float], tuple[float, float, float]] | None  # lowest and highest XYZ
    max_extrude_cross_section_mm2: float
    max_extrude_only_mm: float


class Interpreter:
    def __init__(
        self,
        personality: Personality,
        configuration: Configuration,
        planner: Planner,
        say: Callable[[str], None],
        now: Callable[[], float],
    ) -> None:
        self._personality, self._configuration, self._planner = personality, configuration, planner
        self._say, self._now = say, now
        self._known = _COMMON | personality.commands | personality.reports.keys()
        self.cold_allowed = personality.min_temperature == 0
        self.release_s = personality.release_s
        self.report_every_s = 0.0
        self._e_steps_per_mm = configuration.e_steps_per_mm
        self._position = [0.0, 0.0, 0.0]  # as the G-code has it
        self._planned = [0.0, 0.0, 0.0]  # as the planner has it, which a held-back move does not change
        self._e_mm = 0.0
        self._held_steps = 0.0
        self._speed_mm_s = 25.0
        self._relative = self._relative_e = self._homed = False
        self._has_tool = not personality.needs_tool
        self._flow = self._feed = self._volumetric = 1.0
        self._advance = 0.0

    def knows(self, line: str) -> bool:
        return not line or _word(line) in self._known

    def run(self, line: str) -> Job:
        word = _word(line)
        if not self.knows(line):
            self._say(self._personality.unknown.format(line=line, word=word))
            return
        values = {letter: float(value or 0) for letter, value in _VALUE.findall(line, len(word))}
        if word in ("G1", "G0"):
            yield from self._move(values)
        elif word == "G4":
            yield from self._dwell(values)
        elif word == "G28":
            yield from self._home(values)
        elif word in ("M400", "M114"):
            if word == "M400" or self._personality.m114_waits:
                yield from self._finish_moves()
            if word == "M114":
                self._report_position()
        elif word == "M410":
            self._quick_stop()
            if self._personality.m410_hangs:
                yield math.inf
        elif word in self._personality.reports and (word != "M92" or not values):
            self.report(word)
        else:
            self._configure(word, values, line)

    def report(self, word: str) -> None:
        report = self._personality.reports[word].format(
            e_steps=self._e_steps_per_mm, acceleration=self._planner.acceleration_mm_s2
        )
        for text in report.split("\n"):
            self._say(text)

    def _configure(self, word: str, values: Values, line: str) -> None:
        personality = self._personality
        match word:
            case "G90" | "G91":
                self._relative = word == "G91"
                self._relative_e = self._relative if personality.g90_sets_e else self._relative_e
            case "M82" | "M83":
                self._relative_e = word == "M83"
            case "G92":
                for index, axis in enumerate("XYZ"):
                    self._position[index] = self._planned[index] = values.get(axis, self._position[index])
                if "E" in values:
                    self._e_mm, self._held_steps = values["E"], 0.0
                if personality.g92_reports:
                    self._report_position()
            case "T0":
                self._has_tool = True
            case "M105":
                self._say(f"ok {personality.temperatures}")
            case "M92" if values.get("E", 0) > 0:
                self._e_steps_per_mm = values["E"]
            case "M220" if values.get("S", 0) > 0:
                self._feed = values["S"] / 100
            case "M221" if "S" in values:
                self._flow = values["S"] / 100
            case "M221":
                self._say(f"echo:E0 Flow: {self._flow:.0%}")
            case "M200" if "D" in values:
                self._volumetric = 4 / (math.pi * values["D"] ** 2) if values["D"] else 1.0
            case "M900" if "K" in values:
                self._advance = values["K"]
            case "M900":
                self._say(f"echo:Advance K={self._advance:.2f}")
            case "M155":
                self.report_every_s = values.get("S", 0.0)
            case "M84" | "M18" if "S" in values and "M906" not in self._known:
                self.release_s = values["S"] or math.inf
            case "M906" if values.get("I") == 100:
                self.release_s = math.inf
            case "SET_IDLE_TIMEOUT" if timeout := re.search(r"TIMEOUT=(\d+)", line):
                self.release_s = float(timeout[1])
            case "M302":
                self._configure_cold(values)

    def _configure_cold(self, values: Values) -> None:
        query = self._personality.cold_query
        if query is None:  # Prusa knows only S, and takes a missing one as 0
            self.cold_allowed = values.get("S", 0) == 0
        elif values:
            self.cold_allowed = values.get("P") == 1 or values.get("S") == 0
        else:
            state = self._personality.cold_states[self.cold_allowed]
            self._say(query.format(state=state, minimum=self._personality.min_temperature))

    def _move(self, values: Values) -> Job:
        personality, position = self._personality, self._position
        if values.get("F", 0) > 0:
            self._speed_mm_s = values["F"] / 60
        target = [
            at if axis not in values else values[axis] + at * self._relative
            for axis, at in zip("XYZ", position, strict=True)
        ]
        relative_e = self._relative_e or (self._relative and not personality.g90_sets_e)
        push_mm = 0.0 if "E" not in values else values["E"] - self._e_mm * (not relative_e)
        if refusal := self._refusal(target, push_mm):
            for text in refusal:
                self._say(text)
            return
        if personality.tracks_relative_e or not relative_e:
            self._e_mm += push_mm
        if push_mm and (objection := self._objection_to_pushing(push_mm)):
            for text in objection:
                self._say(text)
            push_mm = 0.0
        self._held_steps += push_mm * self._flow * self._volumetric * self._e_steps_per_mm
        self._position, reached = self._within_limits(target)

        planned, (sx, sy, sz) = self._planned, personality.steps_per_mm
        dx, dy, dz = reached[0] - planned[0], reached[1] - planned[1], reached[2] - planned[2]
        e_steps = round(self._held_steps)
        steps = max(abs(dx) * sx, abs(dy) * sy, abs(dz) * sz, abs(e_steps))
        if round(steps) < personality.min_move_steps:
            return
        while self._planner.full:
            yield self._planner.next_event
        self._held_steps -= e_steps
        self._planned = list(self._position)
        plunger_mm = e_steps / self._configuration.e_steps_per_mm
        self._planner.add(self._now(), (dx, dy, dz), plunger_mm, self._speed_mm_s * self._feed, steps)

    def _refusal(self, target: list[float], push_mm: float) -> tuple[str, ...]:
        """Why the whole move is not made."""
        personality, configuration = self._personality, self._configuration
        if personality.unhomed and not self._homed and target != self._position:
            return (personality.unhomed.format(*target, self._e_mm),)
        if not personality.out_of_range:
            return ()
        if self._clipped(target) != target:
            return (personality.out_of_range.format(*target, self._e_mm),)
        if push_mm and not self.cold_allowed:
            return personality.cold
        across_mm = math.dist(target[:2], self._position[:2])
        most_mm, most_mm2 = configuration.max_extrude_only_mm, configuration.max_extrude_cross_section_mm2
        if (not across_mm or push_mm < 0) and abs(push_mm) > most_mm:
            return (f"!! Extrude only move too long ({push_mm:.3f}mm vs {most_mm:.3f}mm)",)
        if across_mm and (area := push_mm * _FILAMENT_MM2 / across_mm) > most_mm2:
            return (f"!! Move exceeds maximum extrusion ({area:.3f}mm^2 vs {most_mm2:.3f}mm^2)",)
        return ()

    def _objection_to_pushing(self, push_mm: float) -> tuple[str, ...]:
        """Why the head moves without the plunger."""
        if not self._has_tool:
            return ("Error: Attempting to extrude with no tool selected.",)
        if not self.cold_allowed:
            return self._personality.cold
        return self._personality.too_long if abs(push_mm) > _MAX_EXTRUSION_MM else ()

    def _clipped(self, target: list[float]) -> list[float]:
        if (limits := self._configuration.limits_mm) is None:
            return target
        return [min(max(value, low), high) for value, low, high in zip(target, *limits, strict=True)]

    def _within_limits(self, target: list[float]) -> tuple[list[float], list[float]]:
        """Where the firmware believes that the move ends, and where it does."""
        clipped = self._clipped(target)
        if clipped == target or self._personality.clips_low_side:
            return clipped, clipped
        believed = list(map(min, target, clipped, strict=True))
        reached = [
            max(value, limit - _ENDSTOP_GAP_MM) for value, limit in zip(believed, clipped, strict=True)
        ]
        for axis, value, stop in zip("XYZ", believed, reached, strict=True):
            if value < stop:
                self._say(f"echo:endstops hit:  {axis}:{stop:.2f}")
        return believed, reached

    def _dwell(self, values: Values) -> Job:
        seconds = max(values.get("P", 0.0) / 1000, 0.0)
        if self._personality.dwell_is_queued:
            self._planner.add_dwell(self._now(), seconds)
        else:
            yield from self._finish_moves()
            yield self._now() + max(values.get("S", seconds), 0.0)

    def _home(self, values: Values) -> Job:
        yield from self._finish_moves()
        for index, axis in enumerate("XYZ"):
            if axis in values or not values.keys() & set("XYZ"):
                home_mm = self._position[index] = self._planned[index] = self._personality.home_mm[index]
                distance = home_mm - self._planner.target_mm[index]
                x, y, z = (distance * (other == axis) for other in "XYZ")
                self._planner.add(self._now(), (x, y, z), 0.0, _HOMING_MM_S, math.inf)
        yield from self._finish_moves()
        yield self._now() + _HOMING_BUMPS_S
        self._homed = True
        if self._personality.g92_reports:
            self._report_position()

    def _quick_stop(self) -> None:
        heading_for = self._planner.target_mm
        self._planner.abandon(self._now())
        for index, stopped_at in enumerate(self._planner.position_mm):
            self._position[index] = self._planned[index] = (
                self._planned[index] + stopped_at - heading_for[index]
            )

    def _finish_moves(self) -> Job:
        while len(self._planner):
            yield self._planner.next_event

    def _report_position(self) -> None:
        counts = (
            at * steps for at, steps in zip(self._position, self._personality.steps_per_mm, strict=True)
        )
        self._say(self._personality.position.format(*self._position, self._e_mm, *counts))


def _word(line: str) -> str:
    match = _WORD.match(line)
    return match[0] if match else line.partition(" ")[0]
