"""The child process that fits and plans, so that the worker stays small and answers a stop at once."""

import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from importlib import import_module
from multiprocessing.connection import Connection
from multiprocessing.connection import wait as wait_for_pipes
from typing import Any

_PATIENCE_S = 900


class Thinker:
    def __init__(self, check_in: Callable[[], None] = lambda: None) -> None:
        """`check_in` is called while waiting, and may raise to give up."""
        self._check_in = check_in
        self._pool: ProcessPoolExecutor | None = None
        self._starting = threading.Lock()
        self._lifeline: list[Connection] = []

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        with self._starting:
            if self._pool is not None:
                try:
                    return self._pool.submit(function, *arguments)
                except BrokenProcessPool:
                    self.close()
            context = multiprocessing.get_context("spawn")
            self._lifeline = [*context.Pipe(duplex=False)]
            self._pool = ProcessPoolExecutor(1, context, _start_child, (self._lifeline[0],))
            return self._pool.submit(function, *arguments)

    def result(self, future: Future[Any]) -> Any:
        deadline = time.monotonic() + _PATIENCE_S
        while not wait([future], timeout=0.05).done:
            self._check_in()
            if time.monotonic() > deadline:
                self.close()
                raise TimeoutError(f"The fitting process gave no answer in {_PATIENCE_S} s.")
        return future.result()

    def think(self, function: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return self.result(self.submit(function, *arguments))
        except BrokenProcessPool:  # killed, perhaps for memory that a fresh one will not need
            return self.result(self.submit(function, *arguments))

    def preload(self, *modules: str) -> None:
        """Has the child import something slow while this process is busy anyway."""
        for module in modules:
            self.submit(_load, module)

    def close(self) -> None:
        for end in self._lifeline:
            end.close()
        if self._pool:
            self._pool.shutdown(cancel_futures=True)
        self._pool, self._lifeline = None, []


def _start_child(lifeline: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the worker's to handle
    # The matrices are small, and the other cores belong to the printers and the API.
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ.setdefault(variable, "1")
    threading.Thread(target=_end_with, args=(lifeline,), daemon=True).start()


def _end_with(lifeline: Connection) -> None:
    """Ends the child, even in the middle of a fit, when the worker closes its end or dies."""
    wait_for_pipes([lifeline])
    os._exit(0)


def _load(module: str) -> None:
    import_module(module)
