"""Line numbers and checksums, as the firmware checks them."""

import re
from dataclasses import dataclass
from functools import reduce
from operator import xor

from drivers.sim.firmware.personalities import Personality

_NUMBERED = re.compile(r"N\s*(-?\d+)?\s*")
_LEADING_DIGITS = re.compile(r"\s*(\d*)")
_NEW_NUMBER = re.compile(r"M110 *N(-?\d+)")


@dataclass(frozen=True, slots=True)
class Line:
    text: str
    number: int | None = None


@dataclass(frozen=True, slots=True)
class Refusal:
    reason: str


class Framing:
    def __init__(self, personality: Personality) -> None:
        self._personality = personality
        self.last_number = 0

    def check(self, raw: str) -> Line | Refusal | None:
        """None for a line that is dropped without a word."""
        personality = self._personality
        raw = raw.partition(";")[0].partition("\0")[0][: personality.max_line].lstrip(" ")
        body, star, checksum = raw.rpartition("*") if "*" in raw else (raw, "", "")
        numbered = _NUMBERED.match(body)
        text = body[numbered.end() if numbered else 0 :].strip()
        if not raw.strip():
            return Line("") if personality.answers_blank_lines else None
        if personality.framing == "ignored":
            return Line(text)
        if personality.framing == "checksum only":
            return Line(text) if not star or _matches(body, checksum) else None

        renumbered = _NEW_NUMBER.match(text) if "M110" in text else None
        if not numbered:  # nothing is checked, even if it has a checksum
            self.last_number = int(renumbered[1]) if renumbered else self.last_number
            return Line(text)
        number = int(numbered[1] or 0)
        if number != self.last_number + 1 and "M110" not in text:
            if personality.drops_repeats and 0 <= self.last_number - number <= 1:
                return None
            return Refusal("Line Number is not Last Line Number+1")
        if not star:
            return Refusal("No Checksum with line number")
        if not _matches(body, checksum):
            return Refusal("checksum mismatch")
        self.last_number = int(renumbered[1]) if renumbered else number
        return Line(text, number)


def _matches(body: str, checksum: str) -> bool:
    digits = _LEADING_DIGITS.match(checksum)
    assert digits is not None
    return int(digits[1] or 0) == reduce(xor, body.encode("latin-1"), 0)
