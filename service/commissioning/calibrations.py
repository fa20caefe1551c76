"""Stored calibrations. Each step adds a row that carries the other steps over, and the newest is in force."""

import math
from datetime import datetime
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict
from sqlalchemy.orm import Session

from service.commissioning.findings import Finding, calibration_findings
from service.errors import ConflictError
from service.lab.events import record
from service.lab.lab import Lab
from service.lab.printers import current_calibration, stored_profile
from service.lab.queue import campaigns_in, locked_printer
from service.printer.profile import Calibration
from service.settings import Point
from service.storage.states import CampaignState
from service.storage.tables import CalibrationRow, Json
from vision import MIN_BEAD_PX, Lens


class CalibrationView(BaseModel, use_attribute_docstrings=True):
    """Until the bed is calibrated, the camera's figures are those of lab.toml."""

    id: int | None
    findings: list[Finding]
    """One for each step, in the order in which they are done: zero, lens, bed, bias."""
    px_per_mm: float
    offset_mm: Point
    rotation_deg: float
    """Of the bed's +X in the picture, anticlockwise, once any mirroring is undone."""
    mirrored: bool
    narrowest_mm: float
    """The narrowest bead that this camera can measure."""
    width_bias_mm: float
    bed_plane: tuple[float, float, float]
    """a, b and c: printing adds a*x + b*y + c to Z."""
    lens: Lens | None
    report: Json
    """What the latest step measured."""


class CalibrationEntry(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: int
    created_at: datetime
    step: str
    report: Json


def calibration_view(lab: Lab, name: str) -> CalibrationView:
    with lab.db.read() as session:
        profile, row = stored_profile(lab, session, name), current_calibration(session, name)
    camera = profile.camera
    centre, *ends = camera.to_px(camera.centre_mm + 0.01 * np.array([[0, 0], [1, 0], [0, 1]]))
    axes = (np.array(ends) - centre) * (1, -1)  # a picture's rows run downward
    mirrored = bool(np.linalg.det(axes) < 0)
    return CalibrationView(
        id=row.id if row else None,
        findings=calibration_findings(profile),
        px_per_mm=camera.px_per_mm,
        offset_mm=np.round(camera.centre_mm, 4).tolist(),
        rotation_deg=round(math.degrees(math.atan2(axes[0, 1], -axes[0, 0] if mirrored else axes[0, 0])), 2),
        mirrored=mirrored,
        narrowest_mm=MIN_BEAD_PX / camera.px_per_mm,
        width_bias_mm=camera.width_bias_mm,
        bed_plane=profile.calibration.bed_plane,
        lens=profile.calibration.lens,
        report=row.report if row else {},
    )


def store_step(session: Session, name: str, step: str, actor: str, report: Json, **changes: Any) -> None:
    """`changes` are fields of Calibration. The worker takes them up before its next command or episode."""
    locked_printer(session, name)
    if running := campaigns_in(session, name, CampaignState.RUNNING):
        raise ConflictError(f"Campaign {running[0].id} is running on {name}. Pause it first.")
    before = current_calibration(session, name)
    calibration = Calibration.model_validate((before.data if before else {}) | changes)
    row = CalibrationRow(printer=name, step=step, data=calibration.model_dump(mode="json"), report=report)
    session.add(row)
    session.flush()
    record(session, "printer.calibrated", actor, printer=name, step=step, calibration_id=row.id)


def forget_calibration(lab: Lab, name: str, actor: str) -> CalibrationView:
    """Goes back to the heights and the camera of lab.toml. Earlier episodes keep what they were made with."""
    with lab.db.write() as session:
        store_step(session, name, "forget", actor, {}, **dict(Calibration()))
    return calibration_view(lab, name)
