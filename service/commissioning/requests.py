"""What an operator may ask for while setting up a printer."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from service.lab.requests import Id, Request, SpeedMmS, WidthMm, example
from service.shapes import DEFAULT_WIDTH_MM

Coordinate = Annotated[float, Field(ge=-10_000, le=10_000)]
Place = tuple[Coordinate, Coordinate]

_SLOW_MM_S = 5.0  # with no model of the paste yet, only a slow bead is even


class DoctorRequest(Request):
    model_config = example(width_mm=1.0)

    width_mm: WidthMm = DEFAULT_WIDTH_MM
    """The narrowest bead that is to be printed."""


class ZeroingRequest(Request):
    model_config = example(gauge_mm=0.1)

    gauge_mm: float = Field(default=0.1, ge=0, le=20)
    """The thickness of what is laid between tip and substrate. Office paper is 0.1."""
    points_mm: list[Place] | None = Field(default=None, min_length=3, max_length=25)
    """By default four, near the corners of the print area."""


class ZeroingStep(Request):
    model_config = example(by_mm=-0.1)

    by_mm: float = Field(ge=-1, le=5)
    """Negative lowers the tip."""


class RehearsalRequest(Request):
    model_config = example(shape_id=1)

    shape_id: Id
    width_mm: WidthMm | None = None
    speed_mm_s: SpeedMmS | None = None


class MarksRequest(Request):
    model_config = example(reuse_marks=False)

    size_mm: float | None = Field(default=None, ge=5, le=200)
    """The side of the marks' square; by default 60% of the picture's shorter side."""
    width_mm: WidthMm | None = None
    """By default it suits the standoff and the size."""
    speed_mm_s: SpeedMmS = _SLOW_MM_S
    reuse_marks: bool = False
    """Photograph the marks that are on the bed, and print nothing."""


class LineRequest(Request):
    model_config = example(width_mm=1.0)

    width_mm: WidthMm = DEFAULT_WIDTH_MM
    speed_mm_s: SpeedMmS = _SLOW_MM_S


class BiasRequest(Request):
    model_config = example(width_mm=1.0)

    width_mm: WidthMm
    """The line's true width, as measured by other means."""
    start_mm: Place | None = None
    """With `end_mm`, where a reference line lies. By default the line that was last printed is meant."""
    end_mm: Place | None = None

    @model_validator(mode="after")
    def _check_ends(self) -> Self:
        if (self.start_mm is None) != (self.end_mm is None):
            raise ValueError("give both ends of the reference line, or neither")
        return self
