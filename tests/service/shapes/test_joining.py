import numpy as np
import pytest
from pytest import approx

from tests.service.shapes.drawings import noted, svg, travel_mm


def lines(pairs):
    return svg("".join(f'<path d="M{a[0]} {a[1]}L{b[0]} {b[1]}"/>' for a, b in pairs))


@pytest.mark.parametrize("count", [4, 60, 3000])
def test_shuffled_and_reversed_lines_become_one_closed_stroke(count):
    random = np.random.default_rng(count)
    angles = np.linspace(0, 2 * np.pi, count + 1)
    ring = (50 + 9 * np.column_stack([np.cos(angles), np.sin(angles)])).round(5)
    (stroke,) = lines(random.permutation(ring[i : i + 2]) for i in random.permutation(count)).strokes
    assert stroke.length_mm == approx(18 * count * np.sin(np.pi / count), rel=1e-4)
    assert stroke.points_mm[0].tolist() == stroke.points_mm[-1].tolist()


@pytest.mark.parametrize(("gap_mm", "strokes"), [(0.03, 1), (0.2, 2)])
def test_only_a_hairline_gap_is_closed(gap_mm, strokes):
    assert len(lines([((0, 0), (40, 0)), ((40 + gap_mm, 0), (80, 0))]).strokes) == strokes


def test_a_crossing_is_run_straight_through():
    shape = lines(((50, 50), end) for end in [(40, 50), (50, 40), (60, 50), (50, 60)])
    assert [np.hypot(*(s.points_mm[-1] - s.points_mm[0])) for s in shape.strokes] == approx([20, 20])


def test_a_line_on_its_copy_is_printed_once():
    shape = lines([((0, 0), (9, 0)), ((9, 0), (0, 0))])
    assert shape.length_mm == approx(9)
    assert noted(shape, "copy")


def test_scattered_dashes_keep_their_lines_and_lose_most_of_their_travel():
    starts = np.random.default_rng(0).uniform(0, 100, (300, 2)).round(2)
    shape = lines((start, start + np.array([0.5, 0])) for start in starts)
    assert sorted(s.points_mm[:, 0].min() for s in shape.strokes) == approx(sorted(starts[:, 0]))
    # The shortest tour of n random points in an area A is about 0.71 sqrt(nA); nearest neighbour gives 0.9.
    assert travel_mm(shape) < 0.8 * np.sqrt(300 * 100**2)


def test_shuffled_hatching_is_printed_back_and_forth():
    shape = lines(((0, 2 * row), (50, 2 * row)) for row in np.random.default_rng(0).permutation(30))
    assert shape.length_mm == approx(1500)
    assert travel_mm(shape) == approx(58)
