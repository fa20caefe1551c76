from fastapi import Response
from sqlalchemy import select

from service.api.common import RowId, TheLab
from service.console.assets import FOR_GOOD
from service.console.pictures import overlay, scoring_ids
from service.console.rendering import SignedIn, page_router
from service.lab.views import episode_detail
from service.report.episode_plot import episode_plot
from service.storage.database import get
from service.storage.tables import EpisodeRow

router = page_router()


@router.get("/episodes/{episode_id}")
def one_episode(lab: TheLab, screen: SignedIn, episode_id: RowId) -> Response:
    with lab.db.read() as session:
        row = get(session, EpisodeRow, episode_id)
        episode = episode_detail(session, row)
        siblings = select(EpisodeRow.id).filter_by(campaign_id=row.campaign_id)
        return screen.page(
            session,
            "episode.html",
            episode=episode,
            material=row.material,
            has_log=row.serial_log is not None,
            plot=episode_plot(session, episode),
            scorings=scoring_ids(session, [row.id]),
            before=session.scalar(siblings.filter_by(number=row.number - 1)),
            after=session.scalar(siblings.filter_by(number=row.number + 1)),
        )


@router.get("/episodes/{episode_id}/overlay.jpg")
def overlay_picture(lab: TheLab, screen: SignedIn, episode_id: RowId) -> Response:
    """Pages name the print's time and scoring in the query, so one address is always one picture."""
    return Response(overlay(lab.db, episode_id), media_type="image/jpeg", headers=FOR_GOOD)
