import re
from dataclasses import replace

import cv2
import numpy as np
import pytest

from benchmarks.photos.cameras import photograph_marks, worst_miss_mm
from benchmarks.photos.prints import wavy
from tests.vision.pictures import even, printed, scored
from vision import decode_photo
from vision.calibration import (
    Board,
    CalibrationError,
    board_file,
    calibrate_bed,
    calibrate_lens,
    measure_bias,
)
from vision.calibration.lens import board_image

TUTORIAL_BOARD = Board(columns=5, rows=7, square_mm=40, marker_mm=20, dictionary="DICT_6X6_250")
MATRIX, DISTORTION = np.array([[700, 0, 330], [0, 700, 235], [0, 0, 1.0]]), np.array([-0.2, 0.08, 0, 0, 0])


def test_the_published_intrinsics_are_reproduced(shared_data):
    folder = shared_data / "charuco"
    published = cv2.FileStorage(str(folder / "tutorial_camera_charuco.yml"), cv2.FILE_STORAGE_READ)
    photos = [decode_photo(path.read_bytes()) for path in sorted(folder.glob("img_*.jpg"))]
    lens = calibrate_lens(photos, TUTORIAL_BOARD)
    # Four photos fix the focal length only to 3%, and corner detectors have changed since.
    assert lens.matrix == pytest.approx(published.getNode("camera_matrix").mat(), rel=0.015)
    assert lens.residual_px < 0.25


@pytest.fixture(scope="module")
def board_photos():
    """The default board at five tilts, through a known lens."""
    flat = cv2.GaussianBlur(
        cv2.resize(board_image(Board()), (660, 540), interpolation=cv2.INTER_AREA), (0, 0), 0.8
    )
    pixels = np.dstack(np.meshgrid(np.arange(640.0), np.arange(480.0))).reshape(-1, 1, 2)
    rays = cv2.undistortPoints(pixels, MATRIX, DISTORTION)
    photos = []
    for turn_x, turn_y, x, y in [
        (0, 0, 0, 0),
        (25, 0, 9, 6),
        (-25, 10, -9, 6),
        (5, 30, 9, -6),
        (0, -30, -9, -6),
    ]:
        pose = cv2.Rodrigues(np.radians([turn_x, turn_y, 4.0]))[0]
        pose[:, 2] = x, y, 90
        on_board_mm = cv2.perspectiveTransform(rays, np.linalg.inv(pose)).reshape(480, 640, 2)
        at = (10 * on_board_mm + (329.5, 269.5)).astype(np.float32)
        photos.append(cv2.remap(flat, at, None, cv2.INTER_LINEAR, borderValue=255))
    return photos


def test_a_known_lens_is_recovered(board_photos):
    lens = calibrate_lens(board_photos, Board())
    assert lens.matrix == pytest.approx(MATRIX, abs=4)
    bent = cv2.projectPoints(np.array([(0.35, 0.2, 1.0)]), np.zeros(3), np.zeros(3), MATRIX, DISTORTION)[0]
    assert lens.undistort(bent[0])[0] == pytest.approx((575, 375), abs=0.5)


def test_a_mirrored_camera_is_calibrated_too(board_photos):
    lens = calibrate_lens([cv2.flip(photo, 1) for photo in board_photos], Board())
    assert lens.centre_px == pytest.approx((639 - 330, 235), abs=4)


def test_photos_that_cannot_give_a_lens_are_refused(board_photos):
    with pytest.raises(CalibrationError, match="found in 0 of 5"):
        calibrate_lens(board_photos, TUTORIAL_BOARD)
    with pytest.raises(CalibrationError, match="differ in size"):
        calibrate_lens([*board_photos, board_photos[0][:400]], Board())


def test_the_board_file_is_true_to_size():
    box = re.search(rb"/MediaBox \[ 0 0 ([\d.]+) ([\d.]+)", board_file(Board()))
    assert [float(points) / 72 * 25.4 for points in box.groups()] == pytest.approx(
        [66 + 24, 54 + 24], abs=0.01
    )


@pytest.mark.parametrize(
    ("seed", "hardship"), [(0, "plain"), (1, "shadow"), (2, "texture"), (3, "everything")]
)
def test_printed_marks_give_the_view_of_the_bed(seed, hardship):
    view, marks = photograph_marks(seed, hardship, wavy(np.random.default_rng(seed), 0.8))
    fit = calibrate_bed(view.image, view.empty, marks, view.anchor_mm, view.camera.lens, 20)
    assert worst_miss_mm(fit.camera, view.camera) < 0.1


def test_marks_that_were_not_printed_are_not_found():
    view, marks = photograph_marks(0, "dirt", even(0))
    with pytest.raises(CalibrationError, match="not found"):
        calibrate_bed(view.image, None, marks, view.anchor_mm, view.camera.lens, 14)


def test_a_known_line_gives_the_bias():
    photo = printed(widths=even(0.86))
    camera = measure_bias(photo.view, photo.track, 0.8)
    assert camera.width_bias_mm == pytest.approx(0.06, abs=0.005)
    assert scored(photo, camera=camera).error_mm < 0.01
    assert measure_bias(replace(photo.view, camera=camera), photo.track, 0.8) == camera


@pytest.mark.parametrize(("width_mm", "message"), [(1.2, "too far"), (0, "Less than half")])
def test_a_line_that_is_not_the_known_one_gives_no_bias(width_mm, message):
    photo = printed(widths=even(width_mm))
    with pytest.raises(CalibrationError, match=message):
        measure_bias(photo.view, photo.track, 0.8)
