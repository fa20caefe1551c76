"""Setting up a printer that is known only as a serial port and a camera address, from the command line."""

import json

import pytest

from tests.support.labs import until
from tests.support.processes import beadloop, started

# From Z = 8.1 onto paper on a bed at Z = 0, and from 3 mm higher at the later points. The first point also
# has a touch that comes too soon, a step that is too large, one past the lowest Z, and a decimal comma.
FIRST_POINT = ["t", "7", "1", *[""] * 8, "+0,5", "0.5", "t"]
LATER_POINT = ["1", "", "", "t"]


def test_a_printer_is_zeroed_and_calibrated_from_rough_settings(tmp_path):
    def command(*arguments, **options):
        done = beadloop(*arguments, cwd=tmp_path, **options)
        assert done.returncode == 0, done.stderr
        return done

    config = tmp_path / "lab.toml"
    with started("virtual-printer", "-o", config, cwd=tmp_path) as printer:
        until(lambda: "running" in printer.log.read_text())
        rough = config.read_text().replace("px_per_mm = 20", "px_per_mm = 24")
        config.write_text(rough.replace("[30.0, 0.0]", "[28, 2]"))

        zeroed = command("calibrate", "zero", input="\n".join(FIRST_POINT + 3 * LATER_POINT) + "\n")
        assert "below the lowest Z" in zeroed.stderr
        assert "from Z = 0.00 to 0.00" in zeroed.stdout

        calibration = json.loads(command("calibrate", "bed", "--json").stdout)
        assert calibration["px_per_mm"] == pytest.approx(20, abs=0.02)
        assert calibration["offset_mm"] == pytest.approx((30, 0), abs=0.02)

        diagnosis = beadloop("doctor", "--width", 0.35, "--json", cwd=tmp_path)
        statuses = {
            finding["check"]: finding["status"] for finding in json.loads(diagnosis.stdout)["findings"]
        }
        assert diagnosis.returncode == 1
        assert [statuses[check] for check in ("port", "camera", "zero", "bed")] == ["ok"] * 4
        assert statuses["bead size"] == "problem"
