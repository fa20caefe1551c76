"""The usual way to stream G-code: wait for `ok`, go back on `Resend`, and probe after a silence."""

import re

from drivers.gcode import Program
from drivers.link import LinkError, RunReport, Transport
from drivers.link.sender import frame

_SILENCE_S = 3.0  # longer than the firmware's busy messages are apart
_MAX_SILENCES = 10
_MAX_RESENDS = 200
_FATAL = re.compile(r"^\W*start|halted|prevented")


class UsualSender:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self._partial = b""
        transport.write(f"{frame(0, 'M110 N0')}\n".encode())
        self._next_line()

    def __call__(self, program: Program) -> RunReport:
        lines = ["", *program.text.splitlines(), "M400"]
        number, silences, resends = 1, 0, 0
        while number < len(lines):
            self._write(frame(number, lines[number]))
            number += 1
            while not (reply := self._next_line()).startswith("ok"):
                if not reply:
                    silences += 1
                    self._write("M105")
                elif resend := re.match(r"Resend: ?(\d+)", reply):
                    resends += 1
                    number = int(resend[1]) if 0 < int(resend[1]) <= number else number
                if silences > _MAX_SILENCES or resends > _MAX_RESENDS or _FATAL.search(reply):
                    raise LinkError(reply or "no answer")
            silences = 0
        return RunReport(completed=True, stalled=False, ink_ul=program.ink_ul)

    def _write(self, line: str) -> None:
        try:
            self._transport.write(f"{line}\n".encode())
        except OSError as error:
            raise LinkError(str(error)) from error

    def _next_line(self) -> str:
        deadline = self._transport.now() + _SILENCE_S
        while b"\n" not in self._partial:
            if (left_s := deadline - self._transport.now()) <= 0:
                return ""
            try:
                self._partial += self._transport.read(left_s)
            except OSError as error:
                raise LinkError(str(error)) from error
        line, self._partial = self._partial.split(b"\n", 1)
        return line.decode("latin-1").strip() or "?"
