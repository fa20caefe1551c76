import re
from dataclasses import replace

import cv2
import numpy as np
import pytest

from drivers.sim.firmware.personalities import PERSONALITIES
from service.settings import PrinterSettings

SMALL = {"size_px": [480, 360]}


def verdict(finding):
    return f"{finding['status']}: {finding['found']} {finding['mend']}"


def test_a_new_printer_is_ready_and_is_told_its_next_steps_with_nothing_moved(make_bench):
    bench = make_bench(SMALL, sim={"dialect": "marlin1"})
    findings = bench.findings()

    assert bench.post("doctor")["ready"]
    for check in ("port", "firmware", "cold extrusion", "E resolution", "camera", "exposure", "bead size"):
        assert findings[check]["status"] == "ok"
    for step in ("zero", "lens", "bed", "bias"):
        assert f"beadloop calibrate {step}" in findings[step]["mend"]
    assert not bench.moves


def test_a_missing_port_and_camera_are_problems_and_a_move_names_the_port(
    make_lab, start_worker, api, tmp_path
):
    printer = PrinterSettings.model_validate({"port": "sim"}).model_dump(exclude_defaults=True)
    printer |= {
        "port": str(tmp_path / "tty"),
        "camera": printer["camera"] | {"source": str(tmp_path / "video")},
    }
    lab = make_lab({"bench": printer})
    start_worker(lab, "bench")
    client = api(lab)

    diagnosis = client.post("/api/printers/bench/doctor").json()

    findings = {finding["check"]: finding for finding in diagnosis["findings"]}
    assert not diagnosis["ready"]
    assert [check for check, finding in findings.items() if finding["status"] == "problem"] == [
        "port",
        "camera",
    ]
    assert findings["firmware"]["status"] == findings["focus"]["status"] == "unknown"
    assert "beadloop ports" in findings["port"]["mend"]
    assert printer["port"] in client.post("/api/printers/bench/home").json()["detail"]


@pytest.mark.parametrize(
    ("changes", "check", "expected"),
    [
        ({}, "firmware", "warning: .*EMERGENCY_PARSER"),
        (
            {"reports": {"M115": "FIRMWARE_NAME:Homebrew"}, "boot_report": None},
            "firmware",
            "warning: .*Homebrew",
        ),
        ({"cold_states": ("disabled", "disabled")}, "cold extrusion", "problem: .*EXTRUDE_MINTEMP"),
    ],
)
def test_what_the_firmware_lacks_is_found(make_bench, monkeypatch, changes, check, expected):
    monkeypatch.setitem(PERSONALITIES, "marlin", replace(PERSONALITIES["marlin"], **changes))
    assert re.match(expected, verdict(make_bench(SMALL).findings()[check]))


def test_what_klipper_does_not_report_is_not_called_sound(make_bench):
    findings = make_bench(SMALL, sim={"dialect": "klipper"}).findings()

    assert re.match("unknown: .*min_extrude_temp", verdict(findings["cold extrusion"]))
    assert re.match("unknown: .*e_steps_per_mm", verdict(findings["E resolution"]))


def test_the_firmwares_own_steps_are_judged_against_the_bead(make_bench):
    bench = make_bench(SMALL, true_rig={"e_steps_per_mm": 93})

    assert re.match(
        r"problem: At 93 steps/mm.* 0\.6 motor steps.*bore", verdict(bench.findings()["E resolution"])
    )
    assert bench.findings(width_mm=4)["E resolution"]["status"] == "warning"


def test_focus_and_exposure_are_judged_from_the_picture(make_bench):
    bench = make_bench({"size_px": [640, 480]})
    chart = np.full((480, 640), 170, np.uint8)
    for x in range(40, 600, 90):
        cv2.line(chart, (x, 40), (x + 20, 440), 40, 20)

    def shown(picture):
        bench.rig.camera.capture = lambda: cv2.imencode(".png", picture)[1].tobytes()
        findings = bench.findings()
        return findings["focus"]["status"], findings["exposure"]["status"]

    sharp = cv2.GaussianBlur(chart, (0, 0), 1)
    assert shown(sharp) == ("ok", "ok")
    assert shown(cv2.GaussianBlur(chart, (0, 0), 4)) == ("warning", "ok")
    assert shown(cv2.GaussianBlur(chart, (0, 0), 8)) == ("problem", "ok")
    assert shown(cv2.multiply(sharp, 1.6)) == ("ok", "warning")
    assert shown(sharp // 40) == ("unknown", "problem")
    assert shown(np.full_like(chart, 120)) == ("unknown", "ok")
    bench.rig.camera.locked = frozenset({"focus"})
    assert shown(sharp) == ("ok", "warning")


def test_names_and_values_that_a_restart_may_change_are_warned_of(make_bench):
    bench = make_bench(SMALL | {"source": 0, "exposure": 150})
    bench.station.settings = bench.station.settings.model_copy(update={"port": "/dev/ttyACM0"})
    findings = bench.findings()

    assert "/dev/serial/by-id" in findings["port"]["mend"]
    assert "beadloop ports" in findings["camera"]["mend"]
    assert "camera.focus" in findings["focus"]["mend"]
    assert findings["exposure"]["status"] == "ok"
