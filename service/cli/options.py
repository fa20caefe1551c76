"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

lazy from service.lab.lab import Lab, open_lab
lazy from service.settings import load_settings

TERMINAL = "command line"  # the actor in the audit trail

ConfigOption = Annotated[
    Path | None, typer.Option("--config", metavar="FILE", help="The lab's settings; ./lab.toml if it exists.")
]
PrinterOption = Annotated[
    str | None, typer.Option("--printer", metavar="NAME", help="Needed if the lab has several.")
]
MaterialOption = Annotated[
    str, typer.Option("--material", metavar="NAME", help="What is learned is kept under this name.")
]
WidthOption = Annotated[
    float | None,
    typer.Option("--width", metavar="MM", help="Bead width, where the drawing gives none; 1 by default."),
]
SpeedOption = Annotated[
    float | None,
    typer.Option("--speed", metavar="MM_S", help="Speed, where the drawing gives none; 10 by default."),
]
StandoffOption = Annotated[
    float | None,
    typer.Option("--standoff", metavar="MM", help="Tip to substrate, in place of the printer's."),
]
PlannerOption = Annotated[
    str, typer.Option("--planner", metavar="NAME", help="flow, nominal, or one of the thesis's.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


def lab_at(config: Path | None) -> Lab:
    return open_lab(load_settings(config))


def lab_and_printer(config: Path | None, printer: str | None) -> tuple[Lab, str]:
    lab = lab_at(config)
    return lab, lab.settings.choose_printer(printer)


def say(message: str) -> None:
    """On stderr, which leaves stdout to results."""
    typer.echo(message, err=True)
