"""Just enough of a paste's lag to prime each test line, and to say when its flow has settled.

The syringe stores c Q^n µl while Q µl/s leaves it. Unlike the flow planner's model, this one is fitted to
broken and pooled lines too, across a hundredfold range of flows, and nothing is kept of it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from optimizer.printing import Actions, Floats, Path

_REFERENCE_UL_S = 4.0
_STORES_UL = np.geomspace(0.2, 80, 64)
_EXPONENTS = np.linspace(0.35, 1.0, 14)
_TOLERANCE = 0.1  # of the flow; a segment that is further off counts as an outlier
_FLOOR = 0.1  # of the flow asked for, added so that a gap has a logarithm


@dataclass(frozen=True)
class Lag:
    """The defaults suit a middling paste, for the first plate. Arrays stand for many pastes at once."""

    store_ul: Floats | float = 3.0  # at the reference flow
    exponent: Floats | float = 0.6

    def stored_ul(self, flow_ul_s: Floats | float) -> Floats:
        return self.store_ul * np.power(flow_ul_s / _REFERENCE_UL_S, self.exponent)

    def seconds(self, flow_ul_s: float) -> float:
        """The time constant at this flow."""
        return float(self.exponent * self.stored_ul(flow_ul_s) / flow_ul_s)

    def after(self, stored_ul: Floats, pushed_ul: float, seconds: float) -> Floats:
        """The store relaxes toward its steady value at its starting rate, so it cannot overshoot."""
        inflow = pushed_ul / seconds
        outflow = _REFERENCE_UL_S * np.power(np.maximum(stored_ul, 0) / self.store_ul, 1 / self.exponent)
        steady_ul = self.stored_ul(inflow)
        rate = (np.abs(outflow - inflow) + 1e-9) / (np.abs(stored_ul - steady_ul) + 1e-9)
        return steady_ul + (stored_ul - steady_ul) * np.exp(-rate * seconds)

    def after_purge(self, path: Path) -> Floats:
        purge, stored_ul = path.purge, np.full(np.shape(self.store_ul), path.purge.prime_ul)
        for _ in range(8):
            stored_ul = self.after(stored_ul, purge.volume_ul / 8, purge.duration_s / 8)
        return stored_ul - purge.retract_ul

    def laid_ul(self, path: Path, actions: Actions) -> Floats:
        """What leaves the tip along each segment: (T,), or (T, pastes)."""
        stored_ul, laid = self.after_purge(path), []
        for stroke, travel_s in enumerate(path.travel_s):
            stored_ul = self.after(stored_ul, 0, travel_s) + actions.prime_ul[stroke]
            own = path.stroke == stroke
            durations_s = path.length_mm[own] / path.speed_mm_s[own]
            for pushed_ul, seconds in zip(actions.volume_ul[own], durations_s, strict=True):
                before_ul, stored_ul = stored_ul, self.after(stored_ul, pushed_ul, seconds)
                laid.append(before_ul + pushed_ul - stored_ul)
            stored_ul = stored_ul - actions.retract_ul[stroke]
        return np.maximum(laid, 0)


def fit_lag(prints: Sequence[tuple[Path, Actions, Floats]]) -> Lag:
    """From prints with the µl seen on each segment, or NaN. A factor common to all is the bead's shape."""
    stores_ul, exponents = (values.ravel() for values in np.meshgrid(_STORES_UL, _EXPONENTS))
    pastes, misses = Lag(stores_ul, exponents), []
    for path, actions, seen_ul in prints:
        floor_ul = _FLOOR * actions.volume_ul[:, None] + 1e-6
        miss = np.log((seen_ul[:, None] + floor_ul) / (pastes.laid_ul(path, actions) + floor_ul))
        misses.append(miss[np.isfinite(seen_ul)])
    if not sum(map(len, misses)):
        return Lag()
    miss = np.vstack(misses)
    best = np.log1p(((miss - np.median(miss, axis=0)) / _TOLERANCE) ** 2).sum(axis=0).argmin()
    return Lag(float(stores_ul[best]), float(exponents[best]))
