from dataclasses import replace

import cv2
import numpy as np
import pytest

from benchmarks.photos.prints import HARDSHIPS, awful, photograph, shape
from benchmarks.photos.render import Conditions
from tests.vision.pictures import even, printed, scored, statuses
from vision import CameraModel, Track, View, score

CORNER = Track.from_polylines([np.array([(0, 0), (10, 0), (10, 6)])], 1.5)
CLEAR_GEL = Conditions(bed=(170, 175, 180), absorption=0.05, rim=0.5, highlight=0.5)


@pytest.mark.parametrize("bead_px", [8, 13, 40, 200])
def test_a_plain_bead_reads_within_a_quarter_pixel(bead_px):
    photo = photograph(CORNER, seed=bead_px, bead_px=bead_px)
    assert np.abs(photo.errors_px(scored(photo))).max() < 0.25


@pytest.mark.parametrize("with_empty", [False, True])
@pytest.mark.parametrize("hardship", HARDSHIPS)
def test_a_hard_photo_reads_within_half_a_pixel(hardship, with_empty):
    photo = photograph(shape("square"), hardship, seed=3, bead_px=22)
    scoring = scored(photo, with_empty)
    assert scoring.seen_fraction > 0.8
    assert np.nanmean(np.abs(photo.errors_px(scoring))) < 0.5


@pytest.mark.parametrize(("bed", "ink"), [(255, 0), (0, 255), (120, 135)])
def test_a_drawn_bar_with_no_blur_or_noise_reads_exactly(bed, ink):
    image = np.full((200, 800), bed, np.uint8)
    image[90:110, 80:720] = ink
    scoring = score([View(image, CameraModel.ideal(20, (800, 200)))], shape("line"))
    assert [segment.width_mm for segment in scoring.segments] == pytest.approx([1.0] * 16, abs=0.005)


@pytest.mark.parametrize("times", [0.3, 0.6, 1.8, 2.6, 4])
def test_the_target_does_not_pull_the_reading(times):
    photo = printed(widths=even(0.8 * times), shift_mm=(0, 0.7), px_per_mm=20)
    for segment in scored(photo).segments:
        assert segment.error_mm == pytest.approx(0.8 * (times - 1), abs=0.02)


def test_reward_falls_from_one_with_the_error():
    rewards = [scored(printed(widths=even(width))).segments[5].reward for width in (0.8, 0.6, 1.0, 1.8)]
    assert rewards == pytest.approx([1, 0.75, 0.75, 0], abs=0.02)


@pytest.mark.parametrize("with_empty", [False, True])
def test_a_gap_is_a_width_of_zero(with_empty):
    photo = printed(widths=lambda along: np.where((along > 9) & (along < 15), 0, 0.8))
    scoring = scored(photo, with_empty)
    for segment in scoring.segments[5:7]:
        assert (segment.status, segment.width_mm, segment.gap, segment.reward) == ("gap", 0, 1, 0)
    assert 0.2 < scoring.segments[4].gap < 0.7
    assert set(statuses(scoring)[:4] + statuses(scoring)[8:]) == {"ok"}


def test_a_blob_is_flagged_and_measured():
    photo = printed(widths=lambda along: 0.8 + 1.2 * np.exp(-(((along - 17) / 1.5) ** 2)))
    scoring = scored(photo)
    assert scoring.segments[8].status == "blob"
    assert scoring.segments[8].width_mm == pytest.approx(photo.true_mm[8], abs=0.1)
    assert set(statuses(scoring)[:7] + statuses(scoring)[10:]) == {"ok"}


def test_a_bead_that_strays_left_has_a_positive_offset():
    straying = Track.from_polylines(
        [np.array([(-16, 0), (-6, 0), (-2, 0.3), (2, 0.3), (6, 0), (16, 0)])], 0.8
    )
    scoring = scored(replace(printed(straying), track=shape("line")))
    offsets = np.array([segment.offset_mm for segment in scoring.segments])
    assert offsets[7:9] == pytest.approx(0.3, abs=0.03)
    assert offsets[:4] == pytest.approx(0, abs=0.03)


@pytest.mark.parametrize("name", ["square", "zigzag", "spiral", "circle", "crossing", "dashes"])
def test_corners_and_crossings_are_no_errors(name):
    photo = printed(shape(name))
    scoring = scored(photo)
    assert set(statuses(scoring)) == {"ok"}
    assert np.abs(photo.errors_px(scoring)).max() < 0.4


