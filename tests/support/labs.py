"""Small labs, in this process."""

import json
import time

from service.lab.campaigns import create_campaign
from service.lab.episodes import episodes_of
from service.lab.requests import CampaignRequest
from service.lab.shapes import store_shape
from service.shapes import read_shape
from service.storage.tables import CampaignRow, PrinterRow

TOKEN = "token-for-tests"
SHORT_LINE = b"x,y,width\n0,0,1.0\n12,0,1.3\n24,0,1.3\n"
# A small frame keeps an episode quick.
SMALL_SIM = {"port": "sim", "camera": {"size_px": [800, 400]}}


def write_lab_toml(folder, printers=None, **top):
    """`printers` maps names to settings, as nested dicts. Settings that are None are left out."""

    def table(title, values):
        plain = [
            f"{key} = {json.dumps(value)}"
            for key, value in values.items()
            if not isinstance(value, dict | None)
        ]
        nested = [table([*title, key], value) for key, value in values.items() if isinstance(value, dict)]
        return "\n".join([f"[{'.'.join(title)}]" if title else "", *plain, *nested])

    folder.mkdir(parents=True, exist_ok=True)
    file = folder / "lab.toml"
    file.write_text(table([], top | {"printers": printers or {"sim": SMALL_SIM}}) + "\n")
    return file


def until(condition, timeout_s=120, every_s=0.02):
    """The first true value that `condition` gives."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {timeout_s} s"
        time.sleep(every_s)
    return value


def add_shape(lab, data=SHORT_LINE):
    with lab.db.write() as session:
        return store_shape(session, read_shape(data, "line.csv")).id


def queue_campaign(lab, **options):
    """With the nominal planner by default, which needs no fitting process."""
    defaults = {"printer": "sim", "material": "lotion", "episodes": 2, "planner": "nominal", "seed": 0}
    if "shape_ids" not in options:
        defaults["shape_id"] = add_shape(lab)
    return create_campaign(lab, CampaignRequest(**defaults | options), "tester").id


def campaign_row(lab, campaign_id):
    with lab.db.read() as session:
        return session.get_one(CampaignRow, campaign_id)


def printer_row(lab, name="sim"):
    with lab.db.read() as session:
        return session.get_one(PrinterRow, name)


def episode_rows(lab, campaign_id):
    with lab.db.read() as session:
        return episodes_of(session, campaign_id)


def settled(lab, campaign_id, timeout_s=120):
    """The campaign, once it is neither queued nor running."""
    return until(
        lambda: (row := campaign_row(lab, campaign_id)).state not in ("queued", "running") and row, timeout_s
    )
