"""The map on physics unlike the simulator's."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.window.formulas import settled_line
from optimizer.sampling import latin_hypercube
from service.explore.fastest import fastest
from service.explore.mapping import Map
from service.explore.space import Space
from service.explore.window import Regime

SPACE = Space(1.0, (4, 40), (0.25, 3), (0.4, 0.4), 0.4)
NONE = np.empty((0, 3))


def lines_at(settings, regime_of):
    widths_mm = 1.1 * SPACE.ideal_width_mm(np.array(settings))
    return [
        settled_line(setting, regime_of(*setting[:2]), width_mm)
        for setting, width_mm in zip(settings, widths_mm, strict=True)
    ]


def explored(regime_of, plates=6):
    lines = []
    for _ in range(plates):
        lines += lines_at(Map(SPACE, lines, 0).next_settings(8, NONE), regime_of)
    return lines


def share_wrong(known, regime_of):
    points = SPACE.at(latin_hypercube(2000, 3, np.random.default_rng(0)))
    mapped = np.array([*Regime])[known.chances(points).argmax(axis=1)]
    return np.mean(mapped != [regime_of(speed_mm_s, flow) for speed_mm_s, flow, _ in points])


def test_a_steep_cliff_is_followed_and_the_flow_allows_for_a_bead_that_spreads():
    def regime_of(speed_mm_s, flow):
        return "broken" if flow < speed_mm_s / 20 else "pooled" if flow > 2 else "clean"

    _, best = fastest(Map(SPACE, explored(regime_of), 0))
    assert 0.88 < best.flow < 0.92
    assert 11 < best.speed_mm_s <= 20 * best.flow


def test_a_bent_cliff_is_followed_whatever_the_seed_and_despite_a_misjudged_line():
    def regime_of(speed_mm_s, flow):
        least = 0.4 * np.exp(0.6 * np.log(speed_mm_s / 12) ** 2)
        return "broken" if flow < least else "pooled" if flow > 2 else "clean"

    lines = explored(regime_of) + lines_at([(35, 0.3, 0.4)], lambda *_: "pooled")
    assert max(share_wrong(Map(SPACE, lines, seed), regime_of) for seed in range(4)) < 0.05


@pytest.mark.parametrize("plates", [0, 1])
def test_a_plate_is_filled_from_ranges_that_hold_fewer_settings_than_it_has_lines(plates):
    narrow = replace(SPACE, speed_mm_s=(10, 10), flow=(1, 1.01))
    settings = Map(narrow, [], 0).next_settings(40 * plates, NONE)
    lines = lines_at(settings, lambda _, flow: "clean" if flow > 1.005 else "broken")
    flows = Map(narrow, lines, 0).next_settings(40, NONE)[:, 1]
    assert (len(flows), flows.min(), flows.max()) == (40, 1, 1.01)


def test_settings_that_a_line_vouches_for_come_before_faster_ones():
    slow = [(speed_mm_s, flow, 0.4) for speed_mm_s in (4, 8, 16) for flow in (0.3, 0.9, 2.5)]
    best, boldest = fastest(Map(SPACE, lines_at(slow, lambda *_: "clean"), 0))
    assert (best.tried, boldest.tried, boldest.speed_mm_s) == (True, False, 40)
    assert 15 < best.speed_mm_s <= 16


def test_nothing_is_recommended_where_no_line_was_clean():
    settings = Map(SPACE, [], 0).next_settings(12, NONE)
    assert fastest(Map(SPACE, lines_at(settings, lambda *_: "broken"), 0)) == (None, None)
