"""What the planner achieves on syringes whose physics are not the simulated rig's."""

import json
from dataclasses import replace

import numpy as np
import pytest

from optimizer.flow import FlowPlanner, check_model, describe, forecast
from optimizer.printing import nominal_actions
from tests.optimizer.flow.plants import PLANTS, PLUNGER, Campaign, Plant, dashes_path, make_path, steps_path

STEPS, DASHES = steps_path(), dashes_path()
HALF_A_STEP_MM = PLUNGER.step_ul / 2 / (2.0 * 0.4)  # of one segment's width; a thin paste shows every step


def trained(name="yield stress", prints=3, path=STEPS, plunger=PLUNGER, **physics):
    campaign = Campaign(FlowPlanner(), Plant(**PLANTS[name] | physics), plunger)
    return campaign, [campaign.print(path) for _ in range(prints)]


def nominal_error_mm(name, path=STEPS, plunger=PLUNGER):
    plant = Plant(**PLANTS[name])
    return [plant.observe(path, plunger, nominal_actions(path))[1] for _ in range(3)][-1]


@pytest.mark.parametrize("name", PLANTS)
def test_the_third_print_is_good_and_so_is_the_first_of_another_shape(name):
    campaign, errors_mm = trained(name)
    assert errors_mm[2] < nominal_error_mm(name) / 5
    # A stroke no longer than the dead time can only be fed by its prime, so that plant gets a long one.
    other = make_path(DASHES.target_mm, speed_mm_s=6.0) if name == "long dead time" else DASHES
    assert campaign.print(other) < max(nominal_error_mm(name, other) / 5, HALF_A_STEP_MM / 2)


@pytest.mark.parametrize("name", ["linear", "yield stress"])
def test_coarse_motor_steps_are_planned_for(name):
    coarse = replace(PLUNGER, step_ul=0.28)
    campaign, errors_mm = trained(name, plunger=coarse)
    assert errors_mm[2] < nominal_error_mm(name, plunger=coarse) / 5
    steps = campaign.plan.actions.volume_ul / coarse.step_ul
    assert steps == pytest.approx(steps.round())


def test_a_head_that_does_not_slow_at_corners_as_its_settings_say_is_learned():
    turns = np.where(np.arange(40) % 5 == 4, 2.0, 0.0)
    path = replace(STEPS, turn_rad=turns, acceleration_mm_s2=200.0)  # the plant heeds neither
    assert trained(path=path, blob=0.0)[1][2] < nominal_error_mm("yield stress") / 10


def test_the_first_print_varies_the_flow_about_nominal_by_its_seed():
    first, again, other = (FlowPlanner().plan(None, STEPS, PLUNGER, seed) for seed in (1, 1, 2))
    ratio = first.actions.volume_ul / nominal_actions(STEPS).volume_ul
    assert set(ratio.round(6)) == {0.7, 1.3}
    assert first.forecast is None
    assert (first.actions.volume_ul == again.actions.volume_ul).all()
    assert (first.actions.volume_ul != other.actions.volume_ul).any()


def test_a_step_in_width_between_very_short_segments_is_followed():
    campaign, _ = trained("linear", dead_s=0.0, plunger=replace(PLUNGER, max_rate_ul_s=400, step_ul=0.005))
    path = make_path(np.repeat([0.7, 1.2], [31, 29]), length_mm=0.25)
    width_mm = campaign.planner.plan(campaign.model, path, campaign.plunger, 0).forecast.width_mm
    assert np.abs(width_mm - path.target_mm)[np.r_[10:29, 33:50]].max() < 0.06


