"""From a file to a shape: pick the reader, bring the result to size, and check it."""

from pathlib import Path, PureWindowsPath

import numpy as np

from service.errors import InputError
from service.shapes import limits
from service.shapes.builtin import BUILTIN_SHAPES, builtin_shape
from service.shapes.csv_points import read_csv
from service.shapes.options import ReadOptions
from service.shapes.shape import Shape, ShapeError, Stroke
lazy from service.shapes.dxf import read_dxf
lazy from service.shapes.gcode import read_gcode
lazy from service.shapes.joining import join
lazy from service.shapes.ordering import order
lazy from service.shapes.svg import read_svg

_FORMATS = {
    ".svg": "SVG",
    ".dxf": "DXF",
    **dict.fromkeys([".csv", ".tsv", ".txt"], "CSV"),
    **dict.fromkeys([".gcode", ".gco", ".g", ".nc", ".ngc"], "G-code"),
}
_AS_SAVED = ReadOptions()
_SHORTEST_STROKE_MM = 0.005


def load_shape(source: str | Path, options: ReadOptions = _AS_SAVED) -> Shape:
    """Takes a path, or the name of a built-in shape."""
    if str(source) in BUILTIN_SHAPES:
        if options.units or options.layer:
            raise ShapeError("A built-in shape has no units or layers to choose. Its size can be set.")
        shape = builtin_shape(str(source))
        return Shape(shape.name, tuple(_resized(list(shape.strokes), options.size_mm)))
    try:
        with Path(source).open("rb") as file:
            data = file.read(limits.MAX_FILE_BYTES + 1)
    except OSError as error:
        hint = "" if Path(source).suffix else f" The built-in shapes are: {', '.join(BUILTIN_SHAPES)}."
        raise ShapeError(f"Cannot open the drawing {source}: {error.strerror}.{hint}") from error
    return read_shape(data, Path(source).name, options)


def read_shape(data: bytes, filename: str, options: ReadOptions = _AS_SAVED) -> Shape:
    """The file name's ending gives the format. Reads nothing but `data`."""
    path = PureWindowsPath(filename)  # splits at either kind of slash
    notes: list[str] = []
    try:
        # Absurd numbers overflow on the way, and are refused by the limits.
        with np.errstate(all="ignore"):
            strokes = _printable(_read_strokes(data, path.suffix.lower(), options, notes), notes)
        shape = Shape(path.stem, tuple(strokes), tuple(notes))
        limits.check_length(shape.length_mm, shape.size_mm)
    except InputError as error:
        raise ShapeError(f"{path.name}: {error}") from error
    if max(shape.size_mm) < 3:
        notes.append(
            f"It is only {max(shape.size_mm):.3g} mm across. If that is wrong, set its size or units."
        )
    return Shape(shape.name, shape.strokes, tuple(notes))


def _read_strokes(data: bytes, ending: str, options: ReadOptions, notes: list[str]) -> list[Stroke]:
    if ending not in _FORMATS:
        raise ShapeError("A drawing must be an .svg, .dxf, .csv or .gcode file.")
    if len(data) > limits.MAX_FILE_BYTES:
        raise ShapeError(f"The file is larger than {limits.MAX_FILE_BYTES // 10**6} MB, which is the limit.")
    if not data.strip():
        raise ShapeError("The file is empty.")
    if options.stroke_widths and _FORMATS[ending] in ("DXF", "G-code"):
        notes.append("Only an SVG has stroke widths, so the campaign's width is used.")
    match _FORMATS[ending]:
        case "CSV":
            if options.layer:
                raise ShapeError("A CSV file has no layers to choose from.")
            return _resized(read_csv(data, options, notes), options.size_mm)
        case "G-code":
            return read_gcode(data, options, notes).strokes(options.size_mm)
        case "SVG":
            pen = read_svg(data, options, notes)
        case _:
            pen = read_dxf(data, options, notes)

    return order(join(pen.strokes(options.size_mm), notes))


def _resized(strokes: list[Stroke], size_mm: float | None) -> list[Stroke]:
    longer_side_mm = max(Shape("", tuple(strokes)).size_mm)
    if size_mm is None or longer_side_mm == 0:
        return strokes
    return [Stroke(s.points_mm * (size_mm / longer_side_mm), s.width_mm, s.speed_mm_s) for s in strokes]


def _printable(strokes: list[Stroke], notes: list[str]) -> list[Stroke]:
    limits.check_count(len(strokes), limits.MAX_STROKES, "strokes")
    if strokes:
        limits.check_coordinates(np.concatenate([stroke.points_mm for stroke in strokes]))
        widths_mm, (low, high) = (
            np.concatenate([stroke.width_mm for stroke in strokes]),
            limits.WIDTH_RANGE_MM,
        )
        if len(wrong := widths_mm[(widths_mm < low) | (widths_mm > high)]):
            raise ShapeError(f"A line is {wrong[0]:.3g} mm wide; widths go from {low:g} to {high:g} mm.")
    kept = [stroke for stroke in strokes if stroke.length_mm >= _SHORTEST_STROKE_MM]
    if len(kept) < len(strokes):
        notes.append(f"Left out strokes that are a single point ({len(strokes) - len(kept)}).")
    if not kept:
        raise ShapeError(" ".join(["There is no line to print in it.", *notes]))
    return kept
