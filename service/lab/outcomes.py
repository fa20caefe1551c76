"""Storing what became of a print. Doing it twice changes nothing, so it can be tried until it works."""

from pydantic import BaseModel, ConfigDict
from sqlalchemy.orm import Session

from service.kinds.check import flows_freely
from service.lab.episodes import MIN_SEEN, add_photo, add_scoring
from service.lab.queue import locked_campaign, move_episode
from service.settings import Point
from service.storage.database import put_blob
from service.storage.states import EpisodeState, Role
from service.storage.tables import CampaignRow, EpisodeRow, PrinterRow, now
from vision import Scoring

STALLED = "The motion stalled during the print."


class Outcome(BaseModel):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    episode_id: int
    gcode: str  # the episode's own digest, so that a spool cannot be applied to another database
    completed: bool = False
    stalled: bool = False
    note: str | None = None
    serial_log: str = ""
    photos: list[tuple[Point, bytes]] = []
    scoring: Scoring | None = None


def store_outcome(session: Session, outcome: Outcome) -> None:
    episode = session.get(EpisodeRow, outcome.episode_id)
    if episode is None or episode.gcode != outcome.gcode:
        return
    printer, campaign = locked_campaign(session, episode.campaign_id)
    session.refresh(episode)
    if outcome.serial_log:
        episode.serial_log = put_blob(session, outcome.serial_log.encode(errors="replace"))
    if not outcome.completed:
        if episode.state == EpisodeState.PRINTING:
            episode.note = outcome.note
            move_episode(session, episode, EpisodeState.INTERRUPTED)
        return
    if episode.state in (EpisodeState.PRINTING, EpisodeState.INTERRUPTED):
        episode.note, episode.excluded = None, STALLED if outcome.stalled else None
        move_episode(session, episode, EpisodeState.PRINTED)
    if episode.state == EpisodeState.PRINTED and outcome.photos:
        for anchor_mm, data in outcome.photos:
            printer.last_photo = add_photo(session, episode, data, anchor_mm, empty=False)
        _store_measurement(session, outcome, episode, campaign, printer)


def _store_measurement(
    session: Session, outcome: Outcome, episode: EpisodeRow, campaign: CampaignRow, printer: PrinterRow
) -> None:
    scoring = outcome.scoring
    if scoring is None or scoring.seen_fraction < MIN_SEEN:
        episode.note = f"Only {scoring.seen_fraction:.0%} of it could be seen." if scoring else outcome.note
        campaign.faults_in_a_row += 1
        move_episode(session, episode, EpisodeState.UNSCORED)
        return
    campaign.faults_in_a_row = campaign.faults_in_a_row + 1 if episode.excluded == STALLED else 0
    add_scoring(session, episode, scoring)
    if scoring.is_empty or (episode.role == Role.CHECK and not flows_freely(scoring)):
        campaign.empty_in_a_row += 1
        return
    campaign.empty_in_a_row, printer.flowed_at = 0, now()
    if episode.role != Role.CHECK:
        episode.counted = True
        campaign.episodes_done += 1
        campaign.error_mm = scoring.error_mm
