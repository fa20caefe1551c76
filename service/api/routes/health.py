from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel
from sqlalchemy import select

from service.api.common import TheLab
from service.lab.queue import worker_alive
from service.storage.tables import PrinterRow

router = APIRouter(tags=["health"])


class Health(BaseModel):
    status: Literal["ok", "degraded"]
    dead_workers: list[str]


@router.get("/health")
def health(lab: TheLab) -> Health:
    """Needs no token. `degraded` if a printer has no living worker; 503 if the database is unavailable."""
    with lab.db.read() as session:
        printers = session.scalars(select(PrinterRow).where(PrinterRow.name.in_(lab.settings.printers)))
        dead = sorted(printer.name for printer in printers if not worker_alive(printer))
    return Health(status="degraded" if dead else "ok", dead_workers=dead)
