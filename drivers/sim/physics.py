"""The syringe and its tip, stepped through time.

Pressure is in units of that which drives the reference flow, so a compliance is in µl. The state is the
volume stored by compression rather than the pressure, which conserves volume to rounding error.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from drivers.sim.moves import ACCELERATION, DURATION, ENTRY, EXIT, PEAK, PLUNGER, Floats
from drivers.sim.pastes import LONGEST_DEAD_TIME_S, Paste

REFERENCE_UL_S = 0.4 * (1 - 0.4 * (1 - math.pi / 4)) * 10
STEP_S, STEP_MM = 0.005, 0.1
REACH_MM = 1.5  # from higher up, ink does not touch the bed
THROTTLE_MM = 0.08  # the gap that halves the flow
THINNEST_MM = 0.03
ATMOSPHERE = 2.0
DRIFT_TIME_S = 1200.0
AIR_FLUIDITY = 3.0  # a bubble leaves the tip this much faster than paste
KNOT_S = 0.002
KNOTS = int(LONGEST_DEAD_TIME_S / KNOT_S) + 8

# The columns of a deposit: ink laid evenly from the point before to this one.
X, Y, VOLUME, HEIGHT, BEGINS = range(5)

_NUMBERS = """x y z time_s commanded_ul arrived_ul barrel_ul stored_ul creep_ul void_ul hanging_ul carried_ul
    carry_mm laid_ul wasted_ul bubble_ul next_bubble_ul next_bubble_size_ul noise drift"""
STATE = np.dtype(
    [(name, "f8") for name in _NUMBERS.split()]
    + [(name, "i8") for name in ("bubbles", "clogged", "touching", "oldest", "newest")]
    + [("random", "u8"), ("knot_s", "f8", KNOTS), ("knot_ul", "f8", KNOTS)]
)


class Plant(NamedTuple):
    """The constants of one paste in one syringe."""

    bore_mm2: float
    flow_index: float
    yield_pressure: float
    conductance_ul_s: float
    seal_ul: float
    paste_per_ul: float  # compliance for each µl in the barrel
    air_ul: float  # at atmospheric pressure
    dead_time_s: float
    creep_share: float
    creep_time_s: float
    noise: float
    noise_time_s: float
    drift: float
    bubbles_per_ul: float
    drop_ul: float
    break_ratio: float
    plough_ratio: float
    randomness: float  # 1, or 0 for a twin

    @classmethod
    def of(cls, paste: Paste, bore_mm: float) -> Plant:
        n, limit = float(paste.flow_index), float(paste.yield_share)
        conductance = REFERENCE_UL_S / _tube_flow(1.0, limit, n)
        slope = (_tube_flow(1.0001, limit, n) - _tube_flow(0.9999, limit, n)) / 0.0002
        compliance = paste.lag_s * conductance * slope
        elastic = compliance * (1 - paste.air_share)
        constants = cls(
            bore_mm2=math.pi * bore_mm**2 / 4,
            flow_index=n,
            yield_pressure=limit,
            conductance_ul_s=conductance,
            seal_ul=0.45 * elastic * (bore_mm / 12) ** 2,
            paste_per_ul=0.55 * elastic / 10_000,
            air_ul=compliance * paste.air_share * (ATMOSPHERE + 1) ** 2 / ATMOSPHERE,
            dead_time_s=paste.dead_time_s,
            creep_share=paste.creep_share,
            creep_time_s=paste.creep_time_s,
            noise=paste.noise,
            noise_time_s=paste.noise_time_s,
            drift=paste.drift,
            bubbles_per_ul=paste.bubbles_per_ml / 1000,
            drop_ul=paste.drop_ul,
            break_ratio=paste.break_ratio,
            plough_ratio=paste.plough_ratio,
            randomness=1,
        )
        return cls(*map(float, constants))  # a whole number among them would compile everything anew


def bring_to_rest(states: NDArray[np.void], plant: Plant) -> None:
    """The tip is full and wiped, and the paste is just about to flow."""
    state, pressure = states[0], plant.yield_pressure
    elastic_ul = (plant.seal_ul + plant.paste_per_ul * state["barrel_ul"]) * pressure
    state["stored_ul"] = elastic_ul + plant.air_ul * pressure / (ATMOSPHERE + pressure)
    state["creep_ul"] = plant.creep_share * elastic_ul
    state["knot_ul"] = state["arrived_ul"] = state["commanded_ul"]
    for name in ("void_ul", "hanging_ul", "carried_ul", "bubble_ul"):
        state[name] = 0


@njit(cache=True)
def _tube_flow(pressure: float, yield_pressure: float, n: float) -> float:
    """Herschel-Bulkley flow through a tube, up to a constant."""
    if pressure <= yield_pressure:
        return 0.0
    plug = yield_pressure / pressure
    sheared = 1 - plug
    profile = sheared**2 / (3 * n + 1) + 2 * plug * sheared / (2 * n + 1) + plug**2 / (n + 1)
    return (pressure - yield_pressure) ** (1 / n) * sheared * profile


@njit(cache=True)
def _uniform(state: Any) -> float:
    """SplitMix64, kept in the state so that the draws do not depend on how moves are batched."""
    state.random += np.uint64(0x9E3779B97F4A7C15)
    bits = state.random
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return ((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) / 2.0**53


@njit(cache=True)
def _wander(state: Any, value: float, spread: float, elapsed: float) -> float:
    """An Ornstein-Uhlenbeck step of `elapsed` correlation times."""
    kept = math.exp(-elapsed)
    return kept * value + spread * math.sqrt(12 * (1 - kept * kept)) * (_uniform(state) - 0.5)


@njit(cache=True)
def _arriving_ul(state: Any, dead_time_s: float) -> float:
    """What the plunger displaced one dead time ago, from a ring of its past positions."""
    times, volumes = state.knot_s, state.knot_ul
    if times[state.newest] - times[(state.newest - 1) % KNOTS] >= KNOT_S or state.newest == state.oldest:
        state.newest = (state.newest + 1) % KNOTS
    times[state.newest], volumes[state.newest] = state.time_s, state.commanded_ul
    then = state.time_s - dead_time_s
    later = (state.oldest + 1) % KNOTS
    while later != state.newest and times[later] <= then:
        state.oldest, later = later, (later + 1) % KNOTS
    share = max(then - times[state.oldest], 0.0) / max(times[later] - times[state.oldest], 1e-12)
    total = volumes[state.oldest] + share * (volumes[later] - volumes[state.oldest])
    arriving = min(total - state.arrived_ul, state.barrel_ul)  # at the barrel's end the motor skips
    state.arrived_ul = total
    state.barrel_ul -= arriving
    return arriving


@njit(cache=True)
def _outflow_ul(state: Any, plant: Plant, inflow_ul: float, fluidity: float, dt: float) -> float:
    """One step of C dP/dt = inflow - Q(P). Negative is suction."""
    elastic = plant.seal_ul + plant.paste_per_ul * state.barrel_ul
    if state.stored_ul > 0:  # stored = elastic P + air P / (atmosphere + P), by Boyle's law
        half = (elastic * ATMOSPHERE + plant.air_ul - state.stored_ul) / (2 * elastic)
        pressure = math.sqrt(half * half + state.stored_ul * ATMOSPHERE / elastic) - half
    else:
        pressure = state.stored_ul / (elastic + plant.air_ul / ATMOSPHERE)
    creeping = (plant.creep_share * elastic * pressure - state.creep_ul) * dt / (plant.creep_time_s + dt)
    state.creep_ul += creeping
    inflow_ul -= creeping
    outflow, excess = 0.0, abs(pressure) - plant.yield_pressure
    if excess > 1e-9:
        flow = fluidity * _tube_flow(abs(pressure), plant.yield_pressure, plant.flow_index)
        compliance = elastic + plant.air_ul * ATMOSPHERE / (ATMOSPHERE + max(pressure, 0.0)) ** 2
        # Linearly implicit: the trapezium rule for short steps, and stable for the long ones of a pause.
        stiffness = dt * flow / (plant.flow_index * excess * compliance)
        implicit = max(stiffness / 2, 2 * stiffness - 1)
        outflow = (math.copysign(flow, pressure) * dt + implicit * inflow_ul) / (1 + implicit)
    state.stored_ul += inflow_ul - outflow
    return outflow


@njit(cache=True)
def _ink_ul(state: Any, plant: Plant, outflow_ul: float) -> float:
    """The part of the outflow that is paste leaving the tip, and not air."""
    ink = max(outflow_ul - state.void_ul, 0.0)
    state.void_ul += ink - outflow_ul
    state.next_bubble_ul -= ink
    forced = state.next_bubble_size_ul > 0 and state.next_bubble_ul <= 0
    if forced or (plant.randomness > 0 and _uniform(state) < plant.bubbles_per_ul * ink):
        state.bubbles += 1
        state.bubble_ul += state.next_bubble_size_ul if forced else 0.5 + 2.5 * _uniform(state)
        if forced:
            state.next_bubble_size_ul = 0.0
    air = min(ink, state.bubble_ul)
    state.bubble_ul -= air
    state.wasted_ul += air
    return ink - air


@njit(cache=True)
def _covered(move: Floats, t: float) -> float:
    """The distance along a move's trapezoid of speed at time t."""
    acceleration = max(move[ACCELERATION], 1e-9)
    rising = max(move[PEAK] - move[ENTRY], 0.0) / acceleration
    falling = max(move[PEAK] - move[EXIT], 0.0) / acceleration
    lost = rising**2 - max(rising - t, 0.0) ** 2 + max(t - move[DURATION] + falling, 0.0) ** 2
    return move[PEAK] * t - acceleration * lost / 2


