"""The server's CPU time for the console's pages, on a short campaign and on a very long one."""

import statistics
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from fastapi.testclient import TestClient
from sqlalchemy import insert, select

from benchmarks.reporting import print_table
from service.api.app import create_app
from service.lab.events import record
from service.lab.lab import Lab, open_lab
from service.lab.shapes import store_shape
from service.settings import load_settings
from service.shapes import builtin_shape
from service.storage.tables import Base, CampaignRow, CellRow, EpisodeRow, EventRow, PhotoRow, ScoringRow
from service.worker.hosts import worker_thread
from service.worker.worker import Worker
from tests.support.labs import TOKEN, queue_campaign, settled, write_lab_toml

_PRINTED = 6
_REPEATS = 7
_PAGES = {
    "printers": "/",
    "campaign": "/campaigns/1",
    "print": "/episodes/3",
    "calibration": "/calibration",
    "report": "/api/campaigns/1/report",
}


def run(full: bool) -> None:
    with TemporaryDirectory() as folder:
        lab = open_lab(load_settings(write_lab_toml(Path(folder), {"sim": {"port": "sim"}})))
        with lab.db.write() as session:
            shape_id = store_shape(session, builtin_shape("width-steps")).id
        with worker_thread(Worker(lab, "sim")):
            settled(lab, queue_campaign(lab, shape_id=shape_id, episodes=_PRINTED))
        client = TestClient(create_app(lab, TOKEN), headers={"Authorization": f"Bearer {TOKEN}"})
        overlays = [_cpu_ms(client, f"/episodes/{number + 1}/overlay.jpg") for number in range(_PRINTED)]
        rows = []
        for prints in (_PRINTED, 1000, 10_000) if full else (_PRINTED, 1000):
            _lengthen(lab, prints)
            for name, address in _PAGES.items():
                client.get(address)
                news, again = np.median([_after_news(lab, client, address) for _ in range(_REPEATS)], axis=0)
                rows.append((name, prints, news, again, len(client.get(address).content) / 1000))
        lab.db.close()
    print_table(["page", "prints", "after a change, ms", "again, ms", "kB"], rows)
    print(f"Drawing one overlay: {statistics.median(overlays):.0f} ms")


def _cpu_ms(client: TestClient, address: str) -> float:
    started = time.process_time()
    client.get(address).raise_for_status()
    return 1000 * (time.process_time() - started)


def _after_news(lab: Lab, client: TestClient, address: str) -> tuple[float, float]:
    with lab.db.write() as session:
        record(session, "episode.included", "benchmark", campaign=session.get_one(CampaignRow, 1))
    return _cpu_ms(client, address), _cpu_ms(client, address)


def _lengthen(lab: Lab, prints: int) -> None:
    """Copies the first print's rows, since printing thousands would take hours."""
    random = np.random.default_rng(0)
    with lab.db.write() as session:
        campaign = session.get_one(CampaignRow, 1)
        numbers = range(campaign.episodes_done + 1, prints + 1)

        def copy(table: type[Base], changes: list[dict[str, object]]) -> None:
            first = session.execute(select(table.__table__).limit(1)).one()._asdict()
            session.execute(insert(table), [first | {"id": None} | change for change in changes])

        if numbers:
            copy(CellRow, [{"id": n, "bed": 0} for n in numbers])
            copy(
                EpisodeRow,
                [{"id": n, "number": n, "cell_id": n, "error_mm": random.gamma(9, 0.002)} for n in numbers],
            )
            copy(PhotoRow, [{"episode_id": n, "empty": False} for n in numbers])
            copy(ScoringRow, [{"episode_id": n} for n in numbers])
            copy(EventRow, [{"campaign_id": 1} for _ in range(3 * len(numbers))])
        campaign.episodes_done = prints
