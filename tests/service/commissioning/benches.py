"""A simulated printer with its worker and the REST API, and an operator who can feel the bed."""

from dataclasses import replace

import numpy as np
from typer.testing import CliRunner

from service.cli import app
from service.lab.printers import stored_profile
from service.lab.queue import await_worker
from tests.support.labs import SHORT_LINE, add_shape, episode_rows, queue_campaign, settled

PRINTER = "/api/printers/sim"


class Bench:
    def __init__(self, lab, station, client):
        self.lab, self.station, self.client = lab, station, client
        await_worker(lab.db, "sim")
        self.rig = station.printer.hardware.rig
        self.sent = []
        write = self.rig.firmware.write

        def recording(data):
            self.sent.append(data.decode())
            write(data)

        self.rig.firmware.write = recording

    def post(self, path, **body):
        reply = self.client.post(f"{PRINTER}/{path}", json=body)
        assert reply.is_success, reply.text
        return reply.json() if reply.content else None

    def refused(self, path, **body):
        reply = self.client.post(f"{PRINTER}/{path}", json=body)
        assert reply.status_code in (409, 422), reply.text
        return reply.json()["detail"]

    def upload(self, photos, **board):
        files = [("photos", (f"{index}.jpg", data)) for index, data in enumerate(photos)]
        return self.client.post(f"{PRINTER}/calibration/lens", files=files, data=board)

    def command(self, *arguments, typed=None):
        """The command line, in this process, which finds the printer's worker running."""
        config = self.lab.settings.data_dir.parent / "lab.toml"
        words = [*map(str, arguments), "--config", str(config)]
        return CliRunner().invoke(app, words, input=typed, catch_exceptions=False)

    def findings(self, **body):
        return {finding["check"]: finding for finding in self.post("doctor", **body)["findings"]}

    def get(self, path=""):
        return self.client.get(f"{PRINTER}/{path}".rstrip("/")).json()

    @property
    def moves(self):
        return [line for line in self.sent if any(word in line for word in ("G0 ", "G1 ", "G28"))]

    @property
    def tip_mm(self):
        return self.rig.firmware.position_mm[:3]

    def lower_onto_gauge(self, zeroing):
        """To the nearest 0.01 mm."""
        x, y, z = self.tip_mm
        while abs(gap_mm := round(z - self.rig.surface_z_mm(x, y) - zeroing["gauge_mm"], 2)) > 0:
            z = self.post("zeroing/step", by_mm=-min(gap_mm, 1))["z_mm"]

    def zero(self, **options):
        zeroing = self.post("zeroing", **options)
        while not zeroing["done"]:
            self.lower_onto_gauge(zeroing)
            zeroing = self.post("zeroing/touch")
        return zeroing

    def reconfigure(self, **changes):
        """The lab as it is after an edit of lab.toml. The worker keeps the old settings."""
        printers = {"sim": self.lab.settings.printer("sim").model_copy(update=changes)}
        return replace(self.lab, settings=self.lab.settings.model_copy(update={"printers": printers}))

    def worst_miss_mm(self):
        """How far the stored camera misplaces the corners of its field."""
        with self.lab.db.read() as session:
            camera = stored_profile(self.lab, session, "sim").camera
        x0, y0, x1, y1 = camera.field_mm
        corners_mm = np.array([(x0, y0), (x1, y0), (x0, y1), (x1, y1)])
        anchor_mm = np.multiply(self.tip_mm[:2], self.rig.camera.settings.follows)
        return np.hypot(*(camera.to_mm(self.rig.camera.pixels(corners_mm + anchor_mm)) - corners_mm).T).max()

    def steps_stored(self):
        return [entry["step"] for entry in reversed(self.get("calibrations")["items"])]

    def print_once(self, drawing=SHORT_LINE):
        """The episode as the API shows it, with its measured and its true widths."""
        campaign_id = queue_campaign(self.lab, shape_ids=[add_shape(self.lab, drawing)], episodes=1)
        campaign = settled(self.lab, campaign_id)
        assert campaign.state == "completed", campaign.message
        episode = self.client.get(f"/api/episodes/{episode_rows(self.lab, campaign_id)[-1].id}").json()
        start, end, measured = (
            np.array([segment[name] for segment in episode["segments"]], float)
            for name in ("start_mm", "end_mm", "width_mm")
        )
        return episode, measured, self.rig.true_widths(start, end)
