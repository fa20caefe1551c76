"""Every pair of a campaign's state and a command, with no worker to interfere."""

import pytest

from service.lab.holds import hold
from service.lab.queue import locked_campaign, locked_printer, queue_of
from service.lab.stopping import on_plateau
from service.storage.states import CampaignState, Hold
from service.storage.tables import now
from tests.support.labs import campaign_row, printer_row, queue_campaign

REFUSED = None
COMMANDS =       ["pause",  "resume", "abort",   "emergency-stop", "confirm"]  # fmt: skip
AFTER = {
    "queued":    ["paused", REFUSED,  "aborted", "queued",         "queued"],
    "running":   ["paused", REFUSED,  "aborted", "waiting",        "running"],
    "paused":    ["paused", "queued", "aborted", "paused",         "paused"],
    "waiting":   ["paused", REFUSED,  "aborted", "waiting",        "queued"],
    "completed": [REFUSED,  REFUSED,  REFUSED,   "completed",      "completed"],
    "aborted":   [REFUSED,  REFUSED,  "aborted", "aborted",        "aborted"],
    "failed":    [REFUSED,  REFUSED,  REFUSED,   "failed",         "failed"],
}  # fmt: skip


def put_in(lab, campaign_id, state, started=False):
    with lab.db.write() as session:
        printer, campaign = locked_campaign(session, campaign_id)
        campaign.state, campaign.started_at = CampaignState(state), now() if started else None
        printer.hold = Hold.CLOG if state == "waiting" else None


def test_every_state_with_every_command(make_lab, database, api, monkeypatch):
    monkeypatch.setattr("service.lab.stops._PATIENCE_S", 0)
    lab = make_lab(database=database)
    client, campaign_id = api(lab), queue_campaign(lab)
    assert set(AFTER) == set(CampaignState)
    for state, outcomes in AFTER.items():
        for command, expected in zip(COMMANDS, outcomes, strict=True):
            put_in(lab, campaign_id, state)
            owner = "printers/sim" if command in ("emergency-stop", "confirm") else f"campaigns/{campaign_id}"
            reply = client.post(f"/api/{owner}/{command}")
            found = reply.status_code, campaign_row(lab, campaign_id).state
            assert found == ((200, expected) if expected else (409, state)), (state, command)


def test_a_running_campaign_changes_state_only_when_its_worker_has_parked(make_lab, api):
    lab = make_lab()
    client, campaign_id = api(lab), queue_campaign(lab)
    put_in(lab, campaign_id, "running")
    with lab.db.write() as session:
        row = locked_printer(session, "sim")
        row.worker_id, row.heartbeat_at = "elsewhere", now()
    replies = [
        client.post(f"/api/campaigns/{campaign_id}/{word}") for word in ("pause", "resume", "abort", "pause")
    ]
    assert [(reply.json()["state"], reply.json()["requested"]) for reply in replies[:3]] == [
        ("running", "paused"),
        ("running", None),
        ("running", "aborted"),
    ]
    assert replies[3].status_code == 409


def test_a_paused_campaign_keeps_the_printer_only_if_it_had_begun(make_lab, database):
    lab = make_lab(database=database)
    first, second = queue_campaign(lab), queue_campaign(lab)
    for started, order in ((False, [second, first]), (True, [first, second])):
        put_in(lab, first, "paused", started)
        with lab.db.read() as session:
            assert [campaign.id for campaign in queue_of(session, "sim")] == order


def test_a_milder_hold_never_hides_a_stop(make_lab, api):
    lab = make_lab()
    for reason in (Hold.BED_FULL, Hold.EMERGENCY_STOP, Hold.CLOG, Hold.CRASH):
        with lab.db.write() as session:
            hold(session, locked_printer(session, "sim"), reason, "why")
    assert api(lab).post("/api/printers/sim/confirm", json={"hold": "bed_full"}).status_code == 409
    assert printer_row(lab).hold == Hold.EMERGENCY_STOP


@pytest.mark.parametrize(
    ("errors", "shapes", "expected"),
    [
        ([0.3, 0.1, 0.05, 0.04], 1, False),
        ([0.3, 0.1, 0.099, 0.11], 1, True),
        ([0.3, 0.3], 1, False),
        ([0.01, 0.3, 0.01, 0.2, 0.01, 0.1], 2, False),  # the hard shape still improves
    ],
)
def test_plateau(errors, shapes, expected):
    assert on_plateau(errors, shapes, patience=2) is expected
