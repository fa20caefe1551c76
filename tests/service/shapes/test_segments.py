import json

import numpy as np
import pytest
import shapely
from pytest import approx

from service.shapes import BUILTIN_SHAPES, Shape, ShapeError, Stroke, builtin_shape, segment


def cut(points, widths=np.nan, **defaults):
    return segment(Shape("test", (Stroke.through(points, widths),)), **defaults)


def resampled(corners, step_mm):
    return shapely.get_coordinates(shapely.segmentize(shapely.LineString(corners), step_mm))


def circle(radius_mm, points=2001):
    angles = np.linspace(0, 2 * np.pi, points)
    return radius_mm * np.column_stack([np.cos(angles), np.sin(angles)])


@pytest.mark.parametrize("name", BUILTIN_SHAPES)
def test_built_in_shapes_fit_and_survive_storage(name):
    shape = builtin_shape(name)
    assert shape.size_mm[0] <= 80 and shape.size_mm[1] <= 40
    stored = Shape.from_data(json.loads(json.dumps(shape.to_data(), allow_nan=False)))
    assert np.array_equal(segment(stored).end_mm, segment(shape).end_mm)
    assert np.array_equal(segment(stored).target_mm, segment(shape).target_mm)


def test_width_steps_is_forty_segments_whose_widths_win_over_the_default():
    segments = segment(builtin_shape("width-steps"), width_mm=3, speed_mm_s=7)
    assert segments.length_mm == approx(np.full(40, 2))
    assert set(segments.target_mm) == {0.6, 0.8, 1.0, 1.2, 1.4}
    assert set(segments.speed_mm_s) == {7}


def test_contexts_of_two_strokes():
    left_then_right = Stroke.through([(0, 0), (4, 0), (4, 2), (6, 2)], [0.5, np.nan, 0.7])
    shape = Shape.from_data(Shape("two", (left_then_right, Stroke.through([(9, 9), (9, 5)]))).to_data())
    segments = segment(shape, width_mm=0.9)
    assert segments.stroke.tolist() == [0, 0, 0, 0, 1, 1]
    assert segments.turn_rad == approx([0, 0, np.pi / 2, -np.pi / 2, 0, 0])
    assert segments.place == approx([1 / 8, 3 / 8, 5 / 8, 7 / 8, 1 / 4, 3 / 4])
    assert segments.target_mm == approx([0.5, 0.5, 0.9, 0.7, 0.9, 0.9])
    assert segments.shifted((10, -1)).bounds_mm == approx((10, -1, 19, 8))


@pytest.mark.parametrize("step_mm", [100, 0.7, 0.1, 0.01])
@pytest.mark.parametrize("degrees", [5, 20, 45, 90, 180])
def test_a_corner_ends_a_segment_however_densely_it_is_sampled(step_mm, degrees):
    angle = np.radians(degrees)
    segments = cut(resampled([(0, 0), (7, 0), (7 + 6 * np.cos(angle), 6 * np.sin(angle))], step_mm))
    assert segments.length_mm == approx([1.75] * 4 + [2] * 3)
    assert abs(segments.turn_rad[4]) == approx(angle)


def test_a_dense_taper_gives_whole_segments_and_keeps_its_step():
    x = np.linspace(0, 40, 801)
    widths = 0.6 + 0.01 * (x[:-1] + 0.025) + 0.1 * (x[:-1] > 12.99)
    segments = cut(np.column_stack([x, 0 * x]), widths)
    middles = (segments.start_mm + segments.end_mm)[:, 0] / 2
    assert segments.length_mm.min() > 1.8
    assert segments.target_mm == approx(0.6 + 0.01 * middles + 0.1 * (middles > 13), abs=1e-5)


def test_rounding_noise_and_repeated_points_make_no_corners():
    segments = cut(np.repeat(circle(20, 8001).round(2), 2, axis=0))
    assert segments.length_mm.min() > 1.7


@pytest.mark.parametrize("radius_mm", [0.3, 1, 3, 5, 9, 40])
def test_chords_are_about_as_long_as_the_tolerance_allows(radius_mm):
    lengths = cut(circle(radius_mm)).length_mm
    allowed = min(2.05, np.sqrt(8 * radius_mm * 0.05))
    assert 0.75 * allowed < lengths.min() <= lengths.max() <= allowed


@pytest.mark.parametrize("seed", range(20))
def test_segments_follow_any_path_without_a_break(seed):
    random = np.random.default_rng(seed)
    headings = np.cumsum(random.normal(0, random.choice([0.05, 0.3, 2]), 150))
    steps = random.exponential(random.choice([0.05, 0.5, 3]), (150, 1))
    points = np.cumsum(steps * np.column_stack([np.cos(headings), np.sin(headings)]), axis=0)
    segments = cut(points)
    printed = np.vstack([segments.start_mm[:1], segments.end_mm])
    assert shapely.hausdorff_distance(shapely.LineString(printed), shapely.LineString(points)) <= 0.05
    assert segments.start_mm[1:] == approx(segments.end_mm[:-1], abs=1e-3)
    assert printed[[0, -1]] == approx(points[[0, -1]])
    assert segments.length_mm.max() <= 2.5


@pytest.mark.parametrize(
    ("points", "defaults", "cause"),
    [
        ([(0, 0), (1e9, 0)], {}, "limit is 100 m"),
        ([(i * 0.3, i % 2) for i in range(60_000)], {}, "50,000 segments"),
        ([(0, 0), (0, 0)], {}, "too small"),
        ([(0, 0), (9, 0)], {"width_mm": 0}, "width must be"),
        ([(0, 0), (9, 0)], {"speed_mm_s": np.nan}, "speed must be"),
    ],
)
def test_absurd_input_is_refused(points, defaults, cause):
    with pytest.raises(ShapeError, match=cause):
        cut(points, **defaults)
