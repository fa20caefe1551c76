from fastapi import APIRouter
from sqlalchemy import select

from service.api.access import VIEWER, Operator
from service.api.common import Page, Paging, RowId, TheLab
from service.lab.lab import Lab
from service.lab.schedules import ScheduleView, create_schedule, schedule_view, set_state
from service.lab.timetable import ScheduleRequest
from service.lab.views import CampaignView
from service.storage.database import get
from service.storage.states import ScheduleState
from service.storage.tables import CampaignRow, ScheduleRow

router = APIRouter(prefix="/schedules", tags=["schedules"], dependencies=[VIEWER])


@router.post("", status_code=201)
def add_schedule(lab: TheLab, caller: Operator, request: ScheduleRequest) -> ScheduleView:
    """Queues a campaign later: once with `at`, or again and again with `cron`."""
    return schedule_view(create_schedule(lab, request, caller.name))


@router.get("")
def list_schedules(lab: TheLab, paging: Paging, state: ScheduleState | None = None) -> Page[ScheduleView]:
    """Newest first."""
    query = select(ScheduleRow).filter_by(state=state) if state else select(ScheduleRow)
    with lab.db.read() as session:
        return paging.page(session, query, ScheduleRow, schedule_view, newest_first=True)


@router.get("/{schedule_id}")
def show_schedule(lab: TheLab, schedule_id: RowId) -> ScheduleView:
    with lab.db.read() as session:
        return schedule_view(get(session, ScheduleRow, schedule_id))


@router.get("/{schedule_id}/campaigns")
def list_runs(lab: TheLab, schedule_id: RowId, paging: Paging) -> Page[CampaignView]:
    """The campaigns that it has queued, newest first."""
    with lab.db.read() as session:
        query = select(CampaignRow).filter_by(schedule_id=get(session, ScheduleRow, schedule_id).id)
        return paging.page(session, query, CampaignRow, CampaignView.model_validate, newest_first=True)


@router.post("/{schedule_id}/pause")
def pause_schedule(lab: TheLab, caller: Operator, schedule_id: RowId) -> ScheduleView:
    return _change(lab, schedule_id, ScheduleState.PAUSED, caller.name)


@router.post("/{schedule_id}/resume")
def resume_schedule(lab: TheLab, caller: Operator, schedule_id: RowId) -> ScheduleView:
    """Runs that fell in the pause are not made up for."""
    return _change(lab, schedule_id, ScheduleState.ACTIVE, caller.name)


@router.post("/{schedule_id}/cancel")
def cancel_schedule(lab: TheLab, caller: Operator, schedule_id: RowId) -> ScheduleView:
    """For good. A campaign that it has already queued goes on until it is aborted."""
    return _change(lab, schedule_id, ScheduleState.CANCELLED, caller.name)


def _change(lab: Lab, schedule_id: int, state: ScheduleState, actor: str) -> ScheduleView:
    with lab.db.write() as session:
        return schedule_view(set_state(session, schedule_id, state, actor))
