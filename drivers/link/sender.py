"""Delivers one command at a time, at most once, over a wire that may damage or lose anything.

A lone `ok` is trusted. After anything else, `ok`s can no longer be matched to lines, so the sender
probes with M105. Its answer is unlike any other and comes after those of all earlier lines, and the
line number at which the firmware takes it tells whether the command was taken.
"""

import re
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import reduce
from operator import xor

from drivers.gcode import Command
from drivers.link.dialects import DIALECTS, UNKNOWN_COMMAND
from drivers.link.errors import Halted, LinkError
from drivers.link.replies import Heard
from drivers.link.wire import Wire

_PROBE = "M105"
_REPORTED_E = re.compile(r"\bE: ?(-?\d+(?:\.\d+)?)")
_E_DIGIT_MM = 0.006  # M114 rounds to two places
_MAX_TRIES = 8  # of one command
_MAX_PROBES = 24  # for one try
_QUIET_S = 0.03  # replies that belong together come closer than this
_PROBE_WAIT_S = 0.25
_BUSY_S = 3.0  # firmware that is at work says so every 2 s
_GRACE_S = 10.0
_GREETINGS = 8  # a board that resets on opening needs about 5 s
# Firmware does not check a line whose N is damaged, and would run "G28 G1 X…" or "M92 G1 E…".
# No command has a number in this range.
_FIRST_NUMBER, _LAST_NUMBER = 10_000, 40_000


class _Fate(Enum):
    RAN = auto()
    NOT_RUN = auto()
    IN_DOUBT = auto()


@dataclass(frozen=True, slots=True)
class Patience:
    probe_s: float = _PROBE_WAIT_S  # the silence after which the answer may have been lost
    due_s: float = 0.0  # the longest that healthy firmware could take


@dataclass(frozen=True, slots=True)
class Delivery:
    text: list[str]  # what the firmware said besides `ok`
    complaint: str | None = None  # about the command itself
    troubled: bool = False  # something was lost or refused on the way


