"""Judging test lines from the photo of a simulated plate."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.window.plates import PlatePrinter
from drivers.sim import PASTES
from service.explore.lines import judge
from service.explore.space import Space
from service.settings import PrinterSettings

SPACE = Space(1.0, (4, 40), (0.25, 3), (0.2, 2), 0.4)
CLEAN, BROKEN, POOLED, TOO_HIGH = (20, 1, 0.4), (30, 0.3, 1), (10, 3, 0.2), (40, 0.3, 2)


def printer_of(paste):
    settings = PrinterSettings.model_validate({"port": "sim", "camera": {"size_px": [1200, 640]}})
    return PlatePrinter(settings, replace(PASTES[paste], bubbles_per_ml=0), SPACE)


def regimes(lines):
    return {(line.speed_mm_s, line.flow, line.standoff_mm): line.regime for line in lines}


def misprinted(plate, first, widths_mm, gaps):
    """With other measurements from the segment `first` on."""
    segments = list(plate.scoring.segments)
    for place, (width_mm, gap) in enumerate(zip(widths_mm, gaps, strict=True), first):
        segments[place] = segments[place].model_copy(update={"width_mm": width_mm, "gap": gap})
    return replace(plate, scoring=plate.scoring.model_copy(update={"segments": segments}))


def first_regimes(*plates):
    return [line.regime for line in judge(SPACE, plates)[0][:3]]


@pytest.fixture(scope="module")
def whole():
    """A control line and three clean ones, of 25 segments each. The last has twice the others' standoff."""
    printer = printer_of("syrup")
    printer.print(np.array([(5, 1, 0.4), (6, 1, 0.4), (14, 0.6, 0.8)], dtype=float))
    return printer.plates[0]


@pytest.mark.parametrize("paste", ["syrup", "clay"])
def test_each_regime_is_told_from_the_others_and_a_tip_too_high_is_broken(paste):
    printer = printer_of(paste)
    for _ in range(2):  # the second plate is primed by the lag that the first showed
        printer.print(np.array([CLEAN, BROKEN, POOLED, TOO_HIGH, (40, 1, 0.4)], dtype=float))
    found = regimes(printer.lines)
    assert [found[line] for line in (CLEAN, BROKEN, POOLED, TOO_HIGH)] == [
        "clean",
        "broken",
        "pooled",
        "broken",
    ]
    clean = next(line for line in printer.lines[5:] if line.speed_mm_s == 20)
    assert clean.width_mm == pytest.approx(1, abs=0.1)


def test_a_bubble_does_not_make_a_line_broken():
    printer = printer_of("lotion")
    printer.rig.force_bubble(after_ul=38, volume_ul=1.5)
    printer.print(np.array([CLEAN, (30, 1, 0.4)], dtype=float))
    plate = printer.plates[0]
    gaps = np.array([segment.gap for segment in plate.scoring.segments])
    assert gaps[plate.path.stroke == 1][12:-3].max() > 0.3
    assert [line.regime for line in printer.lines] == ["clean", "clean"]


def test_a_bubble_that_empties_much_of_a_line_leaves_the_rest_to_judge(whole):
    assert first_regimes(misprinted(whole, 25 + 11, [0] * 4, [1] * 4)) == ["clean"] * 3
    assert first_regimes(misprinted(whole, 25 + 8, [0] * 13, [1] * 13)) == [None, "clean", "clean"]


def test_a_small_gap_does_not_make_a_clean_bead_thinner(whole):
    before, after = (
        judge(SPACE, [plate])[0][0] for plate in (whole, misprinted(whole, 40, [0, 0.3], [1, 0.7]))
    )
    assert (after.regime, after.width_mm) == ("clean", pytest.approx(before.width_mm, rel=0.01))


def test_drops_that_lie_far_apart_are_a_broken_line(whole):
    assert first_regimes(misprinted(whole, 25, [0, 0, 0, 0, 1.5] * 5, [1, 1, 1, 1, 0.2] * 5))[0] == "broken"


def test_the_ripple_of_whole_motor_steps_is_not_a_pool():
    printer = printer_of("syrup")
    for _ in range(2):
        printer.print(np.array([(4, 0.25, 0.2), CLEAN]))
    widths_mm = [segment.width_mm for segment in printer.plates[1].scoring.segments[35:47]]
    assert np.median(np.abs(np.diff(widths_mm))) > 0.1 * np.mean(widths_mm)
    assert printer.lines[2].regime == "clean"


def test_a_rough_bead_is_a_pool_only_if_it_is_wide_enough_to_plough(whole):
    parting = misprinted(whole, 75, [0.5, 1.1] * 12, [0] * 24)
    ploughed = misprinted(whole, 25, [0.9, 1.3] * 12, [0] * 24)
    assert (first_regimes(parting)[2], first_regimes(ploughed)[0]) == ("broken", "pooled")


def test_lines_that_run_dry_are_broken_only_once_ink_has_followed(whole):
    dry = misprinted(whole, 50 + 16, [0] * 34, [1] * 34)
    assert first_regimes(dry) == ["clean", None, None]
    assert first_regimes(dry, replace(whole, episode=4)) == ["clean", None, None]
    assert first_regimes(dry, replace(whole, episode=2)) == ["clean", "broken", "broken"]


def test_dry_lines_after_a_dry_control_line_are_not_broken(whole):
    assert first_regimes(misprinted(whole, 0, [0] * 75, [1] * 75)) == [None, None, "clean"]


def test_a_stiff_paste_flows_from_the_start_of_the_plate_after_a_fast_line():
    printer = printer_of("putty")
    for _ in range(4):
        track = printer.print(np.array([(5, 1, 0.4), (10, 1, 0.4), CLEAN, (40, 1.5, 0.8)], dtype=float))
        control_mm = printer.rig.true_widths(track.start_mm, track.end_mm)[10:23]
        assert control_mm.mean() > 0.5
