"""Peak resident memory of a process together with its children."""

import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress

import psutil

_EVERY_S = 0.05


@contextmanager
def peak_memory(
    pid: int | None = None, without: Collection[psutil.Process] = ()
) -> Iterator[Callable[[], float]]:
    """Samples for the length of the block. What it yields gives the peak so far, in MB."""
    root, done, samples = psutil.Process(pid), threading.Event(), [0]

    def sample() -> None:
        with suppress(psutil.Error):
            parts = {root, *root.children(recursive=True)}.difference(without)
            samples.append(sum(part.memory_info().rss for part in parts))

    def watch() -> None:
        while not done.wait(_EVERY_S):
            sample()

    sample()
    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield lambda: max(samples) / 1e6
    finally:
        sample()
        done.set()
        watcher.join()
