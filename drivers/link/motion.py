"""The host's estimate of the firmware's motion queue, from which come time-outs and stalls.

No line is ever held back on the strength of it, so an estimate that is wrong cannot starve the printer.
"""

from collections import deque
from itertools import islice

from drivers.gcode import Command
from drivers.link.dialects import Dialect
from drivers.link.sender import Patience

_ANSWER_S = 0.25  # ample for firmware that has nothing to wait for
_LONGEST_SILENCE_S = 5.0  # past the earliest possible answer, before asking whether it was lost
_START_S = 0.12  # firmware gathers moves for a moment before it starts from rest
_STALL_S = 0.1
_DRY_STALL_S = 1.0  # between strokes, where the pressure is off and changes slowly
_SIMULATED_STALL_S = 2.0  # a peer that outruns the clock does not live through the host's delays
_SMALLEST_QUEUE = 7  # Marlin can be built with a queue half the usual size
_LOOK_AHEAD = 3  # however long they are: the running move, the next one, and the one just taken
_ANSWERED_WHEN_QUEUED = frozenset({"G0", "G1", "G90", "G91", "M82", "M83"})


class MotionQueue:
    """For one run, which starts with the motors at rest."""

    def __init__(self, dialect: Dialect, now: float) -> None:
        self._dialect = dialect
        self._started = self._empty_at = now  # the earliest that the queued motion can end
        self._planned_at = now  # the same, were the queue without a limit
        self._has_queue = False  # until a move is answered before it can have ended
        self._least_s: deque[float] = deque(maxlen=dialect.queue_moves)  # of each move that may be queued
        self._most_s: deque[float] = deque(maxlen=dialect.queue_moves)
        self._total_s = 0.0
        self._since_pause_s = 0.0  # motion sent since the firmware last stopped reading
        self._longest_stop_s = 0.0
        self._dry_stop_s: float | None = None  # since ink last flowed; None until it has

    def patience(self, command: Command, now: float) -> Patience:
        due_s = sum(self._most_s) + command.seconds + command.slack_s
        earliest_s = max(self._empty_at - now, 0.0)
        if self._is_queued(command):
            wait_s = self._longest_hold_s() if self._has_queue else command.seconds
        else:
            unseen_s = max(self._planned_at - now - earliest_s, 0.0)  # in a deeper queue than the usual one
            due_s, earliest_s = due_s + unseen_s, earliest_s + unseen_s + command.seconds
            wait_s = due_s + 2 * _START_S * bool(self._most_s)
        return Patience(min(wait_s, earliest_s + _LONGEST_SILENCE_S) + _ANSWER_S, due_s)

    def record(self, command: Command, sent: float, answered: float, troubled: bool) -> None:
        self._total_s += command.seconds
        if command.word in ("M400", "G4") and not self._is_queued(command):
            self._record_wait(command, sent, answered, troubled)
        elif command.seconds or command.slack_s:
            self._record_move(command, sent, answered, troubled)

    def stalled(self, now: float) -> bool:
        outran_the_clock = now - self._started < 0.5 * self._total_s
        return self._longest_stop_s > (_SIMULATED_STALL_S if outran_the_clock else _STALL_S)

    def _record_move(self, command: Command, sent: float, answered: float, troubled: bool) -> None:
        self._has_queue |= answered - sent < command.seconds / 2
        moving_s = 0.0 if self._has_queue else min(command.seconds + command.slack_s, answered - sent)
        self._record_stop(command, answered - moving_s - self._empty_at)
        self._planned_at = max(self._planned_at, sent) + command.seconds
        if not troubled:
            self._correct_drift(sent, answered)
        self._since_pause_s += command.seconds + command.slack_s
        self._least_s.append(command.seconds)
        self._most_s.append(command.seconds + command.slack_s)
        while len(self._least_s) > _LOOK_AHEAD and self._waiting_s() > self._dialect.queue_s:
            self._least_s.popleft()
            self._most_s.popleft()
        self._empty_at = min(max(self._empty_at, sent) + command.seconds, answered + sum(self._least_s))

    def _waiting_s(self) -> float:
        """The motion between the oldest move and the newest."""
        return sum(self._least_s) - self._least_s[0] - self._least_s[-1]

    def _correct_drift(self, sent: float, answered: float) -> None:
        """Acceleration makes the printer fall behind the estimate. An answer that it kept waiting shows that.

        A frozen host looks the same, so a wait counts only if a full queue could have caused it.
        """
        dialect, waited_s, hold_s = self._dialect, answered - sent, self._longest_hold_s()
        if not hold_s:
            return
        newest_s = sum(islice(reversed(self._least_s), _SMALLEST_QUEUE // 2))
        could_be_full = self._empty_at - sent >= min(newest_s, dialect.queue_s / 4)
        one_move_s = hold_s - dialect.pause_s
        if could_be_full and waited_s <= min(hold_s, one_move_s + self._since_pause_s):
            full_s = min(sum(self._least_s), dialect.queue_s - dialect.pause_s)
            self._empty_at = max(self._empty_at, min(self._empty_at + waited_s, answered + full_s))
        if waited_s > one_move_s:
            self._since_pause_s = 0.0

    def _record_wait(self, command: Command, sent: float, answered: float, troubled: bool) -> None:
        overrun_s = answered - max(self._empty_at, sent) - command.seconds
        if not troubled:
            # With the plunger at rest, a slow answer may be no more than a slow Z axis.
            slack_s = _START_S + sum(self._most_s) - sum(self._least_s)
            overrun_s -= slack_s if command.flowing else overrun_s
        self._record_stop(command, max(sent - self._empty_at, 0.0) + max(overrun_s, 0.0))
        self._least_s.clear()
        self._most_s.clear()
        self._empty_at = self._planned_at = answered

    def _record_stop(self, command: Command, stop_s: float) -> None:
        """The motors may have stood this long, waiting for the command."""
        if command.flowing:
            self._longest_stop_s = max(self._longest_stop_s, stop_s, (self._dry_stop_s or 0) - _DRY_STALL_S)
            self._dry_stop_s = 0.0
        elif self._dry_stop_s is not None:
            self._dry_stop_s += max(stop_s, 0.0)

    def _is_queued(self, command: Command) -> bool:
        return command.word in _ANSWERED_WHEN_QUEUED or (command.word == "G4" and self._dialect.queues_dwell)

    def _longest_hold_s(self) -> float:
        """How long a full queue could keep a move's answer waiting."""
        if len(self._most_s) < _SMALLEST_QUEUE and sum(self._most_s) < self._dialect.queue_s:
            return 0.0
        return max(self._most_s) + self._dialect.pause_s
