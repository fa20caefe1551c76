import cv2
import numpy as np
import pytest

from benchmarks.photos.prints import HARDSHIPS, awful, photograph, shape
from benchmarks.photos.render import Conditions
from tests.vision.pictures import even, printed
from vision import frame_fault, frame_quality


@pytest.fixture(scope="module", params=[0.0, 0.06], ids=["smooth bed", "textured bed"])
def view(request):
    return printed(shape("square"), conditions=Conditions(texture=request.param), px_per_mm=20).view


def noisy(image):
    return np.clip(image + np.random.default_rng(0).normal(0, 1.5, image.shape), 0, 255).astype(np.uint8)


def half_covered(image):
    covered = image.copy()
    covered[:, : image.shape[1] * 6 // 10] = (60, 70, 90)
    return covered


SPOILT = {
    "dark": lambda image: noisy(image * 0.02),
    "bright": lambda image: noisy(image * 8.0),
    "blurred": lambda image: noisy(cv2.GaussianBlur(image, (0, 0), 8)),
    "blocked": lambda image: noisy(half_covered(image)),
}


@pytest.mark.parametrize("kind", SPOILT)
def test_a_spoilt_frame_is_named(view, kind):
    assert frame_fault(SPOILT[kind](view.image), reference=view.empty).kind == kind


@pytest.mark.parametrize("kind", ["dark", "bright", "blurred"])
def test_most_faults_show_without_the_empty_photo(view, kind):
    assert frame_fault(SPOILT[kind](view.image)).kind == kind


def test_a_repeated_frame_is_frozen(view):
    assert frame_fault(view.empty.copy(), previous=view.empty).kind == "frozen"
    assert frame_fault(view.image, previous=view.empty) is None


@pytest.mark.parametrize("hardship", HARDSHIPS)
def test_a_bad_print_in_a_hard_light_is_no_fault(hardship):
    view = photograph(shape("spiral"), hardship, seed=2, widths=awful).view
    assert frame_fault(view.empty) is None
    assert frame_fault(view.image, previous=view.empty, reference=view.empty) is None


def test_a_clog_is_no_fault():
    view = printed(widths=even(0), conditions=Conditions(texture=0.06)).view
    assert frame_fault(view.image, previous=view.empty, reference=view.empty) is None


@pytest.mark.parametrize(("bed", "ink"), [(2, 200), (255, 30)])
def test_a_black_or_white_bed_with_ink_on_it_is_no_fault(bed, ink):
    view = printed(conditions=Conditions(bed=(bed,) * 3, ink=(ink,) * 3)).view
    assert frame_fault(view.image, reference=view.empty) is None


@pytest.mark.parametrize("blur_px", [0.8, 2.0])
def test_quality_measures_the_blur(blur_px):
    view = printed(shape("square"), conditions=Conditions(blur_px=blur_px), px_per_mm=25).view
    assert frame_quality(view.image).blur_px == pytest.approx(blur_px, rel=0.3)
    assert frame_quality(view.empty).blur_px is None
