"""Studies and their trials. Every change to a study's trials locks its row first."""

import math
import secrets
from collections.abc import Sequence
from enum import StrEnum

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from service.asktell.requests import MAX_TRIALS, Result, StudyRequest
from service.errors import ConflictError, InputError, NotFoundError
from service.lab.events import record
from service.storage.database import MAX_ID, get
from service.storage.tables import Json, StudyRow, TrialRow

_FARTHEST = 100  # ranges' lengths outside its range: earlier results may stray, but this is another unit


class TrialState(StrEnum):
    PENDING = "pending"
    DONE = "done"
    FAILED = "failed"  # no output at all; later runs keep away from it
    CANCELLED = "cancelled"  # it counts for nothing


def create_study(session: Session, request: StudyRequest, actor: str) -> StudyRow:
    seed = secrets.randbelow(MAX_ID) if request.seed is None else request.seed
    study = StudyRow(name=request.name, request=request.model_dump(mode="json") | {"seed": seed})
    session.add(study)
    session.flush()
    record(session, "study.created", actor, study_id=study.id)
    return study


def design_of(study: StudyRow) -> StudyRequest:
    return StudyRequest.model_validate(study.request)


def locked_study(session: Session, study_id: int) -> StudyRow:
    return session.get_one(StudyRow, get(session, StudyRow, study_id).id, with_for_update=True)


def trials_of(session: Session, study_id: int) -> list[TrialRow]:
    """Those that were not cancelled, oldest first."""
    query = select(TrialRow).where(TrialRow.study_id == study_id, TrialRow.state != TrialState.CANCELLED)
    return list(session.scalars(query.order_by(TrialRow.id)))


def counts_of(session: Session, study_id: int) -> dict[TrialState, int]:
    query = select(TrialRow.state, func.count()).filter_by(study_id=study_id).group_by(TrialRow.state)
    return dict.fromkeys(TrialState, 0) | {TrialState(state): n for state, n in session.execute(query)}


def check_room(present: int, added: int) -> None:
    if present + added > MAX_TRIALS:
        raise ConflictError(
            f"A study holds at most {MAX_TRIALS:,} trials. "
            f"This one has {present:,}, and {added:,} are too many more."
        )


def checked_inputs(design: StudyRequest, inputs: dict[str, float]) -> Json:
    _check_known(inputs, design.input_names, "input")
    for each in design.inputs:
        if each.name not in inputs:
            raise InputError(f"The input {each.name!r} is missing.")
        value, reach = inputs[each.name], _FARTHEST * (each.high - each.low)
        if each.log and value <= 0:
            raise InputError(f"{each.name!r} is on a log scale, so it must be above 0, not {value:g}.")
        if not each.low - reach <= value <= each.high + reach:
            raise InputError(
                f"{each.name!r} is {value:g}, far outside its range of {each.low:g} to {each.high:g}. "
                "Check its unit."
            )
    return {name: inputs[name] for name in design.input_names}


def tell(
    session: Session, study_id: int, results: Sequence[Result], actor: str, places: Sequence[str] = ()
) -> list[TrialRow]:
    """Stores all of the results or, by raising, none. `places` name them in messages."""
    design = design_of(locked_study(session, study_id))
    known = {trial.id: trial for trial in trials_of(session, study_id)}
    if added := sum(result.trial_id is None for result in results):
        check_room(len(known), added)
    trials = []
    for number, result in enumerate(results):
        try:
            trials.append(
                _told(design, known, result) if result.trial_id else _unasked(design, study_id, result)
            )
        except InputError as error:
            raise type(error)(f"{places[number] if places else f'Result {number + 1}'}: {error}") from None
    session.add_all(trials)
    session.flush()
    record(session, "study.told", actor, study_id=study_id, trials=len(trials))
    return trials


def cancel(session: Session, study_id: int, trial_id: int, actor: str) -> TrialRow:
    """For a run that will not be made, or a result that was wrong."""
    study, trial = locked_study(session, study_id), get(session, TrialRow, trial_id)
    if trial.study_id != study.id:
        raise NotFoundError(f"Study {study_id} has no trial {trial_id}.")
    trial.state = TrialState.CANCELLED
    record(session, "study.trial_cancelled", actor, study_id=study_id, trial_id=trial_id)
    return trial


def _unasked(design: StudyRequest, study_id: int, result: Result) -> TrialRow:
    state, outputs = _outcome(design, result)
    inputs = checked_inputs(design, result.inputs or {})
    return TrialRow(study_id=study_id, state=state, inputs=inputs, outputs=outputs)


def _told(design: StudyRequest, known: dict[int, TrialRow], result: Result) -> TrialRow:
    trial = known.get(result.trial_id or 0)
    if trial is None:
        raise NotFoundError(f"This study has no trial {result.trial_id}, or it was cancelled.")
    state, outputs = _outcome(design, result)
    if trial.state == TrialState.PENDING:
        trial.inputs = checked_inputs(design, trial.inputs | (result.inputs or {}))
        trial.state, trial.outputs = state, outputs
    elif not _alike(trial.inputs | (trial.outputs or {}), (result.inputs or {}) | outputs):
        raise ConflictError(f"Trial {trial.id} already has another result. Cancel it, and tell the run anew.")
    return trial


def _alike(stored: Json, told: Json) -> bool:
    """To within what a spreadsheet keeps, so that telling the same result again changes nothing."""
    return all(
        name in stored
        and (
            value == stored[name]
            or (None not in (value, stored[name]) and math.isclose(value, stored[name], rel_tol=1e-8))
        )
        for name, value in told.items()
    )


def _outcome(design: StudyRequest, result: Result) -> tuple[TrialState, Json]:
    given = result.outputs or {}
    _check_known(given, design.outputs, "output")
    worked = any(value is not None for value in given.values())
    return TrialState.DONE if worked else TrialState.FAILED, {
        name: given.get(name) for name in design.outputs
    }


def _check_known(given: Json, names: list[str], what: str) -> None:
    for name in given:
        if name not in names:
            raise InputError(f"This study has no {what} {name!r}. It has: {', '.join(names)}.")
