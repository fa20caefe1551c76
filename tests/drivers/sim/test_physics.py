import dataclasses
import math

import numpy as np
import pytest

from drivers.sim import (
    PASTES,
    Moves,
    Paste,
    RigSettings,
    SimCameraSettings,
    SimRig,
    SimulatorError,
    random_paste,
)
from tests.drivers.sim.strokes import (
    area_mm2,
    block,
    fine_widths,
    flat_rig,
    instant,
    lift,
    line,
    push,
    quiet,
    stroke,
    widths,
)

LONG = line(110)


def step_response(paste, ml=10):
    """The dead time and time constant of the bead after a 2% step of the plunger's speed."""
    rig = flat_rig(paste, syringe_ml=ml, bed_mm=(0, 0, 2000, 100))
    points = np.array([(0, 50), (1200, 50), (1500, 50)])
    rig.replay(stroke(points, area_mm2(1.0) * np.array([1, 1.02])))
    width = fine_widths(rig, (1199.9, 50), (1499.9, 50))
    risen = np.maximum.accumulate((width - width[0]) / (width[-1] - width[0]))
    early, late = np.interp(
        [1 - math.exp(-0.5), 1 - math.exp(-1.5)], risen, np.arange(len(risen)) / 100 - 0.005
    )
    return early - (late - early) / 2, late - early


@pytest.mark.parametrize("name", PASTES)
def test_each_paste_has_its_stated_lag_and_dead_time(name):
    dead_time_s, lag_s = step_response(quiet(name, creep_share=0), ml=10.45)  # 10 ml are left at the step
    assert lag_s == pytest.approx(PASTES[name].lag_s, rel=0.03)
    assert dead_time_s == pytest.approx(PASTES[name].dead_time_s, abs=0.015)


def test_lag_falls_as_the_syringe_empties():
    assert step_response(quiet(), ml=1)[1] < 0.65 * step_response(quiet())[1]


def test_creep_holds_the_flow_back_long_after_the_lag():
    def width_after_8_s(creep_share):
        rig = flat_rig(quiet(creep_share=creep_share))
        rig.replay(stroke(LONG))
        return widths(rig, LONG)[40]

    assert 0.01 < width_after_8_s(0) - width_after_8_s(0.3) < 0.06


@pytest.mark.parametrize("seed", range(8))
def test_volume_is_conserved_through_any_moves(seed):
    rng = np.random.default_rng(seed)
    rig = SimRig(RigSettings(dataclasses.replace(random_paste(rng), bubbles_per_ml=50), seed=seed))
    before, here, moves = rig.ink, (100, 100, 0.4), []
    for _ in range(60):
        there = (*(here[:2] + rng.uniform(-4, 4, 2)), rng.choice([0.1, 0.4, 0.4, 1.2, 3]))
        moves += [block(here, there, rng.uniform(-2, 8), rng.uniform(2, 60)), rng.exponential(0.2)]
        here = there
    rig.replay([*moves, 5000.0])
    assert sum(dataclasses.astuple(rig.ink)) == pytest.approx(sum(dataclasses.astuple(before)), abs=1e-6)
    pushed_ul = Moves.of(moves).plunger_mm.sum() * math.pi * 36
    assert before.barrel_ul - rig.ink.barrel_ul == pytest.approx(pushed_ul)
    assert rig.ink.laid_ul > 0.2 * pushed_ul


@pytest.mark.parametrize("name", PASTES)
@pytest.mark.parametrize(("width_mm", "speed"), [(0.5, 5), (0.5, 20), (2, 5), (2, 20)])
def test_ordinary_printing_settles_to_a_clean_bead_of_the_nominal_width(name, width_mm, speed):
    rig = flat_rig(quiet(name), bed_mm=(0, 0, 2000, 100))
    rig.replay(stroke([(0, 50), (100 * speed, 50)], area_mm2(width_mm), speed))
    assert fine_widths(rig, (100 * speed - 20, 50), (100 * speed, 50)) == pytest.approx(width_mm, rel=0.01)


