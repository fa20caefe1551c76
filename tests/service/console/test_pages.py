"""The pages as the server sends them. tests/system/test_console.py presses their buttons."""

import json
import re
from urllib.parse import urldefrag, urlsplit

import pytest
from sqlalchemy.exc import OperationalError

from service.console.words import HOLDS
from service.lab.holds import hold
from service.lab.queue import locked_printer
from service.storage.states import MOTION_HOLDS, Hold
from tests.support.html import Html
from tests.support.labs import SMALL_SIM, queue_campaign, settled
from tests.support.showroom import EXPLORATION, LEARNING, MARKUP, VALIDATION

SECTIONS = ["/", "/campaigns", "/campaigns/new", "/materials", "/windows", "/schedules", "/calibration"]
UNPLUGGED = {
    "port": "/no/such/port",
    "home_gcode": "G28",
    "travel_mm": [0, 0, 250, 250],
    "print_area_mm": [40, 20, 220, 220],
    "print_z_mm": 0.4,
    "standoff_mm": 0.4,
    "travel_z_mm": 3,
    "syringe_bore_mm": 12,
    "syringe_ml": 10,
    "camera": {"source": "/no/such/camera", "mount": "head", "px_per_mm": 20, "offset_mm": [30, 0]},
}


def page(client, address, status=200):
    reply = client.get(address, headers={"Accept": "text/html"})
    assert reply.status_code == status, f"{address}: {reply.text}"
    return Html(reply.text)


def crawl(client):
    """Follows every link and picture from the first page. Gives the console's pages by address."""
    pages, waiting, seen = {}, {"/"}, set()
    while waiting:
        seen.add(address := waiting.pop())
        assert not urlsplit(address).netloc, f"{address} is not on this server"
        reply = client.get(address)
        assert reply.status_code == 200, f"{address}: {reply.text}"
        if "text/html" in reply.headers["content-type"] and not address.startswith(("/api/", "/docs")):
            assert "default-src 'none'" in reply.headers["content-security-policy"]
            pages[address] = Html(reply.text)
            waiting |= {urldefrag(link).url for link in pages[address].addresses} - seen - {""}
    return pages


def test_every_link_works_and_every_name_stays_text(showroom, api):
    client = api(showroom)
    client.post("/api/episodes/2/exclude", json={"reason": MARKUP}).raise_for_status()
    pages = crawl(client)
    assert {*SECTIONS, "/printers/sim", "/episodes/11", f"/campaigns/{EXPLORATION}"} <= pages.keys()
    for address, shown in pages.items():
        assert not shown.all("marquee"), address
        assert shown.all("button", id="stop")[0]["data-stop"] == "sim", address
        assert len(shown.all("h1")) == 1, address
        ids = [attrs["id"] for _, attrs in shown.tags if "id" in attrs]
        assert len(ids) == len(set(ids)), address
        assert all("alt" in picture for picture in shown.all("img")), address
    for address in (
        "/",
        "/campaigns/1",
        "/episodes/2",
        "/materials",
        "/windows",
        "/schedules",
        "/printers/sim",
    ):
        assert MARKUP in pages[address].text, address


def test_every_form_names_a_route(showroom, api):
    client = api(showroom)
    queue_campaign(showroom)
    routes = client.get("/openapi.json").json()["paths"] | {"/sign-out": ["post"]}
    addresses = [*SECTIONS, "/printers/sim", "/campaigns/4", "/episodes/1"]
    forms = [form for address in addresses for form in page(client, address).all("form") if "action" in form]
    assert len(forms) > 20
    for form in forms:
        assert any(
            re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", path), form["action"])
            and form.get("data-method", "post").lower() in methods
            for path, methods in routes.items()
        ), form


def test_a_new_lab_says_what_to_do_and_a_used_one_what_was_done(make_lab, api, database, start_worker):
    lab = make_lab(database=database)
    client = api(lab)
    texts = {address: page(client, address).text for address in SECTIONS}
    assert "Nothing has been printed yet" in texts["/"]
    assert "sim is offline" in texts["/"]
    assert "No material has been learned yet" in texts["/materials"]
    assert "No window has been mapped yet" in texts["/windows"]
    assert "Nothing is scheduled" in texts["/schedules"]
    campaign_id = queue_campaign(lab, episodes=1)
    assert "The curve begins with the first scored print" in page(client, "/campaigns/1").text
    assert "no scored print" in page(client, "/api/campaigns/1/report").text
    start_worker(lab)
    error_mm = settled(lab, campaign_id).error_mm
    for address in ("/", "/campaigns/1", "/episodes/1", "/api/campaigns/1/report"):
        assert f"{round(1000 * error_mm)} µm" in page(client, address).text


