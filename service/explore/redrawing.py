"""An exploration's map is drawn in the fitting process, and again whenever an operator changes its prints."""

from collections.abc import Sequence

from pydantic import TypeAdapter
from sqlalchemy import select
from sqlalchemy.orm import Session

from service.explore.lines import PrintedPlate
from service.explore.results import plates_of
from service.explore.space import Space
from service.explore.window import Survey
from service.lab.lab import Lab
from service.lab.models import CURRENT_SCORING_ID
from service.lab.queue import locked_campaign
from service.lab.records import PrintRecord
from service.lab.thinker import Thinker
from service.storage.database import get
from service.storage.states import Role
from service.storage.tables import CampaignRow, EpisodeRow
lazy from service.explore.survey import survey


def survey_there(
    space: Space, plates: Sequence[PrintedPlate], seed: int, count: int, plates_left: int
) -> Survey:
    # Naming `survey` loads the sampler, which only the fitting process should do.
    return survey(space, plates, seed, count, plates_left)


def redraw_after(lab: Lab, thinker: Thinker, episode_id: int) -> None:
    """Call it once an episode has been excluded, included or rescored. Only a plate changes a map."""
    with lab.db.read() as session:
        episode = get(session, EpisodeRow, episode_id)
        if episode.role != Role.EXPLORE:
            return
        # As printed, since default ranges follow the printer's settings, which may have changed.
        space = TypeAdapter(Space).validate_python(PrintRecord.from_data(episode.record).detail["space"])
        campaign = get(session, CampaignRow, episode.campaign_id)
    while True:
        with lab.db.read() as session:
            scorings, plates = _scoring_ids(session, campaign.id), plates_of(session, campaign.id)
        window = thinker.think(survey_there, space, plates, campaign.seed, 0, 0).window
        with lab.db.write() as session:
            locked = locked_campaign(session, campaign.id)[1]
            if _scoring_ids(session, campaign.id) == scorings:
                locked.result = window and window.model_dump(mode="json")
                return


def _scoring_ids(session: Session, campaign_id: int) -> set[int]:
    query = (
        select(CURRENT_SCORING_ID).select_from(EpisodeRow).filter_by(campaign_id=campaign_id, excluded=None)
    )
    return set(session.scalars(query)) - {None}
