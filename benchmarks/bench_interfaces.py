"""Each feature through each interface that offers it, on a drawing and on one ten times as long."""

import subprocess
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import httpx
import numpy as np
import psutil

from benchmarks.memory import peak_memory
from benchmarks.reporting import median_seconds, print_table
from service.api.access import CONSOLE_HEADER, COOKIE
from service.archive.backup import back_up
from service.archive.bundle import campaign_zip
from service.archive.sheets import episode_ids, segments_csv
from service.lab.dry_run import dry_run
from service.lab.episodes import picture, rescore
from service.lab.lab import Lab, open_lab
from service.lab.requests import CampaignRequest, GcodeRequest
from service.lab.takeaway import takeaway
from service.lab.thinker import Thinker
from service.report import campaign_report
from service.settings import load_settings
from service.shapes import load_shape
from service.storage.tables import EpisodeRow
from tests.support.labs import TOKEN, write_lab_toml
from tests.support.processes import BEADLOOP, serving

INTERFACES = ("Python", "CLI", "REST", "console")
_EPISODES = 4
Call = Callable[[], object]


@dataclass(frozen=True)
class Site:
    """A lab whose campaign 1 printed `drawing.svg`, with its server."""

    folder: Path
    lab: Lab
    thinker: Thinker
    client: httpx.Client
    shape_id: int

    def command(self, line: str) -> Call:
        """A `{}` becomes a new number each time, for commands that refuse to overwrite a file."""
        numbers = count()
        return lambda: subprocess.run(
            [BEADLOOP, *line.format(next(numbers)).split()], cwd=self.folder, check=True, capture_output=True
        )

    def get(self, *paths: str) -> Call:
        return lambda: [self.client.get(path).raise_for_status() for path in paths]

    def post(self, path: str, **body: Any) -> Call:
        return lambda: self.client.post(path, **body).raise_for_status()


def run(full: bool) -> None:
    for strokes in (3, 30) if full else (3,):
        with TemporaryDirectory() as name:
            _measure(Path(name), strokes, repeats=3 if full else 1)


def _measure(folder: Path, strokes: int, repeats: int) -> None:
    (folder / "drawing.svg").write_text(_drawing(strokes), "utf-8")
    config = write_lab_toml(folder, {"sim": {"port": "sim", "sim": {"self_service": True}}})
    campaign = [BEADLOOP, "run", "drawing.svg", "--material", "gel", "--episodes", str(_EPISODES)]
    with peak_memory(without=[psutil.Process()]) as peak_mb:
        run_s = median_seconds(
            lambda: subprocess.run(campaign, cwd=folder, check=True, capture_output=True), 1
        )
    lab = open_lab(load_settings(config))
    with closing(lab.db), closing(Thinker()) as thinker, serving(config) as client:
        client.cookies[COOKIE], client.headers[CONSOLE_HEADER] = TOKEN, "1"
        episode = client.get(f"/api/episodes/{_EPISODES}").json()
        print(f"{len(episode['segments'])} segments, {episode['photos']} photos a print, {_EPISODES} prints.")
        print(f"`beadloop run` took {run_s:.1f} s and {peak_mb():.0f} MB.\n")
        site = Site(folder, lab, thinker, client, episode["shape_id"])
        print_table(
            ["ms (peak MB)", *INTERFACES],
            (
                [feature, *(_cell(site, name, calls.get(name), repeats) for name in INTERFACES)]
                for feature, calls in _features(site).items()
            ),
        )


def _cell(site: Site, interface: str, call: Call | None, repeats: int) -> str:
    if call is None:
        return ""
    if interface != "CLI":
        call()  # a server or a script imports once
    here = psutil.Process()
    server = psutil.Process(site.client.server.pid)  # type: ignore[attr-defined]
    others = {
        "Python": [server, *server.children(recursive=True)],
        "CLI": [here, *here.children(recursive=True)],
    }
    with peak_memory(None if interface in others else server.pid, others.get(interface, ())) as peak_mb:
        seconds = median_seconds(call, repeats)
    return f"{1000 * seconds:,.0f} ({peak_mb():,.0f})"


