"""The command line. Its modules import lazily, so that `--help` is quick."""

import sys
from collections.abc import Callable

import typer
lazy from pydantic import ValidationError

from service.cli import (
    archive,
    calibrate,
    commissioning,
    demo,
    explore,
    health,
    operate,
    run,
    score,
    serve,
    shape,
    study,
    takeaway,
)
from service.errors import InputError, explain
from service.logs import configure_logging
lazy from service.storage.database import UNAVAILABLE

app = typer.Typer(
    help="Runs a syringe extrusion printer as a self-driving lab.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

_SETTING_UP = "Setting up a printer"
_COMMANDS: dict[str, list[Callable[..., None]]] = {
    "With no hardware": [demo.demo, serve.virtual_printer, study.study],
    "Printing": [run.run, explore.explore, operate.confirm, operate.stop, serve.serve, serve.worker],
    "Drawings, photos and results": [
        shape.shape,
        score.score,
        takeaway.gcode,
        demo.report,
        archive.export,
        takeaway.materials,
        takeaway.export_material,
        takeaway.import_material,
    ],
    _SETTING_UP: [
        commissioning.ports,
        commissioning.doctor,
        commissioning.home,
        commissioning.jog,
        commissioning.purge,
        commissioning.snapshot,
        commissioning.rehearse,
    ],
    "Administration": [serve.token, archive.backup, archive.restore, health.health],
}
for panel, commands in _COMMANDS.items():
    for command in commands:
        app.command(rich_help_panel=panel)(command)
app.add_typer(calibrate.calibrate, rich_help_panel=_SETTING_UP)


def main() -> None:
    configure_logging()
    try:
        app()
    except Exception as error:
        if (message := _message_for_users(error)) is None:
            raise
        typer.echo(f"Error: {message}", err=True)
        sys.exit(2)


def _message_for_users(error: Exception) -> str | None:
    """None for a bug, whose traceback is wanted."""
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    if isinstance(error, ValidationError):
        return explain(error.errors())
    return "The database is unavailable or full." if isinstance(error, UNAVAILABLE) else None
