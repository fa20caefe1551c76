"""Lines on a transport, with their log and the emergency stop."""

from collections import deque

from drivers.link.dialects import RESET
from drivers.link.errors import EmergencyStop, Halted, LinkError
from drivers.link.replies import fatal_meaning
from drivers.link.transport import Transport

_LOG_LINES = 20_000
_MAX_LINE_BYTES = 1000  # a wrong baud rate gives endless bytes with no newline
_STOP_CHECK_S = 0.25
_STOP = b"\nM112\n"  # the newline ends any line that was cut off


class Wire:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self.now = transport.now
        self.booting = False  # while true, fatal replies are kept in `halt` and not raised
        self.halt: Halted | None = None
        self._partial = b""
        self._lines: deque[str] = deque()
        self._log: deque[tuple[float, str, str]] = deque(maxlen=_LOG_LINES)
        self._opened = self._last_logged = self.now()
        self._stopped = False
        self._writing = False
        self._closed = False

    def stop(self) -> bool:
        # No lock: each thread raises its own flag before it looks at the other's. So either `write`
        # sees the stop and sends nothing, or it is under way and sends M112 straight after its line.
        self._stopped = True
        return not self._closed and (self._writing or self._write_stop())

    def raise_if_stopped(self) -> None:
        if self._stopped:
            raise EmergencyStop("The emergency stop was sent.")

    def write(self, text: str) -> None:
        self.raise_if_stopped()
        self._record(">", text)
        self._writing = True
        try:
            if not self._stopped:
                self._transport.write(f"{text}\n".encode("ascii"))
        except OSError as error:
            raise _lost(error) from error
        finally:
            self._writing = False
            if self._stopped:
                self._write_stop()
                self.raise_if_stopped()

    def read(self, deadline: float) -> str | None:
        """The next line, or None once the deadline has passed and nothing is waiting."""
        while not self._lines:
            left_s = deadline - self.now()
            self._receive(min(max(left_s, 0.0), _STOP_CHECK_S))
            if left_s <= 0 and not self._lines:
                return None
        self.raise_if_stopped()
        line = self._lines.popleft()
        if meaning := fatal_meaning(line):
            halt = Halted(f"{meaning}. It said: {line}")
            if not self.booting:
                raise halt
            self.halt = None if meaning == RESET else self.halt or halt
        return line

    def note(self, text: str) -> None:
        self._record("#", text)

    def take_log(self) -> str:
        entries = [self._log.popleft() for _ in range(len(self._log))]
        return "".join(f"{at - self._opened:9.3f} {side} {text}\n" for at, side, text in entries)

    def close(self) -> None:
        self._closed = True
        self._transport.close()

    def _receive(self, timeout_s: float) -> None:
        try:
            data = self._transport.read(timeout_s)
        except OSError as error:
            raise _lost(error) from error
        finally:
            self.raise_if_stopped()
        if data:
            *lines, self._partial = (self._partial[-_MAX_LINE_BYTES:] + data).split(b"\n")
            for raw in lines:
                if line := raw[:_MAX_LINE_BYTES].replace(b"\0", b"?").decode("ascii", "replace").strip():
                    self._record("<", line)
                    self._lines.append(line)

    def _record(self, side: str, text: str) -> None:
        self._last_logged = self.now()
        self._log.append((self._last_logged, side, text))

    def _write_stop(self) -> bool:
        try:
            self._transport.write(_STOP)
        except OSError:
            return False
        self._log.append((self._last_logged, ">", "M112"))  # even asking the time might wait for a lock
        return True


def _lost(error: OSError) -> LinkError:
    return LinkError(f"The connection to the printer was lost ({error}). Check its cable and power.")
