from typing import Annotated

from fastapi import APIRouter, Form, Query, Response, UploadFile
from sqlalchemy import select

from drivers.cameras import list_cameras
from service.api.access import VIEWER, Operator
from service.api.common import KnownPrinter, Page, Paging, TheLab, download, gives
from service.commissioning.bias import PrintedLine
from service.commissioning.calibrations import (
    CalibrationEntry,
    CalibrationView,
    calibration_view,
    forget_calibration,
)
from service.commissioning.doctor import Diagnosis
from service.commissioning.lens import calibrate_lens_of
from service.commissioning.rehearsal import Rehearsal
from service.commissioning.requests import (
    BiasRequest,
    DoctorRequest,
    LineRequest,
    MarksRequest,
    RehearsalRequest,
    ZeroingRequest,
    ZeroingStep,
)
from service.lab.commands import command
from service.lab.requests import Request
from service.printer.printer import Zeroing
from service.storage.tables import CalibrationRow, Json
from vision.calibration import Board, board_file

router = APIRouter(tags=["setting up a printer"], dependencies=[VIEWER])


class BoardPhotos(Board):
    photos: list[UploadFile]


def _arguments(request: Request | None) -> Json:
    return request.model_dump() if request else {}


@router.get("/cameras")
def cameras(caller: Operator) -> list[str]:
    """The stable paths of the cameras on the server's host, if that runs Linux."""
    return list_cameras()


@router.post("/printers/{name}/doctor")
def doctor(lab: TheLab, caller: Operator, name: KnownPrinter, bead: DoctorRequest | None = None) -> Diagnosis:
    """Checks port, firmware, camera and calibration, and says how to mend what is wrong. Nothing moves."""
    return Diagnosis.model_validate(command(lab, name, "doctor", _arguments(bead), caller.name))


@router.post("/printers/{name}/rehearsal")
def rehearse(lab: TheLab, caller: Operator, name: KnownPrinter, shape: RehearsalRequest) -> Rehearsal:
    """Homes, and traces a shape at travel height with no ink."""
    return Rehearsal.model_validate(command(lab, name, "rehearse", _arguments(shape), caller.name))


@router.post("/printers/{name}/zeroing")
def start_zeroing(
    lab: TheLab, caller: Operator, name: KnownPrinter, how: ZeroingRequest | None = None
) -> Zeroing:
    """Homes, and holds the tip above the first point. Step it down onto the gauge, then post `touch`."""
    return Zeroing.model_validate(command(lab, name, "zeroing_start", _arguments(how), caller.name))


@router.post("/printers/{name}/zeroing/step")
def step_zeroing(lab: TheLab, caller: Operator, name: KnownPrinter, step: ZeroingStep) -> Zeroing:
    return Zeroing.model_validate(command(lab, name, "zeroing_step", _arguments(step), caller.name))


@router.post("/printers/{name}/zeroing/touch")
def touch_zeroing(lab: TheLab, caller: Operator, name: KnownPrinter) -> Zeroing:
    """The tip is on the gauge. It goes on to the next point; after the last, the bed's plane is stored."""
    return Zeroing.model_validate(command(lab, name, "zeroing_touch", {}, caller.name))


@router.post("/printers/{name}/zeroing/cancel", status_code=204)
def cancel_zeroing(lab: TheLab, caller: Operator, name: KnownPrinter) -> None:
    """Lifts the tip, and keeps the earlier zero."""
    command(lab, name, "zeroing_cancel", {}, caller.name)


@router.get("/calibration/board", **gives("application/pdf"))
def calibration_board(board: Annotated[Board, Query()]) -> Response:
    """The ChArUco board, true to size when printed at 100%."""
    return download(board_file(board), "application/pdf", "charuco.pdf")


@router.get("/printers/{name}/calibration")
def show_calibration(lab: TheLab, name: KnownPrinter) -> CalibrationView:
    return calibration_view(lab, name)


@router.delete("/printers/{name}/calibration")
def delete_calibration(lab: TheLab, caller: Operator, name: KnownPrinter) -> CalibrationView:
    """Goes back to the heights and the camera of lab.toml."""
    return forget_calibration(lab, name, caller.name)


@router.get("/printers/{name}/calibrations")
def list_calibrations(lab: TheLab, name: KnownPrinter, paging: Paging) -> Page[CalibrationEntry]:
    """Every step that was stored, newest first."""
    with lab.db.read() as session:
        query = select(CalibrationRow).filter_by(printer=name)
        return paging.page(session, query, CalibrationRow, CalibrationEntry.model_validate, newest_first=True)


@router.post("/printers/{name}/calibration/lens")
def calibrate_lens(
    lab: TheLab,
    caller: Operator,
    name: KnownPrinter,
    board: Annotated[BoardPhotos, Form(media_type="multipart/form-data")],
) -> CalibrationView:
    """From 3 to 40 photos of the board. It takes effect with the next calibration of the bed."""
    photos = ((photo.filename or "A photo", photo.file.read()) for photo in board.photos)
    return calibrate_lens_of(lab, name, photos, board, caller.name)


@router.post("/printers/{name}/calibration/bed")
def calibrate_bed(
    lab: TheLab, caller: Operator, name: KnownPrinter, marks: MarksRequest | None = None
) -> CalibrationView:
    """Homes, prints marks, and finds from them the camera's scale, skew and offset from the nozzle."""
    command(lab, name, "calibrate_bed", _arguments(marks), caller.name)
    return calibration_view(lab, name)


@router.post("/printers/{name}/calibration/line")
def print_line(
    lab: TheLab, caller: Operator, name: KnownPrinter, line: LineRequest | None = None
) -> PrintedLine:
    """Homes, and prints a line to be measured by other means for `bias`."""
    return PrintedLine.model_validate(command(lab, name, "print_line", _arguments(line), caller.name))


@router.post("/printers/{name}/calibration/bias")
def calibrate_bias(lab: TheLab, caller: Operator, name: KnownPrinter, known: BiasRequest) -> CalibrationView:
    """Corrects all later widths by what the camera gets wrong on a line of known width."""
    command(lab, name, "calibrate_bias", _arguments(known), caller.name)
    return calibration_view(lab, name)
