"""A print as one run of plunger moves, each cut into the ticks that the dynamics step through.

The moves are the purge's prime, line and retract; for each stroke its travel, prime, dwell, segments
and retract; and at last the lift, and the rest before the next print.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from optimizer.flow.model import Reference
from optimizer.flow.motion import corner_speed_mm_s, piece_seconds
from optimizer.printing import Actions, Floats, Path, Plunger, bead_area_mm2

Indices = NDArray[np.int64]

TIMED, PRIMING, DWELL, RESTING = range(4)  # what sets a move's duration
TICK_S = 0.05
LIFT_S = 0.5
MIN_DWELL_S = 0.005  # every stroke gets a dwell, since having one changes the firmware's timing
BLOB_MM = 0.6  # how far along the bead a blob at its end shows


class Moves(NamedTuple):
    """What the compiled dynamics read. M counts moves and N ticks."""

    kind: Indices  # (M,)
    first_tick: Indices  # (M + 1,)
    share: Floats  # (N,) of its move
    seconds: Floats  # (N,) for TIMED moves
    corner_seconds: Floats  # (N,) lost to corners, on top
    length_mm: Floats  # (M,) 0 but for segments
    bend: Floats  # (M,) right angles per mm
    prime: Indices  # (M,) a segment's stroke's prime, which follows its travel and precedes its dwell
    retract: Indices
    start_share: Floats  # (M,) of the blob at the stroke's start
    end_share: Floats
    prime_rate_ul_s: float
    flow_ul_s: float  # the reference's
    area_mm2: float


@dataclass(frozen=True)
class Timeline:
    path: Path
    moves: Moves
    segments: Indices  # (T,) which moves they are
    primes: Indices  # (S,)
    retracts: Indices  # (S,)
    from_start_mm: Floats  # (T,) from the stroke's start to the segment's
    to_end_mm: Floats  # (T,) from the segment's end to the stroke's
    purge_ul: Floats  # (3,) its moves, in whole steps

    def amounts(self, actions: Actions) -> Floats:
        """(M,) what each move pushes, in µL; for a dwell, its seconds."""
        amounts = np.zeros(len(self.moves.kind))
        amounts[:3] = self.purge_ul
        amounts[self.segments] = actions.volume_ul
        amounts[self.primes] = actions.prime_ul
        amounts[self.primes + 1] = actions.dwell_s
        amounts[self.retracts] = -np.asarray(actions.retract_ul)
        return amounts

    def as_driven(self, actions: Actions, plunger: Plunger) -> Floats:
        """The amounts once the driver has rounded them."""
        amounts, pushes = self.amounts(actions), self.moves.kind != DWELL
        amounts[pushes] = whole_steps(amounts[pushes], plunger.step_ul)
        held = self.primes[np.abs(amounts[self.primes]) < (plunger.min_prime_steps - 0.5) * plunger.step_ul]
        amounts[held + 2] += amounts[held]
        amounts[held] = 0
        return amounts

    def actions(self, amounts: Floats) -> Actions:
        return Actions(
            amounts[self.segments], amounts[self.primes], amounts[self.primes + 1], -amounts[self.retracts]
        )


def whole_steps(volume_ul: Floats, step_ul: float) -> Floats:
    """Rounds a run of moves as the driver does, carrying the remainder."""
    return np.diff(np.round(np.cumsum(volume_ul) / step_ul), prepend=0.0) * step_ul


def target_area_mm2(path: Path) -> Floats:
    return bead_area_mm2(path.target_mm, path.standoff_mm)


def area_per_width_mm(path: Path) -> Floats:
    """The slope of area at the target width. Errors are area over this, which is linear in the ink laid."""
    return np.minimum(np.pi * path.target_mm / 2, path.standoff_mm)


def area_scale_mm2(path: Path) -> Floats:
    """Area over this is width as a part of the target."""
    return area_per_width_mm(path) * path.target_mm


def build_timeline(path: Path, plunger: Plunger, reference: Reference) -> Timeline:
    strokes = np.arange(len(path.travel_s))
    first = np.searchsorted(path.stroke, strokes)
    last = np.searchsorted(path.stroke, strokes, side="right") - 1
    segments = np.arange(len(path.stroke)) + 4 * path.stroke + 6
    primes, retracts = segments[first] - 2, segments[last] + 1
    count = retracts[-1] + 3

    kind = np.full(count, TIMED)
    kind[[0, 2]] = kind[primes] = kind[retracts] = PRIMING
    kind[primes + 1] = DWELL
    kind[-1] = RESTING
    duration_s = np.zeros(count)
    duration_s[[1, -2]] = path.purge.duration_s, LIFT_S
    duration_s[primes - 1] = path.travel_s
    duration_s[segments] = path.length_mm / path.speed_mm_s
    ticks = np.clip(np.ceil(duration_s / (2 * TICK_S) - 1e-6), 4, 24).astype(np.int64)
    ticks[segments] = np.clip(np.ceil(duration_s[segments] / TICK_S - 1e-6), 1, 12)
    ticks[-1] = 16
    first_tick = np.append(0, np.cumsum(ticks))
    share = np.repeat(1 / ticks, ticks)
    share[-16:] = np.diff(np.linspace(0, 1, 17) ** 3)  # pressure falls fastest at first
    seconds, corner_seconds = np.repeat(duration_s, ticks) * share, np.zeros(len(share))
    drawing = np.repeat(np.isin(np.arange(count), segments), ticks)
    seconds[drawing], corner_seconds[drawing] = _drawing_seconds(path, ticks[segments], first)

    def per_move(values: np.ndarray) -> np.ndarray:
        spread = np.zeros(count, dtype=values.dtype)
        spread[segments] = values
        return spread

    end_mm = np.cumsum(path.length_mm)
    from_start_mm = end_mm - path.length_mm - (end_mm - path.length_mm)[first][path.stroke]
    to_end_mm = end_mm[last][path.stroke] - end_mm
    near = -np.expm1(-path.length_mm / BLOB_MM)
    turn = 1 - np.cos(path.turn_rad)
    moves = Moves(
        kind,
        first_tick,
        share,
        seconds,
        corner_seconds,
        per_move(path.length_mm),
        per_move((turn + np.roll(turn, -1)) / 2 / np.maximum(path.length_mm, 1.5)),
        per_move(primes[path.stroke]),
        per_move(retracts[path.stroke]),
        per_move(near * np.exp(-from_start_mm / BLOB_MM)),
        per_move(near * np.exp(-to_end_mm / BLOB_MM)),
        float(plunger.prime_rate_ul_s),
        reference.flow_ul_s,
        reference.area_mm2,
    )
    purge = path.purge
    purge_ul = whole_steps(np.array([purge.prime_ul, purge.volume_ul, -purge.retract_ul]), plunger.step_ul)
    return Timeline(path, moves, segments, primes, retracts, from_start_mm, to_end_mm, purge_ul)


def _drawing_seconds(path: Path, ticks: Indices, first: Indices) -> tuple[Floats, Floats]:
    """A segment's ticks are equally long in mm, since the firmware ties the plunger to the head."""
    starts = np.cumsum(ticks) - ticks
    length_mm, speed_mm_s = np.repeat(path.length_mm / ticks, ticks), np.repeat(path.speed_mm_s, ticks)
    begins = np.zeros(len(length_mm), dtype=bool)
    begins[starts[first]] = True
    entry_mm_s = speed_mm_s.copy()
    entry_mm_s[starts] = corner_speed_mm_s(path.turn_rad, path.acceleration_mm_s2)
    straight, cornered = (
        piece_seconds(length_mm, speed_mm_s, entry, begins, path.acceleration_mm_s2)
        for entry in (speed_mm_s, entry_mm_s)
    )
    return straight, cornered - straight
