"""Home, jog, purge, snapshot, rehearsal, and the G-code hooks."""

import threading

import numpy as np
import pytest

from service.errors import InputError
from service.worker.worker import Worker
from tests.support.labs import add_shape, queue_campaign, settled, until
from vision import decode_photo

SMALL = {"size_px": [640, 320]}
MOVING = {
    "home": {},
    "jog": {"x_mm": 100, "y_mm": 100},
    "purge": {"volume_ul": 20},
    "rehearsal": {"shape_id": 1},
    "zeroing": {},
    "zeroing/step": {"by_mm": -0.1},
    "zeroing/touch": {},
    "zeroing/cancel": {},
    "calibration/bed": {},
    "calibration/line": {},
    "calibration/bias": {"width_mm": 1},
}
HOOKS = {
    "start_gcode": "G1 Z5\nM82\nG92 E0\nG1 E0.1 F30\nG1 X11 Y11 E0.1 F3000",
    "wipe_gcode": "G1 X12 Y12 F3000\nG1 E0.05 F30",
    "park_gcode": "G1 X13 Y13 F3000",
}


def hooks_run(bench):
    marks = {"X11 Y11": "start", "X12 Y12": "wipe", "X13 Y13": "park", "G28": "home"}
    return [name for move in bench.moves for mark, name in marks.items() if mark in move]


def test_an_operator_homes_jogs_purges_and_looks(make_bench):
    bench = make_bench(SMALL)
    assert "Home it first" in bench.refused("jog", x_mm=100, y_mm=100)
    bench.post("home")
    assert "travel limits" in bench.refused("jog", x_mm=251, y_mm=100)
    assert "lowest Z" in bench.refused("jog", x_mm=100, y_mm=100, z_mm=-0.01)

    bench.post("jog", x_mm=50, y_mm=30, z_mm=1)
    assert bench.tip_mm == pytest.approx((50, 30, 1))
    assert bench.post("purge", volume_ul=50)["volume_ul"] == pytest.approx(50, abs=0.1)
    printer = bench.get()
    assert printer["ink_left_ml"] == pytest.approx(9.95, abs=1e-3)
    assert np.reshape(printer["used_cells_mm"], (2, 2)).mean(axis=0) == pytest.approx((50, 30))
    assert decode_photo(bench.client.post("/api/printers/sim/snapshot").content).shape[:2] == (320, 640)

    with bench.rig.recording() as moves:
        bench.post("home")
    assert next(move for move in moves if not isinstance(move, float)).end_mm == pytest.approx((50, 30, 3))

    bench.post("confirm", syringe_ml=0.5)
    assert "Refill" in bench.refused("purge", volume_ul=400)


def test_ink_purged_where_a_campaign_left_the_tip_is_kept_clear_of(make_bench):
    bench = make_bench(SMALL | {"offset_mm": [-60, -40]})
    bench.print_once()
    bench.post("purge", volume_ul=20)

    _, puddle = bench.get()["used_cells_mm"]
    assert np.reshape(puddle, (2, 2)).mean(axis=0) == pytest.approx(bench.tip_mm[:2], abs=0.02)


def test_a_campaign_runs_the_hooks_in_order_and_counts_their_ink(make_bench):
    bench = make_bench(SMALL, **HOOKS)
    campaign = settled(bench.lab, queue_campaign(bench.lab, episodes=2))

    assert hooks_run(bench) == ["home", "start", "wipe", "wipe", "park"]
    hooks_ul = (0.1 + 2 * 0.05) * np.pi * 6**2
    assert 1000 * (10 - bench.get()["ink_left_ml"]) == pytest.approx(campaign.ink_ul + hooks_ul, abs=0.1)


@pytest.mark.parametrize(
    ("hook", "gcode", "cause"),
    [
        ("wipe_gcode", "G1 Z-0.1", "lowest Z"),
        ("park_gcode", "G1 X300", "travel limits"),
        ("park_gcode", "G1 E1", "no ink"),
        ("home_gcode", "G28\nG1 E1", "no ink"),
    ],
)
def test_a_hook_past_a_limit_keeps_the_worker_from_starting(make_lab, hook, gcode, cause):
    with pytest.raises(InputError, match=f"{hook}.*{cause}"):
        Worker(make_lab({"sim": {"port": "sim", hook: gcode}}), "sim")


