"""A simulated rig as other programs see a printer: a serial port and a snapshot URL. POSIX only."""

import contextlib
import fcntl
import os
import select
import struct
import termios
import threading
import time
import tty
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Self
from urllib.parse import urlsplit

from drivers.cameras import CameraError
from drivers.sim.firmware import SimFirmware
from drivers.sim.ranges import SimulatorError
from drivers.sim.rig import SimRig

POLL_S = 0.005
BOOT_S = 0.5


class _SerialPort:
    """Carries bytes between a pseudo-terminal and the firmware."""

    def __init__(self, firmware: SimFirmware) -> None:
        self._firmware = firmware
        self._master, slave = os.openpty()
        self.path = os.ttyname(slave)
        tty.setraw(slave)  # or the terminal would echo the firmware's replies back to it
        os.close(slave)  # so that reading fails while no host has the port open
        os.set_blocking(self._master, False)
        fcntl.ioctl(self._master, termios.TIOCPKT, struct.pack("i", 1))
        self._connected, self._closed_s = False, time.monotonic()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._pump, name="virtual-serial-port", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._stopping.set()
        self._thread.join()
        os.close(self._master)

    def _pump(self) -> None:
        replies = b""
        while not self._stopping.is_set():
            sent = self._from_host(0 if replies else POLL_S)
            replies = b""
            # An unplugged printer falls silent, and what a host does not read in time is lost.
            with contextlib.suppress(OSError):
                if sent:
                    self._firmware.write(sent)
                replies = self._firmware.read(0)
                if replies and self._connected:
                    os.write(self._master, replies)

    def _from_host(self, timeout_s: float) -> bytes:
        """Also resets the board when a host has opened the port."""
        try:
            ready = select.select([self._master], [], [], timeout_s)[0]
            packet = os.read(self._master, 4096) if ready else b"\0"
        except BlockingIOError:  # a host opened the port between the two calls
            packet = b"\0"
        except OSError:
            packet = b""
        if not packet:
            self._connected, self._closed_s = False, time.monotonic()
            self._stopping.wait(timeout_s)
            return b""
        flushed = packet[0] & termios.TIOCPKT_FLUSHREAD
        # Most hosts flush the port as they open it, which would throw away an earlier greeting.
        opened = flushed or packet[1:] or time.monotonic() - self._closed_s > BOOT_S
        # A host can close and reopen too quickly to be seen, but its flush shows.
        if (opened and not self._connected) or (flushed and self._firmware.halted):
            self._connected = True
            self._firmware.reset()
        return packet[1:]


class _Server(ThreadingHTTPServer):
    rig: SimRig


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    timeout = 10

    def do_GET(self) -> None:
        if urlsplit(self.path).path != "/snapshot":
            return self._refuse()
        self.server.rig.firmware.settle()
        try:
            self._reply(HTTPStatus.OK, self.server.rig.camera.capture(), "image/jpeg")
        except CameraError as error:
            self._reply(HTTPStatus.SERVICE_UNAVAILABLE, f"{error}\n".encode())

    def do_POST(self) -> None:
        rig = self.server.rig
        chores = {"/clear-bed": rig.clear_bed, "/refill": rig.refill}
        if (chore := chores.get(urlsplit(self.path).path)) is None:
            return self._refuse()
        rig.firmware.settle()
        chore()
        self._reply(HTTPStatus.OK, b"Done.\n")

    def _refuse(self) -> None:
        self._reply(HTTPStatus.NOT_FOUND, b"There are GET /snapshot, POST /clear-bed and POST /refill.\n")

    def _reply(self, status: HTTPStatus, body: bytes, kind: str = "text/plain") -> None:
        with contextlib.suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("Cache-Control", "no-store")
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        """A camera is polled too often to log."""


class VirtualPrinter:
    """`port`, `url` and `snapshot_url` work inside the `with`."""

    def __init__(self, rig: SimRig, http_port: int = 0) -> None:
        self.rig = rig
        self._http_port = http_port

    def __enter__(self) -> Self:
        self.rig.warm_up()
        with contextlib.ExitStack() as stack:
            try:
                server = stack.enter_context(_Server(("127.0.0.1", self._http_port), _Handler))
            except (OSError, OverflowError) as error:
                raise SimulatorError(f"Cannot serve the camera on port {self._http_port}: {error}") from None
            server.rig = self.rig
            self.port = stack.enter_context(contextlib.closing(_SerialPort(self.rig.firmware))).path
            threading.Thread(
                target=server.serve_forever, args=(0.1,), name="virtual-camera", daemon=True
            ).start()
            stack.callback(server.shutdown)
            self.url = f"http://127.0.0.1:{server.server_port}"
            self.snapshot_url = f"{self.url}/snapshot"
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()
