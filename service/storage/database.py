"""Connections and transactions, alike on SQLite and PostgreSQL."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, delete, event, exc, func, make_url, select
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Session

from service.errors import InputError, NotFoundError
from service.storage.tables import Base, BlobRow, Numbered

# The database is down, locked or full; the same call may work later.
UNAVAILABLE = (exc.OperationalError, exc.InterfaceError, exc.TimeoutError)
MAX_ID = 2**31 - 1


class Database:
    def __init__(self, where: str | Path) -> None:
        """An address, or a SQLite file."""
        self.engine = _engine(where)

    @property
    def is_sqlite(self) -> bool:
        return self.engine.dialect.name == "sqlite"

    @property
    def exists(self) -> bool:
        """False for a SQLite file that connecting would create."""
        return not self.is_sqlite or Path(str(self.engine.url.database)).exists()

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """Sees every table as it was at the first read, and holds up no writer."""
        with self.engine.connect() as connection:
            yield (
                connection
                if self.is_sqlite
                else connection.execution_options(isolation_level="REPEATABLE READ")
            )

    @contextmanager
    def read(self) -> Iterator[Session]:
        with Session(self.engine) as session:
            yield session

    @contextmanager
    def write(self) -> Iterator[Session]:
        """Commits on leaving. Rows stay readable afterwards."""
        with (
            Session(self.engine.execution_options(writes=True), expire_on_commit=False) as session,
            session.begin(),
        ):
            yield session

    def check_room(self, size_bytes: int) -> None:
        """Raises unless that much can be committed. Random bytes, since Postgres would compress others."""
        with self.write() as session:
            digest = put_blob(session, os.urandom(size_bytes))
        with self.write() as session:
            session.execute(delete(BlobRow).filter_by(sha256=digest))

    def close(self) -> None:
        self.engine.dispose()


def _engine(where: str | Path) -> Engine:
    try:
        url = URL.create("sqlite", database=str(where)) if isinstance(where, Path) else make_url(where)
    except exc.ArgumentError, ValueError:
        raise InputError(
            "database is not an address such as postgresql+psycopg://user:password@host/name."
        ) from None
    if url.get_backend_name() == "postgresql":
        # Keep-alives make a dead host an error within seconds, where TCP alone would wait for minutes.
        patience = {
            "connect_timeout": 5,
            "keepalives_idle": 5,
            "keepalives_interval": 2,
            "tcp_user_timeout": 15000,
        }
        url = url.set(drivername="postgresql+psycopg")
        engine = create_engine(
            url, pool_pre_ping=True, pool_size=3, hide_parameters=True, connect_args=patience
        )
        event.listen(engine, "connect", _configure_postgres)
        return engine
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        raise InputError("database must be a PostgreSQL address or a SQLite file.")
    Path(str(url.database)).parent.mkdir(parents=True, exist_ok=True)
    engine = create_engine(
        url, hide_parameters=True, max_overflow=-1, connect_args={"timeout": 15, "isolation_level": None}
    )
    event.listen(engine, "connect", _configure_sqlite)
    event.listen(engine, "begin", _begin_sqlite)
    return engine


def _configure_postgres(connection: Any, _record: Any) -> None:
    # By default Postgres keeps the locks of a host that lost power for two hours, which would shut its
    # worker out after the reboot.
    connection.execute(
        "SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 4; "
        "SET tcp_user_timeout = 30000"
    )
    connection.commit()


def _configure_sqlite(connection: Any, _record: Any) -> None:
    # FULL, since the intent to print must outlive a power cut.
    connection.executescript("PRAGMA synchronous=FULL; PRAGMA foreign_keys=ON")


def _begin_sqlite(connection: Connection) -> None:
    # A writer takes the lock at once, which does for SQLite what FOR UPDATE does for Postgres.
    connection.exec_driver_sql(
        "BEGIN IMMEDIATE" if connection.get_execution_options().get("writes") else "BEGIN"
    )


def get[Row: Numbered](session: Session, table: type[Row], row_id: int) -> Row:
    row = session.get(table, row_id) if 0 < row_id <= MAX_ID else None
    if row is None:
        raise NotFoundError(f"There is no {table.__name__.removesuffix('Row').lower()} {row_id}.")
    return row


def insert_if_absent(session: Session, table: type[Base], **values: Any) -> None:
    """Safe against another process inserting the same unique row."""
    insert = sqlite.insert if session.get_bind().dialect.name == "sqlite" else postgresql.insert
    session.execute(insert(table).values(values).on_conflict_do_nothing())


def advance_counters(connection: Connection) -> None:
    """After inserting rows that bring their own ids, which Postgres does not count."""
    for table in Base.metadata.sorted_tables:
        if connection.dialect.name == "postgresql" and "id" in table.c:
            counter = func.pg_get_serial_sequence(table.name, "id")
            connection.execute(select(func.setval(counter, func.max(table.c.id))))


def put_blob(session: Session, data: bytes) -> str:
    digest = sha256(data).hexdigest()
    if not session.scalar(select(func.count()).where(BlobRow.sha256 == digest)):
        insert_if_absent(session, BlobRow, sha256=digest, data=data)
    return digest


def read_blob(session: Session, digest: str) -> bytes:
    return session.scalars(select(BlobRow.data).where(BlobRow.sha256 == digest)).one()
