"""Ways to take a database away: stopping it, and filling a small file system of its own."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.postgres import Cluster


@contextmanager
def stopped(cluster: Cluster) -> Iterator[None]:
    cluster.stop()
    try:
        yield
    finally:
        cluster.start()


@contextmanager
def small_disk() -> Iterator[Path | None]:
    """None where this user may not mount a tmpfs."""
    with TemporaryDirectory(prefix="beadloop-disk-") as folder:
        mount = ["mount", "-t", "tmpfs", "-o", "size=160m", "tmpfs", folder]
        if subprocess.run(mount, capture_output=True).returncode:
            yield None
            return
        try:
            yield Path(folder)
        finally:
            subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def filled(disk: Path, cluster: Cluster | None) -> Iterator[None]:
    ballast = disk / "ballast"
    with ballast.open("wb", buffering=0) as file, suppress(OSError):
        while True:
            file.write(bytes(1 << 20))
    try:
        yield
    finally:
        ballast.unlink()
    if cluster:
        # Postgres shuts itself down if it is its log that finds no room, and refuses this if it is up.
        with suppress(subprocess.CalledProcessError):
            cluster.start()
