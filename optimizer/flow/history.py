"""Chooses a bounded part of the history, and prepares it for fitting."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from optimizer.flow.model import Reference
from optimizer.flow.timeline import Indices, Timeline, area_scale_mm2, build_timeline, target_area_mm2
from optimizer.printing import Actions, Floats, Observation, bead_area_mm2

MAX_PRINTS = 12
NEWEST_PRINTS = 7
MAX_ROWS = 1500
MAX_ROWS_OF_A_PRINT = 500


@dataclass(frozen=True)
class Sample:
    """One print. Its rows are the segments that were measured."""

    age: int  # 0 for the newest print
    fill: float
    load: int
    opens_load: bool  # the first print from its syringe
    whole: bool  # not cut short, so the pressure that it leaves is known
    timeline: Timeline
    amounts: Floats
    rows: Indices
    area_mm2: Floats  # per row
    scale_mm2: Floats


def fingerprint(observation: Observation) -> str:
    numbers = np.concatenate([observation.actions.volume_ul, np.nan_to_num(observation.width_mm, nan=-1)])
    return hashlib.blake2b(numbers.tobytes(), digest_size=8).hexdigest()


def is_dry(observation: Observation) -> bool:
    """The camera saw the bed, and hardly any ink on it."""
    seen = ~np.isnan(observation.width_mm)
    return bool(seen.any() and np.mean(observation.width_mm[seen] > 0) < 0.25)


def reference_of(history: Sequence[Observation]) -> Reference:
    paths = [observation.path for observation in history[-MAX_PRINTS:]]
    area_mm2 = np.concatenate([target_area_mm2(path) for path in paths])
    speed_mm_s = np.concatenate([path.speed_mm_s for path in paths])
    return Reference(flow_ul_s=np.median(area_mm2 * speed_mm_s), area_mm2=np.median(area_mm2))


def choose_samples(history: Sequence[Observation], reference: Reference, oldest: int) -> list[Sample]:
    """Oldest first: the newest prints, and ever sparser older ones, which keep other shapes in mind."""
    ages = [age for age in range(min(len(history), oldest + 1)) if not np.isnan(history[~age].width_mm).all()]
    if len(ages) > MAX_PRINTS:
        sparse = np.geomspace(1, len(ages) - NEWEST_PRINTS, MAX_PRINTS - NEWEST_PRINTS + 1)[1:]
        ages = ages[:NEWEST_PRINTS] + [
            ages[NEWEST_PRINTS - 1 + skip] for skip in np.unique(sparse.astype(int))
        ]
    samples: list[Sample] = []
    for age in ages:
        if sum(len(sample.rows) for sample in samples) >= MAX_ROWS:
            break
        samples.append(sample_of(history, age, reference))
    return samples[::-1]


def sample_of(history: Sequence[Observation], age: int, reference: Reference) -> Sample:
    observation = history[~age]
    rows = np.flatnonzero(~np.isnan(observation.width_mm))
    whole = len(rows) <= MAX_ROWS_OF_A_PRINT
    if not whole:
        observation = _first_segments(observation, int(rows[MAX_ROWS_OF_A_PRINT]))
        rows = rows[:MAX_ROWS_OF_A_PRINT]
    path, plunger = observation.path, observation.plunger
    timeline = build_timeline(path, plunger, reference)
    opens_load = age == len(history) - 1 or history[~(age + 1)].plunger.load != plunger.load
    return Sample(
        age,
        plunger.fill,
        plunger.load,
        opens_load,
        whole,
        timeline,
        timeline.amounts(observation.actions),
        rows,
        bead_area_mm2(observation.width_mm[rows], path.standoff_mm),
        area_scale_mm2(path)[rows],
    )


def _first_segments(observation: Observation, count: int) -> Observation:
    path, actions = observation.path, observation.actions
    strokes = path.stroke[count - 1] + 1
    per_segment = ("length_mm", "speed_mm_s", "target_mm", "turn_rad", "stroke")
    cut = {name: getattr(path, name)[:count] for name in per_segment}
    return replace(
        observation,
        path=replace(path, travel_s=path.travel_s[:strokes], **cut),
        actions=Actions(
            actions.volume_ul[:count],
            actions.prime_ul[:strokes],
            actions.dwell_s[:strokes],
            actions.retract_ul[:strokes],
        ),
    )