def _features(site: Site) -> dict[str, dict[str, Call]]:
    lab, folder, numbers = site.lab, site.folder, count()
    drawing = folder / "drawing.svg"
    job: dict[str, Any] = {"printer": "sim", "shape_id": site.shape_id, "material": "gel"}
    campaign = job | {"episodes": 50}
    upload = site.post("/api/shapes", files={"file": (drawing.name, drawing.read_bytes())})

    def overlay() -> bytes:
        with lab.db.read() as session:
            return picture(session, session.get_one(EpisodeRow, _EPISODES), overlay=True)

    return {
        "read the drawing": {
            "Python": lambda: load_shape(str(drawing)),
            "CLI": site.command("shape drawing.svg"),
            "REST": upload,
            "console": lambda: (upload(), site.get(f"/pieces/shapes/{site.shape_id}")()),
        },
        "dry run of 50 prints": {
            "Python": lambda: dry_run(lab, CampaignRequest.model_validate(campaign)),
            "CLI": site.command("run drawing.svg --material gel --episodes 50 --dry-run"),
            "REST": site.post("/api/campaigns/dry-run", json=campaign),
            "console": site.post("/pieces/dry-run", json=campaign),
        },
        "plan and G-code": {
            "Python": lambda: takeaway(lab, GcodeRequest(**job), site.thinker),
            "CLI": site.command("gcode drawing.svg --material gel"),
            "REST": site.post("/api/gcode", json=job),
            "console": site.post("/pieces/gcode", json=job),
        },
        "episode with overlay": {
            "Python": overlay,
            "REST": site.get(f"/api/episodes/{_EPISODES}", f"/api/episodes/{_EPISODES}/picture"),
            "console": site.get(f"/episodes/{_EPISODES}", f"/episodes/{_EPISODES}/overlay.jpg"),
        },
        "campaign": {
            "REST": site.get("/api/campaigns/1", "/api/campaigns/1/episodes"),
            "console": site.get("/campaigns/1"),
        },
        "printers": {"REST": site.get("/api/printers"), "console": site.get("/")},
        "materials": {
            "CLI": site.command("materials"),
            "REST": site.get("/api/materials"),
            "console": site.get("/materials"),
        },
        "report": {
            "Python": lambda: campaign_report(lab, 1),
            "CLI": site.command("report 1"),
            "REST": site.get("/api/campaigns/1/report"),
        },
        "CSV export": {
            "Python": lambda: list(segments_csv(lab, episode_ids(lab, 1))),
            "CLI": site.command("export 1 {}.csv"),
            "REST": site.get("/api/campaigns/1/segments.csv"),
        },
        "zip export": {
            "Python": lambda: list(campaign_zip(lab, 1, episode_ids(lab, 1))),
            "CLI": site.command("export 1 {}.zip"),
            "REST": site.get("/api/campaigns/1/export.zip"),
        },
        "backup": {
            "Python": lambda: back_up(lab.settings, folder / f"python-{next(numbers)}.db"),
            "CLI": site.command("backup {}.db"),
        },
        # Last, since a new scoring makes the next plan fit again.
        "score a print again": {
            "Python": lambda: rescore(lab, _EPISODES, "benchmark"),
            "REST": site.post(f"/api/episodes/{_EPISODES}/rescore"),
        },
    }


def _drawing(strokes: int) -> str:
    """Random waves of about 40 mm, ten to a column."""
    rng, paths = np.random.default_rng(2027), []
    for number in range(strokes):
        curves = " ".join(f"q 5 {rng.uniform(-2.5, 2.5):.2f} 10 0" for _ in range(4))
        paths.append(f'<path d="M {45 * (number // 10)} {3 + 6 * (number % 10)} {curves}"/>')
    page = 'xmlns="http://www.w3.org/2000/svg" width="135mm" height="60mm" viewBox="0 0 135 60"'
    return f'<svg {page} fill="none" stroke="black">{"".join(paths)}</svg>'
