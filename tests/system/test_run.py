"""The command line against a printer that it knows only as a serial port and a camera address."""

import json
import signal
from contextlib import contextmanager

import cv2
import numpy as np
import psutil
import pytest

from service.lab.lab import open_lab
from service.settings import load_settings
from tests.support.labs import SHORT_LINE, campaign_row, episode_rows, printer_row, until, write_lab_toml
from tests.support.postgres import free_port
from tests.support.processes import beadloop, serving, started

DRAWING = """<svg xmlns="http://www.w3.org/2000/svg" width="50mm" height="20mm" viewBox="0 0 50 20"
fill="none" stroke="black"><path d="M2 18 H20 V4 Q30 0 34 14"/><circle cx="43" cy="10" r="5"/></svg>"""


@contextmanager
def virtual_printer(folder, *options):
    config = folder / "lab.toml"
    with started("virtual-printer", "-o", config, *options, cwd=folder) as process:
        until(lambda: "running" in process.log.read_text())
        assert config.read_text() in process.log.read_text()
        yield config


def test_a_drawing_is_learned_over_serial_and_then_from_the_api(tmp_path):
    (tmp_path / "drawing.svg").write_text(DRAWING)
    with virtual_printer(tmp_path) as config:
        done = beadloop(
            "run",
            "drawing.svg",
            "--config",
            config,
            "--material",
            "caulk",
            "--episodes",
            4,
            "--json",
            cwd=tmp_path,
        )
        assert done.returncode == 0, done.stderr
        result = json.loads(done.stdout)
        errors = [episode["error_mm"] for episode in result["episodes"]]
        assert (result["state"], [episode["state"] for episode in result["episodes"]]) == (
            "completed",
            ["scored"] * 4,
        )
        assert errors[-1] < errors[0] / 3

        with serving(config) as client:
            request = {"printer": "virtual", "shape_id": 1, "material": "caulk", "episodes": 1}
            campaign = f"/api/campaigns/{client.post('/api/campaigns', json=request).json()['id']}"
            assert "campaign.completed" in client.get(f"{campaign}/events").text
            assert client.get(campaign).json()["error_mm"] < errors[0] / 3
            server = psutil.Process(client.server.pid)
            with_torch = [
                p
                for p in [server, *server.children(recursive=True)]
                if any("libtorch" in m.path for m in p.memory_maps())
            ]
            assert [process.parent().parent() for process in with_torch] == [server]
            assert (
                "in use"
                in beadloop("run", "line", "--material", "caulk", "--episodes", 1, cwd=tmp_path).stderr
            )
        assert client.server.returncode == 0
        assert not any(process.is_running() for process in with_torch)

    made = beadloop("gcode", "zigzag", "--material", "caulk", "--widths", "widths.csv", cwd=tmp_path)
    assert made.stdout.count(" E") > 40
    assert "nominal_mm" in (tmp_path / "widths.csv").read_text()
    assert "lag_s" in beadloop("materials", cwd=tmp_path).stdout


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_run_that_is_cut_off_is_never_replayed(tmp_path, how):
    (tmp_path / "line.csv").write_bytes(SHORT_LINE)
    arguments = ("run", "line.csv", "--material", "gel", "--episodes", 1, "--planner", "nominal")
    with virtual_printer(tmp_path, "--realtime") as config:
        lab = open_lab(load_settings(config))
        with started(*arguments, cwd=tmp_path) as process:
            until(lambda: episode_rows(lab, 1))
            process.send_signal(how)
            assert process.wait(60) != 0
    with virtual_printer(tmp_path):
        if how == signal.SIGKILL:
            refused = beadloop(*arguments, "--json", cwd=tmp_path)
            assert (refused.returncode != 0, json.loads(refused.stdout)["state"]) == (True, "waiting")
            assert printer_row(lab, "virtual").hold == "crash"
            assert beadloop("confirm", cwd=tmp_path).returncode == 0
        assert beadloop(*arguments, cwd=tmp_path).returncode == 0
    (cut,), (whole,) = episode_rows(lab, 1), episode_rows(lab, 2)
    assert (campaign_row(lab, 1).state, cut.state, whole.state) == ("aborted", "interrupted", "scored")
    assert cut.origin_mm != whole.origin_mm
    lab.db.close()


