"""Campaigns on a simulated printer, through a real worker, on both databases."""

from datetime import timedelta

import numpy as np
import pytest

from service.lab.dry_run import dry_run
from service.lab.episodes import NO_INK, photos_of
from service.lab.holds import confirm
from service.lab.printers import current_load
from service.lab.queue import locked_printer
from service.lab.records import PrintRecord
from service.lab.requests import CampaignRequest, Confirmation
from service.lab.views import episode_detail
from service.storage.database import read_blob
from service.storage.tables import EpisodeRow, now
from service.worker.hosts import supervised_workers
from tests.support.labs import (
    SMALL_SIM,
    add_shape,
    campaign_row,
    episode_rows,
    printer_row,
    queue_campaign,
    settled,
    until,
)

TWO_CELLS = SMALL_SIM | {"print_area_mm": [40, 20, 75, 45]}


def go_on(lab, **done):
    confirm(lab, "sim", Confirmation(**done), "tester")


def test_an_episode_keeps_all_that_was_sent_and_seen(make_lab, database, start_worker):
    lab = make_lab(database=database)
    rig = start_worker(lab).printer.hardware.rig
    campaign = settled(lab, queue_campaign(lab))
    assert (campaign.state, campaign.reason, campaign.episodes_done) == ("completed", "episodes", 2)
    first, second = episode_rows(lab, campaign.id)
    assert first.origin_mm != second.origin_mm
    with lab.db.read() as session:
        episode = session.get_one(EpisodeRow, second.id)
        track, detail = PrintRecord.from_data(episode.record).track, episode_detail(session, episode)
        assert track.start_mm[0].tolist() == list(second.origin_mm)
        last_move = read_blob(session, episode.gcode).decode().splitlines()[-3]
        assert last_move in read_blob(session, episode.serial_log).decode()
        assert [len(photos_of(session, episode, empty=empty)) for empty in (True, False)] == [1, 1]
        assert current_load(session, "sim").used_ul == pytest.approx(first.ink_ul + second.ink_ul)
    measured = [part.width_mm for part in detail.segments]
    assert measured[1:-1] == pytest.approx(rig.true_widths(track.start_mm, track.end_mm)[1:-1], abs=0.03)
    steps = np.array([part.volume_ul for part in detail.segments]) / (np.pi * 36 / 1600)
    assert steps == pytest.approx(steps.round())


def test_a_full_bed_waits_when_the_dry_run_said_and_goes_on_when_cleared(make_lab, database, start_worker):
    lab = make_lab({"sim": TWO_CELLS}, database=database)
    start_worker(lab)
    request = CampaignRequest(printer="sim", shape_id=add_shape(lab), material="lotion", episodes=3)
    estimate = dry_run(lab, request)
    assert (estimate.first_wait.reason, estimate.first_wait.episode, estimate.cells) == ("bed_full", 3, 3)
    campaign_id = queue_campaign(lab, episodes=3)
    waiting = settled(lab, campaign_id)
    assert (waiting.state, waiting.reason, waiting.episodes_done) == ("waiting", "bed_full", 2)
    go_on(lab, bed_cleared=False)
    assert settled(lab, campaign_id).episodes_done == 2
    go_on(lab)
    done = settled(lab, campaign_id)
    assert done.state == "completed"
    assert done.ink_ul == pytest.approx(1000 * estimate.ink_ml, rel=0.01)


def test_a_low_syringe_waits_and_the_refill_is_recorded(make_lab, database, start_worker):
    lab = make_lab(database=database)
    go_on(lab, syringe_ml=0.225)
    start_worker(lab)
    campaign_id = queue_campaign(lab)
    waiting = settled(lab, campaign_id)
    assert (waiting.reason, waiting.episodes_done) == ("syringe_low", 1)
    go_on(lab, syringe_ml=4, lot="B7")
    assert settled(lab, campaign_id).state == "completed"
    first, second = episode_rows(lab, campaign_id)
    with lab.db.read() as session:
        load = current_load(session, "sim")
    assert (load.id, load.lot, load.left_ul) == (second.load_id, "B7", pytest.approx(4000 - second.ink_ul))
    assert first.load_id != second.load_id


@pytest.mark.parametrize(
    "helped", [{"sim": {"self_service": True}, "syringe_ml": 0.04}, {"clear_bed_gcode": "G1 X9 Y9"}]
)
def test_a_printer_that_can_see_to_itself_never_waits(make_lab, start_worker, helped):
    lab = make_lab({"sim": TWO_CELLS | helped})
    start_worker(lab)
    assert settled(lab, queue_campaign(lab, episodes=5)).state == "completed"
    assert printer_row(lab).bed == 3