@njit(cache=True)
def surface_z_mm(heights_mm: Floats, bed_mm: Floats, x: float, y: float) -> float:
    """The bed's height from its grid; minus infinity beside the bed."""
    across, along = (x - bed_mm[0]) / (bed_mm[2] - bed_mm[0]), (y - bed_mm[1]) / (bed_mm[3] - bed_mm[1])
    if not (-1e-3 <= across <= 1.001 and -1e-3 <= along <= 1.001):
        return -np.inf
    cells = len(heights_mm) - 1
    i, j = min(int(along * cells), cells - 1), min(int(across * cells), cells - 1)
    v, u = along * cells - i, across * cells - j
    near = heights_mm[i, j] * (1 - u) + heights_mm[i, j + 1] * u
    return near * (1 - v) + (heights_mm[i + 1, j] * (1 - u) + heights_mm[i + 1, j + 1] * u) * v


@njit(cache=True)
def _lay(deposits: Floats, count: int, state: Any, volume_ul: float, height_mm: float) -> int:
    """Adds a deposit at the tip and returns their number. Those at one spot merge."""
    state.laid_ul += volume_ul
    if state.touching and count >= 2 and not deposits[count - 1, BEGINS]:
        x, y = deposits[count - 1, X], deposits[count - 1, Y]
        if x == state.x == deposits[count - 2, X] and y == state.y == deposits[count - 2, Y]:
            deposits[count - 1, VOLUME] += volume_ul
            return count
    deposits[count, X], deposits[count, Y] = state.x, state.y
    deposits[count, VOLUME], deposits[count, HEIGHT] = volume_ul, height_mm
    deposits[count, BEGINS] = not state.touching
    state.touching = 1
    return count + 1


