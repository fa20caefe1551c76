"""Asks and predictions. The stored trials are all the state there is; the fitting process does the work."""

import threading
from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel

from service.asktell import fitting
from service.asktell.requests import MAX_PENDING
from service.asktell.store import TrialState, check_room, checked_inputs, design_of, locked_study, trials_of
from service.errors import ConflictError
from service.lab.events import record
from service.lab.lab import Lab
from service.lab.thinker import Thinker
from service.storage.database import get
from service.storage.tables import StudyRow, TrialRow

_ATTEMPTS = 5
_asking = threading.Lock()  # asks take turns in the fitting process anyway, and each must see the last one's


class Prediction(BaseModel, use_attribute_docstrings=True):
    mean: dict[str, float | None]
    """Null for an output that has no values yet."""
    sd: dict[str, float | None]
    """Of a new run, so with its noise."""


def ask(lab: Lab, thinker: Thinker, study_id: int, count: int, actor: str) -> list[TrialRow]:
    """New pending trials, best first."""
    with _asking:
        for _ in range(_ATTEMPTS):
            with lab.db.read() as session:
                design, trials = design_of(get(session, StudyRow, study_id)), trials_of(session, study_id)
            pending = [trial for trial in trials if trial.state == TrialState.PENDING]
            check_room(len(trials), count)
            if len(pending) + count > MAX_PENDING:
                raise ConflictError(
                    f"At most {MAX_PENDING} trials may be pending, and {len(pending)} are. "
                    "Tell or cancel some."
                )
            waiting = [trial.inputs for trial in pending]
            chosen = thinker.think(fitting.choose, design, _runs(trials), waiting, count)
            with lab.db.write() as session:
                locked_study(session, study_id)
                now = trials_of(session, study_id)
                # Another server may have handed out these very points meanwhile.
                if {t.id for t in now if t.state == TrialState.PENDING} - {t.id for t in pending}:
                    continue
                check_room(len(now), count)
                asked = [TrialRow(study_id=study_id, state=TrialState.PENDING, inputs=row) for row in chosen]
                session.add_all(asked)
                record(session, "study.asked", actor, study_id=study_id, trials=count)
                return asked
    raise ConflictError(f"Study {study_id} is being asked through other servers too. Ask again.")


def predict(
    lab: Lab, thinker: Thinker, study_id: int, points: Sequence[dict[str, float]]
) -> list[Prediction]:
    with lab.db.read() as session:
        design, trials = design_of(get(session, StudyRow, study_id)), trials_of(session, study_id)
    checked = [checked_inputs(design, point) for point in points]
    if not any(trial.state == TrialState.DONE for trial in trials):
        raise ConflictError(f"Study {study_id} has no results to predict from.")

    def named(row: np.ndarray) -> dict[str, float | None]:
        return {
            name: value if np.isfinite(value) else None
            for name, value in zip(design.outputs, row, strict=True)
        }

    means, sds = thinker.think(fitting.predict, design, _runs(trials), checked)
    return [Prediction(mean=named(mean), sd=named(sd)) for mean, sd in zip(means, sds, strict=True)]


def _runs(trials: Sequence[TrialRow]) -> fitting.Runs:
    return {trial.id: (trial.inputs, trial.outputs) for trial in trials if trial.outputs is not None}
