from typing import Annotated

from fastapi import APIRouter, Header, Response
from sqlalchemy import select

from service.api.access import VIEWER, Operator
from service.api.common import Page, Paging, RowId, TheLab, download, gives
from service.errors import NotFoundError
from service.explore.results import lines_csv, map_csv, window_of
from service.explore.window import Window
from service.lab.campaigns import create_campaign
from service.lab.lab import Lab
from service.lab.requests import ExplorationRequest
from service.lab.views import CampaignDetail, CampaignView
from service.storage.tables import CampaignRow
lazy from service.explore.drawing import map_svg

router = APIRouter(prefix="/explorations", tags=["explorations"], dependencies=[VIEWER])


@router.post("", status_code=201)
def start_exploration(
    lab: TheLab,
    caller: Operator,
    request: ExplorationRequest,
    idempotency_key: Annotated[
        str | None, Header(max_length=255, description="Makes it safe to send again.")
    ] = None,
) -> CampaignView:
    """Maps the settings that give a clean bead. It is a campaign: follow, pause and abort it as one."""
    return CampaignView.model_validate(create_campaign(lab, request, caller.name, idempotency_key))


@router.get("")
def list_explorations(lab: TheLab, paging: Paging) -> Page[CampaignDetail]:
    """Newest first, each with what it found."""
    with lab.db.read() as session:
        query = select(CampaignRow).filter_by(kind="explore")
        return paging.page(session, query, CampaignRow, CampaignDetail.model_validate, newest_first=True)


@router.get("/{campaign_id}")
def show_window(lab: TheLab, campaign_id: RowId) -> Window:
    """The fastest clean settings, the test lines and the map, as of the latest print."""
    return _window(lab, campaign_id)


@router.get("/{campaign_id}/map.svg", **gives("image/svg+xml"))
def draw_map(lab: TheLab, campaign_id: RowId) -> Response:
    return Response(map_svg(_window(lab, campaign_id)), media_type="image/svg+xml")


@router.get("/{campaign_id}/map.csv", **gives("text/csv"))
def download_map(lab: TheLab, campaign_id: RowId) -> Response:
    return download(map_csv(_window(lab, campaign_id)), "text/csv", f"map-{campaign_id}.csv")


@router.get("/{campaign_id}/lines.csv", **gives("text/csv"))
def download_lines(lab: TheLab, campaign_id: RowId) -> Response:
    return download(lines_csv(_window(lab, campaign_id)), "text/csv", f"lines-{campaign_id}.csv")


def _window(lab: Lab, campaign_id: int) -> Window:
    with lab.db.read() as session:
        if window := window_of(session, campaign_id):
            return window
    raise NotFoundError(f"Exploration {campaign_id} has no map yet: none of its lines has been measured.")
