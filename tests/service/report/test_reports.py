import csv
import io
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy import stats

from tests.support.html import Html, embedded
from tests.support.showroom import EXPLORATION, LEARNING, MARKUP, VALIDATION


@pytest.fixture
def client(showroom, api):
    return api(showroom)


def report(client, campaign_id):
    return Html(client.get(f"/api/campaigns/{campaign_id}/report").raise_for_status().text)


def table(client, address):
    return list(csv.DictReader(io.StringIO(client.get(address).raise_for_status().text)))


def episodes(client, campaign_id):
    return client.get(f"/api/campaigns/{campaign_id}/episodes").json()["items"]


@pytest.mark.parametrize("campaign_id", [LEARNING, VALIDATION, EXPLORATION])
def test_a_report_stands_alone_and_names_stay_text(client, campaign_id):
    shown = report(client, campaign_id)
    assert all(address.startswith("data:") for address in shown.addresses)
    assert not shown.all("script")
    assert not shown.all("marquee")
    for phrase in ("Simulated.", "Methods", f"Lot: {MARKUP}", f"tip {MARKUP}", "seed 0"):
        assert phrase in shown.text
    assert sum(embedded(picture["src"]).startswith(b"\xff\xd8") for picture in shown.all("img")) == 2
    files = {link["download"]: embedded(link["href"]) for link in shown.all("a")}
    drawings = [name for name in files if name.endswith(".svg")]
    assert drawings
    for name in drawings:
        assert not list(ElementTree.fromstring(files[name]).iterfind(".//{*}marquee"))
        rows = list(csv.reader(io.StringIO(files[name.replace(".svg", ".csv")].decode())))
        assert len(rows) > 3
        assert not any(cell.startswith("=") for row in rows for cell in row)


def test_a_learning_report_gives_the_stored_errors(client):
    errors_mm = [episode["error_mm"] for episode in episodes(client, LEARNING)]
    text = report(client, LEARNING).text
    assert f"First print {1000 * errors_mm[0]:.0f} µm" in text
    assert f"Last print {1000 * errors_mm[-1]:.0f} µm" in text
    assert "with no model of the material" in text
    assert "never drawn" not in text
    curve = table(client, f"/api/campaigns/{LEARNING}/learning-curve.csv")
    assert [float(row["error_mm"]) for row in curve] == errors_mm


def test_an_excluded_print_is_not_shown_off_but_is_declared(client):
    client.post("/api/episodes/3/exclude", json={"reason": "A hair."}).raise_for_status()
    text = report(client, LEARNING).text
    assert "campaign 1, print 2" in text
    assert "campaign 1, print 3" not in text
    assert "excluded: 1" in text


@pytest.mark.parametrize("excluded", [False, True])
def test_a_validations_intervals_follow_from_the_prints_in_its_table(client, excluded):
    if excluded:
        first = episodes(client, VALIDATION)[0]["id"]
        client.post(f"/api/episodes/{first}/exclude", json={"reason": "A hair."}).raise_for_status()
    rows, text = table(client, f"/api/campaigns/{VALIDATION}/validation.csv"), report(client, VALIDATION).text
    for arm in ("nominal flow", "learned plan"):
        *prints, mean = (row for row in rows if row["arm"] == arm)
        errors_mm = [float(row["error_mm"]) for row in prints]
        assert len(errors_mm) == 3 - excluded
        low, high = stats.t.interval(0.95, len(errors_mm) - 1, np.mean(errors_mm), stats.sem(errors_mm))
        assert [float(mean["low_mm"]), float(mean["high_mm"])] == pytest.approx([low, high])
        assert f"95% CI {1000 * low:z.0f} to {1000 * high:z.0f} µm" in text


def test_only_a_validation_has_arms(client):
    reply = client.get(f"/api/campaigns/{LEARNING}/validation.svg")
    assert reply.status_code == 404
    assert "two pairs" in reply.json()["detail"]


def test_an_exploration_reports_its_window_and_no_learning(client):
    text = report(client, EXPLORATION).text
    assert client.get(f"/api/explorations/{EXPLORATION}").json()["summary"] in text
    assert "Plunger moves" not in text
    first = episodes(client, EXPLORATION)[0]["id"]
    assert {row["nominal_ul"] for row in table(client, f"/api/episodes/{first}/plot.csv")} == {""}


def test_a_prints_plot_has_its_segments(client):
    segments, rows = (
        client.get("/api/episodes/3").json()["segments"],
        table(client, "/api/episodes/3/plot.csv"),
    )
    for name in ("target_mm", "predicted_mm", "width_mm", "volume_ul"):
        assert [float(row[name]) for row in rows] == [segment[name] for segment in segments]
    drawing = ElementTree.fromstring(client.get("/api/episodes/3/plot.svg").content)
    assert {"target", "predicted, 90% band", "measured", "pushed", "simulated"} <= set(drawing.itertext())
