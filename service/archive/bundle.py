"""A campaign as a zip file: its tables, settings, photos, G-code and serial logs."""

from collections.abc import Iterable, Iterator, Sequence
from io import BytesIO
from typing import Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

from PIL import Image
from pydantic_core import to_json
from sqlalchemy import select
from sqlalchemy.orm import Session

from service.archive.sheets import episodes_csv, segments_csv
from service.lab.episodes import photos_of
from service.lab.lab import SOFTWARE_VERSION, Lab
from service.lab.views import CampaignDetail, episode_detail
from service.storage.database import read_blob
from service.storage.tables import CalibrationRow, CampaignRow, EpisodeRow, LoadRow, SetupRow, ShapeRow, now

# A port or a camera's address can hold a password.
_PRIVATE: dict[str, Any] = {"port": True, "camera": {"source"}}
_USED = (
    (SetupRow, EpisodeRow.setup_id),
    (LoadRow, EpisodeRow.load_id),
    (CalibrationRow, EpisodeRow.calibration_id),
    (ShapeRow, EpisodeRow.shape_id),
)


class _Outbox:
    """Takes what ZipFile writes. It cannot seek, so ZipFile never goes back over what has been sent."""

    def __init__(self) -> None:
        self._pieces: list[bytes] = []

    def write(self, data: bytes) -> int:
        self._pieces.append(bytes(data))
        return len(data)

    def flush(self) -> None:
        """ZipFile asks for this."""

    def take(self) -> bytes:
        pieces, self._pieces = self._pieces, []
        return b"".join(pieces)


def campaign_zip(lab: Lab, campaign_id: int, ids: Sequence[int]) -> Iterator[bytes]:
    """In pieces. No transaction stays open while a slow reader takes one."""
    outbox: Any = _Outbox()
    with ZipFile(outbox, "w") as bundle:
        for name, pieces in _files(lab, campaign_id, ids):
            entry = ZipInfo(f"campaign-{campaign_id}/{name}", now().timetuple()[:6])
            entry.compress_type = ZIP_STORED if name.endswith((".jpeg", ".png")) else ZIP_DEFLATED
            entry.external_attr = 0o644 << 16
            with bundle.open(entry, "w", force_zip64=name == "segments.csv") as file:
                for piece in pieces:
                    file.write(piece)
                    yield outbox.take()
    yield outbox.take()


def _files(lab: Lab, campaign_id: int, ids: Sequence[int]) -> Iterator[tuple[str, Iterable[bytes]]]:
    with lab.db.read() as session:
        campaign = session.get_one(CampaignRow, campaign_id)
        summary, settings = CampaignDetail.model_validate(campaign), _settings(lab, session, campaign)
    yield "campaign.json", [_json(summary)]
    yield "settings.json", [_json(settings)]
    yield "episodes.csv", episodes_csv(lab, ids)
    yield "segments.csv", segments_csv(lab, ids)
    for episode_id in ids:
        with lab.db.read() as session:
            episode = session.get_one(EpisodeRow, episode_id)
            folder, files = f"episodes/{episode.number:06d}", _episode_files(session, episode)
        for name, data in files.items():
            yield f"{folder}/{name}", [data]


def _settings(lab: Lab, session: Session, campaign: CampaignRow) -> dict[str, Any]:
    printer = lab.settings.printers.get(campaign.printer)
    settings: dict[str, Any] = {
        "exported_at": now(),
        "exported_with": f"beadloop {SOFTWARE_VERSION}",
        "printer_at_export": printer and printer.model_dump(mode="json", exclude=_PRIVATE),
    }
    for table, reference in _USED:
        used = select(reference).where(EpisodeRow.campaign_id == campaign.id)
        rows = session.execute(select(table.__table__).where(table.id.in_(used)).order_by(table.id))
        settings[table.__tablename__] = [dict(row) for row in rows.mappings()]
    return settings


def _episode_files(session: Session, episode: EpisodeRow) -> dict[str, bytes]:
    files, anchors_mm = {"print.gcode": read_blob(session, episode.gcode)}, {}
    if episode.serial_log:
        files["serial.log"] = read_blob(session, episode.serial_log)
    for empty, word in ((True, "before"), (False, "after")):
        for tile, photo in enumerate(photos_of(session, episode, empty=empty)):
            data = read_blob(session, photo.blob)
            with Image.open(BytesIO(data)) as image:
                name = f"{word}-{tile}.{str(image.format).lower()}"
            files[name], anchors_mm[name] = data, (photo.anchor_x_mm, photo.anchor_y_mm)
    geometry = {
        "camera": episode.record["camera"],
        "anchors_mm": anchors_mm,
        "detail": episode.record["detail"],
    }
    return files | {"episode.json": _json(dict(episode_detail(session, episode)) | geometry)}


def _json(value: Any) -> bytes:
    return to_json(value, indent=1, inf_nan_mode="null")
