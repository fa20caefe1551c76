"""A health check for a worker, which has no port to ask."""

import typer

from service.cli.options import ConfigOption, PrinterOption, say
lazy from service.lab.queue import worker_alive
lazy from service.settings import load_settings
lazy from service.storage.database import Database
lazy from service.storage.schema import schema_version
lazy from service.storage.tables import PrinterRow


def health(config: ConfigOption = None, printer: PrinterOption = None) -> None:
    """Exit with 0 if the printer's worker is alive, for Docker and other supervisors."""
    settings = load_settings(config)
    name, db = settings.choose_printer(printer), Database(settings.database_url)
    # The lab is not opened, since a check must not create one in the way of a restore.
    with db.read() as session:
        row = session.get(PrinterRow, name) if db.exists and schema_version(db) else None
    alive = row is not None and worker_alive(row)
    say(f"The worker of {name} is alive." if alive else f"{name} has no living worker.")
    raise typer.Exit(0 if alive else 1)
