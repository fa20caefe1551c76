"""Keeps the result of a print until the database takes it."""

import logging
import os
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from service.lab.lab import Lab
from service.lab.outcomes import Outcome, store_outcome
from service.storage.database import UNAVAILABLE

log = logging.getLogger(__name__)


class Spool:
    """In memory, and on disk where there is room, so that it also outlives the worker."""

    def __init__(self, lab: Lab, printer: str) -> None:
        self._lab = lab
        self._folder = lab.settings.data_dir / "spool" / printer
        self._kept: dict[int, Outcome] = {}
        for file in self._folder.glob("*.json"):
            try:
                outcome = Outcome.model_validate_json(file.read_bytes())
            except ValidationError:
                log.warning("%s is damaged, so it is set aside.", file)
                file.replace(file.with_suffix(".damaged"))
            else:
                self._kept[outcome.episode_id] = outcome

    def store(self, outcome: Outcome) -> None:
        """Never fails. A later outcome of the same episode replaces an earlier one."""
        self._kept[outcome.episode_id] = outcome
        try:
            self.flush()
        except UNAVAILABLE:
            log.warning(
                "The database is unavailable; episode %d is kept until it is back.", outcome.episode_id
            )
            with suppress(OSError):
                self._write(outcome)

    def flush(self) -> None:
        for outcome in list(self._kept.values()):
            with self._lab.db.write() as session:
                store_outcome(session, outcome)
            del self._kept[outcome.episode_id]
            self._file(outcome).unlink(missing_ok=True)

    def _write(self, outcome: Outcome) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        draft = self._file(outcome).with_suffix(".part")
        with draft.open("wb") as file:
            file.write(outcome.model_dump_json().encode())
            file.flush()
            os.fsync(file.fileno())  # or a power cut could leave the name without the content
        draft.replace(self._file(outcome))

    def _file(self, outcome: Outcome) -> Path:
        return self._folder / f"{outcome.episode_id}.json"
