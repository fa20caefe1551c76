"""Overlay pictures, kept in memory because drawing one decodes every photo of the print."""

from functools import lru_cache

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from service.lab.episodes import picture
from service.storage.database import Database, get
from service.storage.tables import EpisodeRow, ScoringRow


def scoring_ids(session: Session, episode_ids: list[int]) -> dict[int, int]:
    """The current scoring of each episode that has one."""
    newest = select(ScoringRow.episode_id, func.max(ScoringRow.id)).group_by(ScoringRow.episode_id)
    return {row[0]: row[1] for row in session.execute(newest.where(ScoringRow.episode_id.in_(episode_ids)))}


def overlay(db: Database, episode_id: int) -> bytes:
    with db.read() as session:
        episode = get(session, EpisodeRow, episode_id)
        scoring_id = scoring_ids(session, [episode.id]).get(episode.id)
    return _drawn(db, episode_id, scoring_id)


@lru_cache(maxsize=200)
def _drawn(db: Database, episode_id: int, _scoring_id: int | None) -> bytes:
    with db.read() as session:
        return picture(session, get(session, EpisodeRow, episode_id), overlay=True)
