"""The host's estimate of the firmware's motion queue, from which come time-outs, pacing and stalls."""

import math
from collections import deque
from itertools import islice

from drivers.gcode import Command
from drivers.link.dialects import Dialect
from drivers.link.sender import Patience

_ANSWER_S = 0.25  # ample for firmware that has nothing to wait for
_LONGEST_SILENCE_S = 5.0  # past the earliest possible answer, before asking whether it was lost
_START_S = 0.12  # firmware gathers moves for a moment before it starts from rest
_STALL_S = 0.1
_SIMULATED_STALL_S = 2.0  # a peer that outruns the clock does not live through the host's delays
_LEAD_S, _LEAD_MOVES = 3.0, 4
_SMALLEST_QUEUE = 7  # Marlin can be built with a queue half the usual size
_ANSWERED_WHEN_QUEUED = frozenset({"G0", "G1", "G90", "G91", "M82", "M83"})


class MotionQueue:
    """For one run, which starts with the motors at rest."""

    def __init__(self, dialect: Dialect, now: float) -> None:
        self._dialect = dialect
        self._started = self._empty_at = now  # the earliest that the queued motion can end
        self._least_s: deque[float] = deque(maxlen=dialect.queue_moves)  # of each move that may be queued
        self._most_s: deque[float] = deque(maxlen=dialect.queue_moves)
        self._total_s = 0.0
        self._round_trip_s = math.inf
        self._longest_stop_s = 0.0

    def patience(self, command: Command, now: float) -> Patience:
        due_s = sum(self._most_s) + command.seconds + command.slack_s
        earliest_s = max(self._empty_at - now, 0.0)
        if self._is_queued(command):
            wait_s = self._longest_hold_s()
        else:
            wait_s, earliest_s = due_s + 2 * _START_S * bool(self._most_s), earliest_s + command.seconds
        return Patience(min(wait_s, earliest_s + _LONGEST_SILENCE_S) + _ANSWER_S, due_s)

    def spare_s(self, now: float) -> float:
        """How long the next line can wait with plenty still queued. Waiting lets an abort act sooner."""
        return self._empty_at - now - max(_LEAD_S, sum(islice(reversed(self._least_s), _LEAD_MOVES)))

    def record(self, command: Command, sent: float, answered: float, troubled: bool) -> None:
        self._total_s += command.seconds
        if command.word in ("M400", "G4") and not self._is_queued(command):
            self._record_wait(command, sent, answered, troubled)
        elif command.seconds or command.slack_s:
            self._record_move(command, sent, answered, troubled)
        self._round_trip_s = min(self._round_trip_s, answered - sent)

    def keeps_real_time(self, now: float) -> bool | None:
        """None if the run was too short to tell."""
        if now - self._started < 0.8 * self._total_s:
            return False
        return True if self._total_s > _LEAD_S else None

    def stalled(self, now: float) -> bool:
        return self._longest_stop_s > (_SIMULATED_STALL_S if self.keeps_real_time(now) is False else _STALL_S)

    def _record_move(self, command: Command, sent: float, answered: float, troubled: bool) -> None:
        # An answer that had to wait for a move to end shows a full queue, which corrects the estimate's drift.
        held_up = not troubled and 2 * self._round_trip_s < answered - sent <= self._longest_hold_s()
        if command.flowing and not held_up:
            self._longest_stop_s = max(self._longest_stop_s, answered - self._empty_at)
        self._least_s.append(command.seconds)
        self._most_s.append(command.seconds + command.slack_s)
        while sum(self._least_s) - self._least_s[0] - command.seconds > self._dialect.queue_s:
            self._least_s.popleft()
            self._most_s.popleft()
        full_s = sum(self._least_s)
        self._empty_at = min(max(self._empty_at, sent) + command.seconds, answered + full_s)
        if held_up:
            self._empty_at = max(self._empty_at, answered + min(full_s, self._dialect.queue_s))

    def _record_wait(self, command: Command, sent: float, answered: float, troubled: bool) -> None:
        if command.flowing:
            slack_s = 0.0 if troubled else _START_S + sum(self._most_s) - sum(self._least_s)
            overrun_s = answered - self._empty_at - command.seconds - slack_s
            self._longest_stop_s = max(self._longest_stop_s, sent - self._empty_at, overrun_s)
        self._least_s.clear()
        self._most_s.clear()
        self._empty_at = answered

    def _is_queued(self, command: Command) -> bool:
        return command.word in _ANSWERED_WHEN_QUEUED or (command.word == "G4" and self._dialect.queues_dwell)

    def _longest_hold_s(self) -> float:
        """How long a full queue could keep a move's answer waiting."""
        if len(self._most_s) < _SMALLEST_QUEUE and sum(self._most_s) < self._dialect.queue_s:
            return 0.0
        return max(self._most_s) + self._dialect.pause_s
