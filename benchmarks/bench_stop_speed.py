"""How soon an emergency stop is on the wire: on one host and across two; idle, printing and fitting."""

import statistics

from benchmarks.operations.site import databases
from benchmarks.operations.stopwatch import stopwatch
from benchmarks.reporting import print_table, print_target
from tests.support.postgres import Cluster

_TARGET_MS = {"same host": 50, "across hosts": 250}


def run(full: bool) -> None:
    stops = 8 if full else 1
    times_ms = {"same host": _times_ms(stops, None)}
    if "Postgres" in databases():
        with Cluster(durable=True) as cluster:
            times_ms["across hosts"] = _times_ms(stops, cluster)
    print_table(
        ["worker", "while", "stops", "median, ms", "slowest, ms"],
        [
            [where, doing, len(times), statistics.median(times), max(times)]
            for where, by_activity in times_ms.items()
            for doing, times in by_activity.items()
        ],
    )
    for where, by_activity in times_ms.items():
        slowest_ms = max(map(max, by_activity.values()))
        print_target(f"slowest stop, {where}, ms", slowest_ms, at_most=_TARGET_MS[where])


def _times_ms(stops: int, cluster: Cluster | None) -> dict[str, list[float]]:
    with stopwatch(cluster and cluster.new_database(), realtime=True) as watch:
        times_ms = {"idle": [1000 * watch.idle() for _ in range(stops)]}
        times_ms["printing"] = [1000 * watch.printing() for _ in range(stops)]
    with stopwatch(cluster and cluster.new_database(), realtime=False) as watch:
        times_ms["fitting"] = [1000 * watch.fitting() for _ in range(stops)]
    return times_ms