def test_a_stretched_bead_breaks_into_drops_and_a_low_tip_smears():
    def profile(area, z):
        rig = flat_rig(quiet("syrup"))
        rig.replay(stroke(LONG, area, z=z))
        return fine_widths(rig, (150, 50), (200, 50))

    broken = profile(0.12, z=1.0)
    assert (broken == 0).mean() > 0.4
    assert broken.max() > 0.7
    assert profile(0.5, z=1.0) == pytest.approx(math.sqrt(4 * 0.5 / math.pi), rel=0.01)
    smeared = profile(0.3, z=0.15)
    assert smeared.std() > 0.2 * smeared.mean()
    assert smeared.mean() > 1.2 * 0.3 / 0.15


def test_a_corner_bulges_because_the_tip_slows():
    rig = flat_rig(quiet())
    a, corner, b = (10, 50, 0.4), (210, 50, 0.4), (210, 60, 0.4)
    area = area_mm2(1.0)
    rig.replay([block(a, corner, 200 * area, 20, exit=0), block(corner, b, 10 * area, 20, entry=0)])
    width = fine_widths(rig, (200, 50), (210, 50))
    assert width[0] == pytest.approx(1, abs=0.01)
    assert width[-1] > 1.3


def test_ink_at_rest_is_a_round_blob_that_counts_toward_the_segments_it_covers():
    rig, points = flat_rig(instant()), line(10)
    moves = stroke(points)
    rig.replay([*moves[:5], push(points[5], 1.0), 0.1, *moves[5:]])
    width = widths(rig, points)
    assert (width[1:] - 1).sum() * 2 * 0.4 == pytest.approx(1.0, rel=0.02)
    assert width[4] == pytest.approx(width[5], abs=0.25)
    assert width[[2, 3, 6, 7]] == pytest.approx(1, abs=0.002)


def test_ooze_while_lifted_lands_as_one_small_drop():
    rig = flat_rig(quiet())
    rig.replay([*stroke(LONG), lift(LONG[-1])])
    laid_ul = rig.ink.laid_ul
    rig.replay([60.0])
    assert rig.ink.laid_ul == laid_ul
    rig.replay([block((50, 90, 3), (50, 90, 0.4), 0, 10), 0.001])
    assert rig.ink.laid_ul - laid_ul == pytest.approx(rig.paste.drop_ul, rel=0.01)
    assert rig.ink.wasted_ul > 2


def test_an_empty_or_clogged_syringe_gives_nothing_until_it_is_seen_to():
    rig = flat_rig(quiet("syrup"), syringe_ml=0.04)
    rig.replay(stroke(LONG))
    assert widths(rig, LONG)[40] == pytest.approx(1, abs=0.01)
    assert widths(rig, LONG)[70:].max() < 0.01
    assert rig.ink.laid_ul == pytest.approx(40, abs=0.1)
    for clogged, expected_mm in ((True, 0), (False, 1)):
        rig.clear_bed()
        rig.refill()
        rig.clog(clogged)
        rig.replay(stroke(LONG[:30]))
        assert widths(rig, LONG)[20] == pytest.approx(expected_mm, abs=0.01)


def test_a_forced_bubble_leaves_a_gap_where_it_was_asked_for():
    rig = flat_rig(quiet("syrup"))
    rig.force_bubble(after_ul=100 * area_mm2(1.0))
    rig.replay(stroke(LONG))
    assert rig.bubbles == 1
    assert np.flatnonzero(widths(rig, LONG) < 0.2)[0] in (51, 52)


def test_noise_and_bubbles_come_at_their_stated_rates():
    rig = flat_rig(quiet("putty", noise=0.01), bed_mm=(0, 0, 4000, 100))
    rig.replay(stroke([(0, 50), (3000, 50)]))
    assert fine_widths(rig, (1000, 50), (3000, 50)).std() == pytest.approx(0.01 * area_mm2(1) / 0.4, rel=0.2)
    rig.load(quiet(bubbles_per_ml=100))
    rig.replay(stroke([(0, 60), (3000, 60)]))
    assert 80 < rig.bubbles < 140