def test_a_rehearsal_goes_where_the_print_will_in_the_air_and_lays_no_ink(make_bench):
    bench = make_bench(SMALL, **HOOKS)
    with bench.rig.recording() as recorded:
        rehearsal = bench.post("rehearsal", shape_id=add_shape(bench.lab))

    moves = [move for move in recorded if not isinstance(move, float)]
    assert hooks_run(bench) == ["home", "start", "wipe", "park"]
    assert not any(move.plunger_mm for move in moves)
    assert min(move.end_mm[2] for move in moves if move.end_mm[0] > 0) == pytest.approx(3)
    assert (bench.get()["ink_left_ml"], bench.get()["used_cells_mm"]) == (10, [])
    assert "higher speed" in bench.refused(
        "rehearsal", shape_id=add_shape(bench.lab, b"x,y\n0,0\n170,0\n170,170\n0,170\n"), speed_mm_s=1
    )

    episode, _, _ = bench.print_once()
    assert episode["origin_mm"] == rehearsal["origin_mm"]
    traced_mm = np.array([move.end_mm[:2] for move in moves])
    for segment in episode["segments"]:
        assert np.hypot(*(traced_mm - segment["end_mm"]).T).min() < 0.02


def test_operators_are_refused_while_a_campaign_runs(make_bench):
    bench = make_bench(SMALL)
    in_episode, go_on, capture = threading.Event(), threading.Event(), bench.rig.camera.capture

    def held_up():
        in_episode.set()
        go_on.wait()
        return capture()

    bench.rig.camera.capture = held_up
    campaign_id = queue_campaign(bench.lab, episodes=1)
    try:
        until(in_episode.is_set)
        for path, body in (MOVING | {"snapshot": {}, "doctor": {}}).items():
            assert "is running" in bench.refused(path, **body)
        assert bench.client.delete("/api/printers/sim/calibration").status_code == 409
    finally:
        go_on.set()
    assert settled(bench.lab, campaign_id).state == "completed"


def test_after_an_emergency_stop_nothing_moves_until_it_is_confirmed(make_bench):
    bench = make_bench(SMALL)
    bench.post("zeroing")
    bench.post("emergency-stop")
    until(lambda: bench.rig.firmware.halted)
    moved = len(bench.moves)

    for path, body in MOVING.items():
        assert "waits for an operator" in bench.refused(path, **body)
    findings = bench.findings()
    assert (findings["hold"]["status"], findings["camera"]["status"]) == ("problem", "ok")

    bench.post("confirm")
    assert "not being zeroed" in bench.refused("zeroing/step", by_mm=-0.1)
    assert "Home it first" in bench.refused("jog", x_mm=100, y_mm=100)
    assert len(bench.moves) == moved
    bench.post("home")
    assert "G28" in bench.moves[moved]


def test_marks_that_a_reset_cuts_short_keep_their_cell_and_are_not_reused(make_bench):
    bench = make_bench(SMALL)
    write = bench.rig.firmware.write

    def resetting(data):
        write(data)
        if sum(" E" in move for move in bench.moves) == 12 and b" E" in data:
            bench.rig.firmware.inject("reset")

    bench.rig.firmware.write = resetting
    assert "reset" in bench.refused("calibration/bed")

    printer = until(lambda: (printer := bench.get())["hold"] and printer)
    assert (printer["hold"], len(printer["used_cells_mm"])) == ("printer_fault", 1)
    assert sum(" E" in move for move in bench.moves) == 12
    bench.post("confirm")
    assert "no whole marks" in bench.refused("calibration/bed", reuse_marks=True)
    assert "Earlier marks" in bench.refused("calibration/bed")
    assert bench.steps_stored() == []
