"""Chooses the plunger moves that minimise the model's squared width error, within the plunger's limits.

A window of moves is solved at a time and its first part kept, so the time is linear in the segments.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from optimizer.flow import parameters as p
from optimizer.flow.blocks import Blocks
from optimizer.flow.dynamics import AREA, LEFT, TILT, Goal, advance, error_slopes, errors, new_trace, track
from optimizer.flow.forecasting import values_for
from optimizer.flow.model import FlowModel
from optimizer.flow.residual import area_and_features, predict_residual
from optimizer.flow.solver import minimise, round_to_steps
from optimizer.flow.timeline import (
    DWELL,
    MIN_DWELL_S,
    Indices,
    Timeline,
    area_per_width_mm,
    area_scale_mm2,
    build_timeline,
    target_area_mm2,
)
from optimizer.printing import Actions, Floats, Path, Plunger

WINDOW, KEPT = 72, 40  # free moves
# Weights, against 1 for the width error of a segment.
UNEVENNESS = 0.2  # within a segment, which the camera's mean width would hide
BLOB = 0.3  # ink laid while the head stands, as if spread over one segment
EFFORT = 0.005  # the pull toward nominal flow
RELAXING = 0.3  # the pressure that a retract leaves, as a part of the width

RELAXED_FLOW = 0.02  # of the reference flow
MAX_PRIME_S = 10.0  # of the largest nominal flow, unless primes of near that size were already tried
MAX_FLOW = 25.0  # times the largest nominal flow


def plan_actions(model: FlowModel, path: Path, plunger: Plunger) -> Actions:
    values, blocks = values_for(model, plunger), Blocks(path)
    problem = _Problem(values, build_timeline(blocks.path, plunger, model.reference), plunger, model)
    # Unevenness within a block of several segments is the width error of those segments.
    merged = problem.timeline.segments[np.bincount(blocks.block) > 1]
    problem.goal.weight[merged, TILT] = problem.goal.weight[merged, AREA]

    def actions() -> Actions:
        planned = problem.timeline.actions(problem.amounts)
        return replace(planned, volume_ul=blocks.share_out(planned.volume_ul))

    if model.residual:
        # The GP's inputs depend on the plan, so its correction is taken at the plan made without it.
        problem.solve(in_whole_steps=False)
        timeline = build_timeline(path, plunger, model.reference)
        features = area_and_features(values, timeline, timeline.amounts(actions()))[1]
        correction = predict_residual(model.residual, features)[0] * area_scale_mm2(path)
        problem.goal.wanted[problem.timeline.segments, AREA] -= blocks.mean(correction)
    problem.solve(in_whole_steps=_steps_are_fine(blocks.path, plunger))
    return actions()


def _steps_are_fine(path: Path, plunger: Plunger) -> bool:
    """Otherwise whole steps would waste much of the plunger's speed, and the driver does the rounding."""
    return bool(plunger.max_rate_ul_s * np.median(path.length_mm / path.speed_mm_s) >= 8 * plunger.step_ul)


class _Problem:
    def __init__(self, values: Floats, timeline: Timeline, plunger: Plunger, model: FlowModel) -> None:
        self.values, self.timeline, self.step_ul = values, timeline, plunger.step_ul
        self.min_prime_ul = plunger.min_prime_steps * plunger.step_ul
        path, strokes = timeline.path, np.zeros(len(timeline.primes))
        nominal_ul = target_area_mm2(path) * path.length_mm / np.exp(values[p.GAIN])
        flow_ul_s = nominal_ul * path.speed_mm_s / path.length_mm
        self.low, self.high = _limits(values, timeline, plunger, flow_ul_s.max(), model.largest_prime_ul)
        self.free = np.flatnonzero(self.high > self.low)
        wait_s = values[p.DEAD_TIME] + np.exp(values[p.SECOND_LAG])
        nominal = timeline.amounts(Actions(nominal_ul, strokes, strokes + wait_s, strokes))
        self.amounts = np.clip(nominal, self.low, self.high)
        track(
            values, timeline.moves, self.amounts, _pressures(values, timeline, flow_ul_s), self.low, self.high
        )

        mm_per_ul = 1 / np.median(area_per_width_mm(path) * path.length_mm)
        self.goal = _goal(values, timeline, mm_per_ul)
        self.anchor = self.amounts.copy()
        self.anchor[timeline.segments] = nominal_ul
        self.is_dwell = timeline.moves.kind == DWELL
        self.unit = np.where(self.is_dwell, 0.2, np.median(nominal_ul))  # a telling amount of each move
        self.pull = np.full(len(nominal), EFFORT * mm_per_ul)
        self.pull[self.is_dwell] = 0.05 * np.median(path.target_mm)

    def solve(self, in_whole_steps: bool) -> None:
        trace, done = new_trace(self.values, self.timeline.moves), 0
        for free, stop in self._windows():
            advance(self.values, self.timeline.moves, self.amounts, trace, done, free[0])
            done = free[0]
            self._solve_window(trace, free, stop, in_whole_steps)

    def _windows(self) -> Iterator[tuple[Indices, int]]:
        for start in range(0, len(self.free), KEPT):
            if start + WINDOW + KEPT // 2 >= len(self.free):
                yield self.free[start:], len(self.amounts) - 1
                return
            yield self.free[start : start + WINDOW], self.free[start + WINDOW]

    def _solve_window(self, trace: Floats, free: Indices, stop: int, in_whole_steps: bool) -> None:
        first, pull, anchor = free[0], self.pull[free], self.anchor[free]
        window = (self.values, self.timeline.moves, self.amounts, trace, self.goal, first, stop)

        def cost(x: Floats) -> float:
            self.amounts[free] = x
            return float(np.sum(errors(*window, first) ** 2) + np.sum((pull * (x - anchor)) ** 2))

        def linearise(x: Floats) -> tuple[Floats, Floats]:
            self.amounts[free] = x
            error, slopes = error_slopes(*window, free, 1e-5 * self.unit[free])
            return slopes @ slopes.T + np.diag(pull**2), slopes @ error + pull**2 * (x - anchor)

        def best_within(x: Floats, low: Floats, high: Floats) -> Floats:
            start = np.clip(x, low, high)
            return minimise(cost, linearise, start, low, high, 20, lambda left: 2e-3 * left + 1e-6)[0]

        def in_steps(x: Floats, low: Floats, high: Floats) -> Floats:
            x = best_within(x, low, high) if ((x < low) | (x > high)).any() else x
            return round_to_steps(cost, linearise(x)[0], x, low, high, self.step_ul, ~self.is_dwell[free])

        x = best_within(self.amounts[free], self.low[free], self.high[free])
        if in_whole_steps:
            x = min((in_steps(x, low, high) for low, high in self._without_short_primes(free, x)), key=cost)
        self.amounts[free] = x

    def _without_short_primes(self, free: Indices, x: Floats) -> Iterator[tuple[Floats, Floats]]:
        """The firmware makes no very short prime. These bounds drop such primes, or lengthen them."""
        is_prime, least = np.isin(free, self.timeline.primes), self.min_prime_ul
        for shortest in (least, 0.0) if (is_prime & (x > 0) & (x < least)).any() else (least,):
            low, high = self.low[free], self.high[free]
            kept = is_prime & (x >= shortest) & (high >= least)
            dropped = is_prime & ~kept & (x > -least)
            low[kept], low[dropped], high[dropped] = least, 0.0, 0.0
            yield low, high


