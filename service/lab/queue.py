"""A printer's queue of campaigns, and the moves between their states."""

import time
from datetime import timedelta

from sqlalchemy import select
from sqlalchemy.orm import Session

from service.errors import ConflictError
from service.lab.events import WORKER, record
from service.storage.database import Database, get
from service.storage.states import TRANSITIONS, UNFINISHED, CampaignState, EpisodeState
from service.storage.tables import CampaignRow, EpisodeRow, PrinterRow, now

CONNECTING = "The worker is still connecting."
WORKER_SILENCE = timedelta(seconds=15)  # after which a worker counts as dead


def locked_printer(session: Session, name: str) -> PrinterRow:
    return session.get_one(PrinterRow, name, with_for_update=True, populate_existing=True)


def locked_campaign(session: Session, campaign_id: int) -> tuple[PrinterRow, CampaignRow]:
    campaign = get(session, CampaignRow, campaign_id)
    printer = locked_printer(session, campaign.printer)
    session.refresh(campaign)  # it may have changed while we waited for the lock
    return printer, campaign


def worker_alive(printer: PrinterRow) -> bool:
    return bool(printer.worker_id and printer.heartbeat_at and now() - printer.heartbeat_at < WORKER_SILENCE)


def await_worker(db: Database, name: str, patience_s: float = 30) -> None:
    """Gives a worker that has just started the time to try its port and camera."""
    deadline = time.monotonic() + patience_s
    while time.monotonic() < deadline:
        with db.read() as session:
            printer = session.get_one(PrinterRow, name)
        if (
            printer.offline != CONNECTING
            or not printer.heartbeat_at
            or now() - printer.heartbeat_at > WORKER_SILENCE
        ):
            return
        time.sleep(0.05)


def queue_of(session: Session, printer: str, limit: int | None = None) -> list[CampaignRow]:
    """Unfinished campaigns in running order. A paused one that has begun keeps the printer."""
    unstarted = CampaignRow.started_at.is_(None)
    query = select(CampaignRow).where(CampaignRow.printer == printer, CampaignRow.state.in_(UNFINISHED))
    query = query.order_by(unstarted, unstarted & (CampaignRow.state == CampaignState.PAUSED), CampaignRow.id)
    return list(session.scalars(query.limit(limit)))


def campaigns_in(session: Session, printer: str, state: CampaignState) -> list[CampaignRow]:
    return list(
        session.scalars(select(CampaignRow).where(CampaignRow.printer == printer, CampaignRow.state == state))
    )


def move(
    session: Session,
    campaign: CampaignRow,
    state: CampaignState,
    actor: str,
    reason: str | None = None,
    message: str | None = None,
) -> None:
    """The one place where a campaign's state changes. The caller holds its printer's row."""
    if state not in TRANSITIONS[campaign.state]:
        raise ConflictError(f"Campaign {campaign.id} is {campaign.state}, so it cannot become {state}.")
    campaign.state, campaign.requested, campaign.reason, campaign.message = state, None, reason, message
    if state == CampaignState.RUNNING:
        campaign.started_at = campaign.started_at or now()
    if state not in UNFINISHED:
        campaign.ended_at = now()
    record(session, f"campaign.{state}", actor, campaign=campaign, reason=reason, message=message)


def interrupt(session: Session, campaign_id: int, state: CampaignState, actor: str) -> CampaignRow:
    """Pauses or aborts. A running campaign changes state only once its worker has parked the tip."""
    printer, campaign = locked_campaign(session, campaign_id)
    if campaign.state == CampaignState.RUNNING and worker_alive(printer):
        if campaign.requested == CampaignState.ABORTED and state == CampaignState.PAUSED:
            raise ConflictError(f"Campaign {campaign.id} is being aborted.")
        campaign.requested = state
        record(session, "campaign.requested", actor, campaign=campaign, state=state)
    elif campaign.state != state:
        move(session, campaign, state, actor, "operator")
    return campaign


def resume(session: Session, campaign_id: int, actor: str) -> CampaignRow:
    _, campaign = locked_campaign(session, campaign_id)
    if campaign.requested == CampaignState.PAUSED:
        campaign.requested = None
        record(session, "campaign.requested", actor, campaign=campaign, state=CampaignState.RUNNING)
    elif campaign.state == CampaignState.PAUSED:
        move(session, campaign, CampaignState.QUEUED, actor)
    elif campaign.state == CampaignState.WAITING:
        raise ConflictError(
            f"Campaign {campaign.id} waits for its printer to be confirmed: {campaign.message}"
        )
    else:
        raise ConflictError(f"Campaign {campaign.id} is {campaign.state}, not paused.")
    return campaign


def move_episode(session: Session, episode: EpisodeRow, state: EpisodeState) -> None:
    """The one place where an episode's state changes."""
    if state not in TRANSITIONS[episode.state]:
        raise ConflictError(f"Episode {episode.id} is {episode.state}, so it cannot become {state}.")
    episode.state, episode.ended_at = state, None if state == EpisodeState.PRINTED else now()
    announce_episode(session, episode)


def announce_episode(session: Session, episode: EpisodeRow) -> None:
    record(
        session,
        f"episode.{episode.state}",
        WORKER,
        campaign=session.get_one(CampaignRow, episode.campaign_id),
        episode_id=episode.id,
        number=episode.number,
        error_mm=episode.error_mm,
    )
