from typing import Annotated

from fastapi import APIRouter, Header, Query
from sqlalchemy import select

from service.api.access import VIEWER, Operator
from service.api.common import Page, Paging, RowId, TheLab
from service.lab import queue
from service.lab.campaigns import create_campaign
from service.lab.dry_run import DryRun, dry_run
from service.lab.requests import CampaignRequest, Name
from service.lab.views import CampaignDetail, CampaignView, EpisodeView
from service.storage.database import get
from service.storage.states import CampaignState
from service.storage.tables import CampaignRow, EpisodeRow

router = APIRouter(prefix="/campaigns", tags=["campaigns"], dependencies=[VIEWER])


@router.post("", status_code=201)
def start_campaign(
    lab: TheLab,
    caller: Operator,
    request: CampaignRequest,
    idempotency_key: Annotated[
        str | None, Header(max_length=255, description="Makes it safe to send again.")
    ] = None,
) -> CampaignView:
    """Puts a campaign in its printer's queue. It starts at once if the printer is free."""
    return CampaignView.model_validate(create_campaign(lab, request, caller.name, idempotency_key))


@router.post("/dry-run")
def estimate_campaign(lab: TheLab, request: CampaignRequest) -> DryRun:
    """The time, cells and ink that a campaign would need, and anything that stands in its way."""
    return dry_run(lab, request)


@router.get("")
def list_campaigns(
    lab: TheLab,
    paging: Paging,
    printer: Annotated[Name | None, Query()] = None,
    state: CampaignState | None = None,
) -> Page[CampaignView]:
    """Newest first."""
    wanted = {name: value for name, value in (("printer", printer), ("state", state)) if value}
    with lab.db.read() as session:
        query = select(CampaignRow).filter_by(**wanted)
        return paging.page(session, query, CampaignRow, CampaignView.model_validate, newest_first=True)


@router.get("/{campaign_id}")
def show_campaign(lab: TheLab, campaign_id: RowId) -> CampaignDetail:
    with lab.db.read() as session:
        return CampaignDetail.model_validate(get(session, CampaignRow, campaign_id))


@router.get("/{campaign_id}/episodes")
def list_episodes(lab: TheLab, campaign_id: RowId, paging: Paging) -> Page[EpisodeView]:
    with lab.db.read() as session:
        query = select(EpisodeRow).filter_by(campaign_id=get(session, CampaignRow, campaign_id).id)
        return paging.page(session, query, EpisodeRow, EpisodeView.model_validate)


@router.post("/{campaign_id}/pause")
def pause_campaign(lab: TheLab, caller: Operator, campaign_id: RowId) -> CampaignView:
    """A print that has begun is finished and scored first."""
    with lab.db.write() as session:
        return CampaignView.model_validate(
            queue.interrupt(session, campaign_id, CampaignState.PAUSED, caller.name)
        )


@router.post("/{campaign_id}/resume")
def resume_campaign(lab: TheLab, caller: Operator, campaign_id: RowId) -> CampaignView:
    with lab.db.write() as session:
        return CampaignView.model_validate(queue.resume(session, campaign_id, caller.name))


@router.post("/{campaign_id}/abort")
def abort_campaign(lab: TheLab, caller: Operator, campaign_id: RowId) -> CampaignView:
    """Cuts a print short, relieves the pressure, lifts and parks."""
    with lab.db.write() as session:
        return CampaignView.model_validate(
            queue.interrupt(session, campaign_id, CampaignState.ABORTED, caller.name)
        )
