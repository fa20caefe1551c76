"""What a user may say about how a drawing is to be read."""

from collections.abc import Iterable
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from service.shapes.shape import ShapeError

Units = Literal["mm", "cm", "m", "um", "in", "pt", "px"]


class ReadOptions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    size_mm: float | None = Field(
        default=None, gt=0, le=10_000, description="Scale the drawing so that its longer side is this long."
    )
    units: Units | None = Field(default=None, description="What one unit of the drawing's coordinates is.")
    layer: str | None = Field(
        default=None, description="Read one layer: its name in SVG and DXF, its number from 1 in G-code."
    )
    stroke_widths: bool = Field(
        default=False, description="Take the stroke widths of an SVG as the target widths."
    )


def no_such_layer(wanted: str, layers: Iterable[str]) -> ShapeError:
    known = ", ".join(map(repr, layers))[:300] or "none"
    return ShapeError(f"No layer is called {wanted[:60]!r}. Its layers are: {known}.")
