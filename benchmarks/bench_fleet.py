"""Twenty simulated printers on one Postgres, each with a worker process and a folder of its own."""

import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
from sqlalchemy import text

from benchmarks.operations.site import Site, cpu_s, databases
from benchmarks.reporting import print_table, print_target
from tests.support.labs import SMALL_SIM, episode_rows, until
from tests.support.postgres import Cluster

_PATIENCE_S = 3000
_CONNECTIONS = text("SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'client backend'")
_DEADLOCKS = text("SELECT sum(deadlocks) FROM pg_stat_database")


def run(full: bool) -> None:
    if "Postgres" not in databases():
        return
    count, episodes = (20, 10) if full else (3, 3)
    printers = {f"sim-{number}": SMALL_SIM | {"remote": True} for number in range(count)}
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="beadloop-fleet-")))
        url = stack.enter_context(Cluster(durable=True)).new_database()
        site = stack.enter_context(Site(folder / "server", printers, database=url))
        site.start_server()
        workers = []
        for name, printer in printers.items():
            host = stack.enter_context(Site(folder / name, {name: printer}, database=url))
            host.lab.db.close()  # so that its connections are not counted
            workers.append(psutil.Process(host.start_worker(name).pid))
        until(lambda: site.get("/health")["status"] == "ok", _PATIENCE_S, every_s=1)

        began, cpu_before_s, connections = time.monotonic(), sum(map(cpu_s, workers)), []
        campaigns = [site.queue(name, episodes) for name in printers]

        def all_ended() -> bool:
            with site.lab.db.read() as session:
                connections.append(session.scalar(_CONNECTIONS))
            return not {one["state"] for one in site.get("/campaigns")["items"]} & {"queued", "running"}

        until(all_ended, _PATIENCE_S, every_s=0.5)
        wall_s, used_s = time.monotonic() - began, sum(map(cpu_s, workers)) - cpu_before_s
        states = Counter(episode.state for one in campaigns for episode in episode_rows(site.lab, one))
        photos = [site.client.get(f"/printers/{name}/photo").is_success for name in printers]
        with site.lab.db.read() as session:
            deadlocks = session.scalar(_DEADLOCKS)
        print_table(
            ["measure", "value"],
            [
                ["printers", count],
                ["episodes begun", states.total()],
                ["episodes scored", states["scored"]],
                ["printers whose last photo the server gives", sum(photos)],
                ["deadlocks", deadlocks],
                ["most connections", max(connections)],
                ["a worker's memory, MB", max(worker.memory_info().rss for worker in workers) / 1e6],
                ["the workers' CPU time per episode, s", used_s / states.total()],
                ["wall time, s", wall_s],
            ],
        )
    print_target("episodes scored", states["scored"], at_least=count * episodes)
    print_target("connections, against the 100 that Postgres allows by default", max(connections), at_most=97)
