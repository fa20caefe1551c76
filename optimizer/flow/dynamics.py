"""The compiled flow model, and the loops over it that fitting and planning need.

    store · dP/dt = push − outflow − store · dC/dt      outflow = reference flow · max(P, 0)^exponent
    dC/dt = (creep · P − C) / creep time                store = lag · exponent · reference flow

Suction beyond the slack draws paste back, and leaves a void in the tip that the outflow fills first.
The outflow then passes a second lag and a dead time, and lands on whichever move is under way.
Compiled functions that call each other share this file, because Numba's cache watches only one.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from optimizer.flow import parameters as p
from optimizer.flow.timeline import DWELL, PRIMING, RESTING, TIMED, Indices, Moves
from optimizer.printing import Floats

CLOCK, PRESSURE, CREPT, VOID, HELD, OUT = range(6)  # the columns of a trace, with a row per tick's edge
ONSET = 0.02  # flow starts smoothly over this much pressure, so that derivatives exist
AREA, TILT, LEFT = range(3)  # what `observe` gives for each move

compiled = njit(cache=True, error_model="numpy")


class Goal(NamedTuple):
    """Planning's cost is the sum of (weight · (observed − wanted))², with rows as in `observe`."""

    wanted: Floats  # (M, 3)
    weight: Floats  # (M, 3)


@compiled
def new_trace(values: Floats, moves: Moves) -> Floats:
    trace = np.zeros((len(moves.share) + 1, 6))
    trace[0, PRESSURE] = values[p.START]
    trace[0, CREPT] = values[p.START] * np.exp(values[p.CREEP])
    return trace


@compiled
def _implicitness(steps: float) -> float:
    """Where in a tick to take a decay's rate so that it is near exact, at any number of time constants."""
    return 0.5 + 0.5 * steps * (steps + 4) / (steps * (steps + 6) + 24)


@compiled
def advance(values: Floats, moves: Moves, amounts: Floats, trace: Floats, first: int, stop: int) -> None:
    """Fills in the trace over the moves from `first` up to `stop`."""
    exponent, creep = np.exp(values[p.EXPONENT]), np.exp(values[p.CREEP])
    store = np.exp(values[p.LAG]) * exponent * moves.flow_ul_s
    full_rate = moves.flow_ul_s / store
    creep_rate, release_rate = (1 + creep) * np.exp(-values[p.CREEP_TIME]), np.exp(-values[p.SECOND_LAG])
    slack, suck_rate = np.exp(values[p.SLACK]), np.exp(values[p.SUCK_BACK]) * full_rate
    row = trace[moves.first_tick[first]]
    clock, pressure, crept = row[CLOCK], row[PRESSURE], row[CREPT]
    void, held, out = row[VOID], row[HELD], row[OUT]
    for move in range(first, stop):
        kind, push, duration = moves.kind[move], amounts[move] / store, 0.0
        if kind == PRIMING:
            duration = abs(amounts[move]) / moves.prime_rate_ul_s
        elif kind == DWELL:
            push, duration = 0.0, amounts[move] + values[p.SETTLE] * (amounts[move] > 0)
        elif kind == RESTING:
            duration = np.exp(values[p.REST])
        rate, slope = _outflow(pressure, exponent, full_rate)
        for tick in range(moves.first_tick[move], moves.first_tick[move + 1]):
            dt = duration * moves.share[tick]
            if kind == TIMED:
                dt = moves.seconds[tick] + values[p.CORNER_TIME] * moves.corner_seconds[tick]
            steps = dt * creep_rate
            creeping = (creep * pressure - crept) / (1 + creep) * steps / (1 + steps * _implicitness(steps))
            inflow = push * moves.share[tick] - creeping
            # One linearly implicit step about the predicted midpoint: stable however thin the paste.
            middle = pressure + 0.5 * (inflow - dt * rate) / (1 + 0.5 * dt * slope)
            rate, slope = _outflow(middle, exponent, full_rate)
            steps = dt * slope
            rise = (inflow - dt * rate - steps * (pressure - middle)) / (1 + steps * _implicitness(steps))
            rise = min(rise, inflow)
            pressure += rise
            crept += creeping
            rate = max(0.0, rate + slope * (pressure - middle))
            if pressure < 0:
                onset = min(-pressure / (2 * slack), 1.0)  # gradual, so that a fit can find the slack
                steps = dt * suck_rate * onset
                drawn = -(pressure + slack * onset) * steps / (1 + steps * _implicitness(steps))
                pressure += drawn
                void += values[p.REFILL] * drawn * store
            leaving = max((inflow - rise) * store - void, 0.0)
            void -= (inflow - rise) * store - leaving
            steps = dt * release_rate
            kept = (leaving - steps * held) / (1 + steps * _implicitness(steps))
            held += kept
            out += leaving - kept
            clock += dt
            row = trace[tick + 1]
            row[CLOCK], row[PRESSURE], row[CREPT] = clock, pressure, crept
            row[VOID], row[HELD], row[OUT] = void, held, out


