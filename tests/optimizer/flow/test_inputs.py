"""Bad input gets an error that names its cause, and odd input a sound answer."""

from dataclasses import replace

import numpy as np
import pytest

from optimizer.flow import FlowPlanner, check_model
from optimizer.printing import FitError, nominal_actions
from tests.optimizer.flow.plants import PLUNGER, Campaign, Plant, make_path, steps_path

PLANNER, PATH = FlowPlanner(), steps_path()
SEEN = Plant().observe(PATH, PLUNGER, nominal_actions(PATH))[0]


@pytest.fixture(scope="module")
def model():
    campaign = Campaign(PLANNER, Plant())
    for _ in range(2):
        campaign.print(PATH)
    return campaign.model


def assert_sound(plan, path, plunger=PLUNGER):
    actions, most_ul = plan.actions, plunger.max_rate_ul_s * path.length_mm / path.speed_mm_s
    assert (np.abs(actions.volume_ul) <= most_ul + 1e-9).all()
    assert (np.abs([actions.prime_ul, actions.retract_ul]) <= plunger.max_prime_ul + 1e-9).all()
    assert ((actions.dwell_s >= 0) & (actions.dwell_s < 5)).all()
    if band := plan.forecast:
        assert ((band.low_mm <= band.width_mm) & (band.width_mm <= band.high_mm)).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"width_mm": np.ones(39)}, "each of 40 segments"),
        ({"width_mm": np.full(40, np.inf)}, "width_mm must be finite"),
        ({"width_mm": -np.ones(40)}, "not negative"),
        ({"actions": replace(SEEN.actions, volume_ul=np.full(40, np.nan))}, "volume_ul must be finite"),
        ({"actions": replace(SEEN.actions, prime_ul=np.ones(2))}, "each of 1 strokes"),
        ({"actions": replace(SEEN.actions, dwell_s=-np.ones(1))}, "dwell_s"),
        ({"path": replace(PATH, speed_mm_s=np.zeros(40))}, "speed_mm_s must be positive"),
        ({"path": replace(PATH, stroke=np.arange(40))}, "stroke must count up"),
        ({"plunger": replace(PLUNGER, step_ul=0.0)}, "step_ul"),
        ({"plunger": replace(PLUNGER, fill=np.nan)}, "fill"),
    ],
)
def test_a_bad_print_is_refused(change, message):
    with pytest.raises(ValueError, match=message):
        PLANNER.learn([replace(SEEN, **change)], None)


def test_a_bad_path_is_refused(model):
    with pytest.raises(ValueError, match="target_mm must be finite"):
        PLANNER.plan(model, replace(PATH, target_mm=np.full(40, np.inf)), PLUNGER, 0)


def test_nothing_can_be_learned_from_nothing():
    with pytest.raises(ValueError, match="at least one print"):
        PLANNER.learn([], None)
    with pytest.raises(FitError, match="no segment"):
        PLANNER.learn([replace(SEEN, width_mm=np.full(40, np.nan))], None)


@pytest.mark.parametrize(
    "width_mm",
    [SEEN.width_mm, np.ones(40), np.zeros(40), np.full(40, 1e6), np.append(0.8, np.full(39, np.nan))],
    ids=["repeated", "constant", "dry", "huge", "one segment"],
)
def test_repeated_and_degenerate_measurements_give_a_plan_within_limits(width_mm):
    learned = PLANNER.learn([replace(SEEN, width_mm=width_mm)] * 3, None)
    assert_sound(PLANNER.plan(learned, PATH, PLUNGER, 0), PATH)


@pytest.mark.parametrize("seed", range(12))
def test_plans_keep_to_the_limits_of_any_plunger_on_any_path(model, seed):
    rng, count = np.random.default_rng(seed), (1, 2, 30, 130)[seed % 4]

    def spread(low, high, size=None):
        return np.exp(rng.uniform(np.log(low), np.log(high), size))

    strokes = np.cumsum(np.append(0, rng.random(count - 1) < 0.2))
    path = make_path(spread(0.1, 4, count), strokes, spread(0.05, 6, count), spread(1, 80, count))
    path = replace(path, turn_rad=rng.uniform(-np.pi, np.pi, count), acceleration_mm_s2=spread(50, 1e5))
    plunger = replace(
        PLUNGER, max_rate_ul_s=spread(1, 500), max_prime_ul=spread(0.1, 200), step_ul=spread(1e-3, 2)
    )
    for known in (None, model):
        assert_sound(PLANNER.plan(known, path, plunger, seed), path, plunger)


def test_a_numerical_failure_is_a_fit_error_and_leaves_the_last_model_usable(model, monkeypatch):
    def singular(*arguments):
        raise np.linalg.LinAlgError

    before = PLANNER.plan(model, PATH, PLUNGER, 0)
    with monkeypatch.context() as patch:
        patch.setattr(np.linalg, "inv", singular)
        with pytest.raises(FitError, match="could not be fitted"):
            PLANNER.learn([SEEN], model)
    assert (PLANNER.plan(model, PATH, PLUNGER, 0).actions.volume_ul == before.actions.volume_ul).all()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda model: [], "the model"),
        (lambda model: model | {"format": 2}, "format"),
        (lambda model: model | {"start": float("nan")}, "start"),
        (lambda model: model | {"root": model["root"][1:]}, "root"),
        (lambda model: model | {"parameters": model["parameters"] | {"log_gain": -50}}, "log_gain is out"),
        (lambda model: model | {"residual": model["residual"] | {"weights": [0.0]}}, "differ in size"),
    ],
)
def test_a_damaged_model_is_refused(model, damage, message):
    with pytest.raises(ValueError, match=message):
        check_model(damage(model))
