"""Commands beside a running server, whose worker they use."""

from dataclasses import replace

import pytest

from service.errors import InputError
from tests.service.commissioning.boards import TILTED, board_photo
from vision import decode_photo

SMALL = {"size_px": [480, 360]}


def test_the_tip_is_moved_by_the_servers_worker(make_bench, tmp_path):
    bench = make_bench(SMALL)
    with pytest.raises(InputError, match="Home it first"):
        bench.command("jog", "--x", 20, "--y", 30)
    for words in (
        ["home"],
        ["jog", "--x", 20, "--y", 30],
        ["purge", 113],
        ["snapshot", "-o", tmp_path / "a.jpg"],
    ):
        assert bench.command(*words).exit_code == 0

    assert bench.tip_mm == pytest.approx((20, 30, 3))
    assert any(" E0.999" in move for move in bench.moves)
    assert decode_photo((tmp_path / "a.jpg").read_bytes()).shape[:2] == (360, 480)


def test_giving_up_a_zeroing_lifts_the_tip(make_bench):
    bench = make_bench(SMALL)
    with pytest.raises(InputError, match="A place is X,Y"):
        bench.command("calibrate", "zero", "--point", "50")

    assert bench.command("calibrate", "zero", typed="1\n\nq\n").exit_code == 1
    assert bench.tip_mm[2] == pytest.approx(8.1 - 2 + 3)
    assert bench.steps_stored() == []


def test_the_lens_is_calibrated_from_photos_that_the_command_takes(make_bench):
    bench = make_bench(SMALL)
    camera = replace(bench.rig.camera.settings, px_per_mm=11)
    bench.rig.camera.capture = (board_photo(camera, *pose) for pose in TILTED).__next__

    bench.command("calibrate", "lens", typed="\n\n\n\nd\n")
    assert bench.get("calibration")["lens"]["focal_px"] == pytest.approx((480, 480), rel=0.02)
    assert "free of distortion" in bench.command("calibrate", "forget").stdout
    assert bench.steps_stored() == ["lens", "forget"]
