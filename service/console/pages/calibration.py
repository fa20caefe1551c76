"""Setting a printer up. What a check or step gave is read from its command, so it outlasts a reload."""

from fastapi import Response
from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from service.api.common import TheLab
from service.commissioning.calibrations import calibration_view
from service.console.pages.drafts import offered_shapes
from service.console.pages.printers import printer_card
from service.console.rendering import SignedIn, page_router
from service.lab.commands import MOTIONLESS
from service.lab.events import events_of
from service.printer.printer import Zeroing
from service.storage.states import CommandState
from service.storage.tables import CalibrationRow, CommandRow, EventRow
from vision.calibration import Board

router = page_router()

_HISTORY = 8
_ZEROING = ("zeroing_start", "zeroing_step", "zeroing_touch")


@router.get("/calibration")
def calibration(lab: TheLab, screen: SignedIn, printer: str | None = None) -> Response:
    name = printer or next(iter(lab.settings.printers))
    settings, view = lab.settings.printer(name), calibration_view(lab, name)
    steps = select(CalibrationRow).filter_by(printer=name).order_by(CalibrationRow.id.desc())
    with lab.db.read() as session:
        return screen.page(
            session,
            "calibration.html",
            card=printer_card(lab, session, name),
            settings=settings,
            calibration=view,
            found={finding.check: finding for finding in view.findings},
            zeroing=_zeroing_under_way(session, name),
            last={
                kind: session.scalar(_last_done(name).filter_by(kind=kind))
                for kind in ("doctor", "print_line", "rehearse")
            },
            board=Board.model_validate({}),
            shapes=offered_shapes(session),
            history=session.scalars(steps.limit(_HISTORY)).all(),
        )


def _last_done(printer: str) -> Select[CommandRow]:
    done = select(CommandRow).filter_by(printer=printer, state=CommandState.DONE)
    return done.order_by(CommandRow.id.desc()).limit(1)


def _zeroing_under_way(session: Session, printer: str) -> Zeroing | None:
    """Any other move ends it. The worker has the last word, and refuses a step that comes too late."""
    last = session.scalar(_last_done(printer).where(CommandRow.kind.not_in(MOTIONLESS)))
    if last is None or last.kind not in _ZEROING or last.result["done"]:
        return None
    ended = events_of(printer).where(EventRow.kind.in_(("printer.held", "campaign.running")))
    if session.scalar(ended.where(EventRow.created_at > last.created_at).limit(1)):
        return None
    return Zeroing.model_validate(last.result)
