import pytest

from service.api.access import CONSOLE_HEADER
from tests.support.html import Html
from tests.support.labs import TOKEN, campaign_row, queue_campaign

OWN = {CONSOLE_HEADER: "1"}


@pytest.fixture
def lab(make_lab):
    return make_lab()


@pytest.fixture
def client(lab, api):
    client = api(lab)
    del client.headers["Authorization"]
    return client


def sign_in(client, token=TOKEN):
    return client.post("/sign-in", json={"token": token}, headers=OWN)


def new_token(client, role):
    admin = {"Authorization": f"Bearer {TOKEN}"}
    return client.post("/api/tokens", json={"name": "<marquee>", "role": role}, headers=admin).json()


def test_no_page_opens_without_a_token(lab, client):
    queue_campaign(lab)
    pages = [
        "/",
        "/printers/sim",
        "/campaigns",
        "/campaigns/1",
        "/campaigns/new",
        "/episodes/1",
        "/materials",
    ]
    pages += ["/episodes/1/overlay.jpg", "/models/1/gcode", "/windows", "/schedules", "/calibration"]
    for address in pages:
        reply = client.get(address)
        assert (reply.url.path, reply.url.params["next"]) == ("/sign-in", address)
    assert client.get("/pieces/shapes/1").status_code == 401
    for piece in ("dry-run", "gcode"):
        assert client.post(f"/pieces/{piece}", json={}, headers=OWN).status_code == 401


@pytest.mark.parametrize("token", ["wrong", "", "é"])
def test_a_wrong_token_gets_no_cookie(client, token):
    assert sign_in(client, token).status_code == 401
    assert not client.cookies


def test_the_cookie_changes_nothing_without_the_header_that_other_sites_cannot_send(lab, client):
    campaign_id = queue_campaign(lab)
    assert client.post("/sign-in", json={"token": TOKEN}).status_code == 403
    cookie = sign_in(client).headers["set-cookie"].lower()
    assert "httponly" in cookie
    assert "samesite=strict" in cookie
    abort = f"/api/campaigns/{campaign_id}/abort"
    assert client.post(abort).status_code == 401
    assert client.post("/sign-out").status_code == 403
    assert campaign_row(lab, campaign_id).state == "queued"
    assert client.post(abort, headers=OWN).json()["state"] == "aborted"
    client.post("/sign-out", headers=OWN)
    assert client.get("/").url.path == "/sign-in"


def test_a_viewer_gets_no_button_but_the_stop(lab, client):
    queue_campaign(lab)
    sign_in(client, new_token(client, "viewer")["token"])
    client.post("/api/printers/sim/emergency-stop", headers=OWN).raise_for_status()
    for address in ("/", "/printers/sim", "/campaigns/1", "/campaigns/new", "/materials", "/calibration"):
        shown = Html(client.get(address).raise_for_status().text)
        assert {form["action"] for form in shown.all("form") if "action" in form} == {"/sign-out"}
        assert shown.all("button", id="stop")
        assert not shown.all("marquee")
    assert client.post("/api/printers/sim/confirm", headers=OWN).status_code == 403


def test_revoking_a_token_signs_it_out(client):
    made = new_token(client, "operator")
    sign_in(client, made["token"])
    assert client.get("/").url.path == "/"
    client.delete(
        f"/api/tokens/{made['id']}", headers={"Authorization": f"Bearer {TOKEN}"}
    ).raise_for_status()
    assert client.get("/").url.path == "/sign-in"
