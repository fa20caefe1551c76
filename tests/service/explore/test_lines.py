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


def test_lines_that_run_dry_are_broken_only_once_ink_has_followed():
    printer = printer_of("syrup")
    tests = np.array([(5, 1, 0.4), (6, 1, 0.4), (7, 1, 0.4)], dtype=float)
    printer.print(tests)
    whole = printer.plates[0]
    clogged_from = np.flatnonzero(whole.path.stroke == 2)[16]
    segments = [
        segment.model_copy(update={"width_mm": 0.0, "gap": 1.0}) if place >= clogged_from else segment
        for place, segment in enumerate(whole.scoring.segments)
    ]
    dry = replace(whole, scoring=whole.scoring.model_copy(update={"segments": segments}))

    def first_plate(*plates):
        return [line.regime for line in judge(SPACE, plates)[0][:3]]

    assert first_plate(dry) == ["clean", None, None]
    assert first_plate(dry, replace(whole, episode=4)) == ["clean", None, None]
    assert first_plate(dry, replace(whole, episode=2)) == ["clean", "broken", "broken"]
