"""Sorts what the firmware says."""

import re
from dataclasses import dataclass, field

from drivers.link.dialects import FATAL, UNKNOWN_COMMAND

_TEMPERATURES = r"(?:T\d*|B):\s*-?\d"
_OK = re.compile(r"ok(?: [A-Z]?:?-?\d+)*")
_OK_WITH_TEMPERATURES = re.compile(rf"ok\b.*?\b{_TEMPERATURES}")
_OK_GLUED = re.compile(r"T.*?(?P<ok>ok(?:$| ).*)")
_RESEND = re.compile(r"(?:resend|rs)\b[: ]*N?:?(\d+)?", re.IGNORECASE)
_IDLE = re.compile(rf"wait$|{_TEMPERATURES}")
_COMPLAINT = re.compile(rf"^Error|{UNKNOWN_COMMAND}", re.IGNORECASE)
_FATAL = [(re.compile(pattern), meaning) for pattern, meaning in FATAL]


@dataclass(slots=True)
class Heard:
    """The replies since some line was sent."""

    oks: int = 0
    probe_oks: int = 0  # `ok T:…`, which only M105 gets
    resends: list[int | None] = field(default_factory=list)  # None where the number is unreadable
    text: list[str] = field(default_factory=list)
    busy: int = 0

    def add(self, line: str) -> None:
        if _OK.fullmatch(line):
            self.oks += 1
        elif _OK_WITH_TEMPERATURES.match(line):
            self.probe_oks += 1
        elif line.startswith("ok "):
            self.oks += 1
            self.text.append(line[3:])
        elif glued := _OK_GLUED.match(line):
            self.add(glued["ok"])
        elif resend := _RESEND.match(line):
            self.resends.append(int(resend[1][:9]) if resend[1] else None)
        elif "busy:" in line:
            self.busy += 1
        elif not _IDLE.match(line):
            self.text.append(line)

    @property
    def answers(self) -> int:
        return self.oks + self.probe_oks + len(self.resends)

    @property
    def complaints(self) -> list[str]:
        return [line for line in self.text if _COMPLAINT.search(line)]


def fatal_meaning(line: str) -> str | None:
    if _OK.fullmatch(line):
        return None
    return next((meaning for pattern, meaning in _FATAL if pattern.search(line)), None)
