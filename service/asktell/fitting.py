"""The part of a study that runs in the fitting process."""

from collections.abc import Sequence

import numpy as np

from service.asktell.requests import StudyRequest
from service.storage.tables import Json
lazy from optimizer.sampling import AdaptiveSampler

Runs = dict[int, tuple[Json, Json]]  # inputs and outputs, by trial

_KEPT = 4
# The latest studies' samplers, with the runs that each was told, so that their chains go on from ask to ask.
_warm: dict[str, tuple[AdaptiveSampler, Runs]] = {}


def choose(design: StudyRequest, runs: Runs, pending: Sequence[Json], count: int) -> list[Json]:
    points = _sampler(design, runs).ask(count, _points(design, pending))
    logs = [each.log for each in design.inputs]
    points[:, logs] = np.exp(points[:, logs])
    low, high = np.array([(each.low, each.high) for each in design.inputs]).T
    return [dict(zip(design.input_names, row, strict=True)) for row in points.clip(low, high).tolist()]


def predict(design: StudyRequest, runs: Runs, points: Sequence[Json]) -> tuple[np.ndarray, np.ndarray]:
    return _sampler(design, runs).predict(_points(design, points))


def _sampler(design: StudyRequest, runs: Runs) -> AdaptiveSampler:
    key = design.model_dump_json()
    sampler, told = _warm.pop(key, (None, {}))
    if sampler is None or any(runs.get(trial) != run for trial, run in told.items()):
        ends = [{each.name: getattr(each, end) for each in design.inputs} for end in ("low", "high")]
        bounds, told = _points(design, ends).T, {}
        sampler = AdaptiveSampler(
            bounds, design.criterion, design.candidates, design.seed, maximize=design.maximize
        )
    if new := [run for trial, run in runs.items() if trial not in told]:
        values = np.array([[outputs[name] for name in design.outputs] for _, outputs in new], dtype=float)
        sampler.tell(_points(design, [inputs for inputs, _ in new]), values)
    _warm[key] = sampler, runs
    if len(_warm) > _KEPT:
        del _warm[next(iter(_warm))]
    return sampler


def _points(design: StudyRequest, settings: Sequence[Json]) -> np.ndarray:
    points = np.array([[row[name] for name in design.input_names] for row in settings], dtype=float)
    points, logs = points.reshape(-1, len(design.inputs)), [each.log for each in design.inputs]
    points[:, logs] = np.log(points[:, logs])
    return points
