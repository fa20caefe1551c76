"""Stops, aborts, faults and outages in the middle of a print."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from sqlalchemy import select

from drivers.sim.firmware import Faults
from service.errors import ConflictError
from service.lab import queue
from service.lab.commands import command
from service.lab.holds import confirm
from service.lab.lab import Lab
from service.lab.requests import Confirmation
from service.lab.stops import emergency_stop
from service.storage.database import Database, read_blob
from service.storage.states import CampaignState
from service.storage.tables import EventRow
from service.worker.worker import PrinterTakenError, Worker
from tests.support.labs import (
    SMALL_SIM,
    campaign_row,
    episode_rows,
    printer_row,
    queue_campaign,
    settled,
    until,
)
from tests.support.postgres import Cluster, free_port, postgres_programs


class Tap:
    """Records what is written to the firmware, and can hold the worker in the middle of a print."""

    def __init__(self, station):
        self.lines, self.reached, self.go = [], threading.Event(), threading.Event()
        self.rig = station.printer.hardware.rig
        write, read = self.rig.firmware.write, self.rig.firmware.read

        def recording(data):
            self.lines.append(data.decode())
            write(data)

        def holding(timeout_s):
            if len(self.ink_moves) == 6 and not self.reached.is_set():
                self.reached.set()
                self.go.wait(120)
            return read(timeout_s)

        self.rig.firmware.write, self.rig.firmware.read = recording, holding

    @property
    def ink_moves(self):
        return [line for line in self.lines if "G1 X" in line and " E" in line]

    def motion_after(self, index):
        return [line for line in self.lines[index:] if any(word in line for word in ("G0 ", "G1 ", "G28"))]


@pytest.fixture
def mid_print(start_worker):
    taps = []

    def reach(lab, **options):
        station = start_worker(lab)
        taps.append(tap := Tap(station))
        campaign_id = queue_campaign(lab, **options)
        assert tap.reached.wait(120)
        return station, tap, campaign_id

    yield reach
    for tap in taps:
        tap.go.set()


def states(lab, campaign_id):
    return [episode.state for episode in episode_rows(lab, campaign_id)]


@pytest.fixture(params=["file and row", "row alone", "file alone"])
def stop_by_each_route(request, tmp_path, monkeypatch):
    monkeypatch.setattr("service.lab.stops._PATIENCE_S", 60)

    def stop(lab):
        caller = {
            "file and row": lab,
            "row alone": Lab(lab.settings.model_copy(update={"data_dir": tmp_path / "other-host"}), lab.db),
            "file alone": Lab(lab.settings, Database(f"postgresql://nobody@127.0.0.1:{free_port()}/gone")),
        }[request.param]
        return emergency_stop(caller, "sim", "tester")

    return stop


def test_a_stop_after_the_link_broke_in_a_print_is_not_acknowledged(make_lab, mid_print, stop_by_each_route):
    lab = make_lab()
    _, tap, campaign_id = mid_print(lab)
    tap.rig.firmware.set_faults(Faults(event="unplug", event_after_moves=1))
    tap.go.set()
    until(lambda: states(lab, campaign_id) == ["interrupted"])
    report = stop_by_each_route(lab)
    assert (report.acknowledged, report.latched) == (False, True)
    until(lambda: printer_row(lab).hold == "emergency_stop")


def test_an_emergency_stop_is_latched_until_confirmed(make_lab, database, mid_print, stop_by_each_route):
    lab = make_lab(database=database)
    _, tap, campaign_id = mid_print(lab, episodes=1)
    report = stop_by_each_route(lab)
    assert (report.acknowledged, report.latched) == (True, True)
    stop = next(index for index, line in enumerate(tap.lines) if "\nM112\n" in line)
    tap.go.set()
    until(lambda: states(lab, campaign_id) == ["interrupted"])
    assert settled(lab, campaign_id).reason == "emergency_stop"
    with pytest.raises(ConflictError, match="Emergency stop"):
        command(lab, "sim", "home", {}, "tester")
    assert tap.motion_after(stop) == []

    confirm(lab, "sim", Confirmation(), "tester")
    assert settled(lab, campaign_id).state == "completed"
    assert "G28" in tap.motion_after(stop)[0]
    cut, whole = episode_rows(lab, campaign_id)
    assert whole.state == "scored"
    assert cut.origin_mm != whole.origin_mm


def test_an_abort_relieves_lifts_and_parks(make_lab, database, mid_print):
    lab = make_lab({"sim": SMALL_SIM | {"park_gcode": "G1 X5 Y240"}}, database=database)
    station, tap, campaign_id = mid_print(lab)
    with lab.db.write() as session:
        queue.interrupt(session, campaign_id, CampaignState.ABORTED, "tester")
    until(station.must_stop)
    sent = len(tap.lines)
    tap.go.set()
    assert settled(lab, campaign_id).state == "aborted"
    assert (states(lab, campaign_id), len(tap.ink_moves), printer_row(lab).hold) == (["interrupted"], 6, None)
    relieve, lift, park = tap.motion_after(sent)
    assert "E-" in relieve
    assert "Z3" in lift
    assert "X5 Y240" in park


def test_a_pause_finishes_the_print_and_frees_the_printer_for_the_operator(make_lab, database, mid_print):
    lab = make_lab(database=database)
    _, tap, campaign_id = mid_print(lab)
    with pytest.raises(ConflictError, match="Pause it first"):
        command(lab, "sim", "jog", {"x_mm": 9, "y_mm": 9}, "tester")
    with lab.db.write() as session:
        queue.interrupt(session, campaign_id, CampaignState.PAUSED, "tester")
    tap.go.set()
    assert (settled(lab, campaign_id).state, states(lab, campaign_id)) == ("paused", ["scored"])
    command(lab, "sim", "jog", {"x_mm": 9, "y_mm": 9}, "tester")
    assert tap.rig.firmware.position_mm[:3] == pytest.approx((9, 9, 3))
    with pytest.raises(ConflictError, match="lowest Z"):
        command(lab, "sim", "jog", {"x_mm": 9, "y_mm": 9, "z_mm": -1}, "tester")
    with lab.db.write() as session:
        queue.resume(session, campaign_id, "tester")
    assert settled(lab, campaign_id).state == "completed"


@pytest.mark.parametrize("event", ["reset", "halt", "unplug", "mute", "cold"])
def test_a_firmware_fault_interrupts_the_print_and_holds_the_printer(make_lab, mid_print, event):
    lab = make_lab()
    _, tap, campaign_id = mid_print(lab)
    tap.rig.firmware.set_faults(Faults(event=event, event_after_moves=1))
    tap.go.set()
    assert settled(lab, campaign_id).reason == "printer_fault"
    (episode,) = episode_rows(lab, campaign_id)
    assert episode.state == "interrupted"
    assert episode.note in printer_row(lab).hold_message
    with lab.db.read() as session:
        assert "G1 X" in read_blob(session, episode.serial_log).decode()


def test_a_second_worker_is_refused(make_lab, database, start_worker):
    lab = make_lab(database=database)
    start_worker(lab)
    with pytest.raises(PrinterTakenError, match="in use"):
        Worker(lab, "sim")
    assert printer_row(lab).hold is None


def test_a_print_outlives_a_database_restart(make_lab, needs, tmp_path, request):
    needs(postgres_programs(), "PostgreSQL")
    cluster = Cluster().__enter__()
    request.addfinalizer(cluster.__exit__)
    lab = make_lab(database=cluster.new_database())
    _, tap, campaign_id = request.getfixturevalue("mid_print")(lab)
    cluster.stop()
    tap.go.set()
    kept = tmp_path / "beadloop-data/spool/sim/1.json"
    until(lambda: kept.exists() and json.loads(kept.read_text())["scoring"])
    cluster.start()
    assert (settled(lab, campaign_id).state, states(lab, campaign_id)) == ("completed", ["scored", "scored"])
    assert not kept.exists()


def test_the_idle_purge_runs_until_a_stop_and_not_after_it(make_lab, start_worker):
    lab = make_lab({"sim": SMALL_SIM | {"idle_purge": {"at_mm": [5, 5], "every_minutes": 0.002}}})
    station = start_worker(lab)

    def purges():
        with lab.db.read() as session:
            return len(session.scalars(select(EventRow).filter_by(kind="printer.idle_purge")).all())

    settled(lab, queue_campaign(lab, episodes=1))
    until(lambda: purges() >= 2)
    emergency_stop(lab, "sim", "tester")
    until(lambda: not station.printer.connected)
    before = purges()
    confirm(lab, "sim", Confirmation(), "tester")
    until(lambda: station.printer.connected)
    command(lab, "sim", "home", {}, "tester")
    threading.Event().wait(1.2)
    assert purges() == before


def test_notifications_arrive_and_a_broken_one_stops_nothing(make_lab, start_worker):
    received = []

    class Inbox(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Inbox) as inbox:
        threading.Thread(target=inbox.serve_forever, daemon=True).start()
        addresses = [f"json://127.0.0.1:{free_port()}", f"json://127.0.0.1:{inbox.server_port}"]
        lab = make_lab({"sim": SMALL_SIM | {"print_area_mm": [40, 20, 75, 35]}}, notify=addresses)
        start_worker(lab)
        campaign_id = queue_campaign(lab)
        assert "bed is full" in until(lambda: received)[0]["message"]
        confirm(lab, "sim", Confirmation(), "tester")
        until(lambda: len(received) == 2)
        inbox.shutdown()
    assert received[1]["title"] == f"Campaign {campaign_id} on sim is complete"
    assert campaign_row(lab, campaign_id).state == "completed"
