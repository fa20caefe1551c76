"""A virtual printer that keeps its own account of what it was told and what it drew."""

import re
import time
from bisect import bisect_left, bisect_right
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, Self

from drivers.sim import SimRig
from drivers.sim.block import Block
from drivers.sim.virtual import VirtualPrinter
from service.printer.hardware import rig_settings
from service.settings import Point, PrinterSettings

DRAWING = r"G1 X\S+ Y\S+ .*E[\d.]"
_MOTION = re.compile(r"\bG(0|1|2|3|28)\b")
_FRAME_PX = [640, 320]  # small, so that an episode is quick


@dataclass(frozen=True)
class Heard:
    at: float  # time.monotonic()
    opening: int  # how often the port had been opened
    text: str


class Witness:
    """beadloop knows it only as a serial port and a camera address. It outlives every beadloop process."""

    def __init__(self, realtime: bool = False, bed_mm: float = 250) -> None:
        given = {
            "port": "sim",
            "travel_mm": [0, 0, bed_mm, bed_mm],
            "print_area_mm": [40, 20, bed_mm - 30, bed_mm - 30],
            "syringe_ml": 30,
            "camera": {"size_px": _FRAME_PX},
            "sim": {"paste": "lotion", "realtime": realtime},
        }
        self._settings = PrinterSettings.model_validate(given)
        self.rig = SimRig(rig_settings(self._settings))
        self.heard: list[Heard] = []
        self.openings = 0

    def __enter__(self) -> Self:
        firmware: Any = self.rig.firmware
        write, reset = firmware.write, firmware.reset

        def hear(data: bytes) -> None:
            self.heard.append(Heard(time.monotonic(), self.openings, data.decode("latin-1")))
            write(data)

        def opened() -> None:
            self.openings += 1
            reset()

        firmware.write, firmware.reset = hear, opened
        self._stack = ExitStack()
        self._virtual = self._stack.enter_context(VirtualPrinter(self.rig))
        self._blocks = self._stack.enter_context(self.rig.recording())
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def settings(self, **changes: object) -> dict[str, Any]:
        """Its table in lab.toml."""
        only_simulated: dict[str, Any] = {"sim": True, "camera": {"size_px"}}
        table = self._settings.model_dump(mode="json", exclude=only_simulated, exclude_none=True)
        table["camera"]["source"] = self._virtual.snapshot_url
        return table | {"port": self._virtual.port} | changes

    def moves_since(self, opening: int) -> list[Heard]:
        """The moves from whoever opened the port after that."""
        later = self.heard[bisect_right(self.heard, opening, key=lambda line: line.opening) :]
        return [line for line in later if _MOTION.search(line.text)]

    def first_heard(self, pattern: str, since: float) -> Heard | None:
        later = self.heard[bisect_left(self.heard, since, key=lambda line: line.at) :]
        return next((line for line in later if re.search(pattern, line.text)), None)

    def strokes(self) -> list[tuple[Point, Point]]:
        """Each move that its motors made across the bed while they pushed ink."""
        self.rig.firmware.settle()
        return [
            (_rounded(block.start_mm), _rounded(block.end_mm))
            for block in list(self._blocks)
            if isinstance(block, Block) and block.plunger_mm > 0 and block.start_mm[:2] != block.end_mm[:2]
        ]


def _rounded(point_mm: tuple[float, float, float]) -> Point:
    return round(point_mm[0], 2), round(point_mm[1], 2)
