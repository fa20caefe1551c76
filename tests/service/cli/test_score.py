import json

import cv2
import numpy as np
import pytest

from tests.support.processes import beadloop
from tests.vision.pictures import even, printed
from vision import Track, decode_photo


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A corner of 0.9 mm, and its drawing, which lies far from the origin."""
    folder = tmp_path_factory.mktemp("score")
    track = Track.from_polylines([np.array([(0, 0), (20, 0), (20, 10)])], 0.8)
    view = printed(track, even(0.9), shift_mm=(1, -1.5), turn_deg=2).view
    (folder / "corner.csv").write_text("x,y\n100,50\n120,50\n120,60\n")
    for name, image in {
        "print.jpg": view.image,
        "empty.png": view.empty,
        "dark.png": view.image // 64,
    }.items():
        cv2.imwrite(str(folder / name), image)
    return folder


def score(folder, photo, *options, scale=16):
    return beadloop("score", photo, "corner.csv", "--px-per-mm", scale, "--width", 0.8, *options, cwd=folder)


def test_json_holds_every_segment(folder):
    segments = json.loads(score(folder, "print.jpg", "--json").stdout)["segments"]
    assert [(part["target_mm"], part["status"]) for part in segments] == [(0.8, "ok")] * 15
    assert [part["width_mm"] for part in segments] == pytest.approx([0.9] * 15, abs=0.02)
    assert [part["reward"] for part in segments] == pytest.approx([0.875] * 15, abs=0.03)


def test_the_table_and_the_overlay(folder):
    result = score(folder, "print.jpg", "--empty", "empty.png", "--overlay", "overlay.png")
    assert result.stdout.count(" ok") == 15
    assert "with 100% seen" in result.stdout
    assert (folder / "overlay.png").read_bytes().startswith(b"\x89PNG")
    assert decode_photo((folder / "overlay.png").read_bytes()).ndim == 3


def test_the_reason_is_given_when_nothing_is_seen(folder):
    assert "under 2 px" in score(folder, "print.jpg", scale=1).stderr


@pytest.mark.parametrize(
    ("photo", "scale", "message"),
    [
        ("missing.jpg", 16, "missing.jpg"),
        ("corner.csv", 16, "corner.csv: The photo is damaged"),
        ("dark.png", 16, "is dark"),
        ("print.jpg", 0, "--px-per-mm"),
    ],
)
def test_bad_input_gets_one_message(folder, photo, scale, message):
    result = score(folder, photo, scale=scale)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr
    assert "Traceback" not in result.stderr
