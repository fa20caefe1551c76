"""What users are shown of the lab's rows, by the API, the console and the command line alike."""

from datetime import datetime

from pydantic import BaseModel, ConfigDict, field_validator
from sqlalchemy.orm import Session

from service.explore.window import Findings
from service.lab.episodes import current_scoring, photos_of
from service.lab.lab import Lab
from service.lab.printers import current_calibration, current_load, stored_profile, used_cells
from service.lab.queue import queue_of, worker_alive
from service.lab.records import PrintRecord
from service.printer.profile import Detected
from service.settings import Point, Rectangle
from service.storage.states import CampaignState, EpisodeState, Hold, Role
from service.storage.tables import EpisodeRow, Json, PrinterRow, ShapeRow


class Shown(BaseModel):
    model_config = ConfigDict(from_attributes=True, use_attribute_docstrings=True)


class ShapeView(Shown):
    id: int
    name: str
    strokes: int
    length_mm: float
    size_mm: Point
    notes: list[str]
    """What was assumed or left out in reading it."""


class CampaignView(Shown):
    id: int
    state: CampaignState
    requested: CampaignState | None
    """A pause or abort that takes effect once the tip is parked."""
    reason: str | None
    """Why it waits or ended."""
    message: str | None
    kind: str
    printer: str
    material: str
    episodes_done: int
    error_mm: float | None
    """RMS width error of the latest print."""
    ink_ul: float
    seed: int
    request: Json
    created_by: str
    schedule_id: int | None
    created_at: datetime
    started_at: datetime | None
    ended_at: datetime | None


class CampaignDetail(CampaignView):
    result: Json | None
    """What a finished validation found, or an exploration so far; its map is under /explorations."""

    @field_validator("result")
    @classmethod
    def _without_the_map(cls, result: Json | None) -> Json | None:
        return (
            Findings.model_validate(result).model_dump(mode="json")
            if result and "panels" in result
            else result
        )


class EpisodeView(Shown):
    id: int
    campaign_id: int
    number: int
    state: EpisodeState
    role: Role
    origin_mm: Point
    """What was added to the shape's coordinates."""
    error_mm: float | None
    """RMS width error."""
    ink_ul: float
    planner: str
    seed: int
    fit_error: str | None
    """Set if a fit failed, and the last good model made the plan."""
    excluded: str | None
    """Why it is left out of learning."""
    note: str | None
    shape_id: int | None
    setup_id: int
    load_id: int
    calibration_id: int | None
    model_id: int | None
    software_version: str
    created_at: datetime
    ended_at: datetime | None


class SegmentView(Shown):
    stroke: int
    start_mm: Point
    end_mm: Point
    length_mm: float
    speed_mm_s: float
    target_mm: float
    volume_ul: float
    predicted_mm: float | None = None
    low_mm: float | None = None
    high_mm: float | None = None
    """With `low_mm`, the plan's 90% band."""
    unreachable: bool = False
    """The plunger's limits keep the bead from its target here."""
    width_mm: float | None = None
    error_mm: float | None = None
    offset_mm: float | None = None
    gap: float | None = None
    blob: float | None = None
    status: str | None = None
    reward: float | None = None


class StrokeView(Shown):
    prime_ul: float
    dwell_s: float
    retract_ul: float


class EpisodeDetail(EpisodeView):
    photos: int
    strokes: list[StrokeView]
    segments: list[SegmentView]


class EventView(Shown):
    id: int
    created_at: datetime
    kind: str
    actor: str
    printer: str | None
    campaign_id: int | None
    detail: Json


class PrinterView(Shown):
    name: str
    state: str
    """`waiting`, `offline`, `running`, `paused` or `idle`."""
    hold: Hold | None
    message: str | None
    """What it waits for, or why it is offline."""
    worker_alive: bool
    simulated: bool
    queue: list[int]
    """Its unfinished campaigns, in order."""
    material: str | None
    lot: str | None
    ink_left_ml: float
    syringe_ml: float
    area_mm: Rectangle
    used_cells_mm: list[Rectangle]
    detected: Detected
    calibration_id: int | None
    has_photo: bool


def shape_view(shape: ShapeRow) -> ShapeView:
    return ShapeView(id=shape.id, name=shape.name, **shape.summary)


def episode_detail(session: Session, episode: EpisodeRow) -> EpisodeDetail:
    printed, scoring = PrintRecord.from_data(episode.record), current_scoring(session, episode)
    track, path, actions = printed.track, printed.path, printed.actions
    columns = {
        "stroke": track.stroke,
        "start_mm": track.start_mm,
        "end_mm": track.end_mm,
        "target_mm": track.target_mm,
    }
    columns |= {"length_mm": path.length_mm, "speed_mm_s": path.speed_mm_s, "volume_ul": actions.volume_ul}
    if band := printed.forecast:
        columns |= {
            "predicted_mm": band.width_mm,
            "low_mm": band.low_mm,
            "high_mm": band.high_mm,
            "unreachable": band.unreachable,
        }
    rows = [
        dict(zip(columns, row, strict=True))
        for row in zip(*(values.tolist() for values in columns.values()), strict=True)
    ]
    if scoring:
        rows = [row | dict(measured) for row, measured in zip(rows, scoring.segments, strict=True)]
    return EpisodeDetail(
        **dict(EpisodeView.model_validate(episode)),
        photos=len(photos_of(session, episode, empty=False)),
        strokes=[
            StrokeView(prime_ul=prime, dwell_s=dwell, retract_ul=retract)
            for prime, dwell, retract in zip(
                actions.prime_ul, actions.dwell_s, actions.retract_ul, strict=True
            )
        ],
        segments=[SegmentView.model_validate(row) for row in rows],
    )


def printer_view(lab: Lab, session: Session, name: str) -> PrinterView:
    profile, row = stored_profile(lab, session, name), session.get_one(PrinterRow, name)
    queue, load, calibration = (
        queue_of(session, name),
        current_load(session, name),
        current_calibration(session, name),
    )
    offline = row.offline if worker_alive(row) else "It has no worker."
    busy = (
        queue[0].state
        if queue and queue[0].state in (CampaignState.RUNNING, CampaignState.PAUSED)
        else "idle"
    )
    return PrinterView(
        name=name,
        state="waiting" if row.hold else "offline" if offline else busy,
        hold=row.hold,
        message=row.hold_message or offline,
        worker_alive=worker_alive(row),
        simulated=profile.settings.simulated,
        queue=[campaign.id for campaign in queue],
        material=load.material,
        lot=load.lot,
        ink_left_ml=load.left_ul / 1000,
        syringe_ml=profile.settings.syringe_ml,
        area_mm=profile.area_mm,
        used_cells_mm=used_cells(session, row),
        detected=profile.detected,
        calibration_id=calibration.id if calibration else None,
        has_photo=row.last_photo is not None,
    )
