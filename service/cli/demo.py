"""`beadloop demo` and `beadloop report`."""

from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Annotated

import typer
lazy from sqlalchemy import func, select

from service.cli.options import ConfigOption, lab_at, say
from service.errors import NotFoundError
lazy from service.cli.following import bench
lazy from service.lab.lab import open_lab
lazy from service.lab.requests import CampaignRequest
lazy from service.lab.shapes import store_builtin_shapes, store_shape
lazy from service.report import campaign_report
lazy from service.settings import load_settings
lazy from service.shapes import builtin_shape
lazy from service.storage.tables import CampaignRow

_FOLDER = Path("beadloop-demo")
_LAB_TOML = '[printers.sim]\nport = "sim"\n\n[printers.sim.sim]\nself_service = true\n'
_MATERIAL, _PRACTICE, _UNSEEN = "caulk", "width-steps", "zigzag"


def demo(
    episodes: Annotated[int, typer.Option(min=2, max=100, metavar="N", help="Prints to learn from.")] = 6,
) -> None:
    """Run a simulated campaign and write its report. It needs no hardware."""
    config = _new_folder() / "lab.toml"
    config.write_text(_LAB_TOML, "utf-8")
    # Never the database that BEADLOOP_DATABASE names: that is a real lab's.
    lab = open_lab(load_settings(config).model_copy(update={"database": None}))

    def request(shape: str, prints: int, planner: str = "flow") -> CampaignRequest:
        with lab.db.write() as session:
            store_builtin_shapes(session)
            shape_id = store_shape(session, builtin_shape(shape)).id
        return CampaignRequest(
            printer="sim", shape_id=shape_id, material=_MATERIAL, episodes=prints, planner=planner, seed=0
        )

    learning = request(_PRACTICE, episodes)
    steps = {
        f"A simulated printer learns {_MATERIAL} on a line of changing width.": learning,
        f"It prints a {_UNSEEN}, which it has never drawn.": request(_UNSEEN, 1),
        "The same shape at nominal flow, as a slicer would send it.": request(_UNSEEN, 1, "nominal"),
    }
    campaigns = []
    with bench(lab, learning) as place:
        for title, step in steps.items():
            say(f"\n{title}")
            campaigns.append(place.run(step))
            if campaigns[-1].state != "completed":
                raise typer.Exit(1)
    file = _FOLDER / "report.html"
    file.write_text(campaign_report(lab, campaigns[0].id), "utf-8")
    say(f"\nTo look around in the console: beadloop serve --config {config.as_posix()}")
    typer.echo(f"Report: {file.resolve()}")


def _new_folder() -> Path:
    """Each run has a lab of its own, so that it starts knowing nothing and deletes nothing."""
    _FOLDER.mkdir(exist_ok=True)
    folders = (_FOLDER / f"run-{number}" for number in count(1))
    while True:
        with suppress(FileExistsError):
            (folder := next(folders)).mkdir()
            return folder


def report(
    campaign: Annotated[
        int | None, typer.Argument(metavar="[CAMPAIGN]", help="Its number; the latest by default.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="campaign-N.html by default.")
    ] = None,
    config: ConfigOption = None,
) -> None:
    """Write a campaign's report as one HTML file: photos, plots and methods."""
    lab = lab_at(config)
    if campaign is None:
        with lab.db.read() as session:
            campaign = session.scalar(select(func.max(CampaignRow.id)))
    if campaign is None:
        raise NotFoundError("This lab has no campaign yet.")
    file = output or Path(f"campaign-{campaign}.html")
    file.write_text(campaign_report(lab, campaign), "utf-8")
    typer.echo(f"Report: {file.resolve()}")
