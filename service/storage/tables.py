"""The schema. A change here needs a migration."""

from datetime import UTC, datetime
from enum import StrEnum
from typing import Any, ClassVar

from sqlalchemy import (
    JSON,
    DateTime,
    Dialect,
    Double,
    Enum,
    ForeignKey,
    Index,
    LargeBinary,
    MetaData,
    Text,
    TypeDecorator,
    UniqueConstraint,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

from service.storage.states import CampaignState, CommandState, EpisodeState, Hold, Role, ScheduleState

Json = dict[str, Any]


def now() -> datetime:
    return datetime.now(UTC)


class UtcTime(TypeDecorator[datetime]):
    """Stored without a zone, since SQLite has none."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class PlainText(TypeDecorator[str]):
    """Postgres refuses NUL, which a noisy serial line brings. Neither database takes a lone surrogate."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and value.replace("\0", "\ufffd").encode(errors="replace").decode()


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        }
    )
    type_annotation_map: ClassVar[dict[Any, Any]] = {
        str: PlainText,
        float: Double,
        bytes: LargeBinary,
        datetime: UtcTime,
        Json: JSON(none_as_null=True),
        StrEnum: Enum(StrEnum, native_enum=False, length=32, values_callable=lambda kind: [*map(str, kind)]),
    }


class Numbered(Base):
    __abstract__ = True
    id: Mapped[int] = mapped_column(primary_key=True, sort_order=-2)
    created_at: Mapped[datetime] = mapped_column(default=now, sort_order=-1)


class BlobRow(Base):
    """A photo, G-code or serial log, named by its content."""

    __tablename__ = "blobs"
    sha256: Mapped[str] = mapped_column(primary_key=True)
    data: Mapped[bytes]


class ShapeRow(Numbered):
    __tablename__ = "shapes"
    name: Mapped[str]
    sha256: Mapped[str] = mapped_column(unique=True)
    summary: Mapped[Json]
    data: Mapped[Json] = mapped_column(deferred=True)


class PrinterRow(Base):
    """Every change to a printer or its campaigns locks this row first."""

    __tablename__ = "printers"
    name: Mapped[str] = mapped_column(primary_key=True)
    hold: Mapped[Hold | None]
    hold_message: Mapped[str | None]
    confirmed_at: Mapped[datetime | None]
    may_recover: Mapped[bool] = mapped_column(default=False)  # an operator allowed restarting the firmware
    worker_id: Mapped[str | None]  # cleared by a clean exit, so one left behind tells of a crash
    heartbeat_at: Mapped[datetime | None]
    offline: Mapped[str | None]  # why the port or camera could not be opened
    detected: Mapped[Json] = mapped_column(default=dict)
    bed: Mapped[int] = mapped_column(default=1)  # counts up each time it is cleared
    flowed_at: Mapped[datetime | None]  # when ink was last seen to come out
    notified_event_id: Mapped[int] = mapped_column(default=0)
    last_photo: Mapped[str | None] = mapped_column(ForeignKey("blobs.sha256"))


class SetupRow(Numbered):
    """Never changed. What is learned belongs to a material on one of these."""

    __tablename__ = "setups"
    __table_args__ = (
        UniqueConstraint("printer", "tip", "syringe_bore_mm", "standoff_mm", "substrate", "simulated"),
    )
    printer: Mapped[str]
    tip: Mapped[str]
    syringe_bore_mm: Mapped[float]
    standoff_mm: Mapped[float]
    substrate: Mapped[str]
    simulated: Mapped[bool]


class LoadRow(Numbered):
    """One filling of a syringe. A printer's newest is the one that is mounted."""

    __tablename__ = "loads"
    printer: Mapped[str] = mapped_column(ForeignKey("printers.name"), index=True)
    material: Mapped[str | None]  # that of the first campaign to use it
    lot: Mapped[str | None]
    volume_ul: Mapped[float]
    used_ul: Mapped[float] = mapped_column(default=0.0)

    @property
    def left_ul(self) -> float:
        return self.volume_ul - self.used_ul


class CalibrationRow(Numbered):
    """A printer's newest is in force."""

    __tablename__ = "calibrations"
    printer: Mapped[str] = mapped_column(ForeignKey("printers.name"), index=True)
    step: Mapped[str]  # what was calibrated; the rest of `data` is carried over
    data: Mapped[Json]
    report: Mapped[Json] = mapped_column(default=dict)


class ModelRow(Numbered):
    __tablename__ = "models"
    __table_args__ = (Index(None, "material", "planner", "setup_id", "id"),)
    setup_id: Mapped[int] = mapped_column(ForeignKey("setups.id"))
    material: Mapped[str]
    planner: Mapped[str]
    history: Mapped[str]  # a digest of the scorings that it was fitted to
    prints: Mapped[int]
    data: Mapped[Json] = mapped_column(deferred=True)


class ScheduleRow(Numbered):
    __tablename__ = "schedules"
    name: Mapped[str]
    created_by: Mapped[str]
    printer: Mapped[str] = mapped_column(ForeignKey("printers.name"))
    request: Mapped[Json]
    state: Mapped[ScheduleState]
    next_at: Mapped[datetime | None] = mapped_column(index=True)  # set while it is active
    note: Mapped[str | None]


