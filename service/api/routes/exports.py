from collections.abc import Iterator

from fastapi import APIRouter, Response
from fastapi.responses import StreamingResponse

from service.api.access import VIEWER
from service.api.common import RowId, TheLab, gives
from service.archive.bundle import campaign_zip
from service.archive.sheets import episode_ids, episodes_csv, segments_csv

router = APIRouter(prefix="/campaigns/{campaign_id}", tags=["exports"], dependencies=[VIEWER])


@router.get("/episodes.csv", **gives("text/csv"))
def export_episodes(lab: TheLab, campaign_id: RowId) -> Response:
    """A row for each print."""
    pieces = episodes_csv(lab, episode_ids(lab, campaign_id))
    return _stream(pieces, "text/csv", f"campaign-{campaign_id}-episodes.csv")


@router.get("/segments.csv", **gives("text/csv"))
def export_segments(lab: TheLab, campaign_id: RowId) -> Response:
    """A row for each segment of each print: its target, action, prediction and measurement."""
    pieces = segments_csv(lab, episode_ids(lab, campaign_id))
    return _stream(pieces, "text/csv", f"campaign-{campaign_id}-segments.csv")


@router.get("/export.zip", **gives("application/zip"))
def export_campaign(lab: TheLab, campaign_id: RowId) -> Response:
    """Both tables, with the settings and every photo, G-code file and serial log."""
    pieces = campaign_zip(lab, campaign_id, episode_ids(lab, campaign_id))
    return _stream(pieces, "application/zip", f"campaign-{campaign_id}.zip")


def _stream(pieces: Iterator[bytes], media_type: str, filename: str) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{filename}"'}
    return StreamingResponse(pieces, media_type=media_type, headers=headers)
