"""Stored episodes: their photos and scorings, and the operator's second thoughts."""

from sqlalchemy import select
from sqlalchemy.orm import Session

import vision
from service.errors import ConflictError, NotFoundError
from service.lab.events import record
from service.lab.lab import SOFTWARE_VERSION, Lab
from service.lab.queue import locked_campaign, move_episode
from service.lab.records import PrintRecord
from service.settings import Point
from service.storage.database import get, put_blob, read_blob
from service.storage.states import EpisodeState
from service.storage.tables import EpisodeRow, PhotoRow, ScoringRow
from vision import Scoring, View, decode_photo, draw_overlay, draw_photo, encode_jpeg

MIN_SEEN = 0.25  # of the segments; a print seen less than this is not measured at all
NO_INK = "No ink was seen, so the tip may have been clogged."


def episodes_of(session: Session, campaign_id: int) -> list[EpisodeRow]:
    return list(
        session.scalars(
            select(EpisodeRow).where(EpisodeRow.campaign_id == campaign_id).order_by(EpisodeRow.number)
        )
    )


def add_photo(session: Session, episode: EpisodeRow, data: bytes, anchor_mm: Point, *, empty: bool) -> str:
    blob = put_blob(session, data)
    session.add(
        PhotoRow(
            episode_id=episode.id, empty=empty, anchor_x_mm=anchor_mm[0], anchor_y_mm=anchor_mm[1], blob=blob
        )
    )
    return blob


def photos_of(session: Session, episode: EpisodeRow, *, empty: bool) -> list[PhotoRow]:
    query = select(PhotoRow).where(PhotoRow.episode_id == episode.id, PhotoRow.empty == empty)
    return list(session.scalars(query.order_by(PhotoRow.id)))


def current_scoring(session: Session, episode: EpisodeRow) -> Scoring | None:
    newest = select(ScoringRow.data).where(ScoringRow.episode_id == episode.id).order_by(ScoringRow.id.desc())
    data = session.scalar(newest.limit(1))
    return None if data is None else Scoring.model_validate(data)


def add_scoring(session: Session, episode: EpisodeRow, scoring: Scoring) -> None:
    """Makes it the current scoring of an episode that has been photographed."""
    session.add(
        ScoringRow(
            episode_id=episode.id, software_version=SOFTWARE_VERSION, data=scoring.model_dump(mode="json")
        )
    )
    episode.error_mm = scoring.error_mm
    if episode.excluded in (None, NO_INK):
        episode.excluded = NO_INK if scoring.is_empty else None
    if episode.state != EpisodeState.SCORED:
        episode.note = None
        move_episode(session, episode, EpisodeState.SCORED)


def stored_views(session: Session, episode: EpisodeRow, *, with_empty: bool = False) -> list[View]:
    camera = PrintRecord.from_data(episode.record).camera
    photos = photos_of(session, episode, empty=False)
    if not photos:
        raise NotFoundError(f"Episode {episode.id} is {episode.state} and has no photo.")
    before = photos_of(session, episode, empty=True) if with_empty else []
    empty = [decode_photo(read_blob(session, photo.blob)) for photo in before]
    return [
        View(
            decode_photo(read_blob(session, photo.blob)),
            camera,
            (photo.anchor_x_mm, photo.anchor_y_mm),
            empty[tile] if empty else None,
        )
        for tile, photo in enumerate(photos)
    ]


def picture(session: Session, episode: EpisodeRow, *, overlay: bool) -> bytes:
    """A JPEG of the print with a scale bar; with `overlay`, each segment is coloured by its error."""
    views, track = stored_views(session, episode), PrintRecord.from_data(episode.record).track
    scoring = current_scoring(session, episode) if overlay else None
    return encode_jpeg(draw_overlay(views, track, scoring) if scoring else draw_photo(views, track))


def rescore(lab: Lab, episode_id: int, actor: str) -> None:
    """Measures the stored photos again. Earlier scorings are kept, and the next fit uses the new one."""
    with lab.db.read() as session:
        episode = get(session, EpisodeRow, episode_id)
        views = stored_views(session, episode, with_empty=True)
        track = PrintRecord.from_data(episode.record).track
    scoring = vision.score(views, track)
    if scoring.seen_fraction < MIN_SEEN:
        raise ConflictError(
            f"Only {scoring.seen_fraction:.0%} of episode {episode_id} can be seen in its photos."
        )
    with lab.db.write() as session:
        _, campaign = locked_campaign(session, episode.campaign_id)
        add_scoring(session, get(session, EpisodeRow, episode_id), scoring)
        record(session, "episode.rescored", actor, campaign=campaign, episode_id=episode_id)


def exclude(session: Session, episode_id: int, reason: str | None, actor: str) -> EpisodeRow:
    """Leaves an episode out of learning, or with no reason takes it in again."""
    episode = get(session, EpisodeRow, episode_id)
    _, campaign = locked_campaign(session, episode.campaign_id)
    episode.excluded = reason
    kind = "episode.excluded" if reason else "episode.included"
    record(session, kind, actor, campaign=campaign, episode_id=episode_id, reason=reason)
    return episode
