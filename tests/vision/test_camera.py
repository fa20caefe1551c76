import numpy as np
import pytest

from benchmarks.photos.cameras import askew
from vision import CameraModel, PhotoError, ResolutionError, View, check_resolution, plan_tiles


def test_x_is_right_and_y_is_up_from_the_offset():
    camera = CameraModel.ideal(10, (101, 51), offset_mm=(30, 0))
    assert camera.to_px(np.array([(30, 0), (31, 2)])).tolist() == [[50, 25], [60, 5]]
    assert camera.px_per_mm == 10
    assert camera.field_mm == pytest.approx((24.95, -2.55, 35.05, 2.55))


@pytest.mark.parametrize("seed", range(4))
def test_pixels_and_millimetres_are_inverses_also_after_storage(seed):
    camera = askew(np.random.default_rng(seed))
    stored = CameraModel.model_validate_json(camera.model_dump_json())
    pixels = np.random.default_rng(seed).uniform(0, camera.size_px, (50, 2))
    assert stored.to_px(camera.to_mm(pixels)) == pytest.approx(pixels, abs=0.01)


@pytest.mark.parametrize("seed", range(4))
def test_tiles_show_every_point_with_a_margin(seed):
    rng = np.random.default_rng(seed)
    camera = askew(rng)
    points = rng.uniform((7.1, 17.1), (132.9, 92.9), (500, 2))
    image = np.zeros(camera.size_px[::-1], np.uint8)
    views = [View(image, camera, anchor) for anchor in plan_tiles((10, 20, 130, 90), camera)]
    assert np.max([view.inset_px(view.to_px(points)) for view in views], axis=0).min() > -0.5


def test_a_small_shape_takes_one_centred_tile():
    camera = CameraModel.ideal(20, (1280, 720), offset_mm=(30, 0))
    assert plan_tiles((100, 50, 120, 60), camera) == [pytest.approx((80, 55))]


def test_a_bead_under_eight_pixels_is_refused_with_the_distance():
    camera = CameraModel.ideal(10, (640, 480))
    check_resolution(camera, 0.8)
    with pytest.raises(ResolutionError, match=r"4 px wide.*50% of its distance"):
        check_resolution(camera, 0.4)


def test_a_photo_of_another_size_than_the_calibration_is_refused():
    with pytest.raises(PhotoError, match=r"320 x 240 px.*640 x 480"):
        View(np.zeros((240, 320), np.uint8), CameraModel.ideal(10, (640, 480)))
