"""Explorations through the REST API and a real worker, judged by the simulator's truth."""

import csv
import io
from xml.etree import ElementTree

import numpy as np
import pytest

from drivers.sim import PASTES, steady_regime
from drivers.sim.firmware import Faults
from service.explore.redrawing import redraw_after
from service.explore.space import area_mm2
from service.lab.episodes import episodes_of, exclude
from service.lab.records import PrintRecord
from service.lab.schedules import fire_due
from service.storage.tables import ScheduleRow
from tests.support.labs import add_shape, episode_rows, printer_row, settled

SIM = {"port": "sim", "camera": {"size_px": [800, 560]}}
# Only the flow varies, which keeps the map cheap.
SHORT = {"speed_mm_s": [10, 10], "standoff_mm": [0.4, 0.4], "flow": [0.5, 1.5], "lines": 2, "line_mm": 30}
REQUEST = {"printer": "sim", "material": "lotion", "episodes": 2, "seed": 0, "explore": SHORT}


@pytest.fixture
def open_lab(make_lab, start_worker, api):
    def start(database=None, **printer):
        lab = make_lab({"sim": SIM | printer}, database=database)
        station = start_worker(lab)
        # A fitting process takes seconds to start; the command's test has a real one.
        station.thinker.think = lambda function, *arguments: function(*arguments)
        return lab, station, api(lab)

    return start


def explore(client, **changes):
    return client.post("/api/explorations", json=REQUEST | changes).raise_for_status().json()["id"]


def episodes_mapped(client, campaign_id):
    return sorted(
        {line["episode"] for line in client.get(f"/api/explorations/{campaign_id}").json()["lines"]}
    )


def test_the_fastest_settings_give_a_clean_bead_and_start_a_campaign(open_lab):
    """So high a tip breaks this bead up above 18 mm/s."""
    lab, station, client = open_lab(sim={"self_service": True})
    ranges = {"standoff_mm": [1, 1], "flow": [0.6, 1.5], "lines": 8, "line_mm": 30}
    found = explore(client, episodes=5, width_mm=0.637, explore=ranges)
    assert settled(lab, found).state == "completed"
    window = client.get(f"/api/explorations/{found}").json()

    def truth(setting):
        return steady_regime(PASTES["lotion"], setting["flow"] * area_mm2(0.637, 1), 1, setting["speed_mm_s"])

    assert np.mean([line["regime"] == truth(line) for line in window["lines"]]) >= 0.8
    points = list(csv.DictReader(io.StringIO(client.get(f"/api/explorations/{found}/map.csv").text)))
    numbers = [{name: float(point[name]) for name in ("flow", "speed_mm_s")} for point in points]
    assert np.mean([point["regime"] == truth(at) for point, at in zip(points, numbers, strict=True)]) >= 0.85
    best = window["fastest"]
    assert (truth(best), best["tried"], best["at_top_speed"]) == ("clean", True, False)
    assert client.get(f"/api/explorations/{found}/lines.csv").text.count("\n") == 41
    picture = ElementTree.fromstring(client.get(f"/api/explorations/{found}/map.svg").content)
    assert picture.findtext("{*}title") == window["summary"]
    assert client.get("/api/explorations").json()["items"][0]["result"]["fastest"] == best

    learning = {
        "printer": "sim",
        "material": "lotion",
        "episodes": 1,
        "planner": "nominal",
        "start_from": found,
    }
    learning["shape_id"] = add_shape(lab, b"x,y\n0,0\n60,0\n")
    assert "says nothing" in client.post("/api/campaigns", json=learning | {"material": "clay"}).text
    learned = client.post("/api/campaigns", json=learning).json()["id"]
    assert settled(lab, learned).state == "completed"
    with lab.db.read() as session:
        printed = PrintRecord.from_data(episodes_of(session, learned)[0].record)
    assert (printed.path.speed_mm_s[0], printed.path.standoff_mm) == (best["speed_mm_s"], 1)
    widths_mm = station.printer.hardware.rig.true_widths(printed.track.start_mm, printed.track.end_mm)
    assert widths_mm[15:-2] == pytest.approx(0.637, rel=0.06)


def test_a_scheduled_one_waits_at_a_full_bed_with_its_map_and_keeps_its_turn(open_lab, database):
    lab, _, client = open_lab(database, print_area_mm=[40, 20, 80, 48])
    schedule = {"name": "nightly", "cron": "0 3 * * *", "time_zone": "UTC"}
    client.post(
        "/api/schedules", json=schedule | {"campaign": REQUEST | {"kind": "explore"}}
    ).raise_for_status()
    estimate = client.post("/api/campaigns/dry-run", json=REQUEST | {"kind": "explore"}).json()
    with lab.db.read() as session:
        due = session.get_one(ScheduleRow, 1).next_at
    fire_due(lab, due)
    waiting = settled(lab, 1)
    assert (waiting.reason, waiting.episodes_done) == ("bed_full", 1)
    assert (estimate["first_wait"]["reason"], estimate["first_wait"]["episode"]) == ("bed_full", 2)
    assert episodes_mapped(client, 1) == [1]

    behind = explore(client)
    learning = {"printer": "sim", "material": "lotion", "episodes": 1, "shape_id": add_shape(lab)}
    assert "still waiting" in client.post("/api/campaigns", json=learning | {"start_from": 1}).text
    client.post("/api/printers/sim/confirm", json={}).raise_for_status()
    assert settled(lab, 1).state == "completed"
    assert episodes_mapped(client, 1) == [1, 2]
    assert (settled(lab, behind).reason, episode_rows(lab, behind)) == ("bed_full", [])
    assert "no map yet" in client.get(f"/api/explorations/{behind}").text


