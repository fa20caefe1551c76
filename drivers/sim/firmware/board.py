"""The controller's main loop: takes lines in, runs them in order, and answers."""

import math
import re
from collections import deque
from random import Random

from drivers.sim.firmware.faults import Event, Faults, corrupt
from drivers.sim.firmware.framing import Framing, Line, Refusal
from drivers.sim.firmware.interpreter import Configuration, Interpreter, Job
from drivers.sim.firmware.personalities import Personality
from drivers.sim.firmware.planner import Planner

_COMMAND_SLOTS = 4
_BUSY_EVERY_S = 2.0
_WAIT_EVERY_S = 1.0
_NEWLINE = re.compile(r"[\r\n]")
_WHILE_HALTED = ("M105", "M115", "M110")


class Board:
    def __init__(
        self,
        personality: Personality,
        configuration: Configuration,
        planner: Planner,
        faults: Faults,
        seed: int,
    ) -> None:
        self._personality, self._configuration, self._planner = personality, configuration, planner
        self._random = Random(seed)
        self.time = 0.0
        self.output = bytearray()
        self.history: deque[str] = deque(maxlen=1000)
        self.set_faults(faults)
        self.boot()

    def set_faults(self, faults: Faults) -> None:
        self.faults, self._moves_to_event = faults, faults.event_after_moves if faults.event else -1

    def boot(self) -> None:
        personality = self._personality
        self._planner.abandon(self.time)
        self._framing = Framing(personality)
        self.interpreter = Interpreter(
            personality, self._configuration, self._planner, self._say, lambda: self.time
        )
        self._partial = ""
        self._received: deque[str] = deque()
        self._commands: deque[Line] = deque()
        self._job: Job | None = None
        self._wake = self._busy_at = self._reported_at = self._heard_at = self.time
        self._asleep_until = self.time + personality.boot_s
        self._stop_at = math.inf
        self._answered = self.halted = self.unplugged = self._mute = False
        self._say(*personality.banner)
        if personality.boot_report:
            self.interpreter.report(personality.boot_report)
        if self.faults.no_thermistor and personality.halts_without_thermistor:
            self._halt("Error:MINTEMP triggered, system stopped! Heater_ID: 0", *personality.halt)

    def inject(self, event: Event) -> None:
        match event:
            case "silence":
                self._asleep_until = self.time + self.faults.silence_s
            case "mute":
                self._mute = True
            case "reset":
                self.boot()
            case "halt":
                self._halt(*self._personality.halt)
            case "runaway":
                self._halt(*self._personality.runaway, *self._personality.halt[-1:])
            case "unplug":
                self.unplugged = True
            case "rewind":
                self._framing.last_number -= 5
            case "cold":
                self.interpreter.cold_allowed = False

    def receive(self, data: bytes) -> None:
        if self.faults.corrupted_lines or self.faults.lost_lines:
            data = b"".join(self._damaged(line) for line in data.splitlines(keepends=True))
        *lines, self._partial = _NEWLINE.split(self._partial[-4096:] + data.decode("latin-1"))
        self._heard_at = self.time
        if self._mute or (self.halted and not self._personality.halted_refusal):
            return
        for line in lines:
            if self._personality.emergency_parser and self._is_early_stop(line):
                self._halt(*self._personality.halt)
            else:
                self._received.append(line)
        held_up = self.time < self._asleep_until or len(self._commands) == _COMMAND_SLOTS
        if held_up and sum(len(line) + 1 for line in self._received) > self._personality.receive_bytes:
            self._received.clear()
            self._say("Full RX Buffer")

    def next_event(self) -> float:
        """When it will next act of its own accord."""
        if self._job is not None:
            at = min(self._wake, self._busy_at) if self._wake < math.inf else math.inf
        else:
            at = self.time if self._commands or self._received else math.inf
        if self._received and len(self._commands) < _COMMAND_SLOTS:
            at = self.time
        return min(max(at, self._asleep_until, self.time), self._stop_at)

    def run_until(self, until: float) -> None:
        while (at := self.next_event()) <= until:
            self._pass_time(at)
            self._step()
        self._pass_time(max(until, self.time))

    def _pass_time(self, until: float) -> None:
        self.time = until
        self._planner.advance(until)
        if self._partial and until > self._heard_at + self._personality.partial_line_s:
            self._partial = ""
            self._say("RX timeout")
        if self.faults.says_wait and until > self._heard_at + _WAIT_EVERY_S and not self._commands:
            self._heard_at = until
            self._say("wait")
        every_s = self.interpreter.report_every_s
        if not every_s or self.halted:
            self._reported_at = until
        elif until >= self._reported_at + every_s:
            self._reported_at = until
            self._say(f" {self._personality.temperatures}")

    def _step(self) -> None:
        if self.time >= self._stop_at:
            self._halt(*self._personality.halt)
        elif self._received and len(self._commands) < _COMMAND_SLOTS:
            self._take_in(self._received.popleft())
        elif self._job is None:
            self._begin(self._commands[0].text)
        elif self.time >= self._wake:
            self._continue()
        else:
            self._busy_at = self.time + _BUSY_EVERY_S
            self._say("echo:busy: processing")

    def _take_in(self, raw: str) -> None:
        line = self._framing.check(raw)
        if isinstance(line, Refusal):
            self._say(f"Error:{line.reason}, Last Line: {self._framing.last_number}")
            self._request_resend(with_ok=not self._happens(self.faults.resends_without_ok))
        elif line == Line("M112"):
            self._stop()
        elif line is not None:
            self._commands.append(line)

    def _begin(self, text: str) -> None:
        personality, word = self._personality, text.partition(" ")[0]
        if self.interpreter.knows(text):
            self.history.append(text)
        self._answered = False
        self._busy_at = self.time + _BUSY_EVERY_S if personality.says_busy else math.inf
        if word == "M112":
            self._commands.popleft()
            self._stop()
            return
        if word == personality.restart:
            self._say("ok")
            self.boot()
            return
        if word == "M999" and word in personality.commands:
            self._request_resend(with_ok=True)
            self._answered = False
        if self.halted and text and word not in _WHILE_HALTED:
            self._say(*(refusal.format(word=word) for refusal in personality.halted_refusal))
            text = ""
        self._job = self.interpreter.run(text)
        self._continue()

    def _continue(self) -> None:
        assert self._job is not None
        if (wake := next(self._job, None)) is not None:
            self._wake = wake
            return
        self._job = None
        line = self._commands[0]
        if not self._answered:
            self._acknowledge(line.number)
        self._commands.popleft()
        if line.text.startswith("G1 "):
            self._moves_to_event -= 1
            if self.faults.event and self._moves_to_event == -1:
                self.inject(self.faults.event)

    def _request_resend(self, with_ok: bool) -> None:
        self._say(self.faults.resend.format(self._framing.last_number + 1))
        if with_ok:
            self._acknowledge(None)

    def _acknowledge(self, number: int | None) -> None:
        text = "ok"
        if self._personality.advanced_ok:
            text += "" if number is None else f" N{number}"
            text += f" P{self._personality.queue_moves - len(self._planner)} B{5 - len(self._commands)}"
        if self._happens(self.faults.glued_oks):
            text = f" {self._personality.temperatures[: self._random.randint(3, 12)]}{text}"
        self._emit(text)

    def _is_early_stop(self, line: str) -> bool:
        """Klipper's early match misses a numbered M112; Marlin's emergency parser does not."""
        numbered = r"(N\d+ *)?" if self._personality.framing == "strict" else ""
        return "M112" in line and re.match(rf" *{numbered}M112\b", line) is not None

    def _stop(self) -> None:
        self._stop_at = min(
            self._stop_at, self.time + self._personality.stop_delay_s * bool(len(self._planner))
        )
        self._asleep_until = math.inf

    def _halt(self, *messages: str) -> None:
        self._planner.abandon(self.time)
        self._received.clear()
        self._commands.clear()
        self._job, self.halted = None, True
        self._stop_at, self._asleep_until = math.inf, self.time
        self._say(*messages)

    def _say(self, *lines: str) -> None:
        for line in lines:
            self._answered |= line.startswith("ok")
            self._emit(line)

    def _emit(self, line: str) -> None:
        if line.startswith("ok") and self._happens(self.faults.lost_oks):
            return
        data = f"{line}\n".encode("latin-1")
        self.output += corrupt(data, self._random) if self._happens(self.faults.corrupted_replies) else data

    def _damaged(self, line: bytes) -> bytes:
        if self._happens(self.faults.lost_lines):
            return b""
        return corrupt(line, self._random) if self._happens(self.faults.corrupted_lines) else line

    def _happens(self, chance: float) -> bool:
        return chance > 0 and self._random.random() < chance
