"""What every camera promises, and the time limit that keeps the promise."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Protocol
from urllib.parse import urlsplit

_THREAD_NAME = "beadloop-camera"

# httpx logs each request's whole URL, and a camera's query often holds its password.
logging.getLogger("httpx").addFilter(lambda record: record.threadName != _THREAD_NAME)


class CameraError(ValueError):
    """The camera gave no picture. The message never holds a password or a query."""


class Camera(Protocol):
    @property
    def locked(self) -> frozenset[str]:
        """Which of "exposure", "focus" and "white_balance" are known to be held still."""

    def capture(self) -> bytes:
        """An encoded picture, taken after this call began."""

    def close(self) -> None: ...


def public_name(url: str) -> str:
    """Scheme, host and port alone, as cameras take passwords in the path as well as the query."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"


def within[Result](timeout_s: float, name: str, work: Callable[[], Result]) -> Result:
    """Name look-ups, dripping servers and USB drivers all ignore time-outs, so `work` gets its own thread."""
    outcome: Future[Result] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, name=_THREAD_NAME, daemon=True).start()
    try:
        return outcome.result(timeout_s)
    except TimeoutError:
        raise CameraError(f"The camera at {name} gave no new picture within {timeout_s:g} s.") from None