def test_scripts_and_styles_name_no_other_host(make_lab, api):
    client = api(make_lab())
    waiting = {link for address in [*SECTIONS, "/sign-in"] for link in page(client, address).addresses}
    assets = [address for address in waiting if address.endswith((".js", ".css"))]
    assert len(assets) >= 6
    for address in assets:
        assert "://" not in client.get(address).raise_for_status().text, address


@pytest.mark.parametrize(
    ("address", "status", "message"),
    [
        ("/campaigns/7", 404, "no campaign 7"),
        ("/episodes/" + "9" * 30, 404, "no episode"),
        ("/campaigns/seven", 422, "integer"),
        ("/printers/<marquee>", 404, "<marquee>"),
        ("/calibration?printer=other", 404, "other"),
        ("/nowhere", 404, "no page at this address"),
    ],
)
def test_an_error_page_names_the_cause_and_keeps_the_stop(make_lab, api, address, status, message):
    client = api(make_lab())
    client.cookies["beadloop"] = client.headers.pop("Authorization").split()[1]
    shown = page(client, address, status)
    assert message in shown.text
    assert shown.all("button", id="stop")
    assert not shown.all("marquee")


@pytest.mark.parametrize(
    ("error", "status"),
    [(OperationalError("SELECT", {}, OSError("gone")), 503), (KeyError("unforeseen"), 500)],
)
def test_the_stop_is_still_offered_when_a_page_cannot_be_made(make_lab, api, monkeypatch, error, status):
    lab = make_lab()
    client = api(lab)
    client.cookies["beadloop"] = client.headers.pop("Authorization").split()[1]

    def refuse(*_):
        raise error

    monkeypatch.setattr(type(lab.db), "read", refuse)
    assert page(client, "/", status).all("button", id="stop")


def test_each_hold_has_a_form_that_asks_for_what_it_needs(make_lab, api):
    lab = make_lab({"bench": UNPLUGGED, "sim": SMALL_SIM})
    client = api(lab)
    for reason in Hold:
        with lab.db.write() as session:
            hold(session, locked_printer(session, "bench"), reason, MARKUP)
        assert HOLDS[reason] in page(client, "/materials").text
        shown = page(client, "/")
        assert MARKUP in shown.text
        assert shown.all("button", id="stop")[0]["data-stop"] == "bench sim"
        ticks = {box.get("name", "may home") for box in shown.all("input", type="checkbox", required=None)}
        assert ("may home" in ticks) == (reason in MOTION_HOLDS)
        assert ("bed_cleared" in ticks) == (reason in (Hold.BED_FULL, Hold.RESTORED))
        assert ("_syringe" in ticks) == (reason in (Hold.SYRINGE_LOW, Hold.MATERIAL_CHANGE, Hold.RESTORED))
        assert ("value" in shown.all("input", name="syringe_ml")[0]) == (reason != Hold.RESTORED)
        (form,) = shown.all("form", action="/api/printers/bench/confirm")
        assert json.loads(form["data-body"]) == {"hold": reason}
        assert client.post(form["action"], json={"hold": reason}).json()["hold"] is None


def test_a_campaign_page_follows_an_exclusion(showroom, api):
    client = api(showroom)
    assert "excluded" not in page(client, f"/campaigns/{LEARNING}").text
    assert "Pairs of prints 3" in page(client, f"/campaigns/{VALIDATION}").text
    for episode_id in (2, 4):
        client.post(f"/api/episodes/{episode_id}/exclude", json={"reason": "A hair."}).raise_for_status()
    assert "A hair." in client.get(f"/api/campaigns/{LEARNING}/learning-curve.csv").text
    assert "Pairs of prints 2" in page(client, f"/campaigns/{VALIDATION}").text


def test_a_window_leads_to_a_campaign_with_its_settings(showroom, api):
    client = api(showroom)
    shown, found = page(client, "/windows"), client.get(f"/api/explorations/{EXPLORATION}").json()
    assert found["summary"] in shown.text
    (link,) = (address for address in shown.addresses if "start_from" in address)
    form = page(client, link)
    assert form.all("input", name="campaign.start_from", value=str(EXPLORATION))
    assert form.all("input", name="campaign.material", value=MARKUP)


def test_zeroing_outlasts_a_reload_and_ends_with_any_other_move(make_lab, api, start_worker):
    start_worker(lab := make_lab())
    client = api(lab)

    def after(command, **body):
        reply = client.post(f"/api/printers/sim/{command}", json=body).raise_for_status()
        return reply, page(client, "/calibration").text

    after("zeroing")
    reply, text = after("zeroing/step", by_mm=-1)
    assert "Point 1 of 4" in text
    assert f"Z = {reply.json()['z_mm']:.2f} mm" in text
    assert "Point 2 of 4" in after("zeroing/touch")[1]
    assert "Point 2 of 4" in after("snapshot")[1]
    assert "Point" not in after("home")[1]
    assert "Point 1 of 4" in after("zeroing")[1]
    assert "Point" not in after("emergency-stop")[1]
