"""What the motors really did, and what the host really wrote."""

import re
from collections.abc import Mapping

from drivers.sim.block import Block
from drivers.sim.firmware import SimFirmware

STEPS_PER_MM = 1600
DWELL_S = 0.2  # after each prime
_HANG_S = 1800.0

Move = tuple[tuple[float, ...], int]  # where it ends, and its plunger steps


class Hang(Exception):
    pass


class Recorder:
    """Mechanics that remember each block, and the rest that came before it."""

    def __init__(self) -> None:
        self.clear()

    def execute(self, block: Block) -> None:
        self.blocks.append(block)
        self.rests_s.append(0.0)

    def idle(self, seconds: float) -> None:
        self.rests_s[-1] += seconds

    def clear(self) -> None:
        self.blocks: list[Block] = []
        self.rests_s = [0.0]

    @property
    def moves(self) -> list[Move]:
        return [
            (tuple(round(at, 3) for at in block.end_mm), round(block.plunger_mm * STEPS_PER_MM))
            for block in self.blocks
        ]

    @property
    def longest_stall_s(self) -> float:
        """Between a prime and its retract, apart from the dwell."""
        longest_s, flowing, dwell_s = 0.0, False, 0.0
        for block, rest_s in zip(self.blocks, self.rests_s, strict=False):
            longest_s = max(longest_s, (rest_s - dwell_s) * flowing)
            plunger_only = block.start_mm == block.end_mm
            flowing = block.plunger_mm > 0 if plunger_only else flowing
            dwell_s = DWELL_S * plunger_only
        return longest_s


class Tap:
    """A transport that keeps what the host wrote, freezes the host, and ends one that would wait for ever."""

    def __init__(self, firmware: SimFirmware) -> None:
        self._firmware = firmware
        self.lines: list[str] = []
        self.now, self.close = firmware.now, firmware.close
        self._unread = b""
        self._freezes_s: dict[int, float] = {}

    def write(self, data: bytes) -> None:
        self.freeze(self._freezes_s.pop(len(self.lines), 0.0))
        self.lines += data.decode().split("\n")[:-1]
        self._firmware.write(data)

    def read(self, timeout_s: float) -> bytes:
        if self.now() > _HANG_S:
            raise Hang
        unread, self._unread = self._unread, b""
        return unread or self._firmware.read(timeout_s)

    def freeze(self, seconds: float) -> None:
        """The printer lives on while the host does nothing."""
        until = self.now() + seconds
        while (left_s := until - self.now()) > 1e-9:
            self._unread += self._firmware.read(left_s)

    def plan_freezes(self, seconds_by_line: Mapping[int, float]) -> None:
        """Lines are counted from the next one."""
        self._freezes_s = {len(self.lines) + line: seconds for line, seconds in seconds_by_line.items()}

    @property
    def commands(self) -> list[str]:
        return [re.sub(r"^N\d+ |\*\d+$", "", line) for line in self.lines if line]