class Sender:
    def __init__(self, wire: Wire) -> None:
        self._wire = wire
        self.dialect = DIALECTS["unknown"]
        self._number = 0  # of the next line
        self._probes_stand_out = True

    def greet(self) -> None:
        """Waits until the firmware answers, and agrees on the line numbers."""
        first, refusals, answered = _FIRST_NUMBER, 0, False
        for attempt in range(_GREETINGS):
            halt, wait_s = self._wire.halt, 2.0 if attempt else 0.5
            self._wire.write(frame(first, f"M110 N{first}"))
            heard = self._listen(Heard(), wait_s)
            if not heard.answers:
                if halt and self._wire.halt:
                    break
                continue
            answered = True
            self._drain(heard)
            self._wire.write(frame(first + 1, _PROBE))
            heard = self._drain(self._listen(Heard(), 2.0))
            if heard.resends:
                refusals += any(number is not None and number < first for number in heard.resends)
                first = first if refusals < 3 else 0  # it only ever counts from zero
            elif heard.probe_oks == 1 or (heard.oks == 1 and all(map(_about_the_probe, heard.complaints))):
                self._number, self._probes_stand_out = first + 2, heard.probe_oks == 1
                return
        problem = "keeps refusing the first line" if answered else "does not answer"
        if halt := self._wire.halt:
            raise Halted(f"{halt}\n{self.dialect.recovery}")
        raise LinkError(
            f"The printer {problem}. Check the port and the baud rate. "
            "If it has halted, press its reset button or switch it off and on."
        )

    def send(self, command: Command, patience: Patience) -> Delivery:
        troubled = False
        for _ in range(_MAX_TRIES):
            fate, delivery = self._try(command, patience)
            troubled |= delivery.troubled
            if fate is _Fate.RAN:
                return Delivery(delivery.text, delivery.complaint, True) if troubled else delivery
            if fate is _Fate.IN_DOUBT and not command.repeatable:
                return self._repeat_safely(command, patience)
        raise LinkError(
            f"{command.text!r} was damaged {_MAX_TRIES} times running. Check the cable and baud rate."
        )

    def probe(self) -> None:
        """Returns once the firmware has answered every line so far, and has kept count of them."""
        self.send(Command(_PROBE), Patience())

    def renew_numbers(self) -> None:
        if self._number > _LAST_NUMBER:
            self.probe()  # renumbering would hide a reset
            self.greet()

    def listen_idle(self) -> None:
        """Reads what comes while no line is in flight."""
        heard = self._listen(Heard(), 0.0)
        if heard.oks and not self.dialect.checks_numbers:
            raise LinkError("The printer answered a line that was never sent, so one was split on the way.")

    def _repeat_safely(self, command: Command, patience: Patience) -> Delivery:
        if not self._knows_e(command, patience):
            raise LinkError(
                f"The printer may or may not have run {command.text!r}, and it must not run twice."
            )
        self._wire.note("in doubt: repeating the move with absolute E")
        for text in ("M82", command.with_absolute_e(), "M83"):
            if complaint := self.send(Command(text), patience).complaint:
                return Delivery([], complaint, True)
        return Delivery([], None, True)

    def _knows_e(self, command: Command, patience: Patience) -> bool:
        """Whether the firmware's E is ours, from either before or after the command."""
        if command.e_after_mm is None or self.dialect.tracks_relative_e is False:
            return False
        if self.dialect.tracks_relative_e:
            return True
        reported = _REPORTED_E.search("\n".join(self.send(Command("M114"), patience).text))
        ours_mm = (command.e_after_mm, command.e_after_mm - command.plunger_mm)
        return reported is not None and min(abs(float(reported[1]) - e_mm) for e_mm in ours_mm) < _E_DIGIT_MM

    def _try(self, command: Command, patience: Patience) -> tuple[_Fate, Delivery]:
        self.listen_idle()
        number, sent = self._number, self._wire.now()
        self._write(number, command.text)
        self._number += 1
        heard = self._listen(Heard(), patience.probe_s, _give_up(sent, patience, busy=True))
        expected_oks = heard.probe_oks if command.word == _PROBE and self._probes_stand_out else heard.oks
        if heard.answers == expected_oks == 1 and not heard.text:
            return _Fate.RAN, Delivery([])

        if heard.resends or not self._probes_stand_out:
            self._drain(heard)
        at_first = replace(heard, resends=heard.resends[:], text=heard.text[:])
        probes = self._resynchronise(number, heard, sent, patience)
        if self.dialect.checks_numbers:
            fate = _fate_by_numbers(command, at_first, heard) if number in probes else _Fate.RAN
        else:  # only the count of answers can tell
            counted = heard.oks == 1 and heard.probe_oks == len(probes) and not heard.resends
            fate = _Fate.RAN if counted else _Fate.IN_DOUBT
        troubled = fate is not _Fate.RAN or len(probes) > 1 or not heard.oks
        return fate, Delivery(heard.text, self._complaint(command, heard, at_first.text), troubled)

    def _complaint(self, command: Command, heard: Heard, first_text: list[str]) -> str | None:
        """What the firmware had against the command, as opposed to a damaged probe."""
        if not self.dialect.checks_numbers:
            return next(iter(heard.complaints), None)
        about_it = (line for line in heard.complaints if line in first_text and "Last Line" not in line)
        return next((line for line in about_it if line.startswith("Error") or command.word in line), None)

    def _resynchronise(self, number: int, heard: Heard, sent: float, patience: Patience) -> list[int]:
        """Probes until a lone probe is answered, adding all replies to `heard`. Gives the probes' numbers."""
        probes: list[int] = []
        rewinds: list[int] = []
        following, silences, alone = number + 1, 0, self._probes_stand_out
        requests, alive = heard.resends[:], sent
        while len(probes) < _MAX_PROBES:
            for request in requests:
                if request is not None and number <= request <= max(probes, default=number) + 1:
                    following = request
                elif request in rewinds:  # once may be a damaged number; twice is meant
                    raise LinkError(
                        f"The printer asked for line {request} while line {number} was being sent. "
                        "It was reset, or is trying to recover a print by itself."
                    )
                elif request is not None:
                    rewinds.append(request)
            self._write(following, _PROBE)
            probes.append(following)
            following += 1

            give_up = max(_give_up(sent, patience, busy=False), alive + _GRACE_S)
            wait_s = _PROBE_WAIT_S * 2**silences
            if silences:  # a third probe would fill Marlin's command queue and keep M112 out
                wait_s = max(wait_s, sent + patience.due_s - self._wire.now())
            resends, busy = len(heard.resends), heard.busy
            answered = self._await_probe(heard, min(wait_s, give_up - self._wire.now()), sent, patience)
            requests = heard.resends[resends:]
            if answered and alone and not requests:
                self._number = following
                return probes
            if answered or requests:
                self._drain(heard)
                requests, silences, alone, alive = heard.resends[resends:], 0, True, self._wire.now()
                continue
            silences, alone = silences + 1, False
            alive = self._wire.now() - _BUSY_S if heard.busy > busy else alive
            if self._wire.now() >= min(max(give_up, alive + _GRACE_S), _give_up(sent, patience, busy=True)):
                state = "is still busy" if heard.busy > busy else "has not answered"
                raise LinkError(f"The printer {state} after {self._wire.now() - sent:.0f} s.")
        raise LinkError("Too many lines are being damaged. Check the cable and the baud rate.")

    def _await_probe(self, heard: Heard, wait_s: float, sent: float, patience: Patience) -> bool:
        probe_oks, oks, resends = heard.probe_oks, heard.oks, len(heard.resends)
        deadline, limit = self._wire.now() + wait_s, _give_up(sent, patience, busy=True)
        while len(heard.resends) == resends:
            answers = heard.answers
            self._listen(heard, deadline - self._wire.now(), limit)
            if heard.probe_oks > probe_oks:
                return True
            if not self._probes_stand_out and heard.oks > oks:
                return len(self._drain(heard).resends) == resends and heard.oks == oks + 1
            if heard.answers == answers or self._wire.now() >= limit:
                break
            # Firmware that has just answered is no longer held up, so the probe is next.
            deadline = self._wire.now() + _PROBE_WAIT_S
        return False

    def _listen(self, heard: Heard, wait_s: float, busy_limit: float = 0.0) -> Heard:
        """Reads until one more answer has come. `busy` extends the wait, but not past `busy_limit`."""
        deadline, answers = self._wire.now() + wait_s, heard.answers
        while heard.answers == answers and (line := self._wire.read(deadline)) is not None:
            busy = heard.busy
            heard.add(line)
            if heard.busy > busy:
                deadline = max(deadline, min(self._wire.now() + _BUSY_S, busy_limit))
            if self._wire.now() > deadline + _GRACE_S:  # chatter without a break
                break
        return heard

    def _drain(self, heard: Heard) -> Heard:
        limit = self._wire.now() + 1.0
        while (line := self._wire.read(self._wire.now() + _QUIET_S)) is not None:
            heard.add(line)
            if self._wire.now() > limit:
                break
        return heard

    def _write(self, number: int, text: str) -> None:
        self._wire.write(frame(number, text) if self.dialect.checksums else text)


