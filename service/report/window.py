"""An exploration's part of its report."""

from dataclasses import dataclass

from sqlalchemy.orm import Session

from service.explore.results import lines_csv, map_csv, window_of
from service.explore.window import Findings
from service.storage.tables import CampaignRow
lazy from service.explore.drawing import map_svg


@dataclass(frozen=True)
class ShownWindow:
    found: Findings
    svg: str
    map_csv: str
    lines_csv: str


def shown_window(session: Session, campaign: CampaignRow) -> ShownWindow | None:
    if campaign.kind != "explore" or (window := window_of(session, campaign.id)) is None:
        return None

    return ShownWindow(window, map_svg(window), map_csv(window), lines_csv(window))
