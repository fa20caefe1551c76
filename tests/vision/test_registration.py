from dataclasses import replace

import numpy as np
import pytest

from benchmarks.photos.cameras import askew
from benchmarks.photos.prints import lay, shape, wavy
from benchmarks.photos.render import Conditions, render
from tests.vision.pictures import even, printed, scored, statuses
from vision import CameraModel, Track, plan_tiles, score


def raster(pitch_mm, rows=6):
    corners = [(x, pitch_mm * row) for row in range(rows) for x in (0, 14)[:: -1 if row % 2 else 1]]
    return Track.from_polylines([np.array(corners)], 0.8)


def comb(pitch_mm, rows=6):
    return Track.from_polylines([np.array([(0, y), (14, y)]) for y in pitch_mm * np.arange(rows)], 0.8)


def lattice(pitch_mm):
    rows = [np.array([(0, y), (3 * pitch_mm, y)]) for y in pitch_mm * np.arange(4)]
    return Track.from_polylines(rows + [row[:, ::-1] for row in rows], 0.8)


@pytest.mark.parametrize(("shift_mm", "turn_deg"), [((2, -2), 3), ((-2, 0.4), -3), ((0, 0), 0)])
@pytest.mark.parametrize("name", ["line", "square", "zigzag", "comb"])
def test_the_shift_and_the_turn_are_found(name, shift_mm, turn_deg):
    scoring = scored(printed(shape(name), shift_mm=shift_mm, turn_deg=turn_deg))
    assert scoring.shift_mm == pytest.approx(shift_mm, abs=0.1)
    assert scoring.rotation_deg == pytest.approx(turn_deg, abs=0.1)
    assert set(statuses(scoring)) == {"ok"}


@pytest.mark.parametrize("conditions", [Conditions(), Conditions(highlight=0.6, shading=0.2, texture=0.05)])
@pytest.mark.parametrize("track", [raster(1.4), comb(1.4), comb(2, rows=12), lattice(2.2)])
def test_a_dense_print_is_read_on_its_own_rows(track, conditions):
    photo = printed(track, conditions=conditions, shift_mm=(0.4, -1.7), turn_deg=1)
    scoring = scored(photo)
    assert scoring.shift_mm == pytest.approx((0.4, -1.7), abs=0.15)
    assert scoring.seen_fraction > 0.9
    assert np.nanmean(np.abs(photo.errors_px(scoring))) < 0.4


@pytest.mark.parametrize("apart_mm", [1.4, 2.2])
def test_a_broken_line_is_not_exchanged_for_its_whole_neighbour(apart_mm):
    neighbours = Track.from_polylines([np.array([(-16, y), (16, y)]) for y in (-apart_mm, apart_mm)], 0.8)
    photo = printed(
        widths=lambda along: np.where(np.abs(along - 16) < 3, 0, 0.7), shift_mm=(0, 0.2), others=[neighbours]
    )
    scoring = scored(photo)
    assert statuses(scoring)[7:9] == ["gap", "gap"]
    assert scoring.segments[2].width_mm == pytest.approx(0.7, abs=0.02)


def test_a_late_start_is_no_shift():
    scoring = scored(printed(widths=lambda along: np.where(along < 2.5, 0, 0.8)))
    assert scoring.shift_mm == pytest.approx((0, 0), abs=0.05)
    assert statuses(scoring)[0] == "gap"


def test_an_earlier_print_on_the_path_is_not_taken_for_new_ink():
    scoring = scored(printed(widths=even(0), others=[shape("line")]), with_empty=True)
    assert not any(segment.width_mm for segment in scoring.segments)


def test_a_print_beyond_the_search_is_unseen_until_the_search_is_widened():
    photo = printed(shape("square"), shift_mm=(4.5, 0))
    assert scored(photo).seen_fraction == 0
    assert "from its place" in scored(photo).note
    assert score([photo.view], photo.track, search_mm=6).error_mm < 0.01


def test_a_path_outside_the_photo_says_so():
    assert "outside the photo" in scored(printed(), anchor_mm=(100.0, 0.0)).note


@pytest.mark.parametrize("seed", range(3))
def test_widths_hold_through_a_tilted_and_distorted_camera(seed):
    rng = np.random.default_rng(seed)
    camera, track = askew(rng), shape("zigzag")
    beads, true_mm = lay(track, wavy(rng, 0.8))
    view = render(beads, camera, Conditions(), anchor_mm=tuple(-np.array(camera.centre_mm)))
    assert [s.width_mm for s in score([view], track).segments] == pytest.approx(true_mm, abs=0.02)


def test_tiles_are_read_as_one_print():
    camera, track = CameraModel.ideal(16, (260, 200), offset_mm=(30, 0)), shape("zigzag")
    beads, true_mm = lay(replace(track, start_mm=track.start_mm + 1, end_mm=track.end_mm + 1), even(0.9))
    views = [render(beads, camera, Conditions(), anchor_mm=at) for at in plan_tiles(track.bounds_mm, camera)]
    scoring = score(views, track)
    assert len(views) == 6
    assert scoring.shift_mm == pytest.approx((1, 1), abs=0.02)
    assert [segment.width_mm for segment in scoring.segments] == pytest.approx(true_mm, abs=0.02)


@pytest.mark.parametrize("seed", range(12))
def test_any_picture_and_any_path_give_a_scoring(seed):
    rng = np.random.default_rng(seed)
    points = rng.uniform(-1, 1, (rng.integers(2, 6), 2)) * rng.choice([0.05, 3, 12])
    track = Track.from_polylines([np.repeat(points, 1 + seed % 2, axis=0)], rng.choice([0.2, 1, 4]))
    photo = printed(track, px_per_mm=12)
    image = [photo.view.image, rng.integers(0, 256, photo.view.image.shape, np.uint8), photo.view.image * 0]
    scoring = scored(photo, with_empty=seed % 4 == 0, image=image[seed % 3])
    assert len(scoring.segments) == len(track.target_mm)
    assert all(segment.width_mm is None or 0 <= segment.width_mm < 100 for segment in scoring.segments)
