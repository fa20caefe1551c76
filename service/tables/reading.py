"""Reads a table as spreadsheets and people save it, or says which line stands in the way."""

import csv
import io
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from service.errors import InputError
from service.tables.headers import Column

MAX_ROWS = 500_000
_HEADER_WITHIN_ROWS = 50
_MAX_COLUMNS = 500
_END = "\n\x1e"  # reads as an empty row, unless an open quote has swallowed the rest of the file
_DELIMITERS = ",;\t| "
_NUMBER = re.compile(r"[+-]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][+-]?\d+)?")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,'’\s])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")
_NO_VALUE = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-"}


@dataclass(frozen=True)
class Table:
    """The wanted columns that the file has, under the names by which they were asked for."""

    lines: tuple[int, ...]  # each row's line in the file, for messages
    title: tuple[str, ...]  # the lines above the header
    unused: tuple[str, ...]  # headers that nobody asked for
    units: dict[str, str]  # as each header gave it, or ""
    _cells: dict[str, list[str]]
    _factors: dict[str, float]
    _delimiter: str

    def __len__(self) -> int:
        return len(self.lines)

    def __contains__(self, name: str) -> bool:
        return name in self._cells

    def text(self, name: str) -> list[str]:
        return list(self._cells[name])

    def numbers(self, name: str, *, allow_empty: bool = False) -> NDArray[np.float64]:
        """The column in its wanted unit. Empty cells, where allowed, are NaN."""
        cells = self._numerals[name]
        for row in (row for row, numeral in enumerate(cells) if not numeral):
            cell = self._cells[name][row]
            if not (allow_empty and cell.casefold() in _NO_VALUE):
                raise self.error(name, row, "is not a number" if cell else "is empty")
        self._check_decimal_mark(name)
        values = np.array([float(cell.replace(",", ".") or "nan") for cell in cells]) * self._factors[name]
        if np.isinf(values).any():
            raise self.error(name, int(np.isinf(values).argmax()), "is too large")
        return values

    def error(self, name: str, row: int, complaint: str) -> InputError:
        """An error that names the line, the column and the value."""
        cell = self._cells[name][row]
        value = f" {cell[:40]!r}" if cell else ""
        return InputError(f"Line {self.lines[row]}: {name}{value} {complaint}.")

    @cached_property
    def _numerals(self) -> dict[str, list[str]]:
        """Each cell as a number with at most a decimal mark, or "" if it is none."""
        return {
            name: [cell if _NUMBER.fullmatch(cell) else _ungrouped(cell) for cell in cells]
            for name, cells in self._cells.items()
        }

    def _check_decimal_mark(self, name: str) -> None:
        """Refuses 1,234 unless the delimiter or the other numbers show that its mark is the decimal one."""
        cells, usual = self._numerals[name], "," if self._delimiter == ";" else "."
        for mark, other in (".,", ",."):
            row = next(
                (r for r, cell in enumerate(cells) if mark in cell and _MAYBE_THOUSANDS.fullmatch(cell)), None
            )
            if (
                row is not None
                and not self._shows_decimal(mark)
                and (mark != usual or self._shows_decimal(other))
            ):
                advice = f"Write decimals with {other!r}, and no thousands separators"
                raise self.error(
                    name, row, f"is ambiguous: {mark!r} may mark decimals or thousands. {advice}"
                )

    def _shows_decimal(self, mark: str) -> bool:
        return any(
            mark in cell and not _MAYBE_THOUSANDS.fullmatch(cell)
            for cells in self._numerals.values()
            for cell in cells
        )


