"""docker-compose.yml with no Docker engine: its content, and its commands as plain processes."""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import httpx
import yaml
from sqlalchemy import make_url

from service.settings import load_settings
from tests.support.labs import TOKEN, until
from tests.support.postgres import free_port, postgres_programs
from tests.support.processes import beadloop, started

ROOT = Path(__file__).resolve().parents[2]
TEXT = (ROOT / "docker-compose.yml").read_text()
SERVICES = yaml.safe_load(TEXT)["services"]
DOCKERFILE = (ROOT / "Dockerfile").read_text()


def instruction(pattern):
    return json.loads(re.search(rf"^{pattern} (\[.*\])$", DOCKERFILE, re.MULTILINE)[1])


def test_it_fits_the_compose_specification():
    check = [sys.executable, "-m", "check_jsonschema", "--builtin-schema", "vendor.compose-spec"]
    subprocess.run([*check, ROOT / "docker-compose.yml"], check=True)


def test_it_is_safe_by_default():
    assert re.findall(r"^USER (.*)", DOCKERFILE, re.MULTILINE) == ["10001"]
    assert (SERVICES["postgres"]["user"], instruction("ENTRYPOINT")) == ("postgres", ["beadloop"])
    assert [port for one in SERVICES.values() for port in one.get("ports", [])] == ["127.0.0.1:8000:8000"]
    for service in SERVICES.values():
        secrets = [
            value for name, value in service["environment"].items() if re.search("PASSWORD|TOKEN", name)
        ]
        assert secrets
        assert all(re.fullmatch(r"\$\{\w+:\?.*\}", secret) for secret in secrets)


def test_the_commented_printer_works_once_uncommented(tmp_path):
    head, tail = TEXT.split("  # bench:")
    bench = yaml.safe_load(f"{head}  bench:" + tail.replace("\n  # ", "\n  "))
    toml = (ROOT / "docker/lab.toml").read_text()
    (tmp_path / "lab.toml").write_text(re.sub(r"^# ?", "", toml[toml.index("# [printers") :], flags=re.M))
    printer = load_settings(tmp_path / "lab.toml").printers["bench"]
    devices = [device.split(":")[1] for device in bench["services"]["bench"]["devices"]]
    assert devices == [printer.port, printer.camera.source]


def test_its_commands_run_a_lab(postgres, tmp_path):
    port, url = free_port(), postgres.new_database()
    shutil.copy(ROOT / "docker/lab.toml", tmp_path)

    def here(words):
        """On loopback and a free port."""
        return [word.replace("0.0.0.0", "127.0.0.1").replace("8000", str(port)) for word in words]

    def environment(name):
        given = SERVICES[name]["environment"]
        assert make_url(given["BEADLOOP_DATABASE"]).host in SERVICES[name]["depends_on"]
        return {key: re.sub(r"\$\{.*\}", TOKEN, value) for key, value in given.items()} | {
            "BEADLOOP_DATABASE": url
        }

    def worker_healthy():
        _, _, *arguments = SERVICES["sim"]["healthcheck"]["test"]
        return beadloop(*arguments, cwd=tmp_path, env=os.environ | environment("sim")).returncode == 0

    def service_healthy():
        _, *arguments = here(instruction(" +CMD"))
        return subprocess.run([sys.executable, *arguments], capture_output=True).returncode == 0

    _, program, *arguments = SERVICES["postgres"]["healthcheck"]["test"]
    subprocess.run([postgres_programs() / program, *arguments, "--port", str(postgres.port)], check=True)
    assert (service_healthy(), worker_healthy()) == (False, False)
    with ExitStack() as stack:
        processes = [
            stack.enter_context(
                started(*here(SERVICES[name]["command"]), cwd=tmp_path, env=environment(name))
            )
            for name in ("service", "sim")
        ]
        until(service_healthy, every_s=2)
        until(worker_healthy)
        headers = {"Authorization": f"Bearer {TOKEN}"}
        with httpx.Client(
            base_url=f"http://127.0.0.1:{port}", headers=headers, trust_env=False, timeout=200
        ) as client:
            request = {
                "printer": "sim",
                "shape_id": 1,
                "material": "gel",
                "episodes": 1,
                "planner": "nominal",
            }
            client.post("/api/campaigns", json=request).raise_for_status()
            assert "campaign.completed" in client.get("/api/campaigns/1/events").text
    assert [process.returncode for process in processes] == [0, 0]