@njit(cache=True)
def shedding(plant: Plant, area_mm2: float, gap_mm: float, speed_mm_s: float) -> tuple[float, float, float]:
    """The share of the ink that the tip carries along, how far apart it sheds it, and the bead's height."""
    if area_mm2 < plant.break_ratio * math.pi / 4 * gap_mm**2 * math.sqrt(math.sqrt(speed_mm_s / 10)):
        return 1.0, 1 + 2.5 * gap_mm, gap_mm
    if area_mm2 > plant.plough_ratio * gap_mm**2:
        return 0.6, 5.0, 0.7 * gap_mm
    return 0.0, 0.0, gap_mm


@njit(cache=True, nogil=True)
def run(states: NDArray[np.void], plant: Plant, moves: Floats, heights_mm: Floats, bed_mm: Floats) -> Floats:
    """Advances the state through the moves, and returns the deposits."""
    state: Any = states[0]
    deposits, count = np.empty((4096, 5)), 0
    for move in moves:
        x0, y0, z0, x1, y1, z1 = move[0], move[1], move[2], move[3], move[4], move[5]
        if math.isnan(x0):
            x0, y0, z0, x1, y1, z1 = state.x, state.y, state.z, state.x, state.y, state.z
        if abs(x0 - state.x) + abs(y0 - state.y) + abs(z0 - state.z) > 1e-3:
            state.touching = 0
        state.x, state.y, state.z = x0, y0, z0
        length_mm, duration_s = math.hypot(x1 - x0, y1 - y0), move[DURATION]
        vertical = abs(z1 - z0) > length_mm
        paused = length_mm == 0 and move[PLUNGER] == 0
        step_s = min(STEP_S, STEP_MM / move[PEAK]) if length_mm > 0 and move[PEAK] > 0 else STEP_S
        whole, commanded_ul = _covered(move, duration_s), state.commanded_ul
        # A prime that was shortened for a replay no longer fits its ramps, and goes at an even rate.
        ramps_fit = 2 * move[PEAK] - move[ENTRY] - move[EXIT] <= 1.001 * move[ACCELERATION] * duration_s
        if plant.randomness:
            state.drift = _wander(state, state.drift, plant.drift, duration_s / DRIFT_TIME_S)
        conductance = 0.0 if state.clogged else plant.conductance_ul_s * math.exp(state.drift)
        t, done = 0.0, 0.0
        while t < duration_s:
            if count + 4 > len(deposits):
                deposits = np.concatenate((deposits, deposits))
            dt = max(step_s, 0.02 * t) if paused else step_s
            dt, t = (dt, t + dt) if t + dt < duration_s - 1e-9 else (duration_s - t, duration_s)
            before, done = done, _covered(move, t) / whole if ramps_fit and whole > 0 else t / duration_s
            x, y, state.z = x0 + done * (x1 - x0), y0 + done * (y1 - y0), z0 + done * (z1 - z0)
            gap_mm = max(state.z - surface_z_mm(heights_mm, bed_mm, x, y), THINNEST_MM)
            state.time_s += dt
            state.commanded_ul = commanded_ul + done * move[PLUNGER] * plant.bore_mm2
            if plant.randomness:
                state.noise = _wander(state, state.noise, plant.noise, dt / plant.noise_time_s)
            fluidity = conductance * max(1 + state.noise, 0.0) / (1 + (THROTTLE_MM / gap_mm) ** 3)
            if state.bubble_ul > 0:
                fluidity *= AIR_FLUIDITY
            inflow_ul = _arriving_ul(state, plant.dead_time_s)
            ink_ul = _ink_ul(state, plant, _outflow_ul(state, plant, inflow_ul, fluidity, dt))

            if vertical or gap_mm > REACH_MM:
                state.hanging_ul += ink_ul + state.carried_ul
                state.x, state.y, state.carried_ul, state.touching = x, y, 0.0, 0
                continue
            if not state.touching:
                drop_ul = plant.drop_ul * -math.expm1(-state.hanging_ul / max(plant.drop_ul, 1e-12))
                state.wasted_ul += state.hanging_ul - drop_ul
                state.hanging_ul = 0.0
                count = _lay(deposits, count, state, drop_ul, gap_mm)
            share, spacing_mm, height_mm = 0.0, 0.0, gap_mm
            if length_mm > 0 and move[PEAK] > 0:
                share, spacing_mm, height_mm = shedding(plant, ink_ul / dt / move[PEAK], gap_mm, move[PEAK])
            state.x, state.y = x, y
            state.carried_ul += share * ink_ul
            count = _lay(deposits, count, state, (1 - share) * ink_ul, height_mm)
            state.carry_mm += (done - before) * length_mm
            if state.carry_mm >= spacing_mm:
                if state.carried_ul > 0:
                    count = _lay(deposits, count, state, state.carried_ul, height_mm)
                state.carried_ul = 0.0
                state.carry_mm = spacing_mm * plant.randomness * 0.6 * (_uniform(state) - 0.5)
        state.x, state.y, state.z = x1, y1, z1
    return deposits[:count]
