"""What a user may say about how a drawing is to be read."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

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
        default=False, description="Take SVG stroke widths and DXF polyline widths as the target width."
    )
