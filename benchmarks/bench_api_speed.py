"""List and detail routes with a million segments stored, and while a model is being fitted."""

import statistics
import time
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import func, select

from benchmarks.operations.history import multiply, print_twice
from benchmarks.operations.site import HAIRPIN, Site, databases, is_busy, spawned_by
from benchmarks.reporting import print_table, print_target
from service.archive.backup import back_up, restore
from service.lab.holds import confirm
from service.lab.requests import Confirmation
from service.settings import load_settings
from service.storage.tables import ScoringRow
from tests.support.labs import SMALL_SIM, campaign_row, until, write_lab_toml
from tests.support.postgres import Cluster

_PRINTERS = {"sim": SMALL_SIM | {"sim": {"self_service": True}}}
# Pages that the small lab can fill too, so that both give replies of one size.
_ROUTES = [
    "/campaigns?limit=16",
    "/campaigns?limit=16&state=completed&printer=sim",
    "/campaigns/7",
    "/campaigns/7/episodes?limit=16",
    "/episodes/100",
    "/printers",
    "/printers/sim",
    "/materials",
    "/materials/lotion",
    "/audit?limit=16",
    "/audit?limit=16&printer=sim",
]
Times = dict[str, list[float]]  # in ms, by route


def run(full: bool) -> None:
    with TemporaryDirectory(prefix="beadloop-api-") as scratch:
        folder = Path(scratch)
        with Site(folder / "seed", _PRINTERS) as seed:
            print_twice(seed.lab)
            back_up(seed.lab.settings, folder / "seed.backup")
        for database in databases()[: 2 if full else 1]:
            with ExitStack() as stack:
                cluster = stack.enter_context(Cluster()) if database == "Postgres" else None
                small, large = (
                    stack.enter_context(_restored(folder, f"{database}-{size}", cluster))
                    for size in ("small", "large")
                )
                multiply(small.lab, 3, 4)
                multiply(large.lab, *((6, 8) if full else (4, 5)))
                _compare(database, small, large, repeats=31 if full else 7)


def _restored(folder: Path, name: str, cluster: Cluster | None) -> Site:
    url = cluster and cluster.new_database()
    restore(load_settings(write_lab_toml(folder / name, _PRINTERS, database=url)), folder / "seed.backup", "")
    site = Site(folder / name, _PRINTERS, database=url)
    confirm(site.lab, "sim", Confirmation(), "")
    return site


def _compare(database: str, small: Site, large: Site, repeats: int) -> None:
    for site in (small, large):
        site.start_server()
        until(lambda site=site: site.get("/printers/sim")["state"] == "idle", 600, every_s=0.2)
    few, many = (f"{_segments(site):,}" for site in (small, large))
    times: list[Times] = [defaultdict(list), defaultdict(list)]
    for _ in range(repeats):
        for route in _ROUTES:
            for site, into in zip((small, large), times, strict=True):
                into[route].append(_time_ms(site, route))
    times.append(_while_fitting(large, repeats))
    medians = {route: [statistics.median(one[route]) for one in times] for route in _ROUTES}
    print_table(
        [f"{database}, median ms", f"{few} segments", many, "ratio", f"{many}, fitting", "ratio"],
        [[f"`{route}`", a, b, b / a, c, c / b] for route, (a, b, c) in medians.items()],
    )
    print_target(f"{database}, large over small", max(b / a for a, b, _ in medians.values()), at_most=2)
    print_target(f"{database}, fitting over idle", max(c / b for _, b, c in medians.values()), at_most=3)
    print()


def _while_fitting(site: Site, repeats: int) -> Times:
    """A learning campaign runs. A request counts if the fitting process is at work before and after it."""
    campaign_id = site.queue("sim", 1000, HAIRPIN, planner="flow")
    until(lambda: campaign_row(site.lab, campaign_id).episodes_done, 900, every_s=0.2)
    fitter = until(lambda: spawned_by(until(site.worker).pid))
    times: Times = defaultdict(list)
    while wanting := [route for route in _ROUTES if len(times[route]) < repeats]:
        for route in wanting:
            until(lambda: is_busy(fitter))
            time_ms = _time_ms(site, route)
            if is_busy(fitter):
                times[route].append(time_ms)
    return times


def _time_ms(site: Site, route: str) -> float:
    began = time.perf_counter()
    site.client.get(route).raise_for_status()
    return 1000 * (time.perf_counter() - began)


def _segments(site: Site) -> int:
    with site.lab.db.read() as session:
        episodes = session.scalars(select(func.count()).select_from(ScoringRow)).one()
    return episodes * len(site.get("/episodes/1")["segments"])
