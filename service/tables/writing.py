"""Writes CSV that a spreadsheet opens without running any of it."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

import numpy as np

# Spreadsheets in much of Europe start a new cell at a semicolon too.
_FORMULA_START = re.compile(r"(?:^|(?<=;))(?=[\s\"]*[=+\-@])|^(?=[\t\r])")
_SIGNED_NUMBER = re.compile(r"[+-]\d+(\.\d+)?([eE][+-]?\d+)?")


def write_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """None and NaN become empty cells, and text that looks like a formula gets an apostrophe."""
    output = io.StringIO()
    csv.writer(output).writerows(map(_cell, row) for row in (header, *rows))
    return output.getvalue()


def _cell(value: object) -> str:
    if value is None or (isinstance(value, float | np.floating) and not np.isfinite(value)):
        return ""
    text = str(value)
    return text if _SIGNED_NUMBER.fullmatch(text) else _FORMULA_START.sub("'", text)
