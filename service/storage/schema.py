"""Brings a database up to this release's schema."""

from contextlib import closing
from importlib.resources import files

from sqlalchemy import inspect, text
lazy from alembic import command
lazy from alembic.config import Config

from migrations import HEAD
from service.errors import InputError
from service.storage.database import Database
from service.storage.locks import Lock


def schema_version(db: Database) -> str | None:
    with db.engine.connect() as connection:
        if not inspect(connection).has_table("alembic_version"):
            return None
        return connection.scalar(text("SELECT version_num FROM alembic_version"))


def upgrade(db: Database, revision: str = HEAD) -> None:
    with Lock(db, "schema").attempt(wait_s=600) as held:
        if not held:
            raise InputError("Another beadloop process is still upgrading the database.")
        found = schema_version(db)
        if found == revision:
            return
        if found is not None and found > HEAD:
            raise InputError(f"A newer beadloop wrote this database (schema {found}); upgrade beadloop.")
        _migrate(db, revision)


def _migrate(db: Database, revision: str) -> None:
    if db.is_sqlite:
        with closing(db.engine.raw_connection()) as raw:
            raw.cursor().execute("PRAGMA journal_mode=WAL")
    config = Config()
    config.set_main_option("script_location", str(files("migrations")).replace("%", "%%"))
    with db.engine.execution_options(writes=True).begin() as connection:
        config.attributes["connection"] = connection
        command.upgrade(config, revision)
