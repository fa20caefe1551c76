"""A campaign as CSV, in pieces, so that one of any length takes little memory."""

import codecs
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from pydantic import BaseModel
from sqlalchemy import select

from service.lab.lab import Lab
from service.lab.views import EpisodeView, SegmentView, episode_detail
from service.storage.database import get
from service.storage.tables import CampaignRow, EpisodeRow
from service.tables import write_csv

_POINTS = ("origin_mm", "start_mm", "end_mm")
_BATCH = 200
_SEGMENT_KEYS = ("campaign_id", "episode_id", "number", "role", "material", "excluded", "segment")


def episode_ids(lab: Lab, campaign_id: int) -> Sequence[int]:
    """In the order of printing. Raises if there is no such campaign."""
    with lab.db.read() as session:
        query = select(EpisodeRow.id).filter_by(campaign_id=get(session, CampaignRow, campaign_id).id)
        return session.scalars(query.order_by(EpisodeRow.id)).all()


def episodes_csv(lab: Lab, ids: Sequence[int]) -> Iterator[bytes]:
    """A row for each print."""

    def batch(start: int) -> list[list[Any]]:
        query = select(EpisodeRow).where(EpisodeRow.id.in_(ids[start : start + _BATCH]))
        with lab.db.read() as session:
            episodes = session.scalars(query.order_by(EpisodeRow.id))
            return [[*_cells(EpisodeView.model_validate(row)), row.material] for row in episodes]

    return _pieces([*_columns(EpisodeView), "material"], map(batch, range(0, len(ids), _BATCH)))


def segments_csv(lab: Lab, ids: Sequence[int]) -> Iterator[bytes]:
    """A row for each segment of each print, with its current measurement."""

    def batch(episode_id: int) -> list[list[Any]]:
        with lab.db.read() as session:
            row = session.get_one(EpisodeRow, episode_id)
            keys = [row.campaign_id, row.id, row.number, row.role, row.material, row.excluded]
            segments = episode_detail(session, row).segments
        return [[*keys, index, *_cells(segment)] for index, segment in enumerate(segments)]

    return _pieces([*_SEGMENT_KEYS, *_columns(SegmentView)], map(batch, ids))


def _pieces(header: list[str], batches: Iterable[list[list[Any]]]) -> Iterator[bytes]:
    heading = write_csv(header, [])
    # Without the mark, Excel reads UTF-8 in the system's code page.
    yield codecs.BOM_UTF8 + heading.encode()
    for rows in batches:
        yield write_csv(header, rows).removeprefix(heading).encode()


def _columns(view: type[BaseModel]) -> Iterator[str]:
    for name in view.model_fields:
        yield from (name.replace("_mm", f"_{axis}_mm") for axis in "xy") if name in _POINTS else [name]


def _cells(shown: BaseModel) -> Iterator[Any]:
    for name, value in shown.model_dump(mode="json").items():
        yield from value if name in _POINTS else [value]