def read_table(data: bytes, required: Sequence[str | Column], optional: Sequence[str | Column] = ()) -> Table:
    """The header is the first row that names all the required columns. Empty rows are skipped."""
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError("This is a spreadsheet workbook. Save the sheet as CSV.")
    text = data.decode(json.detect_encoding(data), errors="replace")
    columns = [Column(column) if isinstance(column, str) else column for column in (*required, *optional)]
    delimiter, header_row = _find_header(text, columns[: len(required)])
    rows = _rows(text + _END, delimiter)
    title = tuple(" ".join(filter(None, cells)) for _, cells in islice(rows, header_row))
    header_line, header = next(rows)
    places = _place_columns(header, header_line, columns)

    lines, body = [], []
    unnamed = [place for place, cell in enumerate(header) if not cell and any(header[:place])]
    for line, cells in rows:
        if cells[0] == "#" or cells[0].startswith("# "):
            continue
        cells += [""] * (len(header) - len(cells))
        if any(cells[len(header) :]) or any(_NUMBER.fullmatch(cells[place]) for place in unnamed):
            advice = " With decimal commas, separate the columns by semicolons." if delimiter == "," else ""
            raise InputError(f"Line {line} has more values than the header has names.{advice}")
        lines.append(line)
        body.append(cells)
        if len(body) > MAX_ROWS:
            raise InputError(f"The table has more than {MAX_ROWS:,} rows, which is the limit.")
    if body and _gives_units(body[0], header, places):
        header = [f"{name} {unit}".strip(" -") for name, unit in zip(header, body.pop(0), strict=False)]
        del lines[0]
    if not body:
        raise InputError(f"The table has no rows below its header on line {header_line}.")
    return Table(
        lines=tuple(lines),
        title=title,
        unused=tuple(cell for place, cell in enumerate(header) if cell and place not in places.values()),
        units={column.name: column.unit_in(header[place]) or "" for column, place in places.items()},
        _cells={column.name: [cells[place] for cells in body] for column, place in places.items()},
        _factors={column.name: column.factor(header[place]) for column, place in places.items()},
        _delimiter=delimiter,
    )


def _ungrouped(cell: str) -> str:
    cell = cell.replace("−", "-")
    if _NUMBER.fullmatch(cell):
        return cell
    return cell.replace(grouped[1], "") if (grouped := _GROUPED.fullmatch(cell)) else ""


def _gives_units(cells: list[str], header: list[str], places: dict[Column, int]) -> bool:
    """Instruments and Origin put the units in a row of their own."""
    return not any(map(_NUMBER.fullmatch, cells)) and all(
        column.unit_in(f"{header[place]} {cells[place]}"[:200]) is not None
        for column, place in places.items()
    )


def _rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if cells and cells[-1].endswith(_END):
                raise InputError(f"Line {line} opens a quotation mark that is never closed.")
            if any(cells := [cell.strip() for cell in cells]):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"Line {line} cannot be read as part of a table: {error}.") from error


def _find_header(text: str, required: Sequence[Column]) -> tuple[str, int]:
    """The delimiter, and how many rows stand above the header."""
    candidates = []
    for delimiter in _DELIMITERS:
        rows = [
            cells[:_MAX_COLUMNS] for _, cells in islice(_rows(text[:100_000], delimiter), _HEADER_WITHIN_ROWS)
        ]
        for row, cells in enumerate(rows):
            if delimiter == " " and cells[0] == "#":  # it would shift every name by one column
                continue
            missing = [c.name for c in required if all(c.unit_in(cell[:200]) is None for cell in cells)]
            # A title may mention the columns too, but no numbers follow it.
            numbers_follow = any(
                _NUMBER.fullmatch(cell) for below in rows[row + 1 : row + 2] for cell in below
            )
            rank = (len(missing), not numbers_follow, delimiter == " ", row, -len(cells))
            candidates.append((rank, delimiter, row, missing, cells))
    if not candidates:
        raise InputError("The table is empty.")
    _, delimiter, row, missing, cells = min(candidates)
    if missing:
        raise InputError(
            f"The table has no column called {' or '.join(map(repr, missing))}. It needs a header row that "
            f"names {', '.join(column.name for column in required)}; found {delimiter.join(cells)[:80]!r}."
        )
    return delimiter, row


def _place_columns(header: list[str], line: int, columns: Sequence[Column]) -> dict[Column, int]:
    if len(header) > _MAX_COLUMNS:
        raise InputError(f"The table has more than {_MAX_COLUMNS} columns, which is the limit.")
    names = {column.name for column in columns}
    places = {}
    for column in columns:
        # A header that is spelt exactly like another wanted column belongs to that one.
        found = [
            place
            for place, cell in enumerate(header)
            if (cell == column.name or cell not in names) and column.unit_in(cell[:200]) is not None
        ]
        if len(found) > 1:
            first, second = (header[place] for place in found[:2])
            raise InputError(f"Line {line}: both {first!r} and {second!r} name {column.name}. Keep one.")
        if found:
            places[column] = found[0]
    return places
