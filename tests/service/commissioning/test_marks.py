"""The simulated camera differs from lab.toml, and its truth judges the calibration."""

import numpy as np
import pytest

from service.errors import ConflictError, InputError
from tests.service.commissioning.boards import TILTED, board_photo
from tests.support.labs import queue_campaign

ASKEW = {"mirrored": True, "perspective_deg": (12, -8)}
LONG_CORNER = b"x,y,width\n0,0,1.0\n50,0,1.4\n50,30,1.4\n"
FIXED = {"mount": "fixed", "offset_mm": [120, 120], "px_per_mm": 12, "size_px": [640, 480]}


def test_a_skewed_mirrored_distorted_camera_then_measures_a_large_shape_in_tiles(make_bench):
    true_camera = ASKEW | {"rotation_deg": 37, "offset_mm": (34, -5), "px_per_mm": 17, "distortion": -0.15}
    bench = make_bench(true_camera=true_camera, sim={"paste": "caulk"})

    assert bench.upload([board_photo(bench.rig.camera.settings, *pose) for pose in TILTED]).is_success
    calibration = bench.post("calibration/bed")

    assert calibration["mirrored"]
    assert calibration["offset_mm"] == pytest.approx((34, -5), abs=0.03)
    assert calibration["rotation_deg"] == pytest.approx(37, abs=2)
    assert calibration["lens"]["focal_px"] == pytest.approx((800, 800), rel=0.01)
    assert bench.worst_miss_mm() < 0.1
    episode, measured_mm, true_mm = bench.print_once(LONG_CORNER)
    assert episode["photos"] >= 4
    assert episode["calibration_id"] == calibration["id"]
    assert np.abs(measured_mm - true_mm).mean() < 0.015

    with pytest.raises(ConflictError, match=r"camera\.focus changed"):
        queue_campaign(
            bench.reconfigure(camera=bench.station.settings.camera.model_copy(update={"focus": 9}))
        )


@pytest.mark.parametrize(
    ("camera", "true_camera"),
    [
        (FIXED, {"offset_mm": (124, 115), "rotation_deg": 8}),
        (FIXED | {"bed_moves": "y", "offset_mm": [120, 20]}, {"offset_mm": (124, 15), "rotation_deg": 185}),
    ],
    ids=["fixed", "moving bed"],
)
def test_a_camera_on_the_frame_is_calibrated_and_prints_stay_in_its_view(make_bench, camera, true_camera):
    bench = make_bench(camera, ASKEW | true_camera | {"px_per_mm": 11})

    assert bench.post("calibration/bed")["offset_mm"] == pytest.approx(true_camera["offset_mm"], abs=0.05)
    assert bench.worst_miss_mm() < 0.1
    assert "Earlier marks" in bench.refused("calibration/bed")
    bench.post("confirm", bed_cleared=True)
    assert "no whole marks" in bench.refused("calibration/bed", reuse_marks=True)
    _, measured_mm, true_mm = bench.print_once()
    assert np.abs(measured_mm - true_mm).mean() < 0.015


def test_marks_that_were_missed_are_found_again_with_no_more_ink(make_bench):
    bench = make_bench(FIXED, park_gcode="G1 X5 Y5")
    capture = bench.rig.camera.capture

    def lamp_fails_during_the_print():
        bench.rig.camera.fail("dark" if bench.rig.ink.laid_ul else None)
        return capture()

    bench.rig.camera.capture = lamp_fails_during_the_print
    assert "dark" in bench.refused("calibration/bed")
    assert bench.steps_stored() == []
    assert bench.tip_mm == pytest.approx((5, 5, 3))

    bench.rig.camera.capture = capture
    bench.rig.camera.fail(None)
    left_ml, sent = bench.get()["ink_left_ml"], len(bench.moves)
    assert bench.post("calibration/bed", reuse_marks=True)["offset_mm"] == pytest.approx((120, 120), abs=0.05)
    assert bench.get()["ink_left_ml"] == left_ml < 10
    assert not [move for move in bench.moves[sent:] if " E" in move]


def test_a_clogged_tip_stores_no_calibration(make_bench):
    bench = make_bench(FIXED)
    bench.rig.clog()

    assert "marks were not found" in bench.refused("calibration/bed")
    assert bench.steps_stored() == []
    assert bench.get()["has_photo"]


def test_a_wrong_mount_stores_no_calibration(make_bench):
    bench = make_bench(FIXED, {"follows": (False, True), "offset_mm": (120, -130)})

    assert "camera.bed_moves" in bench.refused("calibration/bed")
    assert bench.steps_stored() == []


def test_marks_that_could_not_be_found_are_not_printed(make_bench):
    bench = make_bench(FIXED | {"offset_mm": [30, 0]})

    assert "offset_mm" in bench.refused("calibration/bed")
    assert "run together" in bench.refused("calibration/bed", size_mm=10, width_mm=3)
    assert not bench.moves


def test_a_bead_under_8_px_is_refused_with_how_much_closer_the_camera_must_be(make_bench):
    bench = make_bench(FIXED, {"px_per_mm": 6.25})
    assert bench.post("calibration/bed")["narrowest_mm"] == pytest.approx(8 / 6.25, rel=0.01)

    with pytest.raises(InputError, match=r"only 6\.2 px wide.* 78% of its distance"):
        queue_campaign(bench.lab)
    assert "78% of its distance" in bench.refused("calibration/line")
    assert bench.findings()["bead size"]["status"] == "problem"
    assert bench.findings(width_mm=1.5)["bead size"]["status"] == "ok"
