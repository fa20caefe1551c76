"""What can go wrong between a host and its printer."""

from dataclasses import dataclass, fields
from random import Random
from typing import Literal, get_args

# rewind: asks for lines that it has acknowledged, as Prusa's crash recovery does.
# cold: forgets that cold extrusion was allowed. mute: drops every line from then on.
# runaway: halts on a temperature fault.
Event = Literal["silence", "mute", "reset", "halt", "runaway", "unplug", "rewind", "cold"]


@dataclass(frozen=True)
class Faults:
    """Rates are chances per line."""

    corrupted_lines: float = 0.0  # to the printer: a byte changed, lost or made a newline, or a burst
    lost_lines: float = 0.0
    corrupted_replies: float = 0.0
    lost_oks: float = 0.0
    resends_without_ok: float = 0.0
    glued_oks: float = 0.0  # the `ok` follows a cut-off temperature report on the same line
    event: Event | None = None  # happens once
    event_after_moves: int = 0  # counted from when these faults were set
    silence_s: float = 5.0
    no_thermistor: bool = False
    resend: str = "Resend: {}"  # some builds say "Resend:3" or "rs N3"
    says_wait: bool = False  # once a second while it has no command

    def __post_init__(self) -> None:
        for field in fields(self)[:6]:
            if not 0 <= getattr(self, field.name) <= 1:
                raise ValueError(f"{field.name} is a chance, from 0 to 1.")
        if self.event not in (None, *get_args(Event)):
            raise ValueError(f"There is no fault {self.event!r}. There are: {', '.join(get_args(Event))}.")


def corrupt(line: bytes, random: Random) -> bytes:
    """Damages a line anywhere, its newline included."""
    at, kind = random.randrange(len(line)), random.random()
    if kind < 0.35:
        return line[:at] + bytes([line[at] ^ 1 << random.randrange(8)]) + line[at + 1 :]
    if kind < 0.5:
        return line[:at] + random.randbytes(1) + line[at + 1 :]
    if kind < 0.75:
        return line[:at] + line[at + 1 :]
    if kind < 0.9:
        return line[:at] + b"\n" + line[at + random.randrange(2) :]
    return line[:at] + random.randbytes(random.randrange(4)) + line[at + random.randint(2, 5) :]