def test_the_beds_height_changes_the_width():
    rig = flat_rig(quiet("syrup"), bed_z_mm=1, bed_tilt=(0.001, 0))
    rig.replay(stroke(LONG, z=1.4))
    assert rig.surface_z_mm(225, 0) == pytest.approx(1.1)
    assert widths(rig, LONG)[107] == pytest.approx(area_mm2(1) / 0.3 + 0.3 * (1 - math.pi / 4), rel=0.002)
    uneven = SimRig(RigSettings(quiet()))
    heights = [uneven.surface_z_mm(x, y) for x in range(0, 251, 5) for y in range(0, 251, 5)]
    assert np.abs(heights).max() == pytest.approx(0.02, rel=0.05)


def test_true_widths_belong_to_the_pass_that_followed_the_segment():
    rig = flat_rig(instant())
    square = np.array([(50, 50), (60, 50), (60, 60), (50, 60), (50, 50)])
    across = line(10, (55, 45), 90)
    rig.replay([*stroke(square, area_mm2(np.array([0.8, 1, 1.2, 1.4]))), *stroke(across, area_mm2(2))])
    assert widths(rig, square) == pytest.approx([0.8, 1, 1.2, 1.4], abs=0.02)
    assert widths(rig, square[::-1]) == pytest.approx(widths(rig, square)[::-1])
    assert widths(rig, across)[1:] == pytest.approx(2, abs=0.01)
    assert not widths(rig, square + 0.4).any()
    rig.clear_bed()
    assert not widths(rig, square).any()


def test_a_seed_decides_the_print_however_often_it_is_looked_at():
    def printed(seed, look):
        rig = SimRig(RigSettings(PASTES["caulk"], seed=seed))
        for move in stroke(LONG):
            rig.mechanics.execute(move)
            if look:
                widths(rig, LONG)
        return widths(rig, LONG)

    assert printed(1, True) == pytest.approx(printed(1, False), abs=1e-9)
    assert np.abs(printed(1, False) - printed(2, False)).max() > 0.01


def test_a_twin_replays_a_recording_without_noise_and_leaves_the_rig_alone():
    rig = SimRig(RigSettings(dataclasses.replace(PASTES["caulk"], bubbles_per_ml=0)))
    rig.replay([*stroke(line(20, (10, 20))), lift((50, 20))])
    before = rig.twin()
    with rig.recording() as recorded:
        for move in [push(LONG[0], 1), *stroke(LONG)]:
            rig.mechanics.execute(move)
    moves, ink = Moves.of(recorded), rig.ink

    def replayed(scale):
        twin = before.twin()
        twin.replay(moves.with_plunger(scale * moves.plunger_mm))
        assert not widths(twin, line(20, (10, 20))).any()
        return widths(twin, LONG)

    assert (replayed(1) == replayed(1)).all()
    assert 0.003 < (replayed(1) - widths(rig, LONG)).std() < 0.015
    assert replayed(1.5)[-1] - replayed(1)[-1] == pytest.approx(0.457, abs=0.03)
    assert moves.with_plunger(2 * moves.plunger_mm).duration_s[:2] == pytest.approx(
        moves.duration_s[:2] * (2, 1)
    )
    assert rig.ink == ink


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (lambda: Paste("odd", lag_s=math.nan), "lag_s"),
        (lambda: RigSettings(quiet(), bed_mm=(0, 0, 0, 10)), "bed_mm"),
        (lambda: SimCameraSettings(size_px=(10**5, 100)), "size_px"),
        (lambda: flat_rig(quiet()).refill(11), "refill"),
        (lambda: flat_rig(quiet()).replay([math.inf]), "finite"),
        (lambda: flat_rig(quiet()).true_widths([(0, 0)], [(1, 1), (2, 2)]), "shape"),
        (lambda: flat_rig(quiet()).camera.fail("foggy"), "blurred"),
        (lambda: Moves.of([1.0]).with_plunger([1, 2]), "one for each"),
    ],
)
def test_impossible_requests_name_their_cause(attempt, cause):
    with pytest.raises(SimulatorError, match=cause):
        attempt()