def test_the_corner_of_a_clear_gel_is_no_gap():
    photo = printed(CORNER, even(1.5), CLEAR_GEL, px_per_mm=25)
    assert np.abs(photo.errors_px(scored(photo))).max() < 1


@pytest.mark.parametrize("name", ["line", "square", "zigzag"])
def test_a_first_print_that_starts_late_and_swings_is_read(name):
    photo = photograph(shape(name), "shadow", seed=5, widths=awful)
    scoring = scored(photo, with_empty=True)
    assert scoring.seen_fraction > 0.85
    assert np.nanmean(np.abs(photo.errors_px(scoring))) < 0.5


def test_a_line_across_the_path_is_no_blob():
    photo = printed(others=[Track.from_polylines([np.array([(1, -5), (1, 5)])], 0.8)])
    assert np.abs(photo.errors_px(scored(photo))).max() < 0.4


@pytest.mark.parametrize("with_empty", [False, True])
@pytest.mark.parametrize(
    "conditions", [Conditions(), Conditions(texture=0.1), Conditions(dust=20, scratches=1)]
)
def test_a_bare_bed_is_empty(conditions, with_empty):
    scoring = scored(printed(shape("square"), even(0), conditions), with_empty)
    assert scoring.is_empty
    assert scoring.seen_fraction > 0.9


def test_what_lies_outside_the_photo_is_unseen():
    photo = printed()
    half = photo.view.image[:, :368]
    camera = photo.view.camera.model_copy(update={"size_px": half.shape[1::-1]})
    scoring = scored(photo, image=half, camera=camera)
    assert statuses(scoring) == ["ok"] * 8 + ["unseen"] * 8
    assert scoring.segments[-1].width_mm is None
    assert scoring.segments[-1].reward is None
    assert scoring.error_mm < 0.01


@pytest.mark.parametrize("level", [0, 255])
def test_a_covered_stretch_is_unseen_and_no_gap(level):
    photo = printed(conditions=Conditions(bed=(140, 140, 140), ink=(60, 60, 60)))
    covered = cv2.rectangle(photo.view.image.copy(), (304, 0), (432, 300), (level,) * 3, -1)
    assert statuses(scored(photo, image=covered)) == ["ok"] * 6 + ["unseen"] * 4 + ["ok"] * 6


def test_glare_that_eats_one_edge_does_not_thin_the_bead():
    photo = printed(px_per_mm=16)
    y, x = np.indices(photo.view.image.shape[:2])
    glare = 420 * np.exp(-(((x - 368) / 70) ** 2) - ((y - 96) / 22) ** 2)
    scoring = scored(photo, image=np.clip(photo.view.image + glare[..., None], 0, 255).astype(np.uint8))
    assert scoring.seen_fraction > 0.6
    assert np.nanmax(np.abs(photo.errors_px(scoring))) < 1.5


def test_a_bead_too_small_to_see_says_so():
    scoring = scored(printed(px_per_mm=2))
    assert scoring.seen_fraction == 0
    assert not scoring.is_empty
    assert "under 2 px" in scoring.note


def test_the_cameras_bias_is_taken_off():
    photo = printed()
    camera = photo.view.camera.model_copy(update={"width_bias_mm": 0.1})
    assert scored(photo, camera=camera).segments[3].width_mm == pytest.approx(0.7, abs=0.01)


@pytest.mark.parametrize("seed", range(4))
def test_glitter_on_a_bare_bed_is_no_bead(seed):
    specks = np.random.default_rng(seed).standard_normal((240, 700))
    image = np.clip(40 + 900 * np.maximum(cv2.GaussianBlur(specks, (0, 0), 1.5) - 0.1, 0), 0, 255).astype(
        np.uint8
    )
    track = Track.from_polylines([np.array([(-8, 0), (8, 0)])], 1.0)
    scoring = score([View(image, CameraModel.ideal(30, (700, 240)))], track)
    assert not any(segment.width_mm for segment in scoring.segments)


def test_a_bead_that_broke_into_drops_has_gaps_all_along():
    scoring = scored(printed(widths=lambda along: np.where(along % 2 < 0.9, 0.7, 0)))
    assert statuses(scoring).count("gap") >= 14
    assert all(0.2 < segment.width_mm < 0.55 for segment in scoring.segments)