def _limits(
    values: Floats, timeline: Timeline, plunger: Plunger, flow_ul_s: float, largest_prime_ul: float
) -> tuple[Floats, Floats]:
    """In whole steps. Beyond the plunger's own, they keep a poor model from asking for a flood."""

    def steps_within(volume_ul: Floats) -> Floats:
        return np.floor(volume_ul / plunger.step_ul + 1e-9) * plunger.step_ul

    path, none = timeline.path, np.zeros(len(timeline.primes))
    rate_ul_s = min(plunger.max_rate_ul_s, MAX_FLOW * flow_ul_s)
    segment_ul = rate_ul_s * path.length_mm / path.speed_mm_s
    segment_ul = steps_within(segment_ul) if _steps_are_fine(path, plunger) else segment_ul
    prime_ul = steps_within(
        none + min(plunger.max_prime_ul, max(MAX_PRIME_S * flow_ul_s, 2 * largest_prime_ul))
    )
    dwell_s = none + min(4.0, 0.3 + 1.5 * values[p.DEAD_TIME] + 3 * np.exp(values[p.SECOND_LAG]))
    low = timeline.amounts(Actions(-segment_ul, -prime_ul, none + MIN_DWELL_S, prime_ul))
    return low, timeline.amounts(Actions(segment_ul, prime_ul, dwell_s, none))


def _pressures(values: Floats, timeline: Timeline, flow_ul_s: Floats) -> Floats:
    """A first guess at the pressure after each move: that of the flow wanted one dead time later."""
    path = timeline.path
    steady = (flow_ul_s / timeline.moves.flow_ul_s) ** np.exp(-values[p.EXPONENT])
    end_s = np.cumsum(path.length_mm / path.speed_mm_s)
    ahead = np.searchsorted(end_s, end_s + values[p.DEAD_TIME])
    pressures = np.full(len(timeline.moves.kind), np.nan)
    pressures[timeline.segments] = steady[
        np.minimum(ahead, np.searchsorted(path.stroke, path.stroke + 1) - 1)
    ]
    pressures[timeline.primes] = steady[np.searchsorted(path.stroke, np.arange(len(timeline.primes)))]
    pressures[timeline.retracts] = _relaxed(values)
    return pressures


def _relaxed(values: Floats) -> float:
    """The pressure to retract to. A little too much oozes away; suction would starve the next stroke."""
    return RELAXED_FLOW ** np.exp(-values[p.EXPONENT])


def _goal(values: Floats, timeline: Timeline, mm_per_ul: float) -> Goal:
    path, segments, primes, retracts = timeline.path, timeline.segments, timeline.primes, timeline.retracts
    wanted, weight = np.zeros((2, len(timeline.moves.kind), 3))
    wanted[segments, AREA] = target_area_mm2(path)
    weight[segments, AREA] = np.sqrt(path.length_mm / np.median(path.length_mm)) / area_per_width_mm(path)
    weight[segments, TILT] = UNEVENNESS * weight[segments, AREA]
    weight[np.concatenate([primes, primes + 1, retracts]), AREA] = BLOB * mm_per_ul
    wanted[retracts, LEFT] = _relaxed(values)
    weight[retracts, LEFT] = RELAXING * np.median(path.target_mm)
    return Goal(wanted, weight)
