"""Keeps a material's model up to date with its measurements, and plans with it."""

import logging
from concurrent.futures import Future
from dataclasses import dataclass

from optimizer.printing import ModelData, Observation, Path, Plan, Plunger
from service.errors import Interrupted
from service.lab.lab import Lab
from service.lab.models import best_model, digest_of, history_of, observation_of
from service.lab.planners import planner_named
from service.lab.thinker import Thinker
from service.storage.tables import ModelRow, SetupRow

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Knowledge:
    model_id: int | None
    fit_error: str | None = None  # set if this is the last good model, not the newest data's


@dataclass
class _Fit:
    subject: tuple[str, str, str]  # material, planner and the history's digest
    prints: int
    future: Future[ModelData]


class Learner:
    def __init__(self, lab: Lab, setup: SetupRow, thinker: Thinker) -> None:
        self._lab, self._setup, self._thinker = lab, setup, thinker
        self._observations: dict[int, Observation] = {}
        self._fit: _Fit | None = None

    def start_fit(self, material: str, planner: str) -> _Fit | None:
        """Returns at once, so that the printer can move while the model is fitted. None if none is due."""
        with self._lab.db.read() as session:
            history = history_of(session, self._setup.id, material)
            model = best_model(session, self._setup, material, planner)
            subject = (material, planner, digest_of(history))
            if planner == "nominal" or not history or (model and model.history == subject[2]):
                return None
            if self._fit is None or self._fit.subject != subject:
                known = self._observations
                self._observations = {key: known.get(key) or observation_of(session, key) for key in history}
                future = self._thinker.submit(
                    _learn, planner, [*self._observations.values()], model and model.data
                )
                self._fit = _Fit(subject, len(history), future)
        return self._fit

    def knowledge(self, material: str, planner: str) -> Knowledge:
        fit_error = None
        if fit := self.start_fit(material, planner):
            try:
                data = self._thinker.result(fit.future)
            except Interrupted:
                raise
            except Exception as error:
                log.warning("The fit of %r failed, so the last good model is used: %r", material, error)
                fit_error = f"{type(error).__name__}: {error}"
            else:
                row = ModelRow(
                    setup_id=self._setup.id,
                    material=material,
                    planner=planner,
                    history=fit.subject[2],
                    prints=fit.prints,
                    data=data,
                )
                with self._lab.db.write() as session:
                    session.add(row)
        with self._lab.db.read() as session:
            model = best_model(session, self._setup, material, planner)
        return Knowledge(model.id if model else None, fit_error)

    def plan(self, planner: str, model_id: int | None, path: Path, plunger: Plunger, seed: int) -> Plan:
        if planner == "nominal":
            return _plan(planner, None, path, plunger, seed)
        with self._lab.db.read() as session:
            model = session.get_one(ModelRow, model_id).data if model_id else None
        plan: Plan = self._thinker.think(_plan, planner, model, path, plunger, seed)
        return plan


def _learn(planner: str, history: list[Observation], previous: ModelData | None) -> ModelData:
    return planner_named(planner).learn(history, previous)


def _plan(planner: str, model: ModelData | None, path: Path, plunger: Plunger, seed: int) -> Plan:
    return planner_named(planner).plan(model, path, plunger, seed)
