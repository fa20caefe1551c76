"""The planners that a campaign may name."""

from collections.abc import Sequence

import numpy as np

from optimizer.delayed import ALGORITHMS
from optimizer.printing import Actions, ModelData, Observation, Path, Plan, Planner, Plunger, nominal_actions
from service.errors import InputError
from vision import Scoring
lazy from optimizer.delayed.planner import DelayedPlanner
lazy from optimizer.flow import FlowPlanner

DEFAULT_PLANNER = "flow"
PLANNERS = (DEFAULT_PLANNER, "nominal", *ALGORITHMS)


class NominalPlanner:
    """What a slicer sends. It learns nothing."""

    def learn(self, history: Sequence[Observation], previous: ModelData | None) -> ModelData:
        return {}

    def plan(self, model: ModelData | None, path: Path, plunger: Plunger, seed: int) -> Plan:
        return Plan(nominal_actions(path))


def check_planner(name: str) -> str:
    if name not in PLANNERS:
        raise InputError(f"There is no planner {name!r}. There are: {', '.join(PLANNERS)}.")
    return name


def planner_named(name: str) -> Planner:
    if check_planner(name) == "nominal":
        return NominalPlanner()
    if name == "flow":
        return FlowPlanner()

    return DelayedPlanner(name)


def observe(path: Path, plunger: Plunger, actions: Actions, scoring: Scoring) -> Observation:
    """A scored print as a planner takes it; what was not seen becomes NaN."""
    widths = np.array([segment.width_mm for segment in scoring.segments], dtype=float)
    rewards = np.array([segment.reward for segment in scoring.segments], dtype=float)
    return Observation(path, plunger, actions, widths, rewards)
