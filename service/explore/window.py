"""What an exploration finds."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict

from optimizer.printing import Floats
from service.explore.lag import Lag

SURE = 0.9  # the least chance of a clean bead at settings that are recommended


class Regime(StrEnum):
    BROKEN = "broken"  # the bead is stretched until it falls as drops
    CLEAN = "clean"
    POOLED = "pooled"  # the tip ploughs through it and sheds pools


class Found(BaseModel):
    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)


class Setting(Found):
    speed_mm_s: float
    flow: float
    """1 is what a slicer sends for the wanted width."""
    standoff_mm: float
    flow_ul_s: float


class Line(Setting):
    episode: int
    regime: Regime | None
    """None if the line could not be seen, its flow had not arrived, or the tip may have clogged."""
    settled: bool
    """The judged part began at least three lags after the line did."""
    delivered_flow: float
    """`flow` if it had settled, and otherwise the flow that the camera saw. The map uses this."""
    width_mm: float | None


class Recommendation(Setting):
    width_mm: float
    """As predicted."""
    chance_clean: float
    tried: bool
    """A test line at about these settings, and no slower, was clean."""
    at_top_speed: bool
    """It is the fastest that was tried, so a wider range may hold a faster one."""


class Panel(Found):
    """A slice of the map. Its tables have a row for each flow."""

    across: Literal["speed_mm_s", "standoff_mm"]
    held_at: float
    """The value of the other one."""
    columns: list[float]
    flows: list[float]
    chance_broken: list[list[float]]
    chance_pooled: list[list[float]]
    width_mm: list[list[float]]
    """If the bead is clean."""

    def chances(self) -> np.ndarray:
        """(flows, columns, regimes)"""
        broken, pooled = np.array(self.chance_broken), np.array(self.chance_pooled)
        return np.stack([broken, (1 - broken - pooled).clip(0).round(2), pooled], axis=-1)


class Findings(Found):
    summary: str
    width_mm: float
    """The width wanted."""
    fastest: Recommendation | None
    counts: dict[Regime, int]


class Window(Findings):
    lines: list[Line]
    panels: list[Panel]


@dataclass(frozen=True)
class Survey:
    window: Window | None  # None until a line has been judged
    lag: Lag
    next_settings: Floats