def test_two_empty_prints_are_a_clog_and_are_not_learned_from(make_lab, database, start_worker):
    lab = make_lab(database=database)
    rig = start_worker(lab).printer.hardware.rig
    settled(lab, queue_campaign(lab, episodes=1))
    rig.clog()
    campaign_id = queue_campaign(lab)
    assert settled(lab, campaign_id).reason == "clog"
    rig.clog(False)
    go_on(lab)
    assert settled(lab, campaign_id).state == "completed"
    assert [episode.excluded for episode in episode_rows(lab, campaign_id)] == [NO_INK, NO_INK, None, None]


@pytest.mark.parametrize("fault", ["dark", "blurred", "frozen", "blocked", "unplugged"])
def test_a_camera_fault_after_a_print_waits_and_the_print_is_scored_later(
    make_lab, start_worker, fault, monkeypatch
):
    lab = make_lab()
    station = start_worker(lab)
    camera, store = station.printer.hardware.rig.camera, station.spool.store

    def break_camera_after_printing(outcome):
        if not outcome.photos:
            camera.fail(fault)
        store(outcome)

    monkeypatch.setattr(station.spool, "store", break_camera_after_printing)
    campaign_id = queue_campaign(lab, episodes=1)
    assert settled(lab, campaign_id).reason == "camera_fault"
    assert [episode.state for episode in episode_rows(lab, campaign_id)] == ["printed"]
    camera.fail(None)
    go_on(lab)
    assert settled(lab, campaign_id).state == "completed"
    assert [episode.state for episode in episode_rows(lab, campaign_id)] == ["scored"]


@pytest.mark.parametrize(
    ("rule", "reason", "episodes"),
    [
        ({"target_error_mm": 5}, "target_error", 1),
        ({"ink_budget_ml": 0.04}, "ink_budget", 2),
        ({"plateau_episodes": 2}, "plateau", None),
    ],
)
def test_stopping_rules(make_lab, start_worker, rule, reason, episodes):
    lab = make_lab()
    start_worker(lab)
    campaign = settled(lab, queue_campaign(lab, episodes=30, **rule))
    assert (campaign.state, campaign.reason) == ("completed", reason)
    assert campaign.episodes_done == episodes if episodes else 3 <= campaign.episodes_done < 30


def test_no_print_begins_after_the_deadline(make_lab, start_worker):
    lab = make_lab()
    deadline = now() + timedelta(seconds=3)
    campaign_id = queue_campaign(lab, deadline=deadline)
    until(lambda: now() > deadline)
    start_worker(lab)
    assert (settled(lab, campaign_id).reason, episode_rows(lab, campaign_id)) == ("deadline", [])


def test_repeated_faults_fail_the_campaign_and_hold_the_queue(make_lab, database, start_worker, monkeypatch):
    lab = make_lab(database=database)
    first, second = queue_campaign(lab, max_faults=2), queue_campaign(lab, episodes=1)
    with monkeypatch.context() as patch:
        patch.setattr("service.worker.episode.score", lambda *_: 1 / 0)
        start_worker(lab)
        assert (settled(lab, first).state, campaign_row(lab, first).reason) == ("failed", "repeated_faults")
        assert settled(lab, second).reason == "campaign_failed"
    assert [episode.state for episode in episode_rows(lab, first)] == ["unscored", "unscored"]
    go_on(lab)
    assert settled(lab, second).state == "completed"


def test_shapes_take_turns(make_lab, start_worker):
    lab = make_lab()
    start_worker(lab)
    shapes = [add_shape(lab), add_shape(lab, b"x,y\n0,0\n10,0\n10,8\n")]
    campaign = settled(lab, queue_campaign(lab, shape_ids=shapes, episodes=3))
    assert [episode.shape_id for episode in episode_rows(lab, campaign.id)] == [*shapes, shapes[0]]


def test_a_test_line_comes_first_after_a_long_idle(make_lab, start_worker):
    lab = make_lab()
    with lab.db.write() as session:
        locked_printer(session, "sim").flowed_at = now() - timedelta(hours=2)
    start_worker(lab)
    campaign = settled(lab, queue_campaign(lab))
    assert [episode.role for episode in episode_rows(lab, campaign.id)] == ["check", "learn", "learn"]


def test_a_queued_campaign_in_another_material_waits_for_its_syringe(make_lab, start_worker, monkeypatch):
    monkeypatch.setattr("service.printer.hardware.SimulatedHardware.changes_own_material", False)
    lab = make_lab()
    first, second = queue_campaign(lab, episodes=1), queue_campaign(lab, episodes=1, material="gel")
    start_worker(lab)
    assert (settled(lab, first).state, settled(lab, second).reason) == ("completed", "material_change")
    go_on(lab)
    assert settled(lab, second).state == "completed"
    assert settled(lab, queue_campaign(lab, episodes=1, material="syrup")).state == "completed"


def test_a_dry_run_waits_for_a_worker_that_is_starting(make_lab):
    lab = make_lab()
    request = CampaignRequest(printer="sim", shape_id=add_shape(lab), material="lotion", episodes=3)
    assert dry_run(lab, request).warnings == ["sim has no worker at present."]
    with supervised_workers(lab):
        assert dry_run(lab, request).warnings == []
