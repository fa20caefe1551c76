from dataclasses import dataclass

from fastapi import Response
from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from service.api.common import KnownPrinter, TheLab
from service.console.rendering import SignedIn, page_router
from service.lab.events import events_of
from service.lab.lab import Lab
from service.lab.queue import queue_of
from service.lab.views import PrinterView, printer_view
from service.storage.states import MOTION_HOLDS
from service.storage.tables import CampaignRow, EventRow, PrinterRow

router = page_router()

_RECENT = 8
_TOO_FINE = ("episode.printing", "episode.printed", "printer.zeroing_step")


@dataclass(frozen=True)
class PrinterCard:
    view: PrinterView
    queue: list[CampaignRow]
    photo: str | None  # its digest, which gives each photo an address of its own
    position_lost: bool


def printer_card(lab: Lab, session: Session, name: str) -> PrinterCard:
    view, photo = printer_view(lab, session, name), session.get_one(PrinterRow, name).last_photo
    return PrinterCard(view, queue_of(session, name, _RECENT), photo, view.hold in MOTION_HOLDS)


def recent(session: Session, events: Select[EventRow]) -> list[EventRow]:
    worth_reading = events.where(EventRow.kind.not_in(_TOO_FINE))
    return list(session.scalars(worth_reading.order_by(EventRow.id.desc()).limit(_RECENT)))


@router.get("/")
def all_printers(lab: TheLab, screen: SignedIn) -> Response:
    with lab.db.read() as session:
        return screen.page(
            session,
            "printers.html",
            cards=[printer_card(lab, session, name) for name in lab.settings.printers],
            campaigns=session.scalars(select(CampaignRow).order_by(CampaignRow.id.desc()).limit(5)).all(),
        )


@router.get("/printers/{name}")
def one_printer(lab: TheLab, screen: SignedIn, name: KnownPrinter) -> Response:
    with lab.db.read() as session:
        return screen.page(
            session,
            "printer.html",
            card=printer_card(lab, session, name),
            settings=lab.settings.printer(name),
            events=recent(session, events_of(name)),
        )
