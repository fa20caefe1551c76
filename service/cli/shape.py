"""`beadloop shape`, and the options of every command that reads a drawing."""

import json
from typing import Annotated

import typer
lazy from pydantic import ValidationError

from service.errors import InputError
lazy from service.shapes import ReadOptions, load_shape, segment

_PANEL = "Reading the drawing"

ShapeArgument = Annotated[
    str,
    typer.Argument(
        metavar="SHAPE",
        help="An SVG, DXF, CSV or G-code file, or line, square, zigzag, spiral or width-steps.",
    ),
]
SizeOption = Annotated[
    float | None,
    typer.Option("--size", metavar="MM", help="Scale the longer side to this.", rich_help_panel=_PANEL),
]
UnitsOption = Annotated[
    str | None,
    typer.Option(
        "--units", help="What one drawing unit is: mm, cm, m, um, in, pt or px.", rich_help_panel=_PANEL
    ),
]
LayerOption = Annotated[
    str | None,
    typer.Option(
        "--layer", help="One layer: its name in SVG and DXF, its number in G-code.", rich_help_panel=_PANEL
    ),
]
StrokeWidthsOption = Annotated[
    bool,
    typer.Option(
        "--stroke-widths", help="Take an SVG's stroke widths as the target.", rich_help_panel=_PANEL
    ),
]


def read_options(
    size_mm: float | None, units: str | None, layer: str | None, stroke_widths: bool
) -> ReadOptions:
    try:
        return ReadOptions.model_validate(
            {"size_mm": size_mm, "units": units, "layer": layer, "stroke_widths": stroke_widths}
        )
    except ValidationError as error:
        problem = error.errors()[0]
        option = str(problem["loc"][0]).removesuffix("_mm")
        raise InputError(f"--{option} {problem['input']}: {problem['msg']}.") from error


def shape(
    drawing: ShapeArgument,
    size_mm: SizeOption = None,
    units: UnitsOption = None,
    layer: LayerOption = None,
    stroke_widths: StrokeWidthsOption = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Show how a drawing is read: its size, its strokes, and what was left out."""
    found = load_shape(drawing, read_options(size_mm, units, layer, stroke_widths))
    segments = segment(found)
    narrowest, widest = float(segments.target_mm.min()), float(segments.target_mm.max())
    if as_json:
        summary = {
            "strokes": len(found.strokes),
            "length_mm": round(found.length_mm, 4),
            "size_mm": [round(side, 4) for side in found.size_mm],
            "segments": len(segments),
            "width_mm": [narrowest, widest],
            "notes": found.notes,
        }
        typer.echo(json.dumps(summary))
        return
    typer.echo(f"Size      {found.size_mm[0]:.2f} x {found.size_mm[1]:.2f} mm")
    typer.echo(f"Length    {found.length_mm:.1f} mm")
    typer.echo(f"Strokes   {len(found.strokes)}")
    typer.echo(f"Segments  {len(segments)}")
    typer.echo(f"Width     {narrowest:.3g}{f' to {widest:.3g}' if widest > narrowest else ''} mm")
    for note in found.notes:
        typer.echo(f"Note      {note}")
