"""A server and its workers as processes that share a Postgres and no folder."""

import json
from contextlib import ExitStack
from itertools import islice

import pytest

from benchmarks.operations.site import Site
from benchmarks.operations.witness import DRAWING, Witness
from tests.support.labs import SMALL_SIM, episode_rows, settled, until
from tests.support.processes import beadloop


@pytest.fixture(scope="module")
def room(postgres, tmp_path_factory):
    """A server, a simulated printer at a second host, and one on a serial port at a third."""
    folder, url = tmp_path_factory.mktemp("hosts"), postgres.new_database()
    with ExitStack() as stack:
        witness = stack.enter_context(Witness(realtime=True))
        printers = {"sim": SMALL_SIM | {"remote": True}, "bench": witness.settings(remote=True)}
        server = stack.enter_context(Site(folder / "server", printers, database=url))
        hosts = {name: stack.enter_context(Site(folder / name, printers, database=url)) for name in printers}
        for name, host in hosts.items():
            host.start_worker(name)
        server.start_server()
        until(lambda: {printer["state"] for printer in server.get("/printers")} == {"idle"}, every_s=0.2)
        yield server, witness


def events(lines):
    """The id and data of each server-sent event."""
    fields = {}
    for line in lines:
        if line:
            name, _, value = line.partition(": ")
            fields[name] = value
        elif "data" in fields:
            yield fields.pop("id"), json.loads(fields.pop("data"))


def test_a_stream_that_is_cut_resumes_with_no_gap_and_the_photos_arrive(room):
    server, _ = room
    campaign = server.queue("sim", episodes=3)
    route = f"/campaigns/{campaign}/events"
    with server.client.stream("GET", route) as stream:
        first = list(islice(events(stream.iter_lines()), 3))
    with server.client.stream("GET", route, headers={"Last-Event-ID": first[-1][0]}) as stream:
        rest = list(events(stream.iter_lines()))
    assert [event["kind"] for _, event in first + rest] == [
        "campaign.created",
        "campaign.running",
        *["episode.printing", "episode.printed", "episode.scored"] * 3,
        "campaign.completed",
    ]
    for episode in episode_rows(server.lab, campaign):
        assert server.client.get(f"/episodes/{episode.id}/photo").headers["content-type"] == "image/jpeg"


def test_commands_and_an_emergency_stop_get_through(room):
    server, witness = room
    assert server.client.post("/printers/bench/snapshot").headers["content-type"] == "image/jpeg"
    assert witness.moves_since(0) == []
    server.post("/printers/bench/home")
    assert witness.first_heard("G28", 0)

    campaign = server.queue("bench", episodes=1, speed_mm_s=1)
    until(lambda: witness.first_heard(DRAWING, 0))
    assert server.post("/printers/bench/emergency-stop")["latched"]
    stop = until(lambda: witness.first_heard("M112", 0))
    assert settled(server.lab, campaign).reason == "emergency_stop"
    until(lambda: [episode.state for episode in episode_rows(server.lab, campaign)] == ["interrupted"])
    assert server.client.post("/printers/bench/home").status_code == 409
    assert [move for move in witness.moves_since(0) if move.at > stop.at] == []


def test_a_second_worker_is_refused_from_any_host(room):
    server, _ = room
    second = beadloop("worker", "--printer", "sim", cwd=server.config.parent)
    assert (second.returncode, "in use" in second.stderr) == (2, True)
    assert server.get("/printers/sim")["state"] == "idle"
