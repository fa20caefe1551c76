import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header, Query, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.sse import EventSourceResponse, ServerSentEvent
from sqlalchemy import Select

from service.api.access import VIEWER, Operator, Token
from service.api.common import KnownPrinter, Page, Paging, RowId, TheLab
from service.lab.events import events_of
from service.lab.requests import Name
from service.lab.views import EventView
from service.storage.database import MAX_ID, UNAVAILABLE, get
from service.storage.states import UNFINISHED
from service.storage.tables import CampaignRow, EventRow

router = APIRouter(tags=["events"], dependencies=[VIEWER])

_POLL_S = 0.25
_BATCH = 500
LastEventId = Annotated[int, Header(ge=0, le=MAX_ID, description="Resume after this event.")]


def _known_campaign(lab: TheLab, campaign_id: RowId) -> int:
    with lab.db.read() as session:
        return get(session, CampaignRow, campaign_id).id


@router.get("/campaigns/{campaign_id}/events", response_class=EventSourceResponse)
async def follow_campaign(
    request: Request,
    token: Token,
    known: Annotated[int, Depends(_known_campaign)],
    last_event_id: LastEventId = 0,
) -> AsyncIterator[ServerSentEvent]:
    """Server-sent events, from the campaign's first to its last."""
    async for event in _follow(request, token, events_of(campaign_id=known), last_event_id, known):
        yield event


@router.get("/printers/{name}/events", response_class=EventSourceResponse)
async def follow_printer(
    request: Request, token: Token, name: KnownPrinter, last_event_id: LastEventId = 0
) -> AsyncIterator[ServerSentEvent]:
    """Server-sent events of a printer and its campaigns. The stream does not end."""
    async for event in _follow(request, token, events_of(printer=name), last_event_id):
        yield event


@router.get("/audit")
def audit_trail(
    lab: TheLab, caller: Operator, paging: Paging, printer: Annotated[Name | None, Query()] = None
) -> Page[EventView]:
    """Who did what, newest first."""
    with lab.db.read() as session:
        return paging.page(session, events_of(printer), EventRow, EventView.model_validate, newest_first=True)


async def _follow(
    request: Request, token: str, query: Select[Any], after: int, campaign_id: int | None = None
) -> AsyncIterator[ServerSentEvent]:
    state = request.app.state

    def look() -> tuple[list[EventView], bool]:
        with suppress(*UNAVAILABLE), state.lab.db.read() as session:
            # The state is read first, so the events of a campaign that is over are all there.
            over = campaign_id is not None and get(session, CampaignRow, campaign_id).state not in UNFINISHED
            rows = session.scalars(query.where(EventRow.id > after).order_by(EventRow.id).limit(_BATCH))
            return [EventView.model_validate(row) for row in rows], over
        return [], False

    while not state.closing and state.keys.remembered(token):
        events, over = await run_in_threadpool(look)
        for event in events:
            after = event.id
            yield ServerSentEvent(data=event, event=event.kind, id=str(event.id))
        if len(events) < _BATCH:
            if over:
                return
            await asyncio.sleep(_POLL_S)