def test_a_run_that_needs_an_operator_exits_and_can_be_resumed(tmp_path):
    write_lab_toml(tmp_path, {"sim": {"port": "sim", "print_area_mm": [40, 20, 140, 35]}})
    arguments = ("run", "line", "--material", "gel", "--episodes", 2, "--planner", "nominal", "--json")
    first = beadloop(*arguments, cwd=tmp_path)
    assert (first.returncode, json.loads(first.stdout)["reason"]) == (1, "bed_full")
    beadloop("confirm", cwd=tmp_path, check=True)
    result = json.loads(beadloop(*arguments, "--resume", cwd=tmp_path, check=True).stdout)
    assert (result["id"], len(result["episodes"])) == (1, 2)


def test_stop_reaches_the_worker_and_is_latched(make_lab, start_worker, tmp_path):
    lab = make_lab()
    station = start_worker(lab)
    done = beadloop("stop", cwd=tmp_path)
    assert (done.returncode, station.printer.stops, printer_row(lab).hold) == (0, 1, "emergency_stop")


def test_bad_input_gets_one_line_and_nothing_moves(tmp_path):
    (tmp_path / "broken.svg").write_text("<svg")
    with virtual_printer(tmp_path) as config:
        good = config.read_text()
        port, source = (
            next(line for line in good.splitlines() if line.startswith(key)) for key in ("port", "source")
        )
        for settings, arguments, cause in [
            (good, ["broken.svg"], "broken.svg"),
            (good, ["line", "--size", 500], "too large"),
            (good, ["line", "--printer", "bench"], "no printer 'bench'"),
            (good.replace("standoff_mm", "standof_mm"), ["line"], "did you mean 'standoff_mm'"),
            (good.replace('"G28"', '"G28\\nG1 Z-2"'), ["line"], "home_gcode"),
            (good.replace(port, f'port = "{tmp_path}/ttyNONE"'), ["line"], "ttyNONE"),
            (good.replace(source, f'source = "http://127.0.0.1:{free_port()}/"'), ["line"], "camera"),
        ]:
            config.write_text(settings)
            done = beadloop("run", *arguments, "--material", "gel", "--episodes", 1, cwd=tmp_path)
            message = done.stderr.splitlines()[-1]
            assert (done.returncode, message.startswith("Error: "), cause in message) == (2, True, True), (
                done.stderr
            )
    lab = open_lab(load_settings(config))
    assert (episode_rows(lab, 1), printer_row(lab, "virtual").hold) == ([], None)
    lab.db.close()


def test_the_first_start_prints_a_token_once(tmp_path):
    config = write_lab_toml(tmp_path)
    with serving(config, token="") as client:
        token = client.server.log.read_text().split("#token=")[1].split()[0]
        assert client.get("/api/tokens", headers={"Authorization": f"Bearer {token}"}).status_code == 200
        assert {link.laddr.ip for link in psutil.Process(client.server.pid).net_connections()} == {
            "127.0.0.1"
        }
    with serving(config, token="") as client:
        assert "token=" not in client.server.log.read_text()


def test_score_measures_a_photo(tmp_path):
    photo = np.full((300, 800), 200, np.uint8)
    photo[150:176, 170:650] = 60  # 1.3 mm wide, and off centre
    cv2.imwrite(str(tmp_path / "photo.png"), cv2.GaussianBlur(photo, (0, 0), 1))
    (tmp_path / "line.csv").write_text("x,y\n100,50\n124,50\n")
    done = beadloop(
        "score",
        "photo.png",
        "line.csv",
        "--px-per-mm",
        20,
        "--width",
        1.2,
        "--json",
        "--overlay",
        "o.jpg",
        cwd=tmp_path,
    )
    segments = json.loads(done.stdout)["segments"]
    assert [part["width_mm"] for part in segments[1:-1]] == pytest.approx([1.3] * 10, abs=0.0125)
    assert {(part["target_mm"], part["status"]) for part in segments[1:-1]} == {(1.2, "ok")}
    assert cv2.imread(str(tmp_path / "o.jpg")) is not None
