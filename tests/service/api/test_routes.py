import json
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import pytest

from service.api.access import CONSOLE_HEADER, COOKIE
from service.storage.database import Database
from tests.support.labs import SHORT_LINE, SMALL_SIM, TOKEN, add_shape, queue_campaign
from tests.support.postgres import free_port


def operations(client):
    for path, methods in client.get("/openapi.json").json()["paths"].items():
        for method in methods:
            yield method, path.format_map(defaultdict(lambda: "1", name="sim", format="svg"))


def token_for(client, role):
    made = client.post("/api/tokens", json={"name": role, "role": role}).json()
    return made["id"], {"Authorization": f"Bearer {made['token']}"}


def test_every_route_but_health_needs_a_token(make_lab, api):
    client = api(make_lab())
    for header in ("", "Bearer wrong"):
        answered = {
            (method, path)
            for method, path in operations(client)
            if client.request(method, path, headers={"Authorization": header}).status_code != 401
        }
        assert answered == {("get", "/api/health")}


def test_a_viewer_changes_nothing_but_may_stop(make_lab, api):
    client = api(make_lab())
    _, viewer = token_for(client, "viewer")
    writes = [(method, path) for method, path in operations(client) if method != "get"]
    allowed = {
        path for method, path in writes if client.request(method, path, headers=viewer).status_code != 403
    }
    questions = {"/api/campaigns/dry-run", "/api/gcode", "/api/studies/1/predict"}
    assert allowed == {"/api/printers/sim/emergency-stop", *questions}
    assert client.get("/api/printers", headers=viewer).json()[0]["hold"] == "emergency_stop"


def test_tokens_are_hashed_audited_and_revocable(make_lab, api, tmp_path):
    client = api(make_lab())
    token_id, operator = token_for(client, "operator")
    assert client.get("/api/tokens", headers=operator).status_code == 403
    assert client.post("/api/tokens", json={"name": "operator", "role": "admin"}).status_code == 409
    client.post("/api/printers/sim/confirm", headers=operator, json={"syringe_ml": 3, "lot": "B7"})
    latest = client.get("/api/audit").json()["items"][0]
    assert (latest["actor"], latest["kind"], latest["detail"]["lot"]) == (
        "operator",
        "printer.confirmed",
        "B7",
    )
    secret = operator["Authorization"].split()[1].encode()
    assert not any(secret in file.read_bytes() for file in (tmp_path / "beadloop-data").glob("*.db*"))
    client.delete(f"/api/tokens/{token_id}")
    for route in ("confirm", "emergency-stop"):
        assert client.post(f"/api/printers/sim/{route}", headers=operator).status_code == 401


def test_the_cookie_cannot_be_used_by_another_site(make_lab, api):
    client = api(make_lab())
    cookie = {"Authorization": "", "Cookie": f"{COOKIE}={TOKEN}"}
    assert client.get("/api/printers", headers=cookie).status_code == 200
    assert client.post("/api/printers/sim/confirm", headers=cookie).status_code == 401
    assert client.post("/api/printers/sim/confirm", headers=cookie | {CONSOLE_HEADER: "1"}).status_code == 200


def test_a_stored_token_can_stop_a_printer_while_the_database_is_down(
    make_lab, api, start_worker, monkeypatch
):
    monkeypatch.setattr("service.lab.stops._PATIENCE_S", 60)
    station, lab = start_worker(make_lab()), make_lab()
    client = api(lab)
    _, viewer = token_for(client, "viewer")
    monkeypatch.setattr(
        lab.db, "engine", Database(f"postgresql://x:hunter2@127.0.0.1:{free_port()}/x").engine
    )
    health = client.get("/api/health")
    assert (health.status_code, "hunter2" in health.text) == (503, False)
    assert client.post("/api/printers/sim/emergency-stop", headers=viewer).json() == {
        "acknowledged": True,
        "latched": True,
    }
    assert station.printer.stops == 1


@pytest.mark.parametrize(
    ("change", "status", "cause"),
    [
        ({"printer": "bench"}, 404, "no printer 'bench'"),
        ({"shape_id": 99}, 404, "no shape 99"),
        ({"planner": "best"}, 422, "no planner 'best'"),
        ({"episodes": 0}, 422, "episodes"),
        ({"episode": 3}, 422, "episode: Extra inputs"),
        ({"port": "/dev/ttyS0"}, 422, "port"),
        ({"material": "a\nG28"}, 422, "material"),
        ({"width_mm": 0.2}, 422, "closer"),
        ({"speed_mm_s": 400}, 422, "mm/s"),
        ({"deadline": "2020-01-01T00:00Z"}, 422, "passed"),
    ],
)
def test_a_bad_campaign_is_refused_with_its_cause(make_lab, api, change, status, cause):
    client = api(make_lab())
    reply = client.post(
        "/api/campaigns", json={"printer": "sim", "shape_id": 1, "material": "gel", "episodes": 1} | change
    )
    assert (reply.status_code, cause in reply.json()["detail"]) == (status, True), reply.text
    assert client.get("/api/campaigns").json() == {"items": [], "next": None}


