"""The host's estimate of the firmware's motion queue, from which come time-outs, pacing and stalls."""

from collections import deque
from itertools import islice

from drivers.gcode import Command
from drivers.link.dialects import Dialect
from drivers.link.sender import Patience

_ANSWER_S = 0.25  # ample for firmware that has nothing to wait for
_LONGEST_SILENCE_S = 5.0  # past the earliest possible answer, before asking whether it was lost
_START_S = 0.5  # firmware gathers moves for a moment before it starts from rest
_STALL_S = 0.1
_SIMULATED_STALL_S = 2.0  # a peer that outruns the clock does not live through the host's delays
_LEAD_S, _LEAD_MOVES = 3.0, 4


class MotionQueue:
    """For one run, which starts with the motors at rest."""

    def __init__(self, dialect: Dialect, now: float) -> None:
        self._dialect = dialect
        self._started = self._empty_at = now  # the earliest that the queued motion can end
        self._queued: deque[Command] = deque(maxlen=dialect.queue_moves)
        self._total_s = 0.0
        self._round_trip_s = float("inf")
        self._longest_stop_s = 0.0

    def patience(self, command: Command, now: float) -> Patience:
        longest_s = [_longest_s(queued) for queued in self._queued]
        due_s = sum(longest_s) + _longest_s(command)
        if not _is_queued(command):
            earliest_s = max(self._empty_at - now, 0.0) + command.seconds
            wait_s = min(due_s + _START_S * bool(longest_s), earliest_s + _LONGEST_SILENCE_S)
        else:
            wait_s = self._longest_hold_s()
        return Patience(wait_s + _ANSWER_S, due_s)

    def spare_s(self, now: float) -> float:
        """How long the next line can wait with plenty still queued. Waiting lets an abort act sooner."""
        newest_s = sum(command.seconds for command in islice(reversed(self._queued), _LEAD_MOVES))
        return self._empty_at - now - max(_LEAD_S, newest_s)

    def record(self, command: Command, sent: float, answered: float, troubled: bool) -> None:
        self._total_s += command.seconds
        took_s = answered - sent
        held_up = not troubled and 2 * self._round_trip_s < took_s <= self._longest_hold_s()
        self._round_trip_s = min(self._round_trip_s, took_s)
        if command.word == "M400":
            self._queued.clear()
            self._empty_at = answered
        elif command.word == "G4":
            self._record_dwell(command, sent, answered, troubled)
        elif command.seconds or command.slack_s:
            if command.flowing and not held_up:
                self._longest_stop_s = max(self._longest_stop_s, answered - self._empty_at)
            self._queued.append(command)
            full_s = min(
                sum(queued.seconds for queued in self._queued), self._dialect.queue_s + command.seconds
            )
            # An answer that had to wait shows a full queue, which corrects the estimate's drift.
            left_s = full_s if held_up else max(self._empty_at - answered, 0.0) + command.seconds
            self._empty_at = answered + min(left_s, full_s)

    def keeps_real_time(self, now: float) -> bool | None:
        """None if the run was too short to tell."""
        if now - self._started < 0.8 * self._total_s:
            return False
        return True if self._total_s > _LEAD_S else None

    def stalled(self, now: float) -> bool:
        return self._longest_stop_s > (_SIMULATED_STALL_S if self.keeps_real_time(now) is False else _STALL_S)

    def _record_dwell(self, command: Command, sent: float, answered: float, troubled: bool) -> None:
        """Klipper queues a dwell like a move. The others answer when it is over."""
        ends = max(self._empty_at, sent) + command.seconds
        if command.flowing:
            slack_s = 0.0 if troubled else _START_S + sum(queued.slack_s for queued in self._queued)
            self._longest_stop_s = max(self._longest_stop_s, sent - self._empty_at, answered - ends - slack_s)
        if answered >= ends:
            self._queued.clear()
        else:
            self._queued.append(command)
        self._empty_at = max(ends, answered)

    def _longest_hold_s(self) -> float:
        """How long a full queue could keep a move's answer waiting."""
        dialect = self._dialect
        if (
            len(self._queued) < min(dialect.queue_moves // 2, 7)
            and sum(map(_longest_s, self._queued)) < dialect.queue_s
        ):
            return 0.0
        return max(map(_longest_s, self._queued)) + dialect.pause_s


def _is_queued(command: Command) -> bool:
    return command.word in ("G0", "G1", "G90", "G91", "M82", "M83")


def _longest_s(command: Command) -> float:
    return command.seconds + command.slack_s
