"""Pressure advance: the plunger runs ahead of the nominal volume by a multiple of the flow."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import least_squares

from benchmarks.planners.rehearsal import Rehearsal, within_limits
from optimizer.printing import Actions, Floats, ModelData, Observation, Path, Plan, Plunger, nominal_actions
from service.study import SimulatedLab


def advanced_actions(
    path: Path,
    plunger: Plunger,
    advance_s: float,
    lead_s: float,
    prime_s: float,
    retract_s: float,
    flow: float = 1.0,
) -> Actions:
    """`prime_s` and `retract_s` are on top of the advance, in seconds of the purge's flow; 0.5 is nominal."""
    nominal_ul, seconds = flow * nominal_actions(path).volume_ul, path.length_mm / path.speed_mm_s
    volumes, primes, retracts = [], [], []
    for stroke in range(len(path.travel_s)):
        own = path.stroke == stroke
        edges_s, total_ul = (np.append(0, np.cumsum(each[own])) for each in (seconds, nominal_ul))
        middles_s = (edges_s[1:] + edges_s[:-1]) / 2
        ahead_ul = np.interp(edges_s + lead_s, edges_s, total_ul)
        ahead_ul += advance_s * np.interp(edges_s + lead_s, middles_s, nominal_ul[own] / seconds[own])
        volumes.append(np.diff(ahead_ul))
        primes.append(ahead_ul[0])
        retracts.append(ahead_ul[-1] - total_ul[-1])
    flow_ul_s = path.purge.volume_ul / path.purge.duration_s
    actions = Actions(
        np.concatenate(volumes),
        np.array(primes) + prime_s * flow_ul_s,
        np.full(len(primes), lead_s),
        np.array(retracts) + retract_s * flow_ul_s,
    )
    return within_limits(actions, path, plunger)


class TunedAdvance:
    """Advance, lead, prime and retract, tuned on the true plant anew before every print.

    With `plain`, only advance and lead are tuned, and prime and retract stay as a slicer sends them.
    """

    def __init__(self, lab: SimulatedLab, plain: bool = False) -> None:
        self.lab, self.tuned = lab, 2 if plain else 4

    def learn(self, history: Sequence[Observation], previous: ModelData | None) -> ModelData:
        return {}

    def plan(self, model: ModelData | None, path: Path, plunger: Plunger, seed: int) -> Plan:
        return Plan(self.best(Rehearsal(self.lab), path, plunger))

    def best(self, rehearsal: Rehearsal, path: Path, plunger: Plunger) -> Actions:
        def actions(settings: Floats) -> Actions:
            return advanced_actions(path, plunger, *np.append(settings, [0.5, 0.5])[:4])

        def errors_mm(settings: Floats) -> Floats:
            return rehearsal.errors_mm(actions(settings))

        paste, tuned = self.lab.rig.paste, slice(self.tuned)
        starts = [
            np.array([paste.lag_s * times, paste.dead_time_s + 0.01, extra_s, extra_s])[tuned]
            for times in (0.7, 1.0, 1.5)
            for extra_s in (0.05, 0.5, paste.lag_s)
        ]
        start = min(starts, key=lambda settings: np.sum(errors_mm(settings) ** 2))
        bounds = np.array([[0, 0, -20, -20], [20, 2, 20, 20]])[:, tuned]
        return actions(
            least_squares(errors_mm, start, bounds=bounds, diff_step=1e-2, ftol=3e-3, max_nfev=20).x
        )
