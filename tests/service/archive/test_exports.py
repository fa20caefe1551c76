import csv
import io
import json
from zipfile import ZipFile

import pytest
from typer.testing import CliRunner

from service.cli import app
from tests.support.labs import queue_campaign, settled

MATERIAL = '=HYPERLINK("x"), pâte'


def rows_of(data):
    return list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"), newline="")))


def test_a_campaign_comes_out_whole_and_its_text_stays_text(make_lab, database, api, start_worker):
    lab = make_lab(database=database)
    client = api(lab)
    start_worker(lab)
    settled(lab, queue_campaign(lab, material=MATERIAL))
    client.post("/api/episodes/2/exclude", json={"reason": "@hair\nacross it"})
    shown = [client.get(f"/api/episodes/{number}").json() for number in (1, 2)]

    episodes, segments = (
        client.get(f"/api/campaigns/1/{name}.csv").content for name in ("episodes", "segments")
    )
    assert [(row["material"], row["excluded"]) for row in rows_of(episodes)] == [
        (f"'{MATERIAL}", ""),
        (f"'{MATERIAL}", "'@hair\nacross it"),
    ]
    assert [float(row["origin_x_mm"]) for row in rows_of(episodes)] == [one["origin_mm"][0] for one in shown]
    assert [
        (int(row["episode_id"]), float(row["end_y_mm"]), float(row["error_mm"] or "inf"))
        for row in rows_of(segments)
    ] == [
        (one["id"], part["end_mm"][1], float("inf") if part["error_mm"] is None else part["error_mm"])
        for one in shown
        for part in one["segments"]
    ]

    with ZipFile(io.BytesIO(client.get("/api/campaigns/1/export.zip").content)) as bundle:
        assert bundle.testzip() is None
        files = {name.removeprefix("campaign-1/"): bundle.read(name) for name in bundle.namelist()}
    assert (files["episodes.csv"], files["segments.csv"]) == (episodes, segments)
    for name, route in {
        "after-0.jpeg": "photo",
        "before-0.jpeg": "photo?empty=true",
        "print.gcode": "gcode",
        "serial.log": "serial-log",
    }.items():
        assert files[f"episodes/000002/{name}"] == client.get(f"/api/episodes/2/{route}").content
    assert json.loads(files["campaign.json"])["material"] == MATERIAL
    assert json.loads(files["episodes/000001/episode.json"])["segments"] == shown[0]["segments"]
    settings = json.loads(files["settings.json"])
    assert (settings["setups"][0]["standoff_mm"], len(settings["shapes"][0]["data"]["strokes"])) == (0.4, 1)
    assert "port" not in settings["printer_at_export"]
    assert "source" not in settings["printer_at_export"]["camera"]


@pytest.mark.parametrize("name", ["episodes.csv", "segments.csv", "export.zip"])
def test_a_campaign_with_no_prints_exports_and_an_unknown_one_does_not(make_lab, api, name):
    lab = make_lab()
    client = api(lab)
    assert client.get(f"/api/campaigns/{queue_campaign(lab)}/{name}").status_code == 200
    assert client.get(f"/api/campaigns/2/{name}").status_code == 404


def test_the_command_never_replaces_a_file(make_lab, tmp_path):
    queue_campaign(make_lab())
    file = tmp_path / "out.csv"
    arguments = ["export", "1", str(file), "--config", str(tmp_path / "lab.toml")]
    assert CliRunner().invoke(app, arguments).exit_code == 0
    written = file.read_bytes()
    assert b"width_mm" in written
    assert isinstance(CliRunner().invoke(app, [*arguments, "--episodes"]).exception, FileExistsError)
    assert file.read_bytes() == written
