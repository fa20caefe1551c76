"""Bytes to and from a printer."""

import errno
import time
from dataclasses import dataclass
from typing import Protocol

import serial
from serial.tools.list_ports import comports

from drivers.link.errors import LinkError

_READ_SLICE_S = 0.01
_WRITE_TIMEOUT_S = 2.0


class Transport(Protocol):
    """`write` and `read` raise OSError once the other end has gone."""

    def write(self, data: bytes) -> None: ...

    def read(self, timeout_s: float) -> bytes:
        """Whatever has arrived, as soon as anything has; nothing if the time runs out."""

    def now(self) -> float:
        """The clock that `timeout_s` runs on, in seconds."""

    def close(self) -> None: ...


@dataclass(frozen=True)
class PortInfo:
    device: str
    description: str


class SerialTransport:
    def __init__(self, port: serial.Serial) -> None:
        self._port = port

    def write(self, data: bytes) -> None:
        self._port.write(data)

    def read(self, timeout_s: float) -> bytes:
        # The port's own time-out stays fixed, as changing it reconfigures the device.
        deadline = self.now() + timeout_s
        while not (waiting := self._port.in_waiting):
            if self.now() >= deadline:
                return b""
            if first := self._port.read(1):
                return first + self._port.read(self._port.in_waiting)
        return self._port.read(waiting)

    def now(self) -> float:
        return time.monotonic()

    def close(self) -> None:
        self._port.close()


def open_port(port: str, baud: int) -> Transport:
    try:
        return SerialTransport(
            serial.Serial(port, baud, timeout=_READ_SLICE_S, write_timeout=_WRITE_TIMEOUT_S, exclusive=True)
        )
    except (OSError, ValueError) as error:
        raise LinkError(f"Cannot open the serial port {port}: {_cause(error)}") from error


def list_ports() -> list[PortInfo]:
    return [PortInfo(port.device, port.description) for port in sorted(comports())]


def _cause(error: OSError | ValueError) -> str:
    code = getattr(error, "errno", None)
    # On Windows, pyserial gives the cause in its message only.
    if code == errno.ENOENT or "FileNotFoundError" in str(error):
        found = ", ".join(port.device for port in list_ports()) or "none"
        return f"it does not exist. Is the printer plugged in and switched on? Ports found: {found}."
    if code in (errno.EAGAIN, errno.EBUSY) or "PermissionError" in str(error):
        return "it is busy. Close the other program that has it open."
    if code == errno.EACCES:
        return "permission denied. Add your user to the port's group, usually dialout."
    return str(error)
