"""Prometheus metrics. They are read from the database, so every server gives those of every worker."""

from collections.abc import Iterator
from dataclasses import dataclass

from fastapi import APIRouter, Response
from prometheus_client import (
    CONTENT_TYPE_PLAIN_0_0_4,
    CollectorRegistry,
    Metric,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from service.api.access import VIEWER
from service.api.common import TheLab, gives
from service.lab.printers import current_load
from service.lab.queue import worker_alive
from service.storage.states import CampaignState, EpisodeState, Hold
from service.storage.tables import CampaignRow, EpisodeRow, PrinterRow

router = APIRouter(tags=["health"], dependencies=[VIEWER])


@router.get("/metrics", **gives("text/plain"))
def metrics(lab: TheLab) -> Response:
    """For Prometheus."""
    registry = CollectorRegistry(auto_describe=False)
    ProcessCollector(registry=registry)
    with lab.db.read() as session:
        registry.register(_LabCollector(session, list(lab.settings.printers)))
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)


@dataclass(eq=False)
class _LabCollector(Collector):
    session: Session
    printers: list[str]

    def collect(self) -> Iterator[Metric]:
        yield from self._printers()
        yield from self._counts()

    def _printers(self) -> list[Metric]:
        up = _gauge("worker_up", "1 while the printer's worker is alive.")
        offline = _gauge("printer_offline", "1 while its port or camera cannot be opened.")
        held = _gauge("printer_held", "1 while it waits for an operator for this reason.", "reason")
        left = _gauge("ink_left_milliliters", "In its syringe, by the ledger.")
        flowed = _gauge("last_ink_timestamp_seconds", "When a print was last seen to lay ink.")
        error = _gauge("width_error_millimeters", "RMS width error of the running campaign's latest print.")
        for name in self.printers:
            printer = self.session.get_one(PrinterRow, name)
            up.add_metric([name], worker_alive(printer))
            offline.add_metric([name], printer.offline is not None)
            for reason in Hold:
                held.add_metric([name, reason.value], printer.hold == reason)
            left.add_metric([name], current_load(self.session, name).left_ul / 1000)
            if printer.flowed_at:
                flowed.add_metric([name], printer.flowed_at.timestamp())
            running = select(CampaignRow.error_mm).filter_by(printer=name, state=CampaignState.RUNNING)
            if (error_mm := self.session.scalar(running)) is not None:
                error.add_metric([name], error_mm)
        return [up, offline, held, left, flowed, error]

    def _counts(self) -> list[Metric]:
        """Every state has a series from the start, since an alert cannot see one rise from nothing."""
        families: list[Metric] = []
        for table, states in ((CampaignRow, CampaignState), (EpisodeRow, EpisodeState)):
            keys = (CampaignRow.printer, table.state)
            query = select(*keys, func.count()).select_from(table).group_by(*keys)
            rows = self.session.execute(query if table is CampaignRow else query.join(CampaignRow))
            counts = {(printer, state): count for printer, state, count in rows}
            gauge = _gauge(table.__tablename__, "How many are in this state.", "state")
            for name in self.printers:
                for state in states:
                    gauge.add_metric([name, state.value], counts.get((name, state), 0))
            families.append(gauge)
        ink = CounterMetricFamily("beadloop_ink_printed_milliliters", "By campaigns.", labels=["printer"])
        totals = select(CampaignRow.printer, func.sum(CampaignRow.ink_ul)).group_by(CampaignRow.printer)
        printed_ul = dict(self.session.execute(totals).all())
        for name in self.printers:
            ink.add_metric([name], printed_ul.get(name, 0) / 1000)
        return [*families, ink]


def _gauge(name: str, meaning: str, *labels: str) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"beadloop_{name}", meaning, labels=["printer", *labels])
