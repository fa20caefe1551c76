"""The settings that an exploration may try. Arrays of them are (n, 3): speed, flow and standoff."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from optimizer.printing import Floats, bead_area_mm2, bead_width_mm

SPEED, FLOW, STANDOFF = range(3)
Range = tuple[float, float]


def area_mm2(width_mm: Floats | float, standoff_mm: Floats) -> Floats:
    return bead_area_mm2(np.asarray(width_mm), standoff_mm)  # type: ignore[arg-type]


def steps(ends: Floats | Range, count: int) -> list[float]:
    values = np.geomspace(ends[0], ends[1], count)
    values[1:-1] = values[1:-1].round(3).clip(*ends)
    return np.unique(values).tolist()


@dataclass(frozen=True)
class Space:
    """A flow of 1 is what a slicer sends for `width_mm`, at whatever speed and standoff."""

    width_mm: float
    speed_mm_s: Range
    flow: Range
    standoff_mm: Range
    own_standoff_mm: float  # the printer's

    @property
    def ranges(self) -> Floats:
        return np.array([self.speed_mm_s, self.flow, self.standoff_mm])

    @property
    def varies(self) -> np.ndarray:
        return self.ranges[:, 0] < self.ranges[:, 1]

    @property
    def corners(self) -> Floats:
        return np.array(list(product(*self.ranges)))

    def at(self, unit: Floats) -> Floats:
        """From the unit cube, evenly in logarithms, and rounded to what G-code can say."""
        low, high = self.ranges.T
        return np.clip((low * (high / low) ** unit).round(3), low, high)

    def area_mm2(self, settings: Floats) -> Floats:
        return settings[:, FLOW] * area_mm2(self.width_mm, settings[:, STANDOFF])

    def flow_ul_s(self, settings: Floats) -> Floats:
        return self.area_mm2(settings) * settings[:, SPEED]

    def ideal_width_mm(self, settings: Floats) -> Floats:
        """Of a clean bead that neither spreads nor shrinks."""
        return bead_width_mm(self.area_mm2(settings), settings[:, STANDOFF])  # type: ignore[arg-type]

    def features(self, settings: Floats) -> Floats:
        """What the models see. Trees cut along axes, and a bead's fate turns mostly on how well it fills
        the gap, so its area over the standoff squared takes the place of the flow."""
        features = settings.copy()
        features[:, FLOW] = self.area_mm2(settings) / settings[:, STANDOFF] ** 2
        return np.log(features[:, self.varies])

    @property
    def feature_bounds(self) -> Floats:
        corners = self.features(self.corners)
        return np.column_stack([corners.min(axis=0), corners.max(axis=0)])