def test_shapes_that_cannot_be_read_or_do_not_fit(make_lab, api):
    client = api(make_lab())
    assert client.post("/api/shapes", files={"file": ("a.svg", b"<svg")}).status_code == 422
    large = client.post(
        "/api/shapes", files={"file": ("a.csv", SHORT_LINE)}, data={"size_mm": 300, "units": ""}
    ).json()
    assert large["size_mm"] == [300, 0]
    request = {"printer": "sim", "shape_id": large["id"], "material": "gel", "episodes": 1}
    assert "too large" in client.post("/api/campaigns", json=request).json()["detail"]
    assert "too large" in client.post("/api/campaigns/dry-run", json=request).json()["problems"][0]


def test_one_key_makes_one_campaign_however_many_ask_at_once(make_lab, database, api):
    client = api(make_lab(database=database))
    request = {"printer": "sim", "shape_id": 1, "material": "gel", "episodes": 1}

    def post(body):
        return client.post("/api/campaigns", json=body, headers={"Idempotency-Key": "night-1"})

    with ThreadPoolExecutor(6) as pool:
        assert {reply.json()["id"] for reply in pool.map(post, [request] * 6)} == {1}
    assert post(request | {"episodes": 2}).status_code == 409


def test_a_missing_port_is_a_refusal_and_health_tells_of_dead_workers(make_lab, api, start_worker, tmp_path):
    real = make_lab().settings.printer("sim").model_dump(mode="json") | {"port": str(tmp_path / "ttyNONE")}
    lab = make_lab({"bench": real, "sim": SMALL_SIM})
    client = api(lab)
    start_worker(lab, "bench")
    reply = client.post(
        "/api/campaigns",
        json={"printer": "bench", "shape_id": add_shape(lab), "material": "gel", "episodes": 1},
    )
    assert (reply.status_code, "ttyNONE" in reply.text) == (409, True)
    assert client.get("/api/health").json() == {"status": "degraded", "dead_workers": ["sim"]}


def test_episodes_come_in_pages_and_events_resume(make_lab, database, api, start_worker):
    lab = make_lab(database=database)
    client = api(lab)
    start_worker(lab)
    campaign_id = queue_campaign(lab, episodes=3)

    def events(**headers):
        text = client.get(f"/api/campaigns/{campaign_id}/events", headers=headers).text
        return [json.loads(line[5:]) for line in text.splitlines() if line.startswith("data:")]

    live = events()
    episode = ["episode.printing", "episode.printed", "episode.scored"]
    assert [event["kind"] for event in live] == [
        "campaign.created",
        "campaign.running",
        *episode * 3,
        "campaign.completed",
    ]
    assert events(**{"Last-Event-ID": str(live[4]["id"])}) == live[5:]

    first = client.get(f"/api/campaigns/{campaign_id}/episodes?limit=2").json()
    second = client.get(first["next"]).json()
    assert ([item["number"] for item in first["items"] + second["items"]], second["next"]) == (
        [1, 2, 3],
        None,
    )
    for part, kind in {
        "picture": "image/jpeg",
        "photo": "image/jpeg",
        "gcode": "text/plain",
        "serial-log": "text/plain",
    }.items():
        assert client.get(f"/api/episodes/1/{part}").headers["content-type"].startswith(kind)


def test_operator_routes(make_lab, api, start_worker):
    lab = make_lab()
    client = api(lab)
    assert "no worker" in client.post("/api/printers/sim/home").text
    start_worker(lab)
    assert "Home it first" in client.post("/api/printers/sim/jog", json={"x_mm": 9, "y_mm": 9}).text
    assert client.post("/api/printers/sim/home").json()["detected"]["e_steps_per_mm"] == 1600
    assert (
        "outside the travel limits"
        in client.post("/api/printers/sim/jog", json={"x_mm": 251, "y_mm": 9}).text
    )
    pushed_ul = client.post("/api/printers/sim/purge", json={"volume_ul": 100}).json()["volume_ul"]
    assert client.get("/api/printers/sim").json()["ink_left_ml"] == pytest.approx(10 - pushed_ul / 1000)
    assert client.post("/api/printers/sim/snapshot").content.startswith(b"\xff\xd8")
    assert client.get("/api/ports").status_code == 200