@compiled
def _outflow(pressure: float, exponent: float, full_rate: float) -> tuple[float, float]:
    """The rate at which outflow lowers the pressure, and its slope."""
    if pressure <= -ONSET:
        return 0.0, 0.0
    if pressure >= ONSET:
        rate = full_rate * pressure**exponent
        return rate, exponent * rate / pressure
    rate = full_rate * ((pressure + ONSET) ** 2 / (4 * ONSET)) ** exponent
    return rate, 2 * exponent * rate / (pressure + ONSET)


@compiled
def _landed_ul(trace: Floats, tick: int, before_s: float) -> float:
    """All that had left the tip `before_s` before the tick's start."""
    clock = trace[tick, CLOCK] - before_s
    if clock <= 0:
        return 0.0
    while trace[tick - 1, CLOCK] >= clock:
        tick -= 1
    part = (trace[tick, CLOCK] - clock) / (trace[tick, CLOCK] - trace[tick - 1, CLOCK])
    return trace[tick, OUT] - part * (trace[tick, OUT] - trace[tick - 1, OUT])


@compiled
def _laid_ul(moves: Moves, trace: Floats, first: int, stop: int, dead_s: float) -> float:
    return _landed_ul(trace, moves.first_tick[stop], dead_s) - _landed_ul(
        trace, moves.first_tick[first], dead_s
    )


@compiled
def observe(values: Floats, moves: Moves, trace: Floats, first: int, stop: int) -> Floats:
    """(stop − first, 3). AREA is a segment's cross-section as the camera sees it, or any other move's
    ink in µL. TILT is how much more a segment's second half gets. LEFT is the pressure at its end.
    """
    seen = np.zeros((stop - first, 3))
    dead_s, gain = values[p.DEAD_TIME], np.exp(values[p.GAIN])
    after = _landed_ul(trace, moves.first_tick[first], dead_s)
    for move in range(first, stop):
        begin, end = moves.first_tick[move], moves.first_tick[move + 1]
        before, after = after, _landed_ul(trace, end, dead_s)
        laid, length_mm = after - before, moves.length_mm[move]
        seen[move - first, LEFT] = trace[end, PRESSURE]
        if length_mm == 0:
            seen[move - first, AREA] = gain * laid
            continue
        middle = _landed_ul(trace, end, dead_s + (trace[end, CLOCK] - trace[begin, CLOCK]) / 2)
        seen[move - first, TILT] = gain * (after + before - 2 * middle) / length_mm
        prime, retract = moves.prime[move], moves.retract[move]
        if moves.start_share[move] > 1e-4:
            blob = values[p.START_BLOB] * _laid_ul(moves, trace, prime, prime + 2, dead_s)
            blob += values[p.OOZE] * _laid_ul(moves, trace, prime - 1, prime, dead_s)
            laid += moves.start_share[move] * blob
        if moves.end_share[move] > 1e-4 and retract < stop:
            blob = values[p.END_BLOB] * _laid_ul(moves, trace, retract, retract + 1, dead_s)
            laid += moves.end_share[move] * blob
        ends_mm = values[p.START_GAIN] * moves.start_share[move] + values[p.END_GAIN] * moves.end_share[move]
        area = (
            laid / length_mm * (1 + values[p.CORNER_GAIN] * moves.bend[move] + ends_mm / max(length_mm, 0.6))
        )
        spread = ((max(area, 0.0) / moves.area_mm2 + 0.1) / 1.1) ** values[p.SPREAD]
        seen[move - first, AREA] = gain * area * spread
    return seen


