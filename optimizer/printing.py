"""What a planner is told about a print and what it answers. T counts segments and S strokes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
ModelData = dict[str, Any]  # what `json.dumps` takes, with no NaN


@dataclass(frozen=True)
class Purge:
    """The fixed line before every print: prime, push evenly for the duration, retract."""

    prime_ul: float
    volume_ul: float
    duration_s: float
    retract_ul: float


@dataclass(frozen=True)
class Plunger:
    """The plunger's limits, and the state of its syringe."""

    max_rate_ul_s: float  # either way, during a segment
    prime_rate_ul_s: float  # primes and retracts run at this rate, with the tip at rest
    max_prime_ul: float  # bounds primes and retracts
    step_ul: float  # one motor step
    fill: float = 1.0  # the part of the syringe that is still full
    load: int = 0  # changes at each refill
    min_prime_steps: int = 6  # firmware holds a shorter prime back, and adds it to the first segment


@dataclass(frozen=True)
class Path:
    """The contexts of a print."""

    length_mm: Floats  # (T,)
    speed_mm_s: Floats  # (T,)
    target_mm: Floats  # (T,) the width wanted
    turn_rad: Floats  # (T,) change of heading at the segment's start; 0 where a stroke begins
    stroke: NDArray[np.int64]  # (T,) counts up from 0
    travel_s: Floats  # (S,) from the end of the retract before (the purge's, at first) to the prime
    standoff_mm: float
    acceleration_mm_s2: float
    purge: Purge


@dataclass(frozen=True)
class Actions:
    """A stroke is: lower the tip, prime, dwell, its segments, retract, lift."""

    volume_ul: Floats  # (T,) negative pulls back
    prime_ul: Floats  # (S,) negative pulls back
    dwell_s: Floats  # (S,)
    retract_ul: Floats  # (S,) positive pulls back


@dataclass(frozen=True)
class Observation:
    """One measured print, with the actions as they were after rounding to motor steps."""

    path: Path
    plunger: Plunger
    actions: Actions
    width_mm: Floats  # (T,) 0 is "no ink", NaN is "could not see"
    reward: Floats  # (T,) higher is better, NaN as above


@dataclass(frozen=True)
class Forecast:
    width_mm: Floats  # (T,)
    low_mm: Floats  # (T,) the 90% band of the measurement
    high_mm: Floats
    unreachable: NDArray[np.bool_]  # (T,) the plunger's limits keep the bead from its target


@dataclass(frozen=True)
class Plan:
    actions: Actions
    forecast: Forecast | None = None


class FitError(RuntimeError):
    """A fit failed; the caller keeps its last good model."""


class Planner(Protocol):
    """Holds no state of its own: all that it knows is in the model."""

    def learn(self, history: Sequence[Observation], previous: ModelData | None) -> ModelData:
        """`history` is oldest first. `previous` is a warm start, or the prior from another set-up."""

    def plan(self, model: ModelData | None, path: Path, plunger: Plunger, seed: int) -> Plan: ...


def bead_area_mm2(width_mm: Floats, standoff_mm: float) -> Floats:
    """A bead is round until it touches the tip, and then a slab with round sides."""
    flattened = standoff_mm * (width_mm - standoff_mm * (1 - np.pi / 4))
    return np.where(width_mm < standoff_mm, np.pi * width_mm**2 / 4, flattened)


def bead_width_mm(area_mm2: Floats, standoff_mm: float) -> Floats:
    """The inverse of `bead_area_mm2`."""
    flattened = area_mm2 / standoff_mm + standoff_mm * (1 - np.pi / 4)
    return np.where(flattened < standoff_mm, np.sqrt(4 * area_mm2 / np.pi), flattened)


def nominal_actions(path: Path) -> Actions:
    """What a slicer sends: each segment's own volume, and every retract undone by the next prime."""
    strokes = len(path.travel_s)
    return Actions(
        volume_ul=bead_area_mm2(path.target_mm, path.standoff_mm) * path.length_mm,
        prime_ul=np.full(strokes, path.purge.retract_ul),
        dwell_s=np.zeros(strokes),
        retract_ul=np.full(strokes, path.purge.retract_ul),
    )
