"""A lab: its settings and its database."""

from dataclasses import dataclass
from importlib.metadata import version

from sqlalchemy import select

from service.errors import InputError
from service.settings import LabSettings
from service.storage.database import UNAVAILABLE, Database, insert_if_absent
from service.storage.schema import upgrade
from service.storage.tables import LoadRow, PrinterRow

SOFTWARE_VERSION = version("beadloop")


@dataclass(frozen=True)
class Lab:
    settings: LabSettings
    db: Database


def open_lab(settings: LabSettings) -> Lab:
    """Upgrades the database, and gives each printer with no history a clear bed and a full syringe."""
    try:
        settings.data_dir.mkdir(parents=True, exist_ok=True)
        db = Database(settings.database_url)
        upgrade(db)
        with db.write() as session:
            for name, printer in sorted(settings.printers.items()):
                insert_if_absent(session, PrinterRow, name=name)
                session.get_one(PrinterRow, name, with_for_update=True)
                if not session.scalar(select(LoadRow.id).where(LoadRow.printer == name).limit(1)):
                    session.add(LoadRow(printer=name, volume_ul=1000 * printer.syringe_ml))
    except OSError as error:
        raise InputError(f"Cannot use data_dir {settings.data_dir}: {error.strerror}.") from error
    except UNAVAILABLE as error:
        raise InputError(
            f"Cannot open the database: {str(getattr(error, 'orig', error)).splitlines()[0]}"
        ) from None
    return Lab(settings, db)