def test_it_goes_on_after_a_pause_and_a_reset_with_no_plate_printed_twice(open_lab, monkeypatch):
    lab, station, client = open_lab()
    store = station.spool.store

    def pause_after_the_first(outcome):
        if outcome.episode_id == 1 and not outcome.photos:
            client.post("/api/campaigns/1/pause")
        store(outcome)

    monkeypatch.setattr(station.spool, "store", pause_after_the_first)
    found = explore(client)
    assert (settled(lab, found).state, len(episode_rows(lab, found))) == ("paused", 1)
    station.printer.hardware.rig.firmware.set_faults(Faults(event="reset", event_after_moves=25))
    client.post(f"/api/campaigns/{found}/resume")
    assert (settled(lab, found).state, printer_row(lab).hold) == ("waiting", "printer_fault")
    station.printer.hardware.rig.firmware.set_faults(Faults())
    client.post("/api/printers/sim/confirm", json={}).raise_for_status()
    assert settled(lab, found).state == "completed"
    episodes = episode_rows(lab, found)
    assert [episode.state for episode in episodes] == ["scored", "interrupted", "scored"]
    assert len({episode.origin_mm for episode in episodes}) == 3
    assert episodes_mapped(client, found) == [1, 3]


def test_a_finished_map_follows_the_prints_that_an_operator_excludes_and_rescores(open_lab, database):
    lab, _, client = open_lab(database)
    found = explore(client)
    assert settled(lab, found).state == "completed"
    whole = client.get(f"/api/explorations/{found}").json()
    why = {"reason": "The bed was dirty."}
    client.post("/api/episodes/1/exclude", json=why).raise_for_status()
    assert episodes_mapped(client, found) == [2]
    client.post("/api/episodes/2/exclude", json=why).raise_for_status()
    assert client.get(f"/api/explorations/{found}").status_code == 404
    for action in ("1/include", "2/include", "2/rescore"):
        client.post(f"/api/episodes/{action}").raise_for_status()
    assert client.get(f"/api/explorations/{found}").json() == whole


def test_a_redraw_starts_again_if_a_print_is_excluded_meanwhile(open_lab, database):
    lab, station, client = open_lab(database)
    found = explore(client)
    assert settled(lab, found).state == "completed"

    def think_while_one_is_excluded(function, *arguments):
        with lab.db.write() as session:
            exclude(session, 2, "The bed was dirty.", "operator")
        return function(*arguments)

    station.thinker.think = think_while_one_is_excluded
    redraw_after(lab, station.thinker, 1)
    assert episodes_mapped(client, found) == [1]


def test_a_clogged_tip_calls_the_operator_and_is_not_mapped(open_lab):
    lab, station, client = open_lab()
    assert settled(lab, explore(client, episodes=1)).state == "completed"
    station.printer.hardware.rig.clog()
    found = explore(client, episodes=1)
    assert settled(lab, found).reason == "clog"
    assert client.get(f"/api/explorations/{found}").status_code == 404


def test_unsafe_ranges_are_refused_before_anything_moves(open_lab):
    _, station, client = open_lab(min_z_mm=0.25, max_plunger_mm_s=0.2)
    rig = station.printer.hardware.rig
    with rig.recording() as moves:
        for ranges, cause in [
            ({"standoff_mm": [0.2, 1]}, "The least is 0.25 mm"),
            ({"standoff_mm": [0.4, 3]}, "travel_z_mm"),
            ({"speed_mm_s": [4, 40]}, "the plunger is then at its 0.2 mm/s"),
            ({"speed_mm_s": [4, 90], "flow": [0.5, 0.6], "standoff_mm": [0.3, 0.3]}, "may reach"),
            ({"flow": [0.02, 1]}, "4 px wide"),
            ({"flow": [2, 1]}, "2 is above 1"),
            ({"line_mm": 400}, "fewer or shorter lines"),
        ]:
            answer = client.post("/api/explorations", json=REQUEST | {"explore": ranges})
            assert (answer.status_code, cause in answer.text) == (422, True), answer.text
        assert "takes no shape_id" in client.post("/api/explorations", json=REQUEST | {"shape_id": 1}).text
        assert "1,000 lines" in client.post("/api/explorations", json=REQUEST | {"episodes": 501}).text
    assert [move for move in moves if not isinstance(move, float)] == []
    assert client.get("/api/campaigns").json()["items"] == []
