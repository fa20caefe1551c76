"""The record of who did what.

A printer's events are written while its row is locked, so they commit in the order of their ids,
and a reader that resumes after an id misses none.
"""

from typing import Any

from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from service.storage.tables import CampaignRow, EventRow

WORKER = "worker"  # the actor of what nobody asked for


def record(
    session: Session,
    kind: str,
    actor: str,
    *,
    printer: str | None = None,
    campaign: CampaignRow | None = None,
    **detail: Any,
) -> None:
    session.add(
        EventRow(
            kind=kind,
            actor=actor,
            printer=campaign.printer if campaign else printer,
            campaign_id=campaign.id if campaign else None,
            detail=detail,
        )
    )


def events_of(printer: str | None = None, campaign_id: int | None = None) -> Select[Any]:
    query = select(EventRow)
    if printer is not None:
        query = query.where(EventRow.printer == printer)
    if campaign_id is not None:
        query = query.where(EventRow.campaign_id == campaign_id)
    return query
