"""Locks that end with their process: a file lock with SQLite, an advisory lock with Postgres."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256

from filelock import FileLock, Timeout
from sqlalchemy import BigInteger, Connection, cast, func, select

from service.storage.database import UNAVAILABLE, Database


class Lock:
    def __init__(self, db: Database, name: str) -> None:
        self._db = db
        self._file = (
            FileLock(f"{db.engine.url.database}.{name}.lock", thread_local=False) if db.is_sqlite else None
        )
        self._key = cast(
            int.from_bytes(sha256(f"beadloop {name}".encode()).digest()[:8], signed=True), BigInteger
        )
        self._connection: Connection | None = None

    def acquire(self, wait_s: float = 0.0) -> bool:
        """True if this process holds the lock. Call it again to get it back after the database restarted."""
        deadline = time.monotonic() + wait_s
        while not (held := self._try_file(self._file) if self._file else self._try_advisory()):
            if time.monotonic() >= deadline:
                break
            time.sleep(0.05)
        return held

    def release(self) -> None:
        if self._file:
            self._file.release(force=True)
        if self._connection is not None:
            # Back in the pool, the connection would keep the lock.
            self._connection.invalidate()
            self._connection.close()
            self._connection = None

    @contextmanager
    def attempt(self, wait_s: float = 0.0) -> Iterator[bool]:
        try:
            yield self.acquire(wait_s)
        finally:
            self.release()

    @staticmethod
    def _try_file(file: FileLock) -> bool:
        try:
            if not file.is_locked:
                file.acquire(blocking=False)
        except Timeout:
            return False
        return True

    def _try_advisory(self) -> bool:
        if self._connection is not None:
            try:
                return self._connection.scalar(select(1)) == 1
            except UNAVAILABLE:
                self.release()
        connection = self._db.engine.connect().execution_options(isolation_level="AUTOCOMMIT")
        if connection.scalar(select(func.pg_try_advisory_lock(self._key))):
            self._connection = connection
            return True
        connection.close()
        return False


def printer_lock(db: Database, printer: str) -> Lock:
    return Lock(db, f"printer-{printer}")
