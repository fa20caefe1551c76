"""The delayed-context algorithms as planners: a level is a multiple of a segment's nominal flow."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict, replace

import numpy as np

from optimizer.delayed.algorithms import algorithm_named
from optimizer.delayed.ask_tell import DelayedOptimizer
from optimizer.delayed.checks import numbers
from optimizer.delayed.path_contexts import SMALLEST, durations_s, path_contexts
from optimizer.delayed.windows import PAD, Indices, window_steps
from optimizer.gp import Hyperparameters, fit_hyperparameters
from optimizer.printing import Floats, ModelData, Observation, Path, Plan, Plunger, nominal_actions

# Held as multiple − 1, so that the padding before the first segment is nominal flow.
LEVELS = np.array([1.0, 0.85, 1.15, 0.65, 1.35, 0.35, 1.7]) - 1
FIRST_LEVELS = LEVELS[:3]
WINDOW = 4
EDGES = "padded"
EXPLORATION = 0.3
LONGEST_EXPLORED = 60  # segments; the sd is the costly part, and a longer print varies enough by itself
PESSIMISM = 1.0  # in prior sds: a flow unlike any tried is likely to print worse than those did

KEPT_REWARDS = 600
KEPT_REWARDS_A_PRINT = 200
KEPT_PRINTS = 100
KEPT_STEPS = 20_000  # where whole prints are needed
DECIMALS = 4


class DelayedPlanner:
    """Chooses the segments' volumes; primes and retracts stay nominal.

    The model is the GP's hyperparameters and the newest prints. `per_step` and `whole_sequence` tie what they
    learn to a segment's number, so they keep the prints of the newest shape, and start afresh on another.
    """

    def __init__(self, algorithm: str) -> None:
        self._name = algorithm
        self._algorithm = algorithm_named(algorithm)
        self._one_shape = self._algorithm.gp_per_step or self._algorithm.span == "sequence"

    def learn(self, history: Sequence[Observation], previous: ModelData | None) -> ModelData:
        measured = [observation for observation in history if not np.isnan(_rewards(observation)).all()]
        if not measured:
            return previous if previous and self._made(previous) else {"algorithm": self._name, "prints": []}
        shape = self._shape(measured[-1].path)
        prints = self._newest_prints(measured, shape)
        rows = [self._algorithm.rows(*_arrays(kept), WINDOW, EDGES) for kept in prints]
        fitted = fit_hyperparameters(
            np.concatenate([X for X, _, _ in rows]), np.concatenate([y for _, y, _ in rows])
        )
        fitted = replace(fitted, mean=fitted.mean - PESSIMISM * fitted.variance**0.5)
        return {
            "algorithm": self._name,
            "shape": shape,
            "hyperparameters": asdict(fitted) | {"lengthscale": fitted.lengthscale.tolist()},
            "prints": prints,
        }

    def plan(self, model: ModelData | None, path: Path, plunger: Plunger, seed: int) -> Plan:
        if model and self._made(model) and model["prints"] and model["shape"] == self._shape(path):
            optimizer = DelayedOptimizer(
                self._name,
                LEVELS,
                WINDOW,
                EDGES,
                EXPLORATION if len(path.length_mm) <= LONGEST_EXPLORED else 0.0,
                seed=seed,
                hyperparameters=Hyperparameters(**model["hyperparameters"]),
            )
            for kept in model["prints"]:
                optimizer.tell(*_arrays(kept))
            levels = optimizer.ask(self._contexts(path))
        else:
            levels = np.random.default_rng(seed).choice(FIRST_LEVELS, len(path.length_mm))
        nominal = nominal_actions(path)
        volume_ul = np.minimum((1 + levels) * nominal.volume_ul, plunger.max_rate_ul_s * durations_s(path))
        prime_ul = np.minimum(nominal.prime_ul, plunger.max_prime_ul)
        return Plan(replace(nominal, volume_ul=volume_ul, prime_ul=prime_ul, retract_ul=prime_ul))

    def _made(self, model: ModelData) -> bool:
        return model.get("algorithm") == self._name

    def _shape(self, path: Path) -> str:
        if not self._one_shape:
            return "any"
        columns = np.array([path.length_mm, path.speed_mm_s, path.target_mm, path.turn_rad, path.stroke])
        return hashlib.sha256(np.rint(1000 * columns).astype("<i8").tobytes()).hexdigest()[:16]

    def _contexts(self, path: Path) -> Floats:
        # Within one shape a segment's contexts never vary, so they would tell the GP nothing.
        needed = self._algorithm.sees_contexts and not self._one_shape
        return path_contexts(path).round(2) if needed else np.empty((len(path.length_mm), 0))

    def _newest_prints(self, history: Sequence[Observation], shape: str) -> list[ModelData]:
        prints: list[ModelData] = []
        room = KEPT_STEPS if self._one_shape else KEPT_REWARDS
        for observation in reversed(history):
            if self._shape(observation.path) != shape:
                continue
            nominal_ul = np.maximum(nominal_actions(observation.path).volume_ul, SMALLEST)
            levels = (observation.actions.volume_ul / nominal_ul - 1).round(DECIMALS)
            rewards, steps = _rewards(observation), np.arange(len(levels))
            if not self._one_shape:
                rewards, steps = _thinned(rewards, min(room, KEPT_REWARDS_A_PRINT), len(prints))
            prints.append(
                {
                    "contexts": self._contexts(observation.path)[steps].tolist(),
                    "levels": levels[steps].tolist(),
                    "rewards": [
                        None if np.isnan(reward) else float(f"{reward:.5g}") for reward in rewards[steps]
                    ],
                }
            )
            room -= len(steps) if self._one_shape else int(np.count_nonzero(~np.isnan(rewards)))
            if room <= 0 or len(prints) == KEPT_PRINTS:
                break
        return prints[::-1]


def _rewards(observation: Observation) -> Floats:
    segments = (len(observation.path.length_mm),)
    rewards = numbers("rewards", observation.reward, allow_nan=True)
    if rewards.shape != segments or numbers("volumes", observation.actions.volume_ul).shape != segments:
        raise ValueError(f"A print of {segments[0]} segments needs as many rewards and volumes.")
    return rewards


def _thinned(rewards: Floats, most: int, seed: int) -> tuple[Floats, Indices]:
    """At most that many rewards, and their windows' steps. Joined up, those steps give the same rows."""
    chosen = np.random.default_rng(seed).permutation(np.flatnonzero(~np.isnan(rewards)))[:most]
    kept = np.full(len(rewards), np.nan)
    kept[chosen] = rewards[chosen]
    return kept, np.setdiff1d(window_steps(len(rewards), WINDOW, EDGES)[chosen], [PAD])


def _arrays(kept: ModelData) -> tuple[Floats, Floats, Floats]:
    return np.array(kept["contexts"]), np.array(kept["levels"]), np.array(kept["rewards"], dtype=float)
