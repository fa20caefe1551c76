import itertools
import math

import cv2
import numpy as np
import pytest

from drivers.cameras import CameraError
from drivers.sim import SimCameraSettings
from tests.drivers.sim.strokes import area_mm2, block, flat_rig, instant, line, push, quiet, stroke, widths

BARE = {
    "noise": 0,
    "uneven_light": 0,
    "texture": 0,
    "shading": 0,
    "bed_colour": (0, 0, 0),
    "jpeg_quality": 100,
}
WHITE = {"colour": (200, 200, 200)}


def watched_rig(paste, seed=0, **camera):
    fixed = {"size_px": (640, 480), "offset_mm": (50, 50), "follows": (False, False)}
    return flat_rig(paste, seed=seed, camera=SimCameraSettings(**fixed | camera))


def grey(rig):
    return cv2.imdecode(np.frombuffer(rig.camera.capture(), np.uint8), cv2.IMREAD_GRAYSCALE).astype(
        np.float32
    )


def coverage(rig):
    return grey(rig) / (0.95 * 200)


def centroid_px(picture):
    moments = cv2.moments(picture)
    return np.array([moments["m10"], moments["m01"]]) / moments["m00"]


def go_to(rig, x, y):
    rig.replay([block((x, y, 5), (x, y, 6), 0, 10)])


@pytest.mark.parametrize(
    "camera",
    [
        {},
        {"px_per_mm": 12, "blur_px": 0},
        {"rotation_deg": 30, "mirrored": True, "perspective_deg": (15, -20), "distortion": -0.15},
    ],
)
@pytest.mark.parametrize("heading_deg", [0, 17, 45, 90])
def test_the_picture_shows_the_true_widths(camera, heading_deg):
    rig = watched_rig(quiet("syrup", noise=0.01, **WHITE), **BARE | camera)
    points = line(8, (50.013, 50.021), heading_deg)
    points -= points[4] - points[0]
    moves = stroke(points, area_mm2(np.array([1.5, 0.6, 0.6, 1, 2, 2, 1, 1])))
    rig.replay([push(points[0], 0.5), *moves[:6], push(points[6], 0.4), 0.1, *moves[6:]])
    picture, measured = coverage(rig), []
    for start, end in itertools.pairwise(points):
        normal = (end - start)[::-1] * (-0.5, 0.5)
        along, across = (np.arange(100)[:, None, None] + 0.5) / 100, np.linspace(-3, 3, 601)[:, None]
        where = rig.camera.pixels(start + along * (end - start) + across * normal).astype(np.float32)
        measured.append(cv2.remap(picture, where, None, cv2.INTER_LINEAR).sum(axis=1).mean() * 0.01)
    error_px = (measured - widths(rig, points))[1:] * rig.camera.settings.px_per_mm
    assert abs(error_px.mean()) < 0.02
    assert np.abs(error_px).max() < 0.07  # blur carries some ink into the next segment


def test_a_dot_covers_the_area_that_its_volume_needs():
    rig = watched_rig(instant(**WHITE), **BARE)
    rig.replay([push((50, 50), 8), 1.0])
    diameter = 2 * math.sqrt(coverage(rig).sum() / 20**2 / math.pi)
    volume_ul = 0.4 * (math.pi * diameter**2 / 4 - diameter * 0.4 * (1 - math.pi / 4))
    assert volume_ul == pytest.approx(8, rel=0.01)


@pytest.mark.parametrize(
    ("camera", "expected_px"),
    [
        ({}, (100, -60)),
        ({"mirrored": True}, (-100, -60)),
        ({"rotation_deg": 90}, (-60, -100)),
        ({"follows": (True, True), "offset_mm": (30, 0)}, (60, -40)),
        ({"follows": (False, True), "offset_mm": (50, 0)}, (100, -40)),
    ],
)
def test_a_dot_appears_where_the_mounting_says(camera, expected_px):
    rig = watched_rig(instant(**WHITE), **BARE | camera)
    rig.replay([push((55, 53), 1), 1.0])
    go_to(rig, 22, 51)
    assert centroid_px(coverage(rig)) - (319.5, 239.5) == pytest.approx(expected_px, abs=0.03)


def test_the_lens_is_opencvs_model():
    rig = watched_rig(instant(**WHITE), **BARE, distortion=-0.2)
    rig.replay([push((64, 40), 0.1), 1.0])
    intrinsics = np.array([[640, 0, 319.5], [0, 640, 239.5], [0, 0, 1]])
    point, zero = np.array([[14.0, 10, 32]]), np.zeros(3)
    expected = cv2.projectPoints(point, zero, zero, intrinsics, np.array([-0.2, 0, 0, 0]))[0].ravel()
    assert centroid_px(coverage(rig)) == pytest.approx(expected, abs=0.1)


def test_texture_stays_on_the_bed_while_noise_is_fresh_and_seeded():
    camera = {"follows": (True, True), "uneven_light": 0}
    rig, same, other = (watched_rig(quiet(), seed, **camera) for seed in (1, 1, 2))
    assert rig.camera.capture() == same.camera.capture() != other.camera.capture()
    first, again = grey(rig), grey(rig)
    assert 0.7 < (first - again).std() < 3
    go_to(rig, 5, 0)
    moved = grey(rig)
    assert (moved[:, :-100] - first[:, 100:]).std() == pytest.approx((first - again).std(), rel=0.15)
    assert (moved - first).std() > 2 * (first - again).std()


def test_ink_out_of_view_is_not_handed_to_the_renderer():
    rig = watched_rig(instant())
    for y in range(10, 250, 10):
        rig.replay(stroke([(150, y), (240, y)]))
    rig.replay(stroke([(45, 50), (240, 50)]))
    assert len(rig.mechanics.passes_near(np.array([34, 38]), np.array([66, 62]))) == 1
    assert grey(rig)[240, 600] > 150


def test_faults_spoil_as_many_frames_as_asked():
    rig = watched_rig(instant())
    rig.replay(stroke(line(10, (40, 50))))
    good = grey(rig)

    def steepest(picture):
        return np.abs(np.diff(picture.mean(axis=1))).max()

    rig.camera.fail("dark", frames=1)
    assert grey(rig).max() < 20
    assert np.abs(grey(rig) - good).mean() < 3
    rig.camera.fail("blurred")
    assert steepest(grey(rig)) < steepest(good) / 8
    rig.camera.fail("blocked")
    assert steepest(grey(rig)) < 2
    rig.camera.fail("frozen")
    assert rig.camera.capture() == rig.camera.capture()
    rig.camera.fail("unplugged")
    with pytest.raises(CameraError, match="unplugged"):
        rig.camera.capture()
    rig.camera.fail(None)
    assert np.abs(grey(rig) - good).mean() < 3
