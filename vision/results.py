"""What scoring reports."""

import math
from typing import Literal

from pydantic import BaseModel, ConfigDict

Status = Literal["ok", "gap", "blob", "unseen"]


class SegmentScore(BaseModel):
    """No ink is a width of 0. What could not be seen is None."""

    model_config = ConfigDict(frozen=True)

    target_mm: float
    width_mm: float | None = None  # the mean along the segment, gaps included
    error_mm: float | None = None  # positive is too wide
    offset_mm: float | None = None  # to the left of the registered path
    gap: float = 0.0  # the fraction of the length without ink
    blob: float = 0.0  # the fraction of the length that bulges
    status: Status = "unseen"
    reward: float | None = None  # from 1, perfect, down to 0


class Scoring(BaseModel):
    """The print lay turned by `rotation_deg` (anticlockwise, about its box's centre) and then shifted."""

    model_config = ConfigDict(frozen=True)

    segments: tuple[SegmentScore, ...]
    shift_mm: tuple[float, float] = (0.0, 0.0)
    rotation_deg: float = 0.0
    note: str | None = None  # why nothing could be measured, for the operator

    @property
    def error_mm(self) -> float | None:
        """The RMS width error of the segments that were seen."""
        errors = [segment.error_mm for segment in self.segments if segment.error_mm is not None]
        return math.hypot(*errors) / math.sqrt(len(errors)) if errors else None

    @property
    def seen_fraction(self) -> float:
        return sum(segment.width_mm is not None for segment in self.segments) / max(1, len(self.segments))

    @property
    def is_empty(self) -> bool:
        """The path was seen, and there is no ink on it."""
        return self.seen_fraction > 0 and not any(segment.width_mm for segment in self.segments)
