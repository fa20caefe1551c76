from datetime import datetime

from fastapi import APIRouter, Response, UploadFile
from sqlalchemy import select
from sqlalchemy.orm import Session

from service.api.access import VIEWER, Operator
from service.api.common import Page, Paging, RowId, TheLab, TheThinker, download, gives
from service.asktell import files, sampling, store
from service.asktell.requests import Ask, Predict, StudyRequest, Tell
from service.asktell.store import TrialState
from service.lab.views import Shown
from service.storage.database import get
from service.storage.tables import StudyRow, TrialRow

router = APIRouter(prefix="/studies", tags=["ask/tell studies"], dependencies=[VIEWER])


class StudyView(Shown):
    id: int
    name: str
    created_at: datetime
    request: StudyRequest
    trials: dict[TrialState, int]


class TrialView(Shown):
    id: int
    state: TrialState
    inputs: dict[str, float]
    outputs: dict[str, float | None] | None
    created_at: datetime


@router.post("", status_code=201)
def create_study(lab: TheLab, caller: Operator, request: StudyRequest) -> StudyView:
    """Adaptive sampling by a treed GP, for experiments that run elsewhere. Nothing is printed."""
    with lab.db.write() as session:
        return _view(session, store.create_study(session, request, caller.name))


@router.get("")
def list_studies(lab: TheLab, paging: Paging) -> Page[StudyView]:
    """Newest first."""
    with lab.db.read() as session:
        return paging.page(session, select(StudyRow), StudyRow, lambda row: _view(session, row), True)


@router.get("/{study_id}")
def show_study(lab: TheLab, study_id: RowId) -> StudyView:
    with lab.db.read() as session:
        return _view(session, get(session, StudyRow, study_id))


@router.post("/{study_id}/ask", status_code=201)
def ask(lab: TheLab, thinker: TheThinker, caller: Operator, study_id: RowId, request: Ask) -> list[TrialView]:
    """The runs to make next, best first. Until they are told, later asks keep away from them."""
    trials = sampling.ask(lab, thinker, study_id, request.count, caller.name)
    return [TrialView.model_validate(trial) for trial in trials]


@router.post("/{study_id}/tell")
def tell(lab: TheLab, caller: Operator, study_id: RowId, request: Tell) -> list[TrialView]:
    """Stores all of the results, or none. Telling a trial the same result again changes nothing."""
    with lab.db.write() as session:
        trials = store.tell(session, study_id, request.results, caller.name)
    return [TrialView.model_validate(trial) for trial in trials]


@router.post("/{study_id}/upload")
def upload_results(lab: TheLab, caller: Operator, study_id: RowId, file: UploadFile) -> files.Upload:
    """Earlier results as CSV, with a column for each input and output, or `trials.csv` filled in."""
    return files.upload(lab, study_id, file.file.read(files.MAX_TABLE_BYTES + 1), caller.name)


@router.post("/{study_id}/predict")
def predict(lab: TheLab, thinker: TheThinker, study_id: RowId, request: Predict) -> list[sampling.Prediction]:
    return sampling.predict(lab, thinker, study_id, request.points)


@router.get("/{study_id}/trials")
def list_trials(
    lab: TheLab, study_id: RowId, paging: Paging, state: TrialState | None = None
) -> Page[TrialView]:
    with lab.db.read() as session:
        query = select(TrialRow).filter_by(study_id=get(session, StudyRow, study_id).id)
        query = query.filter_by(state=state) if state else query
        return paging.page(session, query, TrialRow, TrialView.model_validate)


@router.get("/{study_id}/trials.csv", **gives("text/csv"))
def download_trials(lab: TheLab, study_id: RowId) -> Response:
    with lab.db.read() as session:
        return download(files.trials_csv(session, study_id), "text/csv", f"study-{study_id}.csv")


@router.post("/{study_id}/trials/{trial_id}/cancel")
def cancel_trial(lab: TheLab, caller: Operator, study_id: RowId, trial_id: RowId) -> TrialView:
    """For a run that will not be made, or a result that was wrong. Unlike a failure, it repels nothing."""
    with lab.db.write() as session:
        return TrialView.model_validate(store.cancel(session, study_id, trial_id, caller.name))


def _view(session: Session, study: StudyRow) -> StudyView:
    return StudyView(
        id=study.id,
        name=study.name,
        created_at=study.created_at,
        request=store.design_of(study),
        trials=store.counts_of(session, study.id),
    )
