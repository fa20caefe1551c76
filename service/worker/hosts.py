"""Where a worker lives: in a thread of a command, in a process of its own, or under a server."""

import gc
import logging
import multiprocessing
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing.connection import Connection

from service.errors import InputError
from service.lab.lab import Lab, open_lab
from service.lab.queue import CONNECTING, locked_printer, worker_alive
from service.logs import configure_logging
from service.settings import LabSettings
from service.storage.tables import now
from service.worker.worker import PrinterTakenError, Worker

_RESTART_S = (0.5, 2.0, 10.0)

log = logging.getLogger(__name__)


@contextmanager
def worker_thread(worker: Worker) -> Iterator[Callable[[], None]]:
    """Runs a worker for the length of the block. What it yields raises if the worker has died."""
    with ThreadPoolExecutor(1) as pool:
        life = pool.submit(worker.run)
        try:
            yield lambda: life.result() if life.done() else None
        finally:
            worker.close()
    life.result()


@contextmanager
def any_worker(lab: Lab, name: str) -> Iterator[None]:
    """For an operator's commands: the printer's own worker, or else one that runs no campaign."""
    with ExitStack() as stack:
        with suppress(PrinterTakenError):
            stack.enter_context(worker_thread(Worker(lab, name, takes=lambda campaign: False)))
        yield


def run_worker(settings: LabSettings, name: str, server: Connection | None = None) -> None:
    """A worker as a process's main task, until Ctrl-C, SIGTERM, or a word from its server."""
    worker = Worker(open_lab(settings), name)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: threading.Thread(target=worker.close).start())
    if server:
        threading.Thread(target=_follow, args=(server, worker), daemon=True).start()
    gc.freeze()  # a full collection over all that was imported would hold up an emergency stop
    worker.run()


def _follow(server: Connection, worker: Worker) -> None:
    try:
        server.recv()
        worker.close()
    except EOFError, OSError:
        worker.close(crashed="The server stopped unexpectedly. Check the tip and the bed, then confirm.")


def _serve_printer(settings: LabSettings, name: str, server: Connection) -> None:
    configure_logging()
    try:
        run_worker(settings, name, server)
    except InputError as error:
        log.error("%s", error)


@contextmanager
def supervised_workers(lab: Lab) -> Iterator[Callable[[], None]]:
    """A process for each printer that is not remote, started again if it dies. What it yields closes them."""
    closing = threading.Event()
    local = [name for name, printer in lab.settings.printers.items() if not printer.remote]
    with lab.db.write() as session:
        for name in sorted(local):
            if not worker_alive(row := locked_printer(session, name)):
                row.offline, row.heartbeat_at = CONNECTING, now()
    threads = [threading.Thread(target=_supervise, args=(lab.settings, name, closing)) for name in local]
    for thread in threads:
        thread.start()
    try:
        yield closing.set
    finally:
        closing.set()
        for thread in threads:
            thread.join()


def _supervise(settings: LabSettings, name: str, closing: threading.Event) -> None:
    context, restarts = multiprocessing.get_context("spawn"), 0
    while not closing.is_set():
        theirs, ours = context.Pipe(duplex=False)
        process = context.Process(target=_serve_printer, args=(settings, name, theirs), name=f"worker {name}")
        process.start()
        started = now()
        theirs.close()
        while process.is_alive() and not closing.is_set():
            process.join(0.1)
        with ours, suppress(OSError):
            ours.send("close")
        process.join()
        restarts = 0 if (now() - started).total_seconds() > _RESTART_S[-1] else restarts
        if not closing.wait(_RESTART_S[min(restarts, len(_RESTART_S) - 1)]):
            log.warning("The worker of %s ended with code %s and is started again.", name, process.exitcode)
        restarts += 1
