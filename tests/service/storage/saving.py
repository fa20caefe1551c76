"""Saves a small lab of today's schema: `python -m tests.service.storage.saving`.

Run it when a migration is added. The files of released versions never change.
"""

from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from fastapi.testclient import TestClient

from migrations import HEAD
from service.api.app import create_app
from service.archive.backup import back_up
from service.lab.lab import open_lab
from service.settings import load_settings
from service.worker.hosts import worker_thread
from service.worker.worker import Worker
from tests.support.labs import TOKEN, queue_campaign, settled, write_lab_toml

SAVED = Path(__file__).with_name("saved")
PRINTERS = {"sim": {"port": "sim", "camera": {"size_px": [640, 240]}}}
MATERIAL = "pâte"
_RUN = {"printer": "sim", "shape_id": 1, "material": MATERIAL, "episodes": 1}
_REQUESTS = [
    ("/tokens", {"name": "night shift", "role": "operator"}),
    ("/printers/sim/confirm", {"syringe_ml": 8, "lot": "B7"}),
    ("/schedules", {"name": "once", "time_zone": "Asia/Tokyo", "at": "2900-01-01T12:00", "campaign": _RUN}),
    ("/studies", {"name": "oven", "inputs": [{"name": "heat", "low": 20, "high": 200}], "outputs": ["load"]}),
    ("/studies/1/tell", {"results": [{"inputs": {"heat": 120}, "outputs": {"load": 4.2}}]}),
]


def save(file):
    with TemporaryDirectory() as folder:
        lab = open_lab(load_settings(write_lab_toml(Path(folder), PRINTERS)))
        client = TestClient(create_app(lab, TOKEN), headers={"Authorization": f"Bearer {TOKEN}"})
        with closing(lab.db), client, worker_thread(Worker(lab, "sim")):
            assert settled(lab, queue_campaign(lab, material=MATERIAL, planner="flow")).state == "completed"
            for route, body in _REQUESTS:
                _post(client, route, body)
            _zero_the_tip(client)
        back_up(lab.settings, file)
    file.chmod(0o644)


def _post(client, route, body=None):
    reply = client.post(f"/api{route}", json=body)
    assert reply.is_success, reply.text
    return reply.json()


def _zero_the_tip(client):
    """On a flat bed at Z = 0."""
    zeroing = _post(client, "/printers/sim/zeroing")
    while not zeroing["done"]:
        if (gap_mm := zeroing["z_mm"] - zeroing["gauge_mm"]) > 0.001:
            zeroing = _post(client, "/printers/sim/zeroing/step", {"by_mm": -min(gap_mm, 1)})
        else:
            zeroing = _post(client, "/printers/sim/zeroing/touch")


if __name__ == "__main__":
    save(SAVED / f"{HEAD}.db")
