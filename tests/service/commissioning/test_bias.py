import json

import cv2
import numpy as np
import pytest

from vision import decode_photo

CAMERA = {"size_px": [560, 420], "px_per_mm": 16}


def bloom(camera):
    """Light ink spreads by a pixel on each side, as it does in an overexposed photo."""
    capture = camera.capture

    def spread():
        return cv2.imencode(".jpg", cv2.dilate(decode_photo(capture()), np.ones((3, 3), np.uint8)))[
            1
        ].tobytes()

    camera.capture = spread


def test_a_line_of_known_width_corrects_later_prints_and_a_mistyped_one_does_not(make_bench):
    bench = make_bench(CAMERA)
    bloom(bench.rig.camera)
    assert "calibrate bed" in bench.refused("calibration/line")
    bench.post("calibration/bed")
    assert "calibrate line" in bench.refused("calibration/bias", width_mm=1)

    line = json.loads(bench.command("calibrate", "line", "--json").stdout)
    (true_mm,) = bench.rig.true_widths([line["start_mm"]], [line["end_mm"]])
    assert line["reads_mm"] > true_mm + 0.08
    for slip_mm in (true_mm * 10, true_mm / 10, true_mm + 0.45, true_mm - 0.15):
        assert "Check that figure" in bench.refused("calibration/bias", width_mm=slip_mm)
    assert bench.steps_stored() == ["bed"]

    bias_mm = bench.post("calibration/bias", width_mm=true_mm)["width_bias_mm"]
    assert bias_mm == pytest.approx(line["reads_mm"] - true_mm, abs=0.005)
    _, measured_mm, printed_mm = bench.print_once()
    assert np.median(measured_mm - printed_mm) == pytest.approx(0, abs=0.015)

    # The same line as a reference that was laid on the bed: the bias is replaced, not added to.
    ends = {"start_mm": line["start_mm"], "end_mm": line["end_mm"]}
    assert "one photo" in bench.refused("calibration/bias", width_mm=1, start_mm=[50, 50], end_mm=[150, 50])
    assert "found" in bench.refused("calibration/bias", width_mm=1, start_mm=[150, 150], end_mm=[160, 150])
    assert "too far" in bench.refused("calibration/bias", width_mm=true_mm - 0.15, **ends)
    start, end = ("{},{}".format(*place) for place in ends.values())
    again = json.loads(
        bench.command("calibrate", "bias", true_mm, "--from", start, "--to", end, "--json").stdout
    )
    assert again["width_bias_mm"] == pytest.approx(bias_mm, abs=0.01)
    assert bench.steps_stored() == ["bed", "bias", "bias"]
