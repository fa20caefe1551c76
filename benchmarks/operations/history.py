"""A lab with a long past, made by copying the rows of a short campaign."""

from typing import Any

from sqlalchemy import Column, Connection, Table, func, select, text, update

from benchmarks.operations.site import HAIRPIN
from service.lab.lab import Lab
from service.storage.database import advance_counters
from service.storage.tables import Base, PrinterRow
from service.worker.hosts import worker_thread
from service.worker.worker import Worker
from tests.support.labs import add_shape, queue_campaign, settled

_OF_EPISODES = ("cells", "models", "episodes", "photos", "scorings", "events")


def print_twice(lab: Lab) -> None:
    """Two real episodes, and the model that planned the second."""
    with worker_thread(Worker(lab, "sim")):
        settled(lab, queue_campaign(lab, shape_id=add_shape(lab, HAIRPIN), planner="flow"))


def multiply(lab: Lab, episode_doublings: int, campaign_doublings: int) -> None:
    """Photos and G-code are named by their content, so the copies share them."""
    with lab.db.write() as session:
        connection = session.connection()
        for _ in range(episode_doublings):
            _double(connection, _OF_EPISODES)
        for _ in range(campaign_doublings):
            _double(connection, ("campaigns", *_OF_EPISODES))
        advance_counters(connection)
        connection.execute(update(PrinterRow).values(bed=PrinterRow.bed + 1))
        if not lab.db.is_sqlite:
            connection.execute(text("ANALYZE"))  # as autovacuum would have long ago


def _double(connection: Connection, names: tuple[str, ...]) -> None:
    tables = [Base.metadata.tables[name] for name in names]
    last = {table: connection.scalar(select(func.max(table.c.id))) for table in tables}

    def copied(column: Column[Any]) -> Any:
        if column.name == "number" and "campaigns" not in names:
            return column + connection.scalar(select(func.max(column)))
        named: list[Table] = [key.column.table for key in column.foreign_keys]
        table = column.table if column.name == "id" else next(iter(named), None)
        return column + last[table] if table in last else column

    for table in tables:
        connection.execute(table.insert().from_select(list(table.c), select(*map(copied, table.c))))
