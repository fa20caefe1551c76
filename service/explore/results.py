"""A stored exploration: its plates, its window, and the window as tables."""

from collections.abc import Iterator

import numpy as np
from sqlalchemy.orm import Session

from service.errors import NotFoundError
from service.explore.lines import PrintedPlate
from service.explore.window import Line, Regime, Window
from service.lab.episodes import current_scoring, episodes_of
from service.lab.records import PrintRecord
from service.storage.database import get
from service.storage.states import Role
from service.storage.tables import CampaignRow
from service.tables import write_csv


def exploration(session: Session, campaign_id: int) -> CampaignRow:
    campaign = get(session, CampaignRow, campaign_id)
    if campaign.kind != "explore":
        raise NotFoundError(f"Campaign {campaign_id} is not an exploration.")
    return campaign


def window_of(session: Session, campaign_id: int) -> Window | None:
    """None until its first plate has been measured."""
    result = exploration(session, campaign_id).result
    return None if result is None else Window.model_validate(result)


def plates_of(session: Session, campaign_id: int) -> list[PrintedPlate]:
    """Those that were measured, less any that stalled, laid no ink or were left out by an operator."""
    plates = []
    for episode in episodes_of(session, campaign_id):
        if episode.role != Role.EXPLORE or episode.excluded:
            continue
        if scoring := current_scoring(session, episode):
            printed = PrintRecord.from_data(episode.record)
            settings = np.array(printed.detail["settings"])
            plates.append(PrintedPlate(episode.number, settings, printed.path, printed.actions, scoring))
    return plates


def lines_csv(window: Window) -> str:
    header = ["episode", *(name for name in Line.model_fields if name != "episode")]
    return write_csv(header, ([getattr(line, name) for name in header] for line in window.lines))


def map_csv(window: Window) -> str:
    """The numbers behind the drawn map, a row for each point of each panel."""
    chances = [f"chance_{regime}" for regime in Regime]
    header = ["panel", "speed_mm_s", "flow", "standoff_mm", "regime", *chances, "width_mm"]
    return write_csv(header, _map_rows(window))


def _map_rows(window: Window) -> Iterator[list[object]]:
    for number, panel in enumerate(window.panels, 1):
        chances = panel.chances()
        for row, column in np.ndindex(chances.shape[:2]):
            speed_mm_s, standoff_mm = panel.columns[column], panel.held_at
            if panel.across == "standoff_mm":
                speed_mm_s, standoff_mm = standoff_mm, speed_mm_s
            regime = [*Regime][chances[row, column].argmax()]
            width_mm = panel.width_mm[row][column] if regime == Regime.CLEAN else None
            yield [number, speed_mm_s, panel.flows[row], standoff_mm, regime, *chances[row, column], width_mm]
