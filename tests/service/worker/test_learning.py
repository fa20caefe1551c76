"""The flow planner in the loop: what is learned, where it carries to, and what can be taken home."""

from contextlib import closing

import numpy as np
import pytest
import serial

from drivers.sim import SimRig
from drivers.sim.virtual import VirtualPrinter
from service.errors import ConflictError
from service.lab.lab import open_lab
from service.lab.models import best_model
from service.lab.printers import setup_of
from service.printer.hardware import rig_settings
from service.settings import load_settings
from service.shapes import read_shape, segment
from service.worker.hosts import worker_thread
from service.worker.worker import Worker
from tests.support.labs import SMALL_SIM, add_shape, episode_rows, queue_campaign, settled, write_lab_toml

CAULK = SMALL_SIM | {"sim": {"paste": "caulk"}}
STEPS = b"x,y,width\n0,0,1\n10,0,1.4\n20,0,0.7\n30,0,1.2\n30,8,0.9\n10,8,1.3\n0,8,1\n"
UNSEEN = b"x,y,width\n0,0,1.3\n14,6,0.8\n28,0,1.1\n28,10,1.1\n"
NAME = "caulk\u00a0«A»; G28"


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    lab = open_lab(load_settings(write_lab_toml(tmp_path_factory.mktemp("lab"), {"sim": CAULK})))
    worker = Worker(lab, "sim")
    with closing(lab.db), worker_thread(worker):
        campaign = settled(
            lab,
            queue_campaign(lab, shape_id=add_shape(lab, STEPS), material=NAME, planner="flow", episodes=4),
        )
        yield lab, worker.station, episode_rows(lab, campaign.id)


def test_prints_get_better(learned):
    _, _, episodes = learned
    assert [episode.model_id is None for episode in episodes] == [True, False, False, False]
    assert episodes[-1].error_mm < episodes[0].error_mm / 4


def test_validation_of_an_unseen_shape_uses_one_frozen_model(learned, api):
    lab, _, _ = learned
    options = {"shape_id": add_shape(lab, UNSEEN), "material": NAME, "planner": "flow", "kind": "validate"}
    campaign = settled(lab, queue_campaign(lab, episodes=6, **options))
    episodes = episode_rows(lab, campaign.id)
    assert all(
        {a.role, b.role} == {"nominal", "learned"} for a, b in zip(episodes[::2], episodes[1::2], strict=True)
    )
    assert len({episode.model_id for episode in episodes if episode.role == "learned"}) == 1
    result = api(lab).get(f"/api/campaigns/{campaign.id}").json()["result"]
    errors = [episode.error_mm for episode in episodes if episode.role == "nominal"]
    assert result["nominal"]["high_mm"] == pytest.approx(
        np.mean(errors) + 4.3027 * np.std(errors, ddof=1) / 3**0.5, rel=1e-4
    )
    assert result["learned"]["mean_mm"] < result["nominal"]["mean_mm"] / 3
    with pytest.raises(ConflictError, match="not been learned"):
        queue_campaign(lab, episodes=6, **options | {"material": "other"})


def test_a_material_travels_as_a_file_and_its_gcode_plays_through_a_plain_sender(learned, make_lab, api):
    home, away = api(learned[0]), api(lab := make_lab({"sim": CAULK}))
    (material,) = home.get(f"/api/materials/{NAME}").json()
    assert material["learned"]["lag_s"]["low"] < material["learned"]["lag_s"]["high"]
    request = {"printer": "sim", "shape_id": add_shape(lab, UNSEEN), "material": NAME}
    assert away.post("/api/gcode", json=request).status_code == 409
    file = home.get(f"/api/models/{material['model_id']}/export").content
    assert away.post("/api/materials", files={"file": file[:-9]}).status_code == 422
    assert (
        away.post("/api/materials", files={"file": b"\xef\xbb\xbf" + file}).json()["learned"]
        == material["learned"]
    )
    made = away.post("/api/gcode", json=request).json()
    assert made["gcode"].isascii()

    rig = SimRig(rig_settings(lab.settings.printer("sim")))
    with VirtualPrinter(rig) as printer, serial.Serial(printer.port, timeout=60) as port:
        assert b"start" in port.readline()
        lines = [code for line in made["gcode"].splitlines() if (code := line.partition(";")[0].strip())]
        assert lines.count("G28") == 1
        for line in [*lines, "M400"]:
            port.write(f"{line}\n".encode())
            while not (reply := port.readline()).startswith(b"ok"):
                assert reply
    segments = segment(read_shape(UNSEEN, "unseen.csv")).shifted(made["origin_mm"])
    error_mm = np.sqrt(
        np.mean((rig.true_widths(segments.start_mm, segments.end_mm) - segments.target_mm) ** 2)
    )
    assert error_mm < made["nominal_error_mm"] / 3


def test_a_changed_setup_starts_from_the_old_model_and_a_real_printer_does_not(learned):
    lab, _, _ = learned
    settings = lab.settings.printer("sim")
    with lab.db.read() as session:
        own, retipped, real = (
            best_model(session, setup_of(session, "sim", settings.model_copy(update=change)), NAME, "flow")
            for change in ({}, {"tip": "22G"}, {"port": "COM3"})
        )
    assert (retipped, real) == (own, None)


def test_leaving_a_print_out_refits_and_a_failed_fit_keeps_the_last_good_model(learned, api, monkeypatch):
    lab, station, episodes = learned
    client, before = api(lab), station.learner.knowledge(NAME, "flow").model_id
    assert (
        client.post(f"/api/episodes/{episodes[1].id}/exclude", json={"reason": "a hair"}).json()["excluded"]
        == "a hair"
    )
    refitted = station.learner.knowledge(NAME, "flow").model_id
    assert refitted != before
    assert client.get("/api/materials").json()[0]["prints"] == 3

    assert client.post(f"/api/episodes/{episodes[2].id}/rescore").json()["error_mm"] == pytest.approx(
        episodes[2].error_mm
    )
    submit = station.thinker.submit
    monkeypatch.setattr(
        station.thinker,
        "submit",
        lambda work, *given: submit(int, "no fit") if work.__name__ == "_learn" else submit(work, *given),
    )
    campaign = settled(lab, queue_campaign(lab, material=NAME, planner="flow", episodes=1))
    (episode,) = episode_rows(lab, campaign.id)
    assert (campaign.state, episode.model_id) == ("completed", refitted)
    assert "no fit" in episode.fit_error


@pytest.mark.parametrize("planner", ["exact", "memoryless"])
def test_the_thesis_can_plan_a_campaign(learned, planner):
    lab, _, _ = learned
    campaign = settled(lab, queue_campaign(lab, material="thesis", planner=planner))
    last = episode_rows(lab, campaign.id)[-1]
    assert (campaign.state, last.planner, last.fit_error, last.model_id is None) == (
        "completed",
        planner,
        None,
        False,
    )
