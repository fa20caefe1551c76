"""The best actions that can be found knowing the plant, its state and the bed: a floor, not a rival."""

from collections.abc import Sequence

import numpy as np

from benchmarks.planners.advance import TunedAdvance
from benchmarks.planners.rehearsal import Rehearsal
from optimizer.flow.solver import minimise, round_to_steps
from optimizer.flow.timeline import MIN_DWELL_S
from optimizer.printing import Actions, Floats, ModelData, Observation, Path, Plan, Plunger
from service.study import SimulatedLab

PULL = 0.003  # toward the start, so that moves with no effect stay put
NUDGE = 0.01  # µL or s


class BestActions:
    """Least squares over every move, from tuned pressure advance, and then in whole steps."""

    def __init__(self, lab: SimulatedLab, judged_print: int = 1) -> None:
        self.lab, self.judged_print = lab, judged_print

    def learn(self, history: Sequence[Observation], previous: ModelData | None) -> ModelData:
        return {"prints": len(history)}

    def plan(self, model: ModelData | None, path: Path, plunger: Plunger, seed: int) -> Plan:
        rehearsal = Rehearsal(self.lab)
        first = TunedAdvance(self.lab).best(rehearsal, path, plunger)
        if (model["prints"] if model else 0) + 1 < self.judged_print:
            return Plan(first)
        segments, strokes = len(path.stroke), np.arange(len(path.travel_s))
        opens = np.searchsorted(path.stroke, strokes)
        # In the order of time, which is the order of rounding.
        times = [np.arange(segments), opens - 0.2, opens - 0.1, np.append(opens[1:], segments) - 0.5]
        order = np.argsort(np.concatenate(times))

        def pack(*parts: Floats) -> Floats:
            return np.concatenate(parts)[order]

        def unpack(x: Floats) -> Actions:
            return Actions(*np.split(x[np.argsort(order)], segments + len(strokes) * np.arange(3)))

        def cost(x: Floats) -> float:
            return float(np.sum(rehearsal.errors_mm(unpack(x)) ** 2) + PULL**2 * np.sum((x - start) ** 2))

        def linearise(x: Floats) -> tuple[Floats, Floats]:
            errors = rehearsal.errors_mm(unpack(x))
            nudged = np.array([rehearsal.errors_mm(unpack(x + nudge)) for nudge in NUDGE * np.eye(len(x))])
            slopes = (nudged - errors) / NUDGE
            return slopes @ slopes.T + PULL**2 * np.eye(len(x)), slopes @ errors + PULL**2 * (x - start)

        step_ul, none = plunger.step_ul, np.zeros(len(strokes))
        most_ul = np.floor(plunger.max_rate_ul_s * path.length_mm / path.speed_mm_s / step_ul) * step_ul
        prime_ul = none + np.floor(plunger.max_prime_ul / step_ul) * step_ul
        low = pack(-most_ul, none + plunger.min_prime_steps * step_ul, none + MIN_DWELL_S, none)
        high = pack(most_ul, prime_ul, none + 2, prime_ul)
        start = np.clip(pack(first.volume_ul, first.prime_ul, first.dwell_s, first.retract_ul), low, high)
        x = minimise(cost, linearise, start, low, high, 10, lambda _: 0.0)[0]
        stepped = pack(np.ones(segments), none + 1, none, none + 1) > 0
        return Plan(unpack(round_to_steps(cost, linearise(x)[0], x, low, high, step_ul, stepped)))
