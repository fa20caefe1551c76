import json
import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from optimizer.delayed import ALGORITHMS, planner
from optimizer.delayed.path_contexts import path_contexts
from optimizer.delayed.planner import DelayedPlanner
from optimizer.gp import Hyperparameters
from optimizer.printing import Observation, Path, Plunger, Purge, nominal_actions
from tests.optimizer.delayed.reference import window_rows

PLUNGER = Plunger(max_rate_ul_s=50, prime_rate_ul_s=50, max_prime_ul=20, step_ul=0.07)


def wavy_path(segments, period=9):
    steps = np.arange(segments)
    return Path(
        length_mm=np.full(segments, 2.0),
        speed_mm_s=np.full(segments, 10.0),
        target_mm=1 + 0.25 * np.sin(2 * np.pi * steps / period),
        turn_rad=np.zeros(segments),
        stroke=steps * 2 // segments,
        travel_s=np.ones(min(2, segments)),
        standoff_mm=0.4,
        acceleration_mm_s2=500,
        purge=Purge(2, 7.3, 2, 2),
    )


def printed(path, actions):
    """A paste that comes out short, and half a segment late. One segment cannot be seen."""
    pushed_ul = np.append(1.46 / 2, actions.volume_ul)
    share = 0.72 * (pushed_ul[1:] + pushed_ul[:-1]) / 2 / nominal_actions(path).volume_ul
    reward = -np.abs(share - 1)
    reward[5:6] = np.nan
    return Observation(path, PLUNGER, actions, share * path.target_mm, reward)


def campaign(algorithm, paths):
    chosen, history, model = DelayedPlanner(algorithm), [], None
    for seed, path in enumerate(paths):
        if history:
            model = json.loads(json.dumps(chosen.learn(history, model), allow_nan=False))
        history.append(printed(path, chosen.plan(model, path, PLUNGER, seed).actions))
    return history, model


@pytest.fixture
def unfitted(monkeypatch):
    """For tests of what is kept and planned, which a real fit would only slow down."""
    fits = []

    def guess(X, y):
        fits.append((X, y))
        return Hyperparameters(np.ones(X.shape[1]), 0.1, 0.01, float(y.mean()))

    monkeypatch.setattr(planner, "fit_hyperparameters", guess)
    return fits


def test_exact_learns_a_paste_and_carries_it_to_a_new_shape():
    new = wavy_path(30, period=7)
    history, _ = campaign("exact", [wavy_path(30)] * 4 + [new])
    assert -np.nanmean(history[-1].reward) < -0.5 * np.nanmean(printed(new, nominal_actions(new)).reward)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_plans_stay_within_the_limits_as_shapes_change(algorithm, unfitted):
    paths = [wavy_path(12), wavy_path(12), wavy_path(1), wavy_path(12, period=5), wavy_path(12)]
    history, model = campaign(algorithm, paths)
    for observation in history:
        multiples = observation.actions.volume_ul / nominal_actions(observation.path).volume_ul
        assert np.isclose(multiples[:, None], 1 + planner.LEVELS).any(axis=1).all()
    weak = replace(PLUNGER, max_rate_ul_s=2.0, max_prime_ul=0.5)
    actions = DelayedPlanner(algorithm).plan(model, paths[3], weak, 0).actions
    assert actions.volume_ul.max() == pytest.approx(0.4)
    assert list(actions.prime_ul) == list(actions.retract_ul) == [0.5, 0.5]


@pytest.mark.parametrize("algorithm", ["per_step", "whole_sequence"])
def test_one_shape_algorithms_use_only_prints_of_that_shape(algorithm, unfitted):
    first, second, chosen = wavy_path(12), wavy_path(12, period=5), DelayedPlanner(algorithm)
    history, _ = campaign(algorithm, [first, second, first])
    model = chosen.learn(history, None)
    assert model == chosen.learn(history[::2], None)
    planned, fresh = (chosen.plan(known, second, PLUNGER, 3).actions.volume_ul for known in (model, None))
    assert (planned == fresh).all()


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("segments", [40, 2000])
def test_the_model_stays_small(algorithm, segments, unfitted):
    path, chosen = wavy_path(segments), DelayedPlanner(algorithm)
    history = [printed(path, chosen.plan(None, path, PLUNGER, seed).actions) for seed in range(150)]
    assert len(json.dumps(chosen.learn(history, None))) < 500_000


def test_a_thinned_print_gives_rows_of_the_whole_print(unfitted):
    history, _ = campaign("exact", [wavy_path(900)])
    DelayedPlanner("exact").learn(history, None)
    ((X, y),), (observation,) = unfitted, history
    levels = observation.actions.volume_ul / nominal_actions(observation.path).volume_ul - 1
    whole = np.column_stack(
        [window_rows(path_contexts(observation.path), levels, planner.WINDOW, "padded"), observation.reward]
    )
    assert len(y) == planner.KEPT_REWARDS_A_PRINT
    assert (np.nanmin(np.abs(np.column_stack([X, y])[:, None] - whole).max(axis=2), axis=1) < 0.006).all()


def test_with_nothing_measured_the_previous_model_stands(unfitted):
    history, model = campaign("greedy", [wavy_path(8)] * 2)
    unseen = replace(history[0], reward=np.full(8, np.nan))
    assert DelayedPlanner("greedy").learn([unseen], model) == model
    other = DelayedPlanner("memoryless")
    for foreign in (model, other.learn([], model), {"lag_s": 1.0}):
        planned, fresh = (other.plan(known, unseen.path, PLUNGER, 0).actions for known in (foreign, None))
        assert (planned.volume_ul == fresh.volume_ul).all()


@pytest.mark.parametrize(("reward", "message"), [(np.zeros(7), "8 segments"), (np.full(8, np.inf), "finite")])
def test_bad_rewards_are_named(reward, message):
    history, _ = campaign("exact", [wavy_path(8)])
    with pytest.raises(ValueError, match=message):
        DelayedPlanner("exact").learn([replace(history[0], reward=reward)], None)


def test_names_need_no_numpy_and_plans_no_torch(unfitted):
    jobs = [(name, campaign(name, [wavy_path(8)] * 2)[1], wavy_path(8), PLUNGER) for name in ALGORITHMS]
    script = """
import pickle, sys
from optimizer.delayed import ALGORITHMS
assert "numpy" not in sys.modules
from optimizer.delayed.planner import DelayedPlanner
for name, *arguments in pickle.load(sys.stdin.buffer):
    DelayedPlanner(name).plan(*arguments, 0)
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], input=pickle.dumps(jobs), check=True)