class CampaignRow(Numbered):
    __tablename__ = "campaigns"
    __table_args__ = (Index(None, "printer", "state"),)
    kind: Mapped[str]
    printer: Mapped[str] = mapped_column(ForeignKey("printers.name"))
    material: Mapped[str]
    request: Mapped[Json]
    created_by: Mapped[str]
    idempotency_key: Mapped[str | None] = mapped_column(unique=True)
    schedule_id: Mapped[int | None] = mapped_column(ForeignKey("schedules.id"), index=True)
    seed: Mapped[int]
    state: Mapped[CampaignState]
    requested: Mapped[CampaignState | None]  # a pause or abort that the worker has yet to carry out
    reason: Mapped[str | None]  # why it waits or ended
    message: Mapped[str | None]
    started_at: Mapped[datetime | None]
    ended_at: Mapped[datetime | None]
    episodes_begun: Mapped[int] = mapped_column(default=0)
    episodes_done: Mapped[int] = mapped_column(default=0)
    faults_in_a_row: Mapped[int] = mapped_column(default=0)
    empty_in_a_row: Mapped[int] = mapped_column(default=0)
    ink_ul: Mapped[float] = mapped_column(default=0.0)
    error_mm: Mapped[float | None]  # of the latest print
    result: Mapped[Json | None] = mapped_column(deferred=True)


class EpisodeRow(Numbered):
    __tablename__ = "episodes"
    __table_args__ = (
        UniqueConstraint("campaign_id", "number"),
        Index(None, "setup_id", "material", "id"),
        Index(None, "campaign_id", "id"),
        Index(None, "state", "campaign_id"),
    )
    campaign_id: Mapped[int] = mapped_column(ForeignKey("campaigns.id"))
    number: Mapped[int]
    state: Mapped[EpisodeState]
    role: Mapped[Role]
    material: Mapped[str]
    shape_id: Mapped[int | None] = mapped_column(ForeignKey("shapes.id"))
    setup_id: Mapped[int] = mapped_column(ForeignKey("setups.id"))
    load_id: Mapped[int] = mapped_column(ForeignKey("loads.id"))
    calibration_id: Mapped[int | None] = mapped_column(ForeignKey("calibrations.id"))
    model_id: Mapped[int | None] = mapped_column(ForeignKey("models.id"))
    cell_id: Mapped[int] = mapped_column(ForeignKey("cells.id"), unique=True)
    software_version: Mapped[str]
    planner: Mapped[str]
    seed: Mapped[int]
    origin_x_mm: Mapped[float]
    origin_y_mm: Mapped[float]
    ink_ul: Mapped[float]
    error_mm: Mapped[float | None]
    counted: Mapped[bool] = mapped_column(default=False)  # toward the campaign's episodes
    fit_error: Mapped[str | None]  # set if a failed fit left it to the last good model
    excluded: Mapped[str | None]  # why it is not learned from
    note: Mapped[str | None]
    ended_at: Mapped[datetime | None]
    gcode: Mapped[str] = mapped_column(ForeignKey("blobs.sha256"))
    serial_log: Mapped[str | None] = mapped_column(ForeignKey("blobs.sha256"))
    record: Mapped[Json] = mapped_column(deferred=True)

    @property
    def origin_mm(self) -> tuple[float, float]:
        return self.origin_x_mm, self.origin_y_mm


class CellRow(Numbered):
    """A rectangle of the bed that may hold ink."""

    __tablename__ = "cells"
    __table_args__ = (Index(None, "printer", "bed"),)
    printer: Mapped[str] = mapped_column(ForeignKey("printers.name"))
    bed: Mapped[int]
    x0_mm: Mapped[float]
    y0_mm: Mapped[float]
    x1_mm: Mapped[float]
    y1_mm: Mapped[float]


class PhotoRow(Numbered):
    __tablename__ = "photos"
    episode_id: Mapped[int] = mapped_column(ForeignKey("episodes.id"), index=True)
    empty: Mapped[bool]  # taken before the print
    anchor_x_mm: Mapped[float]
    anchor_y_mm: Mapped[float]
    blob: Mapped[str] = mapped_column(ForeignKey("blobs.sha256"))


class ScoringRow(Numbered):
    """An episode's newest is its current one."""

    __tablename__ = "scorings"
    __table_args__ = (Index(None, "episode_id", "id"),)
    episode_id: Mapped[int] = mapped_column(ForeignKey("episodes.id"))
    software_version: Mapped[str]
    data: Mapped[Json]


class CommandRow(Numbered):
    __tablename__ = "commands"
    __table_args__ = (Index(None, "printer", "state"),)
    printer: Mapped[str] = mapped_column(ForeignKey("printers.name"))
    kind: Mapped[str]
    key: Mapped[str | None] = mapped_column(unique=True)  # names a stop that may arrive by two routes
    arguments: Mapped[Json] = mapped_column(default=dict)
    state: Mapped[CommandState] = mapped_column(default=CommandState.PENDING)
    expires_at: Mapped[datetime | None]
    result: Mapped[Json] = mapped_column(default=dict)


class EventRow(Numbered):
    """Who did what: the audit trail, the live streams and the notifications all read this."""

    __tablename__ = "events"
    __table_args__ = (Index(None, "printer", "id"), Index(None, "campaign_id", "id"))
    kind: Mapped[str]
    actor: Mapped[str]
    printer: Mapped[str | None]
    campaign_id: Mapped[int | None] = mapped_column(ForeignKey("campaigns.id"))
    detail: Mapped[Json]


class TokenRow(Numbered):
    __tablename__ = "tokens"
    name: Mapped[str] = mapped_column(unique=True)
    role: Mapped[str]
    sha256: Mapped[str] = mapped_column(unique=True)
    revoked_at: Mapped[datetime | None]


class StudyRow(Numbered):
    """Adaptive sampling for experiments that run elsewhere."""

    __tablename__ = "studies"
    name: Mapped[str]
    request: Mapped[Json]


class TrialRow(Numbered):
    __tablename__ = "trials"
    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id"), index=True)
    state: Mapped[str]
    inputs: Mapped[Json]
    outputs: Mapped[Json | None]
