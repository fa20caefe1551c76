"""The `flow` planner behind the `Planner` protocol."""

from collections.abc import Sequence

import numpy as np
from pydantic import ValidationError

from optimizer.checks import check_actions, check_history, check_print
from optimizer.flow.exploring import exploring_actions
from optimizer.flow.forecasting import make_forecast
from optimizer.flow.learning import learn_model
from optimizer.flow.model import read_model
from optimizer.flow.planning import plan_actions
from optimizer.printing import Actions, FitError, Forecast, ModelData, Observation, Path, Plan, Plunger


class FlowPlanner:
    def learn(self, history: Sequence[Observation], previous: ModelData | None) -> ModelData:
        check_history(history)
        known = None if previous is None else read_model(previous)
        try:
            return learn_model(history, known).model_dump()
        except (np.linalg.LinAlgError, ValidationError) as error:
            raise FitError("The flow model could not be fitted to these measurements.") from error

    def plan(self, model: ModelData | None, path: Path, plunger: Plunger, seed: int) -> Plan:
        check_print(path, plunger)
        known = None if model is None else read_model(model)
        if known is None or not known.informed:
            return Plan(exploring_actions(path, plunger, seed, known.dry_prints if known else 0))
        actions = plan_actions(known, path, plunger)
        return Plan(actions, make_forecast(known, path, plunger, actions))


def forecast(model: ModelData, path: Path, plunger: Plunger, actions: Actions) -> Forecast:
    """The widths that any actions should give, such as those of nominal flow."""
    check_print(path, plunger)
    check_actions(path, actions)
    return make_forecast(read_model(model), path, plunger, actions)
