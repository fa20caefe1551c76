from fastapi import Response
from sqlalchemy import select

from service.api.common import Paging, TheLab
from service.console.rendering import SignedIn, page_router
from service.lab.schedules import schedule_view
from service.storage.tables import ScheduleRow

router = page_router()


@router.get("/schedules")
def all_schedules(lab: TheLab, screen: SignedIn, paging: Paging) -> Response:
    with lab.db.read() as session:
        page = paging.page(session, select(ScheduleRow), ScheduleRow, schedule_view, newest_first=True)
        return screen.page(session, "schedules.html", page=page)
