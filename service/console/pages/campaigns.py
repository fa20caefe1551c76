from dataclasses import replace

from fastapi import Response
from sqlalchemy import select

from service.api.common import Paging, RowId, TheLab
from service.console.pages.printers import printer_card, recent
from service.console.pictures import scoring_ids
from service.console.rendering import SignedIn, page_router
from service.lab.events import events_of
from service.lab.views import CampaignDetail, CampaignView, EpisodeView
from service.report.campaign_plots import plots_of
from service.storage.database import get
from service.storage.states import UNFINISHED
from service.storage.tables import CampaignRow, EpisodeRow, ShapeRow

router = page_router()

_STRIP = 12


@router.get("/campaigns")
def all_campaigns(lab: TheLab, screen: SignedIn, paging: Paging) -> Response:
    with lab.db.read() as session:
        page = paging.page(session, select(CampaignRow), CampaignRow, CampaignView.model_validate, True)
        return screen.page(session, "campaigns.html", page=page)


@router.get("/campaigns/{campaign_id}")
def one_campaign(lab: TheLab, screen: SignedIn, campaign_id: RowId, paging: Paging) -> Response:
    plots = plots_of(lab.db, campaign_id)
    with lab.db.read() as session:
        campaign = get(session, CampaignRow, campaign_id)
        own = select(EpisodeRow).filter_by(campaign_id=campaign.id)
        strip = replace(paging, limit=_STRIP).page(session, own, EpisodeRow, EpisodeView.model_validate, True)
        shape_ids = campaign.request["shape_ids"] or [campaign.request["shape_id"]]
        still_here = campaign.printer in lab.settings.printers
        return screen.page(
            session,
            "campaign.html",
            campaign=campaign,
            unfinished=campaign.state in UNFINISHED,
            card=printer_card(lab, session, campaign.printer) if still_here else None,
            shapes=session.scalars(select(ShapeRow.name).where(ShapeRow.id.in_(shape_ids))).all(),
            first_error_mm=session.scalar(
                own.filter_by(counted=True)
                .with_only_columns(EpisodeRow.error_mm)
                .order_by(EpisodeRow.id)
                .limit(1)
            ),
            found=CampaignDetail.model_validate(campaign).result if campaign.kind == "explore" else None,
            **vars(plots),
            strip=strip,
            paged=paging.cursor is not None,
            scorings=scoring_ids(session, [episode.id for episode in strip.items]),
            events=recent(session, events_of(campaign_id=campaign.id)),
        )
