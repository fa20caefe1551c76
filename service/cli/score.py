"""`beadloop score`."""

import json
from pathlib import Path
from typing import Annotated

import typer
lazy import cv2
lazy import numpy as np

from service.cli.options import JsonOption, WidthOption
from service.cli.shape import (
    LayerOption,
    ShapeArgument,
    SizeOption,
    StrokeWidthsOption,
    UnitsOption,
    read_options,
)
from service.errors import InputError
lazy import vision
lazy from service.shapes import load_shape, segment

_OVERLAY_SUFFIXES = (".jpg", ".jpeg", ".png")


def score(
    photo: Annotated[Path, typer.Argument(help="A JPEG, PNG or TIFF, with the print near its centre.")],
    drawing: ShapeArgument,
    px_per_mm: Annotated[float, typer.Option(metavar="N", help="The photo's scale.")],
    width_mm: WidthOption = None,
    empty: Annotated[
        Path | None, typer.Option(metavar="PHOTO", help="The same view before printing.")
    ] = None,
    overlay: Annotated[
        Path | None, typer.Option(metavar="FILE.jpg", help="Write the marked-up photo here.")
    ] = None,
    search_mm: Annotated[
        float, typer.Option("--search", metavar="MM", help="How far from the centre the print may lie.")
    ] = 2.5,
    size_mm: SizeOption = None,
    units: UnitsOption = None,
    layer: LayerOption = None,
    stroke_widths: StrokeWidthsOption = False,
    as_json: JsonOption = False,
) -> None:
    """Measure the bead's width in one photo, segment by segment."""
    if not 0.1 <= px_per_mm <= 100_000:
        raise InputError(f"--px-per-mm must be from 0.1 to 100000, not {px_per_mm:g}.")
    if not 0 <= search_mm <= 50:
        raise InputError(f"--search must be from 0 to 50 mm, not {search_mm:g}.")
    if overlay and overlay.suffix.lower() not in _OVERLAY_SUFFIXES:
        raise InputError(f"--overlay must end in {' or '.join(_OVERLAY_SUFFIXES)}.")
    segments = segment(load_shape(drawing, read_options(size_mm, units, layer, stroke_widths)), width_mm)

    def read(path: Path) -> np.ndarray:
        try:
            return vision.decode_photo(path.read_bytes())
        except vision.PhotoError as error:
            raise InputError(f"{path}: {error}") from error

    image, before = read(photo), read(empty) if empty else None
    if before is not None and before.shape[:2] != image.shape[:2]:
        raise InputError("The two photos differ in size.")
    x0, y0, x1, y1 = segments.bounds_mm
    camera = vision.CameraModel.ideal(px_per_mm, (image.shape[1], image.shape[0]))
    views = [vision.View(image, camera, ((x0 + x1) / 2, (y0 + y1) / 2), before)]
    track = vision.Track(segments.start_mm, segments.end_mm, segments.target_mm, segments.stroke)
    if fault := vision.frame_fault(image, reference=before):
        raise InputError(f"{photo} cannot be measured. {fault.message}")
    scoring = vision.score(views, track, search_mm=search_mm)
    if scoring.note:
        typer.echo(scoring.note, err=True)
    if overlay:
        overlay.write_bytes(cv2.imencode(overlay.suffix, vision.draw_overlay(views, track, scoring))[1])
    if as_json:
        typer.echo(json.dumps(scoring.model_dump(mode="json") | {"error_mm": scoring.error_mm}))
        return
    typer.echo("segment  target mm  width mm  status")
    for number, part in enumerate(scoring.segments, 1):
        width = "" if part.width_mm is None else f"{part.width_mm:.3f}"
        typer.echo(f"{number:7}  {part.target_mm:9.3f}  {width:>8}  {part.status}")
    if scoring.error_mm is not None:
        typer.echo(f"RMS width error {1000 * scoring.error_mm:.0f} µm, with {scoring.seen_fraction:.0%} seen")
