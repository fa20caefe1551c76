"""Bayesian optimisation of a few global settings, one score a print: how such robots are tuned today."""

import warnings
from collections.abc import Sequence

import numpy as np

from benchmarks.planners.advance import advanced_actions
from optimizer.printing import Floats, ModelData, Observation, Path, Plan, Plunger

# Square roots of prime, advance and retract in seconds, so that thin pastes get their share; and flow.
LOW, HIGH = np.array([0.0, 0.0, 0.0, 0.8]), np.array([1.6, 1.8, 1.6, 1.2])
NOMINAL = (np.array([0.5**0.5, 0.0, 0.5**0.5, 1.0]) - LOW) / (HIGH - LOW)
TYPICAL = (np.array([0.5**0.5, 0.7**0.5, 0.5**0.5, 1.0]) - LOW) / (HIGH - LOW)


class GlobalSearch:
    """It starts as an operator would, with nominal flow and then a middling advance, not at random."""

    def __init__(self) -> None:
        self.tried: list[Floats] = []

    def learn(self, history: Sequence[Observation], previous: ModelData | None) -> ModelData:
        squares = [np.nan_to_num(each.width_mm - each.path.target_mm) ** 2 for each in history]
        return {"scores": [-float(np.log(np.mean(each) + 1e-9)) for each in squares]}

    def plan(self, model: ModelData | None, path: Path, plunger: Plunger, seed: int) -> Plan:
        scores = model["scores"] if model else []
        del self.tried[len(scores) :]
        self.tried.append((NOMINAL, TYPICAL)[len(scores)] if len(scores) < 2 else self._ask(scores, seed))
        prime, advance, retract, flow = LOW + self.tried[-1] * (HIGH - LOW)
        return Plan(advanced_actions(path, plunger, advance**2, 0.0, prime**2, retract**2, flow))

    def _ask(self, scores: list[float], seed: int) -> Floats:
        import torch
        from botorch.acquisition.logei import qLogNoisyExpectedImprovement
        from botorch.fit import fit_gpytorch_mll
        from botorch.models import SingleTaskGP
        from botorch.optim import optimize_acqf
        from gpytorch.mlls import ExactMarginalLogLikelihood

        torch.manual_seed(seed)
        tried = torch.tensor(np.array(self.tried))
        model = SingleTaskGP(tried, torch.tensor(scores, dtype=torch.double)[:, None])
        bounds = torch.tensor([[0.0] * 4, [1.0] * 4], dtype=torch.double)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
            acquisition = qLogNoisyExpectedImprovement(model, tried)
            best, _ = optimize_acqf(acquisition, bounds, q=1, num_restarts=4, raw_samples=128)
        return best[0].numpy()