def frame(number: int, text: str) -> str:
    line = f"N{number} {text}"
    return f"{line}*{reduce(xor, line.encode('ascii'))}"


def _about_the_probe(complaint: str) -> bool:
    """The barest firmware does not know M105, and an answer is all that is needed of it."""
    return bool(re.search(UNKNOWN_COMMAND, complaint)) and not re.search(rf"\d {_PROBE}", complaint)


def _fate_by_numbers(command: Command, at_first: Heard, in_all: Heard) -> _Fate:
    """For a command whose number was still free afterwards.

    A stray newline may have cut it loose from that number, and it then ran unchecked. That is ruled out if
    the firmware saw the line's end, quoted the line as unknown, or refused nothing but the first probe.
    """
    if any("checksum mismatch" in line.lower() or f" {command.text}" in line for line in at_first.text):
        return _Fate.NOT_RUN
    unheard = not at_first.answers and not at_first.text and len(in_all.resends) == 1 and in_all.oks <= 1
    return _Fate.NOT_RUN if unheard else _Fate.IN_DOUBT


def _give_up(sent: float, patience: Patience, busy: bool) -> float:
    """Firmware that says it is busy gets longer, as its own speed limits may be lower than ours."""
    return sent + (10 * patience.due_s + 60 if busy else 2 * patience.due_s + _GRACE_S)
