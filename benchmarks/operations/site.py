"""One host of a lab: its folder and lab.toml, and the `beadloop` processes that run there."""

import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Self

import httpx
import psutil

from service.lab.lab import open_lab
from service.settings import load_settings
from tests.support.labs import TOKEN, add_shape, until, write_lab_toml
from tests.support.postgres import free_port, postgres_programs
from tests.support.processes import started

DASH = b"x,y,width\n0,0,1.0\n6,0,1.3\n12,0,1.3\n"
# 32 segments, for when the fit should be of a usual size.
HAIRPIN = b"x,y,width\n0,0,1.0\n14,0,1.4\n28,0,1.2\n28,8,1.4\n14,8,1.0\n0,8,1.0\n"


class Site:
    """`lab` is the benchmark's own view of the database, which works while the server is dead."""

    def __init__(self, folder: Path, printers: dict[str, Any], **top: str | None) -> None:
        self.config = write_lab_toml(folder, printers, **top)
        self.lab = open_lab(load_settings(self.config))
        self._port = free_port()
        self._stack = ExitStack()
        self._stack.callback(self.lab.db.close)
        self.client = httpx.Client(
            base_url=f"http://127.0.0.1:{self._port}/api",
            headers={"Authorization": f"Bearer {TOKEN}"},
            timeout=120,
            trust_env=False,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.client.close()
        self._stack.close()

    def start(self, *arguments: object) -> subprocess.Popen[bytes]:
        command = started(*arguments, cwd=self.config.parent, env={"BEADLOOP_TOKEN": TOKEN})
        return self._stack.enter_context(command)

    def start_server(self, wait: bool = True) -> None:
        self.server = self.start("serve", "--port", self._port)
        if wait:
            until(self.answers, every_s=0.1)

    def start_worker(self, printer: str) -> subprocess.Popen[bytes]:
        return self.start("worker", "--printer", printer)

    def answers(self) -> bool:
        if self.server.poll() is not None:
            raise RuntimeError(f"The server ended:\n{self.logs()[-3000:]}")
        with suppress(httpx.TransportError):
            return self.client.get("/health").is_success
        return False

    def worker(self) -> psutil.Process | None:
        """The server's own worker, if it has one just now."""
        return spawned_by(self.server.pid)

    def post(self, path: str, **body: object) -> Any:
        reply = self.client.post(path, json=body or None)
        if reply.is_error:
            raise RuntimeError(f"{path}: {reply.text}")
        return reply.json()

    def get(self, path: str) -> Any:
        return self.client.get(path).raise_for_status().json()

    def queue(self, printer: str, episodes: int, drawing: bytes = DASH, **options: object) -> int:
        """With the nominal planner unless told otherwise, which spares each worker the import of torch."""
        body = {
            "material": "lotion",
            "planner": "nominal",
            "shape_id": add_shape(self.lab, drawing),
            "seed": 0,
        }
        return int(self.post("/campaigns", printer=printer, episodes=episodes, **body | options)["id"])

    def logs(self) -> str:
        return "".join(file.read_text() for file in sorted(self.config.parent.glob("*.log")))


def databases() -> list[str]:
    """Those that are installed."""
    if postgres_programs():
        return ["SQLite", "Postgres"]
    print("Not run: all that needs Postgres, which is not installed.")
    return ["SQLite"]


def spawned_by(pid: int) -> psutil.Process | None:
    """A server's worker, or a worker's fitting process."""
    for child in psutil.Process(pid).children():
        with suppress(psutil.Error):
            if "--multiprocessing-fork" in child.cmdline():
                return child
    return None


def is_gone(process: psutil.Process) -> bool:
    try:
        return bool(not process.is_running() or process.status() == psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return True


def is_busy(process: psutil.Process) -> bool:
    return bool(process.status() == psutil.STATUS_RUNNING)


def cpu_s(process: psutil.Process) -> float:
    return float(sum(process.cpu_times()[:2]))
