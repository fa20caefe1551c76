"""`beadloop explore`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from service.cli.options import ConfigOption, JsonOption, MaterialOption, PrinterOption, lab_and_printer, say
from service.cli.run import ResumeOption, WaitOption
lazy from service.cli.following import HeldError, bench
lazy from service.explore.drawing import map_svg
lazy from service.explore.results import lines_csv, map_csv, window_of
lazy from service.explore.window import Window
lazy from service.lab.dry_run import dry_run
lazy from service.lab.requests import ExplorationRequest, Ranges

Ends = tuple[float, float] | None


def explore(
    material: MaterialOption,
    episodes: Annotated[int, typer.Option(metavar="N", help="How many plates of lines to print.")] = 12,
    config: ConfigOption = None,
    printer: PrinterOption = None,
    width_mm: Annotated[float, typer.Option("--width", metavar="MM", help="The bead width wanted.")] = 1.0,
    speed_mm_s: Annotated[
        Ends, typer.Option("--speed", metavar="LOW HIGH", help="In mm/s; 4 to 40 by default.")
    ] = None,
    flow: Annotated[
        Ends, typer.Option(metavar="LOW HIGH", help="Times what a slicer sends; 0.25 to 3 by default.")
    ] = None,
    standoff_mm: Annotated[
        Ends,
        typer.Option(
            "--standoff", metavar="LOW HIGH", help="In mm; 0.5 to 2.5 times the printer's by default."
        ),
    ] = None,
    lines: Annotated[int, typer.Option(metavar="N", help="Test lines on each plate.")] = 8,
    line_mm: Annotated[float, typer.Option("--length", metavar="MM", help="Of each line.")] = 50,
    seed: Annotated[int | None, typer.Option(help="Of the sampler's random choices.")] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="For the map and its tables; under data_dir by default."),
    ] = None,
    estimate: Annotated[bool, typer.Option("--dry-run", help="Only say what it would need.")] = False,
    wait: WaitOption = False,
    resume: ResumeOption = False,
    as_json: JsonOption = False,
) -> None:
    """Map the speeds, flows and standoffs that give a clean bead. The exit code is 0 only if it completed."""
    lab, printer = lab_and_printer(config, printer)
    ranges = Ranges(speed_mm_s=speed_mm_s, flow=flow, standoff_mm=standoff_mm, lines=lines, line_mm=line_mm)
    request = ExplorationRequest(
        printer=printer, material=material, episodes=episodes, width_mm=width_mm, explore=ranges, seed=seed
    )
    if estimate:
        needs = dry_run(lab, request)
        typer.echo(needs.model_dump_json(indent=None if as_json else 2, exclude={"warnings"}))
        raise typer.Exit(0 if needs.can_start else 1)
    if out:
        out.mkdir(parents=True, exist_ok=True)  # now, so that a bad path costs no ink
    try:
        with bench(lab, request) as place:
            campaign = place.run(request, wait=wait, resume=resume)
    except HeldError as error:
        if as_json:
            typer.echo(json.dumps({"state": "waiting", "message": str(error), "window": None}))
        raise
    with lab.db.read() as session:
        window = window_of(session, campaign.id)
    folder = out or lab.settings.data_dir / f"exploration-{campaign.id}"
    if window:
        _save(window, folder)
    if as_json:
        found = window and window.model_dump(mode="json", exclude={"panels"})
        ending = {"id": campaign.id, "state": campaign.state, "message": campaign.message}
        typer.echo(json.dumps(ending | {"window": found, "folder": window and str(folder)}))
    elif window:
        typer.echo(window.summary)
        if window.fastest and campaign.state == "completed":
            say(f"To learn at those settings, give `beadloop run` the option --start-from {campaign.id}.")
    if campaign.state != "completed":
        raise typer.Exit(1)


def _save(window: Window, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, make in (("map.svg", map_svg), ("map.csv", map_csv), ("lines.csv", lines_csv)):
        (folder / name).write_text(make(window), encoding="utf-8", newline="")
    say(f"The map and its tables are in {folder}.")
