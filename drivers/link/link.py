"""A printer's firmware, as the rest of the program sees it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from drivers.gcode import Command, Program
from drivers.gcode.program import MODES
from drivers.link.errors import LinkError
from drivers.link.handshake import Firmware, Handshake
from drivers.link.motion import MotionQueue
from drivers.link.sender import Sender
from drivers.link.transport import Transport
from drivers.link.wire import Wire

_IDLE_PROBE_S = 2.0


@dataclass(frozen=True)
class RunReport:
    completed: bool
    stalled: bool  # the head stood waiting for a line for long enough to change the bead
    ink_ul: float  # net, of the lines that were sent


class Link:
    """Belongs to one thread, except for `emergency_stop`. After any fault it sends nothing more."""

    def __init__(self, transport: Transport) -> None:
        self._wire = Wire(transport)
        self._sender = Sender(self._wire)
        self._connected = False
        self._fault: str | None = None
        self._answered_at = 0.0

    def connect(self, recover: bool = False) -> Firmware:
        """Identifies and sets up the firmware, moving nothing. `recover` may restart it from a halt."""
        with self._latching_faults():
            firmware = Handshake(self._wire, self._sender).perform(recover)
        self._connected, self._answered_at = True, self._wire.now()
        return firmware

    def run(self, program: Program, should_abort: Callable[[], bool] = lambda: False) -> RunReport:
        """Sends the program and returns once its motion has ended, also after an abort."""
        self.check()
        with self._latching_faults():
            self._sender.renew_numbers()
            queue = MotionQueue(self._sender.dialect, self._wire.now())
            ink_ul, completed = 0.0, True
            for command in program.commands:
                if should_abort():
                    completed = False
                    break
                self._send(command, queue)
                ink_ul += command.ink_ul
            for command in (*(() if completed else MODES), Command("M400")):
                self._send(command, queue)
            self._sender.probe()  # proves that the last `ok` was M400's own
        self._answered_at = now = self._wire.now()
        return RunReport(completed, queue.stalled(now), ink_ul)

    def check(self) -> None:
        """Raises if the printer was reset, halted or unplugged while idle. Cheap enough to poll."""
        with self._latching_faults():
            if not self._connected:
                raise LinkError("The printer is not connected.")
            self._sender.listen_idle()
            if self._wire.now() - self._answered_at > _IDLE_PROBE_S:
                self._sender.probe()
                self._answered_at = self._wire.now()

    def emergency_stop(self) -> bool:
        """Sends M112 from any thread, waiting for nothing. False if the port could not take it."""
        return self._wire.stop()

    def take_log(self) -> str:
        return self._wire.take_log()

    def close(self) -> None:
        self._fault = self._fault or "The link was closed."
        self._wire.close()

    def _send(self, command: Command, queue: MotionQueue) -> None:
        sent = self._wire.now()
        delivery = self._sender.send(command, queue.patience(command, sent))
        if delivery.complaint:
            raise LinkError(f"The printer did not run {command.text!r}. It said: {delivery.complaint}")
        queue.record(command, sent, self._wire.now(), delivery.troubled)

    @contextmanager
    def _latching_faults(self) -> Iterator[None]:
        self._wire.raise_if_stopped()
        if self._fault:
            raise LinkError(self._fault)
        try:
            yield
        except BaseException as error:  # whatever it was, a line may still be in flight
            self._fault = (
                str(error) if isinstance(error, LinkError) else f"The link was cut off by {error!r}."
            )
            self._wire.note(self._fault)
            raise
