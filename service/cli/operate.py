"""An operator's word to a printer. These work with or without a server."""

from typing import Annotated

import typer

from service.cli.options import TERMINAL, ConfigOption, PrinterOption, lab_and_printer, say
lazy from service.lab import holds
lazy from service.lab.lab import Lab
lazy from service.lab.requests import Confirmation
lazy from service.lab.stop_files import file_stop
lazy from service.lab.stops import emergency_stop
lazy from service.lab.views import printer_view
lazy from service.settings import load_settings
lazy from service.storage.database import Database


def confirm(
    config: ConfigOption = None,
    printer: PrinterOption = None,
    bed_cleared: Annotated[
        bool | None,
        typer.Option("--bed-cleared/--bed-not-cleared", help="Taken as cleared if the bed was full."),
    ] = None,
    syringe_ml: Annotated[
        float | None, typer.Option(metavar="ML", help="What the syringe holds now; full if it was low.")
    ] = None,
    lot: Annotated[str | None, typer.Option(help="The new syringe's lot.")] = None,
) -> None:
    """Give the go-ahead to a printer that waits, and say what was done."""
    lab, printer = lab_and_printer(config, printer)
    holds.confirm(
        lab, printer, Confirmation(bed_cleared=bed_cleared, syringe_ml=syringe_ml, lot=lot), TERMINAL
    )
    with lab.db.read() as session:
        view = printer_view(lab, session, printer)
    prints = len(view.used_cells_mm)
    say(f"{printer} may move. Prints on its bed: {prints}. Ink left: {view.ink_left_ml:.2f} ml.")


def stop(config: ConfigOption = None, printer: PrinterOption = None) -> None:
    """Emergency stop. Starting a command takes a moment: the printer's own switch is quicker."""
    settings = load_settings(config)
    printer = settings.choose_printer(printer)
    filed = file_stop(settings, printer)  # before the slow imports

    # The lab is not opened, since that needs a database that works.
    report = emergency_stop(Lab(settings, Database(settings.database_url)), printer, TERMINAL, filed)
    say(
        "Stopped."
        if report.acknowledged
        else "The stop did not reach the printer. If it moves, use its own switch."
    )
    raise typer.Exit(0 if report.acknowledged else 1)
