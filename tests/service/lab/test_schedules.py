from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import select

from service.lab.campaigns import request_of
from service.lab.queue import interrupt
from service.lab.schedules import create_schedule, fire_due
from service.lab.timetable import ScheduleRequest
from service.storage.states import CampaignState
from service.storage.tables import CampaignRow, ScheduleRow
from tests.support.labs import add_shape, settled, until

DAY, MINUTE = timedelta(days=1), timedelta(minutes=1)


@pytest.fixture
def lab(make_lab, database):
    return make_lab(database=database)


def body(lab, **fields):
    campaign = {"printer": "sim", "shape_id": add_shape(lab), "material": "lotion", "episodes": 1}
    return {"name": "nightly", "time_zone": "UTC", "campaign": campaign | {"planner": "nominal"}} | fields


def first_run(lab, **fields):
    return create_schedule(lab, ScheduleRequest(**body(lab, cron="0 18 * * *", **fields)), "tester").next_at


def campaigns(lab):
    with lab.db.read() as session:
        return session.scalars(select(CampaignRow).order_by(CampaignRow.id)).all()


def stored(lab):
    with lab.db.read() as session:
        return session.get_one(ScheduleRow, 1)


def test_a_run_fires_once_among_many_servers_that_did_not_create_it(lab, make_lab, database):
    due = first_run(lab)
    servers = [make_lab(database=database) for _ in range(6)]
    fire_due(lab, due - timedelta(seconds=1))
    assert campaigns(lab) == []
    for day in range(5):
        with ThreadPoolExecutor(6) as pool:
            list(pool.map(fire_due, servers, [due + day * DAY] * 6))
        assert len(campaigns(lab)) == day + 1
        assert stored(lab).note.endswith(f"is campaign {day + 1}.")
        with lab.db.write() as session:
            interrupt(session, day + 1, CampaignState.ABORTED, "tester")
    assert {(row.schedule_id, row.created_by) for row in campaigns(lab)} == {(1, "schedule 1")}


@pytest.mark.parametrize(
    ("policy", "late", "deadline_after"),
    [
        ("skip", 59 * MINUTE, 120 * MINUTE),
        ("skip", 61 * MINUTE, None),
        ("skip", 400 * DAY + 5 * MINUTE, 400 * DAY + 120 * MINUTE),
        ("run", 9 * DAY + 300 * MINUTE, 9 * DAY + 420 * MINUTE),
    ],
)
def test_missed_runs_come_to_one_at_most(lab, policy, late, deadline_after):
    due = first_run(lab, if_missed=policy, max_hours=2)
    for _ in range(2):
        fire_due(lab, due + late)
    deadlines = [request_of(row).deadline for row in campaigns(lab)]
    assert deadlines == ([due + deadline_after] if deadline_after else [])
    assert ("was missed" in stored(lab).note) == (deadline_after is None)
    assert stored(lab).next_at == due + (late.days + 1) * DAY


@pytest.mark.parametrize(("policy", "count"), [("skip", 1), ("queue", 2)])
def test_runs_do_not_pile_up_behind_an_unfinished_one(lab, policy, count):
    due = first_run(lab, if_overlapping=policy)
    for day in range(4):
        fire_due(lab, due + day * DAY)
    assert len(campaigns(lab)) == count
    assert "campaign 1 is unfinished" in stored(lab).note


def test_a_server_starts_a_single_run_and_the_worker_prints_it(make_lab, api, start_worker):
    lab = make_lab()
    client = api(lab)
    start_worker(lab)
    made = client.post("/api/schedules", json=body(lab, at="2900-01-01T12:00")).json()
    assert made["description"] == "Once, on 2900-01-01 at 12:00 (UTC)"
    with lab.db.write() as session:
        moment = datetime.now(UTC)
        row = session.get_one(ScheduleRow, made["id"])
        row.next_at, row.request = moment, row.request | {"at": moment.isoformat()}
    (run,) = until(lambda: client.get("/api/schedules/1/campaigns").json()["items"])
    assert settled(lab, run["id"]).state == "completed"
    assert client.get("/api/schedules", params={"state": "finished"}).json()["items"][0]["upcoming"] == []


def test_pause_resume_and_cancel(lab, api):
    client = api(lab)
    request = body(lab, cron="0 0 1 1 *", time_zone="Asia/Tokyo")
    made = client.post("/api/schedules", json=request).json()
    assert [run[4:] for run in made["upcoming"]] == ["-01-01T00:00:00+09:00"] * 5
    assert client.post("/api/schedules/1/pause").json()["next_at"] is None
    fire_due(lab, datetime.fromisoformat(made["next_at"]))
    assert campaigns(lab) == []
    assert client.post("/api/schedules/1/resume").json()["next_at"] == made["next_at"]
    assert client.post("/api/schedules/1/cancel").json()["state"] == "cancelled"
    assert client.post("/api/schedules/1/resume").status_code == 409
    kinds = [event["kind"] for event in client.get("/api/audit").json()["items"]]
    assert kinds == ["schedule.cancelled", "schedule.active", "schedule.paused", "schedule.created"]


def test_a_schedule_that_could_never_run_is_refused_when_it_is_made(make_lab, api):
    lab = make_lab()
    client, good = api(lab), body(lab, cron="0 0 * * *")
    for request, status, cause in [
        (body(lab, at="2001-01-01T00:00"), 422, "already passed"),
        (body(lab, cron="0 0 */30 2 1#5"), 422, "No date"),
        (good | {"campaign": good["campaign"] | {"printer": "other"}}, 404, "no printer"),
        (good | {"campaign": good["campaign"] | {"shape_id": 999}}, 404, "no shape"),
    ]:
        reply = client.post("/api/schedules", json=request)
        assert (reply.status_code, cause in reply.text) == (status, True), reply.text
    assert client.get("/api/schedules").json()["items"] == []


def test_the_example_works_on_a_new_lab(make_lab, api):
    (example,) = ScheduleRequest.model_json_schema()["examples"]
    assert api(make_lab()).post("/api/schedules", json=example).status_code == 201
