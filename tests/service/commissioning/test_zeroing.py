import numpy as np
import pytest

from service.commissioning.calibrations import store_step
from service.errors import ConflictError
from tests.support.labs import queue_campaign, settled

TILTED = {"bed_z_mm": 0.6, "bed_tilt": (0.002, -0.001), "unevenness_mm": 0.0}
TRIANGLE = [[50, 30], [210, 30], [130, 210]]


def test_a_tilted_bed_is_zeroed_and_prints_follow_it(make_bench):
    bench = make_bench(true_rig=TILTED)
    bench.zero()

    a, b, c = bench.get("calibration")["bed_plane"]
    for x, y in [(40, 20), (220, 20), (220, 220), (40, 220)]:
        assert a * x + b * y + c == pytest.approx(bench.rig.surface_z_mm(x, y), abs=0.01)
    assert bench.tip_mm[2] > bench.rig.surface_z_mm(*bench.tip_mm[:2]) + 2

    with bench.rig.recording() as moves:
        _, _, true_mm = bench.print_once(b"x,y\n0,0\n150,0\n")
    ends = np.array([move.end_mm for move in moves if getattr(move, "plunger_mm", 0) > 0])
    assert np.ptp(ends[:, 2]) > 0.25
    assert [z - bench.rig.surface_z_mm(x, y) for x, y, z in ends] == pytest.approx(
        [0.4] * len(ends), abs=0.01
    )
    assert true_mm[15:25].mean() == pytest.approx(true_mm[-15:-5].mean(), rel=0.04)


def test_a_campaign_that_comes_due_during_a_zeroing_waits(make_bench):
    bench = make_bench()
    bench.post("zeroing")
    tip_mm = tuple(bench.tip_mm)
    campaign_id = queue_campaign(bench.lab, episodes=1)
    assert (settled(bench.lab, campaign_id).reason, tuple(bench.tip_mm)) == ("zeroing", tip_mm)
    bench.post("zeroing/step", by_mm=-1)
    bench.post("confirm")
    assert settled(bench.lab, campaign_id).state == "completed"


def test_points_that_cannot_give_a_plane_are_refused_before_anything_moves(make_bench):
    bench = make_bench()
    for points_mm, cause in [
        (TRIANGLE[:2], "at least 3"),
        ([[50, 50], [100, 100], [200, 200]], "one line"),
        ([[120, 120], [140, 120], [130, 140]], "too little of the print area"),
        ([[50, 30], [300, 30], [130, 210]], "outside the travel limits"),
    ]:
        assert cause in bench.refused("zeroing", points_mm=points_mm)
    assert "not being zeroed" in bench.refused("zeroing/step", by_mm=-0.1)
    assert not bench.moves


def test_a_zeroing_that_goes_wrong_stores_nothing(make_bench):
    bench = make_bench(true_rig=TILTED)
    zeroing = bench.post("zeroing")
    assert "not been lowered" in bench.refused("zeroing/touch")
    assert "-1" in bench.refused("zeroing/step", by_mm=-5)
    for _ in range(3):
        bench.lower_onto_gauge(zeroing)
        zeroing = bench.post("zeroing/touch")
    bench.post("zeroing/step", by_mm=-1)
    assert "miss a common plane" in bench.refused("zeroing/touch")

    bench.lower_onto_gauge(bench.post("zeroing"))
    bench.post("zeroing/cancel")
    assert bench.tip_mm[2] > 3
    assert "not being zeroed" in bench.refused("zeroing/touch")
    assert bench.steps_stored() == []


def test_the_tip_stops_at_the_lowest_z_and_a_bed_below_it_is_reported(make_bench):
    bench = make_bench(true_rig={"bed_z_mm": -0.7, "unevenness_mm": 0.0})
    bench.post("zeroing")
    for _ in range(8):
        bench.post("zeroing/step", by_mm=-1)
    assert "below the lowest Z" in bench.refused("zeroing/step", by_mm=-0.2)
    assert bench.tip_mm[2] == pytest.approx(0.1)

    bench.zero(gauge_mm=6, points_mm=TRIANGLE)
    zero = bench.findings()["zero"]
    assert zero["status"] == "problem"
    assert "min_z_mm = -0.3" in zero["mend"]
    assert "below the lowest Z" in bench.refused("calibration/bed")
    assert bench.rig.ink.laid_ul == 0


def test_the_lowest_z_rises_with_a_longer_tip_until_that_is_changed(make_bench):
    bench = make_bench(true_rig={"bed_z_mm": 5.0, "unevenness_mm": 0.0}, park_gcode="G1 X100 Y100 Z3")
    bench.zero(points_mm=TRIANGLE)

    assert "park_gcode" in bench.findings()["zero"]["found"]
    assert "below the lowest Z" in bench.refused("jog", x_mm=100, y_mm=100, z_mm=4)
    assert "park_gcode" in bench.refused("calibration/bed")
    with pytest.raises(ValueError, match=r"park_gcode.*below the lowest Z"):
        queue_campaign(bench.lab)
    with pytest.raises(ConflictError, match="tip changed"):
        queue_campaign(bench.reconfigure(tip="shorter"))

    assert bench.client.delete("/api/printers/sim/calibration").json()["bed_plane"] == [0, 0, 0]
    assert bench.steps_stored() == ["zero", "forget"]


def test_a_shorter_tip_can_be_zeroed_below_the_last_substrate(make_bench):
    bench = make_bench(true_rig={"bed_z_mm": 1.0, "unevenness_mm": 0.0})
    with bench.lab.db.write() as session:
        basis = bench.station.printer.profile.zero_basis
        store_step(session, "sim", "zero", "tester", {}, bed_plane=(0, 0, 3), zero_basis=basis)

    bench.zero(points_mm=TRIANGLE)
    assert bench.get("calibration")["bed_plane"] == pytest.approx([0, 0, 1], abs=1e-6)
