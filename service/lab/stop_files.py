"""The emergency stop's route through the data folder. It needs no database, nor the time to import one."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

from service.settings import LabSettings

REQUESTED = ".stop"
# The worker renames the file by whether the stop reached the printer.
ANSWERS = {True: ".sent", False: ".unsent"}


@dataclass(frozen=True)
class StopFile:
    path: Path  # its stem is the stop's key
    written: bool


def stop_folder(settings: LabSettings, printer: str) -> Path:
    return settings.data_dir / "stops" / printer


def file_stop(settings: LabSettings, printer: str) -> StopFile:
    settings.printer(printer)
    path = stop_folder(settings, printer) / f"{uuid4().hex}{REQUESTED}"
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()  # empty, so that a full disk is no obstacle
        return StopFile(path, written=True)
    return StopFile(path, written=False)
