import asyncio

from fastapi import APIRouter, Response

from drivers.link import PortInfo, list_ports
from service.api.access import VIEWER, Anyone, Operator
from service.api.common import KnownPrinter, TheLab, gives, photo_reply
from service.errors import NotFoundError
from service.lab.commands import command
from service.lab.holds import confirm
from service.lab.requests import Confirmation, Jog, PurgeRequest
from service.lab.stops import StopReport, emergency_stop
from service.lab.views import PrinterView, printer_view
from service.storage.database import read_blob
from service.storage.tables import PrinterRow

router = APIRouter(tags=["printers"])


@router.get("/printers", dependencies=[VIEWER])
def list_printers(lab: TheLab) -> list[PrinterView]:
    with lab.db.read() as session:
        return [printer_view(lab, session, name) for name in lab.settings.printers]


@router.get("/printers/{name}", dependencies=[VIEWER])
def show_printer(lab: TheLab, name: KnownPrinter) -> PrinterView:
    with lab.db.read() as session:
        return printer_view(lab, session, name)


@router.post("/printers/{name}/emergency-stop")
async def stop_printer(lab: TheLab, caller: Anyone, name: KnownPrinter) -> StopReport:
    """Sends M112 at once, and holds the printer until it is confirmed. Any valid token may do this."""
    return await asyncio.to_thread(emergency_stop, lab, name, caller.name)


@router.post("/printers/{name}/confirm")
def confirm_printer(
    lab: TheLab, caller: Operator, name: KnownPrinter, done: Confirmation | None = None
) -> PrinterView:
    """The operator's go-ahead. A waiting campaign then homes the printer and goes on."""
    confirm(lab, name, done or Confirmation(), caller.name)
    return show_printer(lab, name)


@router.post("/printers/{name}/home")
def home_printer(lab: TheLab, caller: Operator, name: KnownPrinter) -> PrinterView:
    command(lab, name, "home", {}, caller.name)
    return show_printer(lab, name)


@router.post("/printers/{name}/jog")
def jog_printer(lab: TheLab, caller: Operator, name: KnownPrinter, to: Jog) -> Jog:
    return Jog.model_validate(command(lab, name, "jog", to.model_dump(), caller.name))


@router.post("/printers/{name}/purge")
def purge_printer(
    lab: TheLab, caller: Operator, name: KnownPrinter, amount: PurgeRequest
) -> dict[str, float]:
    return command(lab, name, "purge", amount.model_dump(), caller.name)


@router.post("/printers/{name}/snapshot", **gives("image/*"))
def take_snapshot(lab: TheLab, caller: Operator, name: KnownPrinter) -> Response:
    command(lab, name, "snapshot", {}, caller.name)
    return last_photo(lab, name)


@router.get("/printers/{name}/photo", dependencies=[VIEWER], **gives("image/*"))
def last_photo(lab: TheLab, name: KnownPrinter) -> Response:
    with lab.db.read() as session:
        if (digest := session.get_one(PrinterRow, name).last_photo) is None:
            raise NotFoundError(f"{name} has not taken a photo yet.")
        return photo_reply(read_blob(session, digest))


@router.get("/ports")
def serial_ports(caller: Operator) -> list[PortInfo]:
    """The serial ports of the server's host."""
    return list_ports()