def test_a_long_shape_is_planned_well_across_its_windows():
    campaign, _ = trained()
    path = make_path(0.9 + 0.3 * np.sin(np.arange(600) / 4), np.arange(600) // 150)
    assert campaign.print(path) < 0.02
    assert campaign.print(STEPS) < 0.02  # it learned from the first part of that print alone


def bubble(width_mm):
    return np.where(np.isin(np.arange(len(width_mm)), [18, 19, 20]), 0.0, width_mm)


SPOILS = {
    "bubble": bubble,
    "wild segment": lambda width_mm: np.where(np.arange(len(width_mm)) == 9, 12.0, width_mm),
    "wrong scale": lambda width_mm: 1.3 * width_mm,
    "noise": lambda width_mm: np.random.default_rng(0).uniform(0, 2, len(width_mm)),
    "half unseen": lambda width_mm: np.where(np.arange(len(width_mm)) % 2, np.nan, width_mm),
    "unseen": lambda width_mm: np.nan * width_mm,
    "no ink": lambda width_mm: 0 * width_mm,
}


@pytest.mark.parametrize("spoil", SPOILS)
def test_one_bad_print_does_not_spoil_the_next_plan(spoil):
    campaign, errors_mm = trained()
    campaign.print(STEPS, SPOILS[spoil])
    assert campaign.print(STEPS) < 1.5 * errors_mm[-1]
    assert describe(campaign.model).prints_since_change is None


def test_a_bubble_in_the_very_first_print_is_survived():
    campaign, _ = trained(prints=0)
    campaign.print(STEPS, bubble)
    campaign.print(STEPS)
    assert campaign.print(STEPS) < nominal_error_mm("yield stress") / 5


@pytest.mark.parametrize("change", [{"store_s": 2.4}, {"store_s": 0.27}, {"gain": 0.7}, {"dead_s": 0.3}])
def test_a_changed_material_is_relearned_within_three_prints(change):
    campaign, _ = trained("linear", prints=5)
    campaign.plant = replace(campaign.plant, **change)
    errors_mm = [campaign.print(STEPS) for _ in range(3)]
    assert errors_mm[0] > 0.06
    assert errors_mm[2] < 0.025


@pytest.mark.parametrize("store_s", [2.4, 0.27])
def test_a_clearly_different_lag_is_believed_after_one_print(store_s):
    campaign, _ = trained("linear", prints=5)
    campaign.plant = replace(campaign.plant, store_s=store_s)
    first_mm, second_mm = campaign.print(STEPS), campaign.print(STEPS)
    assert describe(campaign.model).prints_since_change == 2
    assert second_mm < first_mm / 4


def test_it_follows_an_emptying_syringe_and_its_refill():
    campaign, _ = trained("linear", prints=0, store_s=1.2)
    errors_mm = []
    for load, fill in [*((0, fill) for fill in np.linspace(1, 0.1, 14)), (1, 1.0), (1, 0.95)]:
        campaign.plunger = replace(PLUNGER, fill=fill, load=load)
        campaign.plant.store_s = 0.5 + 0.7 * fill
        errors_mm.append(campaign.print(STEPS))
    assert max(errors_mm[3:-2]) < 0.012
    assert errors_mm[-2] < 0.04
    assert errors_mm[-1] < 0.012
    assert describe(campaign.model).prints_since_change is None


def test_dry_prints_make_it_push_harder_until_ink_comes():
    campaign, _ = trained("linear", prints=1, stored_ul=-45.0)
    assert not describe(campaign.model).informed
    errors_mm = [campaign.print(STEPS) for _ in range(4)]
    assert describe(campaign.model).informed
    assert errors_mm[-1] < 0.03


def test_a_model_from_another_set_up_is_a_good_start_and_is_then_outgrown():
    old, _ = trained("linear")
    new = Campaign(FlowPlanner(), Plant(store_s=1.1), model=old.model)
    errors_mm = [new.print(STEPS) for _ in range(3)]
    assert errors_mm[0] < nominal_error_mm("linear") / 2
    assert errors_mm[2] < 0.012
    assert describe(new.model).prints == 3


def test_a_model_is_plain_data_and_can_be_rebuilt_from_the_measurements():
    campaign, _ = trained()
    stored = check_model(json.loads(json.dumps(campaign.model, allow_nan=False)))
    kept, same = (campaign.planner.plan(each, DASHES, PLUNGER, 0) for each in (campaign.model, stored))
    assert (kept.actions.volume_ul == same.actions.volume_ul).all()
    campaign.model = campaign.planner.learn(campaign.history, None)
    assert campaign.print(DASHES) < 0.015


def test_the_band_covers_about_nine_in_ten_measurements():
    inside = []
    for name, noise_mm, bed_mm in [("linear", 0.008, 0.01), ("creep", 0.04, 0.0), ("stiff", 0.015, 0.02)]:
        campaign, _ = trained(name, prints=2, noise_mm=noise_mm, bed_mm=bed_mm)
        for path in [STEPS, DASHES] * 4:
            campaign.print(path)
            band, width_mm = campaign.plan.forecast, campaign.history[-1].width_mm
            inside += list((band.low_mm <= width_mm) & (width_mm <= band.high_mm))
    assert 0.85 <= np.mean(inside) <= 0.95


def test_any_actions_can_be_forecast():
    campaign, _ = trained()
    actions = nominal_actions(DASHES)
    expected = forecast(campaign.model, DASHES, PLUNGER, actions)
    true_mm = campaign.plant.widths(DASHES, PLUNGER, actions)[0]
    assert np.abs(true_mm - DASHES.target_mm).mean() > 0.2
    assert np.abs(true_mm - expected.width_mm).mean() < 0.03


def test_a_target_past_the_plungers_limit_is_reported_and_the_limit_is_kept():
    campaign, _ = trained("linear")
    assert not campaign.plan.forecast.unreachable.any()
    slow, path = replace(PLUNGER, max_rate_ul_s=5.0), make_path(np.repeat([0.8, 2.0, 0.8], 20))
    plan = campaign.planner.plan(campaign.model, path, slow, 0)
    assert np.abs(plan.actions.volume_ul).max() <= 5.0 * 0.2
    assert plan.forecast.unreachable[22:38].all()
    assert not plan.forecast.unreachable[:8].any()
    assert not plan.forecast.unreachable[-8:].any()
    assert plan.forecast.high_mm[30] < 2.0


def test_the_summary_states_the_true_lag_dead_time_and_gain():
    campaign, _ = trained("linear", prints=1, store_s=1.5, dead_s=0.2, gain=0.8)
    early = describe(campaign.model)
    for _ in range(4):
        campaign.print(STEPS)
    late = describe(campaign.model)
    for name, truth in {"lag_s": 1.5, "dead_time_s": 0.2, "flow_gain": 0.8}.items():
        before, after = getattr(early, name), getattr(late, name)
        assert after.value == pytest.approx(truth, rel=0.06)
        assert after.low <= truth <= after.high
        assert after.high - after.low < before.high - before.low
    assert (late.prints, late.segments) == (5, 200)
