"""What a 40-segment episode costs: all of it on the instant rig, and the thinking in a real-time one."""

import statistics
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import wraps
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks.memory import peak_memory
from benchmarks.reporting import print_table, print_target
from benchmarks.stock_gp import stock_fit_seconds, windows_of
from service.lab.episodes import episodes_of
from service.lab.lab import open_lab
from service.lab.shapes import store_shape
from service.lab.views import SegmentView, episode_detail
from service.settings import load_settings
from service.shapes import load_shape
from service.worker.hosts import worker_thread
from service.worker.worker import Worker
from tests.support.labs import queue_campaign, settled, write_lab_toml

STOCK_ROWS = 400


@dataclass(frozen=True)
class Cycles:
    """A cycle runs from one episode's claim to the next one's, so it holds a fit and a plan."""

    whole_s: list[float]
    machine_s: list[float]  # moving, settling and taking photos
    segments: list[SegmentView]


def run(full: bool) -> None:
    with peak_memory() as peak_mb:
        instant = _cycles(episodes=12, realtime=False)
    realtime = _cycles(episodes=7 if full else 3, realtime=True)

    measured = [part for part in instant.segments if part.width_mm is not None][:STOCK_ROWS]
    inputs = windows_of(np.array([(part.volume_ul, part.target_mm) for part in measured]), steps=4)
    widths_mm = np.array([part.width_mm for part in measured])
    stock_s = statistics.median([stock_fit_seconds(inputs, widths_mm) for _ in range(4)][1:])
    episode_s = statistics.median(instant.whole_s)
    print_table(
        ["instant rig", "seconds"],
        [
            ["first cycle, with the import of torch", instant.whole_s[0]],
            ["median cycle: plan, print, render, score, store, fit", episode_s],
            [f"stock SingleTaskGP fit, {len(measured)} rows", stock_s],
        ],
    )
    added = [whole / machine - 1 for whole, machine in zip(realtime.whole_s, realtime.machine_s, strict=True)]
    print_table(
        ["real-time cycle", "whole, s", "machine, s", "added by thinking"],
        zip(range(1, len(added) + 1), realtime.whole_s, realtime.machine_s, added, strict=True),
    )
    print_target("episode over the stock fit", episode_s / stock_s, at_most=1.5)
    print_target("peak memory with the fitting process, MB", peak_mb(), at_most=1500)
    print_target("time added by thinking", sum(realtime.whole_s) / sum(realtime.machine_s) - 1, at_most=0.1)


def _cycles(episodes: int, realtime: bool) -> Cycles:
    busy: list[tuple[float, float]] = []

    def timed(work: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(work)
        def call(*arguments: Any) -> Any:
            started = time.time()
            result = work(*arguments)
            busy.append((started, time.time() - started))
            return result

        return call

    with TemporaryDirectory() as folder:
        config = write_lab_toml(Path(folder), {"sim": {"port": "sim", "sim": {"realtime": realtime}}})
        lab = open_lab(load_settings(config))
        worker = Worker(lab, "sim")
        for owner, name in ((worker.station.printer, "run"), (worker.station.printer.camera, "capture")):
            setattr(owner, name, timed(getattr(owner, name)))
        with closing(lab.db), worker_thread(worker):
            with lab.db.write() as session:
                shape_id = store_shape(session, load_shape("width-steps")).id
            options = {"shape_id": shape_id, "material": "caulk", "planner": "flow", "episodes": episodes}
            campaign = settled(lab, queue_campaign(lab, **options), timeout_s=60 * episodes)
            with lab.db.read() as session:
                rows = episodes_of(session, campaign.id)
                segments = [part for row in rows for part in episode_detail(session, row).segments]
    spans = list(pairwise(row.created_at.timestamp() for row in rows))
    return Cycles(
        whole_s=[end - start for start, end in spans],
        machine_s=[sum(seconds for at, seconds in busy if start <= at < end) for start, end in spans],
        segments=segments,
    )
