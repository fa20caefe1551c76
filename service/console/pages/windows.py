from dataclasses import replace

from fastapi import Response
from sqlalchemy import select

from service.api.common import Paging, TheLab
from service.console.rendering import SignedIn, page_router
from service.lab.views import CampaignDetail
from service.storage.tables import CampaignRow

router = page_router()

_PAGE = 10


@router.get("/windows")
def all_windows(lab: TheLab, screen: SignedIn, paging: Paging) -> Response:
    explorations = select(CampaignRow).filter_by(kind="explore")
    with lab.db.read() as session:
        page = replace(paging, limit=_PAGE).page(
            session, explorations, CampaignRow, CampaignDetail.model_validate, newest_first=True
        )
        return screen.page(session, "windows.html", page=page)
