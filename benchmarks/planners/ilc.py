"""Iterative learning control: each segment's volume is corrected by the error seen a little later."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from scipy.optimize import minimize

from benchmarks.planners.rehearsal import Rehearsal, within_limits
from optimizer.printing import (
    Actions,
    Floats,
    ModelData,
    Observation,
    Path,
    Plan,
    Plunger,
    bead_area_mm2,
    nominal_actions,
)
from service.study import SimulatedLab


def corrected(
    actions: Actions, width_mm: Floats, path: Path, plunger: Plunger, gain: float, lead: float
) -> Actions:
    """`lead` counts segments. Errors that lie within it of a stroke's start go to the prime."""
    lacking = bead_area_mm2(path.target_mm, path.standoff_mm) - bead_area_mm2(width_mm, path.standoff_mm)
    lacking_ul = np.nan_to_num(lacking * path.length_mm)
    volume_ul, prime_ul = actions.volume_ul.copy(), actions.prime_ul.copy()
    for stroke in range(len(prime_ul)):
        own = path.stroke == stroke
        edges = np.arange(own.sum() + 1)
        early_ul = gain * np.interp(edges + lead, edges, np.append(0, np.cumsum(lacking_ul[own])))
        volume_ul[own] += np.diff(early_ul)
        prime_ul[stroke] += early_ul[0]
    return within_limits(Actions(volume_ul, prime_ul, actions.dwell_s, actions.retract_ul), path, plunger)


class TunedLearningControl:
    """Its gain and lead are those that give the best `judged_print` on the true plant."""

    def __init__(self, lab: SimulatedLab, judged_print: int = 3) -> None:
        self.lab, self.judged_print = lab, judged_print
        self.settings: Floats | None = None

    def learn(self, history: Sequence[Observation], previous: ModelData | None) -> ModelData:
        self.last = history[-1]
        return {"prints": len(history)}

    def plan(self, model: ModelData | None, path: Path, plunger: Plunger, seed: int) -> Plan:
        if model is None:
            return Plan(nominal_actions(path))
        if self.settings is None:
            self.settings = self._tune(path, plunger)
        return Plan(corrected(self.last.actions, self.last.width_mm, path, plunger, *self.settings))

    def _tune(self, path: Path, plunger: Plunger) -> Floats:
        """From the first print's real measurements, so that the virgin syringe's start is allowed for."""
        rehearsal = Rehearsal(self.lab)

        def final_error(settings: Floats) -> float:
            actions, width_mm = self.last.actions, self.last.width_mm
            for _ in range(self.judged_print - 1):
                actions = corrected(actions, width_mm, path, plunger, *settings)
                width_mm = path.target_mm + rehearsal.errors_mm(actions)
            return float(np.mean((width_mm - path.target_mm) ** 2))

        grid = [np.array(each) for each in product((0.5, 0.9, 1.6, 3.0), (0.3, 1.0, 2.0, 4.0))]
        start, bounds = min(grid, key=final_error), [(0, 20), (0, 20)]
        simplex = start * np.array([[1, 1], [1.3, 1], [1, 1.4]])
        options = {"maxfev": 20, "initial_simplex": simplex}
        return minimize(final_error, start, method="Nelder-Mead", bounds=bounds, options=options).x
