"""A simulated printer with its worker and the REST API, and an operator who can feel the bed."""

import numpy as np

from tests.support.labs import SHORT_LINE, add_shape, episode_rows, queue_campaign, settled

PRINTER = "/api/printers/sim"


class Bench:
    def __init__(self, lab, station, client):
        self.lab, self.station, self.client = lab, station, client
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