@compiled
def simulate(value_sets: Floats, moves: Moves, amounts: Floats) -> Floats:
    """(K, values) gives (K, M): each move's AREA, but for the last the pressure that the rest settles to."""
    count = len(amounts)
    results = np.empty((len(value_sets), count))
    for index, values in enumerate(value_sets):
        trace = new_trace(values, moves)
        advance(values, moves, amounts, trace, np.int64(0), count)
        seen = observe(values, moves, trace, np.int64(0), count)
        for move in range(count):
            results[index, move] = seen[move, AREA]
        void = trace[-1, VOID] / (np.exp(values[p.LAG] + values[p.EXPONENT]) * moves.flow_ul_s)
        results[index, -1] = (trace[-1, PRESSURE] + trace[-1, CREPT] - void) / (1 + np.exp(values[p.CREEP]))
    return results


@compiled
def track(
    values: Floats, moves: Moves, amounts: Floats, pressures: Floats, low: Floats, high: Floats
) -> None:
    """Sets each move's amount in turn, so that it ends at its pressure, unless that is NaN."""
    trace = new_trace(values, moves)
    store = np.exp(values[p.LAG] + values[p.EXPONENT]) * moves.flow_ul_s
    for move in range(len(amounts)):
        advance(values, moves, amounts, trace, move, move + 1)
        for _ in range(0 if np.isnan(pressures[move]) else 4):
            short = pressures[move] - trace[moves.first_tick[move + 1], PRESSURE]
            amounts[move] = min(max(amounts[move] + store * short, low[move]), high[move])
            advance(values, moves, amounts, trace, move, move + 1)


@compiled
def errors(
    values: Floats,
    moves: Moves,
    amounts: Floats,
    trace: Floats,
    goal: Goal,
    first: int,
    stop: int,
    changed: int,
) -> Floats:
    """The weighted errors of a window, flat, given a trace that is right up to the move `changed`."""
    advance(values, moves, amounts, trace, changed, stop)
    seen = observe(values, moves, trace, first, stop)
    for row in range(stop - first):
        for column in range(3):
            error = seen[row, column] - goal.wanted[first + row, column]
            seen[row, column] = error * goal.weight[first + row, column]
    return seen.ravel()


@compiled
def error_slopes(
    values: Floats,
    moves: Moves,
    amounts: Floats,
    trace: Floats,
    goal: Goal,
    first: int,
    stop: int,
    free: Indices,
    nudge: Floats,
) -> tuple[Floats, Floats]:
    """A window's errors, and their slopes (free, errors) along the amounts of the `free` moves."""
    base = errors(values, moves, amounts, trace, goal, first, stop, first)
    slopes = np.empty((len(free), len(base)))
    for index in range(len(free) - 1, -1, -1):  # last first, so that the trace before each is untouched
        move = free[index]
        kept = amounts[move]
        amounts[move] += nudge[index]
        nudged = errors(values, moves, amounts, trace, goal, first, stop, move)
        amounts[move] = kept
        for row in range(len(base)):
            slopes[index, row] = (nudged[row] - base[row]) / nudge[index]
    return base, slopes
