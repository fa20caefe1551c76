"""A campaign's plots: its learning curve, and a validation's two arms."""

from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from service.kinds.validation import Comparison, compare, measured_pairs
from service.lab.episodes import episodes_of
from service.report.chart import BLUE, GREEN, GREY, INK, ORANGE, PURPLE, Chart, Marker, Panel, Series
from service.storage.database import Database, get
from service.storage.states import Role
from service.storage.tables import CampaignRow, EpisodeRow, EventRow, SetupRow, ShapeRow

ARMS = {Role.LEARNED: "learned plan", Role.NOMINAL: "nominal flow"}
_LOOKS: tuple[tuple[str, Marker], ...] = (
    (BLUE, "circle"),
    (ORANGE, "square"),
    (GREEN, "diamond"),
    (PURPLE, "triangle"),
)
_ERROR_AXIS = "RMS width error (µm)"


@dataclass(frozen=True)
class Plots:
    curve: Chart
    comparison: Comparison | None = None  # with `arms`, once a validation has measured two pairs
    arms: Chart | None = None


def plots_of(db: Database, campaign_id: int) -> Plots:
    """From the episodes as they are now, so that a later exclusion or scoring counts."""
    with db.read() as session:
        newest = select(func.max(EventRow.id)).filter_by(
            campaign_id=get(session, CampaignRow, campaign_id).id
        )
        event_id = session.scalar(newest)
    return _plots(db, campaign_id, event_id)


@lru_cache(maxsize=16)
def _plots(db: Database, campaign_id: int, _event_id: int | None) -> Plots:
    """Open pages keep asking. Every change to an episode has an event, so until the next these hold."""
    with db.read() as session:
        campaign = session.get_one(CampaignRow, campaign_id)
        curve = _learning_curve(session, campaign)
        episodes = episodes_of(session, campaign_id) if campaign.kind == "validate" else []
    if comparison := compare(episodes):
        return Plots(curve, comparison, _arms(episodes, comparison, curve.simulated))
    return Plots(curve)


def _is_simulated(session: Session, campaign: CampaignRow) -> bool:
    setups = select(EpisodeRow.setup_id).filter_by(campaign_id=campaign.id)
    return bool(session.scalar(select(SetupRow.id).where(SetupRow.id.in_(setups), SetupRow.simulated)))


def _learning_curve(session: Session, campaign: CampaignRow) -> Chart:
    episode = EpisodeRow
    query = (
        select(episode.number, episode.role, ShapeRow.name, episode.state, episode.error_mm, episode.excluded)
        .outerjoin(ShapeRow)
        .where(episode.campaign_id == campaign.id)
        .order_by(episode.number)
    )
    rows: list[tuple[Any, ...]] = [tuple(row) for row in session.connection().execute(query)]
    few_shapes = len({shape for _, _, shape, *_ in rows if shape}) <= len(_LOOKS)
    groups: dict[str, list[tuple[int, float]]] = defaultdict(list, {arm: [] for arm in ARMS.values()})
    left_out: list[tuple[int, float]] = []
    for number, role, shape, _, error_mm, excluded in rows:
        if error_mm is not None and role != Role.CHECK:
            label = ARMS.get(role) or (shape if shape and few_shapes else "prints")
            (left_out if excluded else groups[label]).append((number, 1000 * error_mm))
    measured = {label: np.transpose(points) for label, points in groups.items() if points}
    series = [
        Series(label[:30], x, y, colour, "solid", marker)
        for (label, (x, y)), (colour, marker) in zip(measured.items(), _LOOKS, strict=False)
    ]
    if left_out:
        x, y = np.transpose(left_out)
        series.append(Series("excluded", x, y, GREY, marker="cross"))
    return Chart(
        name=f"campaign-{campaign.id}-learning-curve",
        title="RMS width error of each print",
        x_label="print",
        panels=[Panel(_ERROR_AXIS, series)],
        header=["print", "role", "shape", "state", "error_mm", "excluded"],
        rows=rows,
        whole_x=True,
        simulated=_is_simulated(session, campaign),
    )


def _arms(episodes: list[EpisodeRow], comparison: Comparison, simulated: bool) -> Chart:
    prints = [
        (ARMS[episode.role], episode.number, episode.error_mm, None, None)
        for pair in measured_pairs(episodes)
        for episode in pair
    ]
    arms = {ARMS[Role.NOMINAL]: comparison.nominal, ARMS[Role.LEARNED]: comparison.learned}
    means = [(arm, "mean", value.mean_mm, value.low_mm, value.high_mm) for arm, value in arms.items()]
    mean, low, high = 1000 * np.array([row[2:] for row in means]).T
    place = np.array([list(arms).index(row[0]) for row in prints]) + np.linspace(-0.25, -0.1, len(prints))
    series = [
        Series("one print", place, 1000 * np.array([row[2] for row in prints]), BLUE, marker="circle"),
        Series(
            f"mean, {comparison.confidence:.0%} interval",
            np.arange(2.0),
            mean,
            INK,
            marker="diamond",
            interval=(low, high),
        ),
    ]
    return Chart(
        name=f"campaign-{episodes[0].campaign_id}-validation",
        title="RMS width error of nominal flow and of the learned plan",
        x_label="",
        panels=[Panel(_ERROR_AXIS, series)],
        header=["arm", "print", "error_mm", "low_mm", "high_mm"],
        rows=[*prints, *means],
        categories=tuple(arms),
        simulated=simulated,
    )
