"""The look-ahead queue: turns moves into blocks with acceleration, as time passes."""

import math
from collections import deque
from dataclasses import dataclass, replace

from drivers.sim.block import Block, Mechanics
from drivers.sim.firmware.personalities import Personality

Point = tuple[float, float, float]

_FIRST_MOVE_DELAY_S = 0.1  # from rest, firmware waits this long for a third move to look ahead to
_PLUNGER_ACCELERATION_MM_S2 = 3000.0
_Z_ACCELERATION_MM_S2 = 100.0


@dataclass(slots=True)
class _Move:
    start_mm: Point
    end_mm: Point
    plunger_mm: float
    length_mm: float
    direction: Point | None  # None where the head stands still
    speed_mm_s: float
    acceleration_mm_s2: float
    junction_mm_s: float  # the fastest that it can be entered


class Planner:
    def __init__(
        self, mechanics: Mechanics, personality: Personality, acceleration_mm_s2: float, position_mm: Point
    ) -> None:
        self._mechanics = mechanics
        self._personality = personality
        self.acceleration_mm_s2 = acceleration_mm_s2
        self.position_mm = position_mm  # after the last block that was handed over
        self.target_mm = position_mm  # after the last move that was queued
        self.moved_at = 0.0
        self._queue: deque[_Move | float] = deque()  # a number is a dwell
        self._queued_s = 0.0
        self._running: Block | float | None = None
        self._told_until = 0.0  # the mechanics have lived up to here
        self._began = self._next_event = 0.0
        self._speed_mm_s = 0.0

    def __len__(self) -> int:
        return len(self._queue) + (self._running is not None)

    @property
    def full(self) -> bool:
        """However long the moves are, it takes one to look ahead to."""
        holds_enough_s = len(self._queue) > 1 and self._queued_s > self._personality.queue_s
        return holds_enough_s or len(self) >= self._personality.queue_moves

    @property
    def next_event(self) -> float:
        """When the running block ends, or the first one starts. Only for a planner that is not empty."""
        return self._next_event

    def add(self, now: float, offset_mm: Point, plunger_mm: float, speed_mm_s: float, steps: float) -> None:
        """Queues a move whose busiest motor makes this many steps."""
        personality, (dx, dy, dz), start = self._personality, offset_mm, self.target_mm
        self.target_mm = (start[0] + dx, start[1] + dy, start[2] + dz)
        direction, acceleration = None, _PLUNGER_ACCELERATION_MM_S2
        if length := math.hypot(dx, dy, dz):
            direction, acceleration = (dx / length, dy / length, dz / length), self.acceleration_mm_s2
            if dz:
                acceleration = min(acceleration, _Z_ACCELERATION_MM_S2 * length / abs(dz))
        elif not (length := abs(plunger_mm)):
            return
        for distance, limit in zip((dx, dy, dz, plunger_mm), personality.max_speed_mm_s, strict=True):
            if abs(distance) * speed_mm_s > limit * length:
                speed_mm_s = limit * length / abs(distance)
        speed_mm_s = max(speed_mm_s, personality.min_steps_s * length / max(steps, 1))
        move = _Move(start, self.target_mm, plunger_mm, length, direction, speed_mm_s, acceleration, 0.0)
        if self._queue and isinstance(before := self._queue[-1], _Move):
            move.junction_mm_s = self._junction_mm_s(before, move)
        self._enqueue(now, move)

    def add_dwell(self, now: float, seconds: float) -> None:
        self._enqueue(now, seconds)

    def advance(self, now: float) -> None:
        while self._next_event <= now and len(self):
            at = self._next_event
            if isinstance(self._running, Block):
                self._hand_over(self._running)
            self._running = self._start(at) if self._queue else None

    def settle(self, now: float) -> None:
        """Tells the mechanics of the rest that they have had. A block under way is told when it ends."""
        self.advance(now)
        if not isinstance(self._running, Block):
            self._rest_until(now)

    def abandon(self, now: float) -> None:
        """The motors stop dead, and the queue is lost."""
        self.advance(now)
        if isinstance(self._running, Block) and now > self._began:
            self._hand_over(_cut(self._running, now - self._began))
        self._queue.clear()
        self._running, self._queued_s, self._speed_mm_s = None, 0.0, 0.0
        self.target_mm = self.position_mm

    def _enqueue(self, now: float, entry: _Move | float) -> None:
        if self._running is None:
            if not self._queue:
                self._next_event = now + _FIRST_MOVE_DELAY_S
            elif len(self._queue) >= 2:
                self._next_event = now
        self._queue.append(entry)
        self._queued_s += _nominal_s(entry)

    def _junction_mm_s(self, before: _Move, after: _Move) -> float:
        """Junction deviation, scaled so that a right angle is taken at the corner speed."""
        if before.direction is None or after.direction is None:
            return 0.0
        (a, b, c), (d, e, f) = before.direction, after.direction
        half = math.sqrt(min(max((1 + a * d + b * e + c * f) / 2, 0.0), 1 - 1e-12))
        corner = self._personality.corner_mm_s * math.sqrt((math.sqrt(2) - 1) * half / (1 - half))
        return min(corner, before.speed_mm_s, after.speed_mm_s)

    def _start(self, at: float) -> Block | float:
        move = self._queue.popleft()
        self._queued_s -= _nominal_s(move)
        self._began = at
        if not isinstance(move, _Move):
            self._next_event = at + move
            return move
        self._rest_until(at)
        entry, acceleration, length = self._speed_mm_s, move.acceleration_mm_s2, move.length_mm
        reach = 2 * acceleration * length
        leave = math.sqrt(self._exit_squared(entry**2 + reach))
        peak = max(min(move.speed_mm_s, math.sqrt((reach + entry**2 + leave**2) / 2)), entry, leave)
        ramps_mm = (2 * peak**2 - entry**2 - leave**2) / (2 * acceleration)
        duration_s = (2 * peak - entry - leave) / acceleration + max(length - ramps_mm, 0.0) / peak
        self._speed_mm_s, self._next_event = leave, at + duration_s
        return Block(
            move.start_mm, move.end_mm, move.plunger_mm, entry, peak, leave, acceleration, duration_s
        )

    def _exit_squared(self, most: float) -> float:
        """Slow enough for every junction ahead, and to stop where the queue ends."""
        braking = 0.0
        for move in self._queue:
            if braking >= most or not isinstance(move, _Move):
                break
            most = min(most, braking + move.junction_mm_s**2)
            braking += 2 * move.acceleration_mm_s2 * move.length_mm
        return min(most, braking)

    def _hand_over(self, block: Block) -> None:
        self._mechanics.execute(block)
        self.position_mm = block.end_mm
        self._told_until = self.moved_at = self._began + block.duration_s

    def _rest_until(self, now: float) -> None:
        if now > self._told_until:
            self._mechanics.idle(now - self._told_until)
            self._told_until = now


def _nominal_s(entry: _Move | float) -> float:
    return entry.length_mm / entry.speed_mm_s if isinstance(entry, _Move) else entry


def _cut(block: Block, seconds: float) -> Block:
    """The part of a block that was run, at its mean speed."""
    acceleration, peak = block.acceleration_mm_s2, block.peak_mm_s
    rising_s = min(seconds, (peak - block.entry_mm_s) / acceleration)
    falling_s = max(seconds - block.duration_s + (peak - block.exit_mm_s) / acceleration, 0.0)
    covered_mm = (
        (block.entry_mm_s + acceleration * rising_s / 2) * rising_s
        + peak * (seconds - rising_s)
        - acceleration * falling_s**2 / 2
    )
    share = covered_mm / (math.dist(block.start_mm, block.end_mm) or abs(block.plunger_mm))
    x, y, z = (a + share * (b - a) for a, b in zip(block.start_mm, block.end_mm, strict=True))
    speed = covered_mm / seconds
    return replace(
        block,
        end_mm=(x, y, z),
        plunger_mm=share * block.plunger_mm,
        entry_mm_s=speed,
        peak_mm_s=speed,
        exit_mm_s=speed,
        duration_s=seconds,
    )
