"""Comparing one database with another."""

from sqlalchemy import select

from service.storage.tables import Base


def contents(db):
    """Every row, by table."""
    with db.snapshot() as connection:
        return {
            table.name: [
                dict(row) for row in connection.execute(select(table).order_by(*table.primary_key)).mappings()
            ]
            for table in Base.metadata.sorted_tables
        }
