"""A lab with a campaign of each kind, in which every name that a user can type is markup."""

from service.lab.campaigns import create_campaign
from service.lab.holds import confirm
from service.lab.lab import open_lab
from service.lab.requests import CampaignRequest, Confirmation
from service.lab.schedules import create_schedule
from service.lab.shapes import store_shape
from service.lab.timetable import ScheduleRequest
from service.settings import load_settings
from service.shapes import read_shape
from service.worker.hosts import worker_thread
from service.worker.worker import Worker
from tests.support.labs import SHORT_LINE, settled, write_lab_toml

MARKUP = "=\"'><marquee>é{{7*7}}&amp;"
LEARNING, VALIDATION, EXPLORATION = 1, 2, 3
SIM = {"port": "sim", "tip": MARKUP, "camera": {"size_px": [800, 560]}, "sim": {"paste": "lotion"}}
_RANGES = {"speed_mm_s": [10, 10], "standoff_mm": [0.4, 0.4], "flow": [0.5, 1.5], "lines": 3, "line_mm": 30}


def build(folder):
    lab = open_lab(load_settings(write_lab_toml(folder, {"sim": SIM})))
    confirm(lab, "sim", Confirmation(lot=MARKUP), MARKUP)
    with lab.db.write() as session:
        shape_id = store_shape(session, read_shape(SHORT_LINE, f"{MARKUP}.csv")).id
    common = {"printer": "sim", "material": MARKUP, "seed": 0}
    requests = [
        CampaignRequest(**common, shape_id=shape_id, episodes=3),
        CampaignRequest(**common, shape_id=shape_id, episodes=6, kind="validate"),
        CampaignRequest(**common, episodes=2, kind="explore", explore=_RANGES),
    ]
    worker = Worker(lab, "sim")
    # A fitting process takes seconds to start.
    worker.station.thinker.think = lambda function, *arguments: function(*arguments)
    with worker_thread(worker):
        for request in requests:
            campaign = settled(lab, create_campaign(lab, request, MARKUP).id)
            assert campaign.state == "completed", campaign.message
    later = ScheduleRequest(name=MARKUP, at="2900-01-01T00:00", time_zone="UTC", campaign=requests[0])
    create_schedule(lab, later, MARKUP)
    lab.db.close()
    return folder / "beadloop-data"
