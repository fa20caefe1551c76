"""Backups. One is a SQLite file with the lab's own schema, whichever database it came from."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from hashlib import sha256
from json import JSONDecodeError
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import Connection, exc, select
from sqlalchemy.orm import Session

from service.archive.restored import hold_restored_lab
from service.errors import ConflictError, InputError
from service.settings import LabSettings
from service.storage.database import Database, advance_counters
from service.storage.locks import Lock
from service.storage.schema import schema_version, upgrade
from service.storage.tables import Base

Counts = dict[str, int]  # rows, by table


def back_up(settings: LabSettings, file: Path) -> Counts:
    """The lab as it was at one instant. It may go on printing meanwhile."""
    if file.exists():
        raise ConflictError(f"{file} already exists, and a backup never replaces a file.")
    if not file.parent.is_dir():
        raise InputError(f"There is no folder {file.parent}.")
    with closing(Database(settings.database_url)) as lab:
        if not lab.exists or schema_version(lab) is None:
            raise InputError("There is no lab to back up yet. Is --config right?")
        upgrade(lab)
        with _scratch_file(file.parent) as draft:
            with closing(Database(draft)) as copy:
                upgrade(copy)
                with lab.snapshot() as source, copy.write() as session:
                    counts = _copy(source, session.connection())
            with closing(sqlite3.connect(draft)) as plain:
                plain.execute("PRAGMA journal_mode=DELETE")  # one file, which a read-only disk can serve
            draft.chmod(0o600)
            file.touch(exist_ok=False)
            draft.replace(file)
    return counts


def restore(settings: LabSettings, file: Path, actor: str) -> Counts:
    """Fills an empty database, all or nothing, and holds every printer for an operator."""
    if not file.is_file():
        raise InputError(f"There is no file {file}.")
    settings.data_dir.mkdir(parents=True, exist_ok=True)
    with closing(Database(settings.database_url)) as lab:
        upgrade(lab)
        with lab.read() as session:
            _refuse_unless_empty(session)
        # A server or worker that starts now waits for this lock.
        with _upgraded_copy(file, settings.data_dir) as backup, Lock(lab, "schema").attempt(wait_s=5) as held:
            if not held:
                raise ConflictError("Another beadloop process is restoring or upgrading this database.")
            with backup.snapshot() as source, lab.write() as session:
                _refuse_unless_empty(session)
                counts = _copy(source, session.connection())
                hold_restored_lab(session, settings, actor)
    return counts


@contextmanager
def _scratch_file(folder: Path) -> Iterator[Path]:
    with TemporaryDirectory(prefix="beadloop-", suffix=".part", dir=folder) as scratch:
        yield Path(scratch) / "lab.db"


@contextmanager
def _upgraded_copy(file: Path, folder: Path) -> Iterator[Database]:
    """The backup itself is only read."""
    with _scratch_file(folder) as scratch:
        try:
            with (
                closing(sqlite3.connect(f"{file.resolve().as_uri()}?mode=ro", uri=True)) as original,
                closing(sqlite3.connect(scratch)) as copy,
            ):
                original.execute("SELECT version_num FROM alembic_version, blobs, episodes LIMIT 0")
                original.backup(copy)
                (verdict,) = copy.execute("PRAGMA integrity_check(1)").fetchone()
        except sqlite3.DatabaseError as error:
            raise InputError(f"{file} cannot be read as a beadloop backup: {error}.") from None
        if verdict != "ok":
            raise InputError(f"{file} is damaged: {verdict.splitlines()[-1]}.")
        with closing(Database(scratch)) as backup:
            upgrade(backup)
            try:
                yield backup
            except (exc.IntegrityError, JSONDecodeError, UnicodeError, LookupError) as error:
                raise InputError(f"{file} is damaged: {getattr(error, 'orig', error)}") from None


def _refuse_unless_empty(session: Session) -> None:
    if any(session.scalar(select(1).select_from(table).limit(1)) for table in Base.metadata.sorted_tables):
        raise ConflictError(
            "This database already holds a lab, and a restore never overwrites one. "
            "Name a new data_dir or an empty database in lab.toml, and restore before starting anything."
        )


def _copy(source: Connection, target: Connection) -> Counts:
    counts: Counts = {}
    for table in Base.metadata.sorted_tables:
        counts[table.name], of_blobs = 0, table.name == "blobs"
        query = select(table).order_by(*table.primary_key).execution_options(yield_per=8 if of_blobs else 100)
        for rows in source.execute(query).mappings().partitions():
            for blob in rows if of_blobs else ():
                if sha256(blob["data"]).hexdigest() != blob["sha256"]:
                    raise InputError(f"The stored photo, G-code or log {blob['sha256'][:12]} is damaged.")
            target.execute(table.insert(), [dict(row) for row in rows])
            counts[table.name] += len(rows)
    advance_counters(target)
    return counts
