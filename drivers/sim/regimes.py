"""The truth about a straight line at steady flow, for judging a map of the printable window."""

from typing import Literal

from drivers.sim.pastes import Paste
from drivers.sim.physics import Plant, shedding


def steady_regime(
    paste: Paste, area_mm2: float, gap_mm: float, speed_mm_s: float
) -> Literal["broken", "clean", "pooled"]:
    # The bore matters only to the lag.
    carried, _, _ = shedding(Plant.of(paste, bore_mm=12), float(area_mm2), float(gap_mm), float(speed_mm_s))
    return "clean" if carried == 0 else "broken" if carried == 1 else "pooled"
