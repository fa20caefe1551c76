"""A throwaway PostgreSQL cluster on a loopback port."""

import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path
from uuid import uuid4

import psycopg


def postgres_programs():
    """The folder that holds initdb, or None. Debian keeps it off the PATH."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return found and Path(found).resolve().parent


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Cluster:
    def __init__(self, durable=False, parent=None):
        self.folder = Path(tempfile.mkdtemp(prefix="beadloop-postgres-", dir=parent))
        self.port = free_port()
        self._options = f"-p {self.port} -h 127.0.0.1 -k '' -N 300" + ("" if durable else " -F")
        # Postgres refuses to run as root.
        self._user = "postgres" if hasattr(os, "geteuid") and os.geteuid() == 0 else None
        if self._user:
            shutil.chown(self.folder, self._user)

    def __enter__(self):
        self._run("initdb", "--no-sync", "-A", "trust", "-U", "beadloop", "-E", "UTF8", "--no-locale")
        self.start()
        return self

    def __exit__(self, *_):
        if (self.folder / "data" / "postmaster.pid").exists():
            self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        self._run("pg_ctl", "start", "-w", "-l", str(self.folder / "log"), "-o", self._options)

    def stop(self):
        """As abruptly as a crash."""
        self._run("pg_ctl", "stop", "-w", "-m", "immediate")

    def new_database(self):
        name = f"lab_{uuid4().hex}"
        with psycopg.connect(
            host="127.0.0.1", port=self.port, user="beadloop", dbname="postgres", autocommit=True
        ) as admin:
            admin.execute(f"CREATE DATABASE {name}")
        return f"postgresql+psycopg://beadloop@127.0.0.1:{self.port}/{name}"

    def _run(self, program, *arguments):
        command = [postgres_programs() / program, "-D", self.folder / "data", *arguments]
        subprocess.run(command, check=True, user=self._user, cwd=self.folder, stdout=subprocess.DEVNULL)
