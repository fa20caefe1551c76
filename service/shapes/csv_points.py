"""A table of points: x, y, and optionally width, speed and stroke."""

from itertools import pairwise

import numpy as np

from service.shapes import limits
from service.shapes.options import ReadOptions
from service.shapes.shape import Floats, ShapeError, Stroke
from service.tables import MM_PER_UNIT, Column, Table, read_table

_REQUIRED = [Column("x", "mm"), Column("y", "mm")]
_OPTIONAL = [
    Column("width", "mm", aliases=("target width", "line width", "bead width")),
    Column("speed", "mm_s"),
    Column("stroke", aliases=("stroke id",)),
]


def read_csv(data: bytes, options: ReadOptions, notes: list[str]) -> list[Stroke]:
    table = read_table(data, _REQUIRED, _OPTIONAL)
    points = np.column_stack([table.numbers("x"), table.numbers("y")]) * _mm_per_unit(table, options)
    starts = _stroke_starts(table)
    has_edge = np.ones(len(table), dtype=bool)
    has_edge[np.array(starts[1:]) - 1] = False
    widths = _edge_values(table, "width", has_edge, limits.WIDTH_RANGE_MM, "mm", notes)
    speeds = _edge_values(table, "speed", has_edge, limits.SPEED_RANGE_MM_S, "mm/s", notes)

    if table.title:
        notes.append(f"Skipped the text above the header: {' / '.join(table.title)[:120]!r}.")
    if table.unused:
        notes.append(f"Left out the columns {', '.join(map(repr, table.unused))[:200]}.")
    if "stroke" not in table and len(set(np.diff(table.lines).tolist())) > 1:
        notes.append("The line runs on across empty rows. To lift the tip there, add a stroke column.")
    return [
        Stroke(points[start:end], widths[start : end - 1], speeds[start : end - 1])
        for start, end in pairwise(starts)
    ]


def _mm_per_unit(table: Table, options: ReadOptions) -> float:
    """The table has converted the columns whose headers give a unit; this serves the others."""
    stated = {table.units["x"], table.units["y"]}
    if stated == {""}:
        return MM_PER_UNIT[options.units or "mm"]
    if options.units and stated - {"", options.units}:
        raise ShapeError(
            f"The header gives x or y in another unit than {options.units}. Leave the units unset."
        )
    if "" in stated and "mm" not in stated:
        raise ShapeError("The header gives a unit for only one of x and y. Give it for both.")
    return 1.0


def _stroke_starts(table: Table) -> list[int]:
    """The row at which each stroke begins, and the end of the table. An empty label goes on with the last."""
    starts, seen, current = [0], set(), ""
    for row, label in enumerate(table.text("stroke") if "stroke" in table else []):
        if label and label != current:
            if label in seen:
                raise table.error("stroke", row, "comes back after another. Keep each stroke's rows together")
            seen.add(current := label)
            if row:
                starts.append(row)
    limits.check_count(len(starts), limits.MAX_STROKES, "strokes")
    return [*starts, len(table)]


def _edge_values(
    table: Table, name: str, has_edge: np.ndarray, allowed: tuple[float, float], unit: str, notes: list[str]
) -> Floats:
    if name not in table:
        return np.full(len(table), np.nan)
    values = table.numbers(name, allow_empty=True)
    low, high = allowed
    if (wrong := has_edge & ((values < low) | (values > high))).any():
        raise table.error(name, int(wrong.argmax()), f"is not between {low:g} and {high:g} {unit}")
    if (empty := has_edge & np.isnan(values)).any():
        notes.append(f"Rows with no {name}, such as line {table.lines[empty.argmax()]}, take the campaign's.")
    if not table.units[name] and table.units["x"] not in ("", "mm"):
        notes.append(f"The {name} column has no unit, and was read as {unit}.")
    return values
