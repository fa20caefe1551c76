"""`beadloop explore`, as a real process."""

import json

from tests.support.labs import write_lab_toml
from tests.support.processes import beadloop

RANGES = ("--material", "lotion", "--speed", 10, 20, "--standoff", 0.4, 0.4, "--flow", 0.5, 1.5)


def test_it_maps_a_window_and_refuses_an_unsafe_one(tmp_path):
    write_lab_toml(tmp_path, {"sim": {"port": "sim", "camera": {"size_px": [800, 560]}}})
    refused = beadloop("explore", *RANGES, "--standoff", 0.01, 1, cwd=tmp_path)
    assert (refused.returncode, "lowest Z" in refused.stderr) == (2, True)

    options = ("--episodes", 2, "--lines", 4, "--length", 30, "--seed", 0, "--out", "found", "--json")
    done = beadloop("explore", *RANGES, *options, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert (result["id"], result["state"], result["window"]["counts"]["clean"]) == (1, "completed", 8)
    assert result["window"]["fastest"]["speed_mm_s"] == 20
    assert {file.name for file in (tmp_path / "found").iterdir()} == {"map.svg", "map.csv", "lines.csv"}
