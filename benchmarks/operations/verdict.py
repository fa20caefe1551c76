"""Holds the lab's records against the ink that the printer itself says it laid."""

import re
from collections import Counter
from dataclasses import dataclass

from sqlalchemy import select

from benchmarks.operations.witness import DRAWING
from service.lab.episodes import current_scoring, photos_of
from service.lab.lab import Lab
from service.settings import Point
from service.storage.database import read_blob
from service.storage.states import EpisodeState
from service.storage.tables import CellRow, EpisodeRow

Stroke = tuple[Point, Point]
Scores = dict[int, float | None]  # the error of each scored episode, by id

_DRAWS = re.compile(f"^{DRAWING}".encode(), re.MULTILINE)


@dataclass(frozen=True)
class Verdict:
    scored: int
    interrupted: int
    lost: int  # once seen scored, and now missing, changed, or without its photo or scoring
    printed_twice: int  # cells in which a move was drawn again
    unrecorded: int  # moves that laid ink in no episode's cell
    scored_unprinted: int  # scored, although the printer did not draw all of it
    printed_unscored: int  # drawn whole, but the worker died before it could say so

    @property
    def faults(self) -> int:
        return self.lost + self.printed_twice + self.unrecorded + self.scored_unprinted


def scores_of(lab: Lab) -> Scores:
    with lab.db.read() as session:
        query = select(EpisodeRow.id, EpisodeRow.error_mm).filter_by(state=EpisodeState.SCORED)
        return dict(session.execute(query).all())


def judge(lab: Lab, strokes: list[Stroke], seen_scored: Scores) -> Verdict:
    """For a lab of one printer whose bed was never cleared."""
    left, counts, intact = set(strokes), Counter[str](), {}
    with lab.db.read() as session:
        for episode, cell in session.execute(select(EpisodeRow, CellRow).join(CellRow)).all():
            drawn = [stroke for stroke in strokes if _inside(stroke[0], cell)]
            starts = {start for start, _ in drawn}
            # Ink that an earlier episode has already claimed means that two were given one place.
            counts["twice"] += len(starts) < len(drawn) or not left.issuperset(drawn)
            left.difference_update(drawn)
            whole = len(starts) == len(_DRAWS.findall(read_blob(session, episode.gcode)))
            counts[episode.state] += 1
            if episode.state != EpisodeState.SCORED:
                counts["unscored whole"] += whole
                continue
            counts["unprinted"] += not whole
            if photos_of(session, episode, empty=False) and current_scoring(session, episode):
                intact[episode.id] = episode.error_mm
    return Verdict(
        scored=counts[EpisodeState.SCORED],
        interrupted=counts[EpisodeState.INTERRUPTED],
        lost=len(seen_scored.items() - intact.items()),
        printed_twice=counts["twice"],
        unrecorded=len(left),
        scored_unprinted=counts["unprinted"],
        printed_unscored=counts["unscored whole"],
    )


def _inside(point_mm: Point, cell: CellRow) -> bool:
    return cell.x0_mm < point_mm[0] < cell.x1_mm and cell.y0_mm < point_mm[1] < cell.y1_mm
