"""The one reader and the one writer for every table that enters or leaves the product."""

from service.tables.headers import MM_PER_UNIT, Column
from service.tables.reading import MAX_ROWS, Table, read_table
from service.tables.writing import write_csv

__all__ = ["MAX_ROWS", "MM_PER_UNIT", "Column", "Table", "read_table", "write_csv"]
