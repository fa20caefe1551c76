"""The console in headless Chromium, against `beadloop serve` with a printer that runs in real time."""

import shutil
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from playwright.sync_api import expect, sync_playwright

from service.api.access import CONSOLE_HEADER
from tests.support.labs import TOKEN, write_lab_toml
from tests.support.processes import serving
from tests.support.showroom import EXPLORATION, LEARNING, MARKUP, SIM, VALIDATION

PATIENCE_MS = 120_000
DRAWING = b"""<svg xmlns="http://www.w3.org/2000/svg" width="30mm" height="10mm" viewBox="0 0 30 10">
<path d="M2 5H22V8" stroke="black" fill="none"/><text x="1" y="3">title</text></svg>"""
expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="module")
def browser(needs):
    chromium = needs(shutil.which("chromium"), "Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])


@pytest.fixture(scope="module")
def server(browser, showroom_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("console")
    shutil.copytree(showroom_data, folder / showroom_data.name)
    with serving(write_lab_toml(folder, {"sim": SIM | {"sim": SIM["sim"] | {"realtime": True}}})) as client:
        yield client


@pytest.fixture(scope="module")
def tab(browser, server):
    """One for all tests, since each new one costs seconds."""
    tab = browser.new_page(base_url=str(server.base_url), timezone_id="Europe/Zurich")
    tab.set_default_timeout(PATIENCE_MS)
    tab.faults = []
    tab.on("pageerror", lambda error: tab.faults.append(error))
    tab.on("console", lambda line: "Content Security Policy" in line.text and tab.faults.append(line.text))
    tab.on("dialog", lambda dialog: dialog.accept())
    yield tab
    tab.close()


@pytest.fixture
def page(tab):
    """Signed in. No script may fail in it, and no policy be broken."""
    tab.faults.clear()
    tab.request.post("/sign-in", data={"token": TOKEN}, headers={CONSOLE_HEADER: "1"})
    yield tab
    tab.context.set_offline(False)
    assert not tab.faults


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def download(page, control):
    with page.expect_download() as started:
        control.click()
    return started.value.path()


def test_an_operators_day(page, server):
    state = page.locator("#state .badge")
    page.context.clear_cookies()
    page.goto("/campaigns/new")
    page.get_by_label("Token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_text("unknown or has been revoked")).to_be_visible()
    page.get_by_label("Token").fill(f" {TOKEN} ")
    page.keyboard.press("Enter")
    page.wait_for_url("/campaigns/new")

    expect(page.locator("#preview svg")).to_be_visible()
    file = page.get_by_label("Drawing file")
    file.set_input_files({"name": "hook.svg", "mimeType": "image/svg+xml", "buffer": b"<svg"})
    expect(page.locator("#drawing-error")).to_contain_text("hook.svg")
    expect(page.locator("#shape")).to_have_value("")
    file.set_input_files({"name": "hook.svg", "mimeType": "image/svg+xml", "buffer": DRAWING})
    expect(page.locator("#preview")).to_contain_text("20.0 × 3.0 mm")
    expect(page.locator("#preview .needs")).to_contain_text("text")
    drawn_px = page.locator("#preview svg").evaluate("svg => svg.getScreenCTM().a")
    assert drawn_px == pytest.approx(96 / 25.4, rel=0.01)

    page.get_by_label("Material", exact=True).fill("lotion")
    page.get_by_label("Prints", exact=True).fill("30")
    page.get_by_text("Planner and stopping rules").click()
    page.get_by_label("Planner").select_option("nominal")
    expect(page.locator("#dry-run")).to_contain_text("30 cells")
    press(page, "Start")
    page.wait_for_url("/campaigns/4")
    expect(page.locator("#plots .wide svg")).to_be_visible()
    expect(page.locator("#strip img").last).not_to_have_js_property("naturalWidth", 0)

    press(page, "Emergency stop")
    expect(state).to_have_text("waiting")
    assert server.get("/api/printers/sim").json()["hold"] == "emergency_stop"
    page.get_by_label("the printer may home").check()
    page.get_by_label("I loaded a syringe").check()
    page.get_by_label("It holds (ml)").fill("7")
    press(page, "Confirm and go on")
    expect(state).to_have_text("running")
    expect(page.locator("#stop-report")).to_be_empty()
    assert 6.5 < server.get("/api/printers/sim").json()["ink_left_ml"] <= 7

    for button, word in (("Pause", "paused"), ("Resume", "running"), ("Abort", "aborted")):
        press(page, button)
        expect(state).to_have_text(word)
    bundle = download(page, page.get_by_role("link", name="Everything, with photos"))
    assert any(name.endswith(".gcode") for name in zipfile.ZipFile(bundle).namelist())
    assert "Methods" in download(page, page.get_by_role("link", name="Report with methods")).read_text(
        "utf-8"
    )
    page.locator("#strip a").last.click()
    expect(page.get_by_role("img", name="Bead width and plunger moves")).to_be_visible()


def test_taking_the_gcode_home(page, server):
    page.goto("/materials")
    page.get_by_role("link", name="Make G-code").click()
    page.wait_for_url("/models/*/gcode")
    page.get_by_label("Speed (mm/s)").fill("8")
    shape_id = int(page.locator("#shape").input_value())
    press(page, "Make G-code")
    saved = download(page, page.get_by_role("button", name="Download G-code")).read_text("utf-8")
    asked = {"printer": "sim", "material": MARKUP, "shape_id": shape_id, "speed_mm_s": 8}
    assert saved == server.post("/api/gcode", json=asked).json()["gcode"]
    page.get_by_label("Speed (mm/s)").fill("9")
    expect(page.get_by_role("button", name="Download G-code")).to_be_hidden()


def test_scheduling_a_window_map(page, server):
    page.goto("/windows")
    page.get_by_role("link", name="Map a window").click()
    page.wait_for_url("/campaigns/new?kind=explore")
    page.get_by_label("Material", exact=True).fill("lotion")
    page.get_by_label("Highest speed").fill("20")
    expect(page.locator("#dry-run")).to_contain_text("other end")
    page.get_by_label("Lowest speed").fill("5")
    page.get_by_label("At a set time").check()
    page.get_by_label("Name of the schedule").fill("far off")
    page.get_by_label("Date and time").fill("2900-01-05T18:00")
    press(page, "Schedule")
    page.wait_for_url("/schedules")
    card = page.get_by_role("article", name="far off")
    expect(card).to_contain_text("2900-01-05 at 18:00 (Europe/Zurich)")
    wanted = server.get("/api/schedules").json()["items"][0]["request"]["campaign"]
    assert (wanted["kind"], wanted["explore"]["speed_mm_s"]) == ("explore", [5, 20])
    press(card, "Cancel")
    expect(card.locator(".badge")).to_have_text("cancelled")


def test_calibrating_from_the_keyboard(page):
    page.goto("/calibration")
    for _ in range(3):
        page.keyboard.press("Tab")
    expect(page.locator("#stop")).to_be_focused()
    page.get_by_role("button", name="Check the printer").press("Enter")
    expect(page.locator("#diagnosis")).to_contain_text("Marlin")
    page.get_by_label("Gauge (mm)").press("Enter")
    reading = page.locator(".reading")
    start_mm = float(reading.inner_text().split()[2])
    page.get_by_role("button", name="Down 1 mm").focus()
    for steps in (1, 2):
        page.keyboard.press("Enter")
        expect(reading).to_have_text(f"Z = {start_mm - steps:.2f} mm")
    page.get_by_role("button", name="Cancel").press("Enter")
    expect(reading).to_be_hidden()
    press(page, "Take a photo of the board")
    expect(page.get_by_label("Photos of the board")).not_to_have_value("")
    press(page, "Calibrate the lens")
    expect(page.locator("#lens .error")).to_contain_text("0 of 1 photos")


def test_every_page_fits_a_phone_and_needs_no_other_host(page, server):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.set_viewport_size({"width": 360, "height": 700})
    campaigns = [f"/campaigns/{number}" for number in (LEARNING, VALIDATION, EXPLORATION, "new")]
    for address in (
        "/",
        "/printers/sim",
        *campaigns,
        "/episodes/2",
        "/materials",
        "/windows",
        "/calibration",
    ):
        page.goto(address)
        page.locator("footer").scroll_into_view_if_needed()
        expect(page.locator("#stop")).to_be_in_viewport(ratio=1)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, address
    page.goto("/docs")
    expect(page.get_by_role("button", name="Authorize", exact=True)).to_be_visible()
    assert all(address.startswith((str(server.base_url), "data:")) for address in asked)


def test_a_stop_that_does_not_arrive_says_so(page):
    page.goto("/schedules")
    page.context.set_offline(True)
    press(page, "Emergency stop")
    expect(page.locator("#stop-report")).to_contain_text("did NOT reach sim")
    expect(page.locator("#connection")).to_contain_text("out of date")
    page.context.set_offline(False)
    expect(page.locator("#connection")).to_be_empty()


@pytest.fixture
def neighbour(tmp_path):
    """A site on another port of this host, to which the browser does send the cookie."""
    site = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    Thread(target=site.serve_forever).start()
    yield f"http://127.0.0.1:{site.server_port}/"
    site.shutdown()
    site.server_close()


def test_another_site_cannot_use_the_cookie(page, server, neighbour):
    page.goto(neighbour)
    assert page.evaluate("document.cookie") == ""
    send = "([url, how]) => fetch(url, {credentials: 'include', ...how}).then((r) => r.type, () => 'refused')"
    pause, read = (str(server.base_url.join(f"/api/schedules/1{path}")) for path in ("/pause", ""))
    assert page.evaluate(send, [pause, {"method": "POST", "mode": "no-cors"}]) == "opaque"
    assert page.evaluate(send, [pause, {"method": "POST", "headers": {CONSOLE_HEADER: "1"}}]) == "refused"
    assert page.evaluate(send, [read, {}]) == "refused"
    assert server.get(read).json()["state"] == "active"

    page.context.clear_cookies()
    page.goto(f"/sign-in?next={neighbour}#token={TOKEN}")
    expect(page).to_have_url(str(server.base_url.join("/")))
    expect(page.get_by_role("heading", name="Printers")).to_be_visible()
