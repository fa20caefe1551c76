"""Which prints a report shows."""

from dataclasses import dataclass

import numpy as np
from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session

from service.lab.episodes import picture
from service.lab.records import PrintRecord
from service.lab.views import EpisodeDetail, episode_detail
from service.report.chart import Chart
from service.report.episode_plot import episode_plot
from service.storage.states import EpisodeState, Role
from service.storage.tables import CampaignRow, EpisodeRow, ShapeRow

_BASELINES_TRIED = 20


@dataclass(frozen=True)
class Print:
    caption: str
    shape: str
    episode: EpisodeDetail
    jpeg: bytes
    plot: Chart


def first_and_last(session: Session, campaign: CampaignRow) -> list[tuple[str, EpisodeRow]]:
    """Of one shape, so that they can be compared. A validation gives the first print of each arm."""
    own = _good().filter_by(campaign_id=campaign.id)
    if campaign.kind == "validate":
        arms = {"Nominal flow": Role.NOMINAL, "Learned plan": Role.LEARNED}
        firsts = {caption: _first(session, own.filter_by(role=role)) for caption, role in arms.items()}
        return [(caption, episode) for caption, episode in firsts.items() if episode]
    if (first := _first(session, own)) is None:
        return []
    later = own.filter_by(shape_id=first.shape_id).where(EpisodeRow.id > first.id)
    last = session.scalar(later.order_by(EpisodeRow.id.desc()).limit(1))
    return [("First print", first), *([("Last print", last)] if last else [])]


def new_shape(session: Session, campaign: CampaignRow, since: EpisodeRow) -> list[tuple[str, EpisodeRow]]:
    """The first print from `since` on that a model planned for a shape never printed in this material.

    It may belong to a later campaign. A print of the same path at nominal flow stands beside it, if any.
    """
    if campaign.kind != "learn":
        return []
    alike = (EpisodeRow.material == since.material, EpisodeRow.setup_id == since.setup_id)
    debuts = select(func.min(EpisodeRow.id)).where(*alike).group_by(EpisodeRow.shape_id)
    planned = (
        EpisodeRow.model_id.is_not(None),
        EpisodeRow.planner != "nominal",
        EpisodeRow.role == Role.LEARN,
    )
    debut = _first(session, _good().where(EpisodeRow.id.in_(debuts), EpisodeRow.id >= since.id, *planned))
    if debut is None:
        return []
    nominal = _good().where(*alike).filter_by(shape_id=debut.shape_id, planner="nominal")
    candidates = session.scalars(nominal.order_by(EpisodeRow.id).limit(_BASELINES_TRIED)).all()
    baseline = next((other for other in candidates if _same_path(other, debut)), None)
    return [*([("Nominal flow", baseline)] if baseline else []), ("Learned plan, first try", debut)]


def shown(session: Session, caption: str, episode: EpisodeRow) -> Print:
    detail = episode_detail(session, episode)
    shape = session.get_one(ShapeRow, episode.shape_id).name if episode.shape_id else "test pattern"
    return Print(
        caption, shape, detail, picture(session, episode, overlay=True), episode_plot(session, detail)
    )


def _good() -> Select[EpisodeRow]:
    scored = select(EpisodeRow).filter_by(state=EpisodeState.SCORED, excluded=None)
    return scored.where(EpisodeRow.role != Role.CHECK)


def _first(session: Session, query: Select[EpisodeRow]) -> EpisodeRow | None:
    return session.scalar(query.order_by(EpisodeRow.id).limit(1))


def _same_path(one: EpisodeRow, other: EpisodeRow) -> bool:
    a, b = (PrintRecord.from_data(episode.record).path for episode in (one, other))
    return np.array_equal(a.target_mm, b.target_mm) and np.array_equal(a.speed_mm_s, b.speed_mm_s)
