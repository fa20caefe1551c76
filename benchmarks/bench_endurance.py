"""One campaign of 1,000 learning episodes: do memory and CPU time per episode stay flat?"""

from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from benchmarks.operations.site import Site, cpu_s, spawned_by
from benchmarks.reporting import print_table, print_target
from service.lab.models import HISTORY_PRINTS
from tests.support.labs import SHORT_LINE, SMALL_SIM, campaign_row, until

_BLOCKS = 10
_FLAT = 1.2  # the last block over the first in which the history is full


@dataclass(frozen=True)
class Reading:
    episodes: int
    cpu_s: float
    memory_mb: list[float]  # of the server, the worker and the fitting process
    database_mb: float


def run(full: bool) -> None:
    readings = _readings(1000 if full else 20)
    each_s = [(b.cpu_s - a.cpu_s) / (b.episodes - a.episodes) for a, b in pairwise(readings)]
    print_table(
        ["up to episode", "CPU s per episode", "server, MB", "worker, MB", "fitting, MB", "database, MB"],
        [[at.episodes, s, *at.memory_mb, at.database_mb] for at, s in zip(readings[1:], each_s, strict=True)],
    )
    if not full:
        print(f"The history grows for {HISTORY_PRINTS} prints, so only the full size can show flatness.")
        return
    print_target("CPU time, last hundred over second hundred", each_s[-1] / each_s[1], at_most=_FLAT)
    growth = sum(readings[-1].memory_mb) / sum(readings[2].memory_mb)
    print_target("memory, at the end over episode 200", growth, at_most=_FLAT)


def _readings(episodes: int) -> list[Reading]:
    printer = SMALL_SIM | {"sim": {"self_service": True}}
    with (
        TemporaryDirectory(prefix="beadloop-endurance-") as folder,
        Site(Path(folder), {"sim": printer}) as site,
    ):
        site.start_server()
        campaign_id = site.queue("sim", episodes, SHORT_LINE, planner="flow", material="caulk")
        worker = until(site.worker)
        processes = [psutil.Process(site.server.pid), worker, until(lambda: spawned_by(worker.pid), 600)]

        def reading_at(wanted: int) -> Reading | None:
            campaign = campaign_row(site.lab, campaign_id)
            if campaign.episodes_done < wanted:
                if campaign.state not in ("queued", "running"):
                    raise RuntimeError(f"The campaign is {campaign.state}: {campaign.message}")
                return None
            return Reading(
                campaign.episodes_done,
                sum(map(cpu_s, processes)),
                [process.memory_info().rss / 1e6 for process in processes],
                sum(file.stat().st_size for file in site.lab.settings.data_dir.glob("*.db*")) / 1e6,
            )

        readings = [until(lambda: reading_at(0))]
        while (done := readings[-1].episodes) < episodes:
            block = episodes // _BLOCKS
            wanted = (done // block + 1) * block
            readings.append(until(lambda wanted=wanted: reading_at(wanted), 3600, every_s=0.2))
        return readings
