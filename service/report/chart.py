"""What a plot shows, apart from how it is drawn."""

from dataclasses import dataclass
from typing import Literal

from optimizer.printing import Floats

# From Okabe and Ito's palette. No series relies on its colour: each has its own marker or dashes too.
BLUE, ORANGE, GREEN, PURPLE = "#0072b2", "#d55e00", "#009e73", "#b2558c"
INK, GREY = "#1b2430", "#6b7480"

Marker = Literal["circle", "square", "diamond", "triangle", "cross"]


@dataclass(frozen=True, eq=False)
class Series:
    """A line, markers or both. NaN leaves a gap."""

    label: str
    x: Floats
    y: Floats
    colour: str
    line: Literal["solid", "dashed"] | None = None
    marker: Marker | None = None
    interval: tuple[Floats, Floats] | None = None  # whiskers on markers, and otherwise a band


@dataclass(frozen=True)
class Panel:
    y_label: str
    series: list[Series]
    height_px: int = 220


@dataclass(frozen=True, eq=False)
class Chart:
    """Panels over one x axis, and the numbers behind them."""

    name: str  # of its files
    title: str
    x_label: str
    panels: list[Panel]
    header: list[str]
    rows: list[tuple[object, ...]]
    whole_x: bool = False
    categories: tuple[str, ...] = ()  # names for x = 0, 1, 2
    simulated: bool = False
