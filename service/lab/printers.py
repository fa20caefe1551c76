"""A printer's stored state: its set-up, calibration, bed map and ink ledger."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from service.lab.lab import Lab
from service.printer.profile import Calibration, Detected, Profile
from service.settings import PrinterSettings, Rectangle
from service.storage.database import insert_if_absent
from service.storage.tables import CalibrationRow, CellRow, LoadRow, PrinterRow, SetupRow

_RESERVE = 0.02  # of a syringe stays in it, so that the plunger never meets the end


def current_load(session: Session, printer: str) -> LoadRow:
    return session.scalars(
        select(LoadRow).where(LoadRow.printer == printer).order_by(LoadRow.id.desc()).limit(1)
    ).one()


def usable_ul(left_ul: float, settings: PrinterSettings) -> float:
    return max(0.0, left_ul - _RESERVE * 1000 * settings.syringe_ml)


def used_cells(session: Session, printer: PrinterRow) -> list[Rectangle]:
    corners = select(CellRow.x0_mm, CellRow.y0_mm, CellRow.x1_mm, CellRow.y1_mm)
    rows = session.execute(corners.where(CellRow.printer == printer.name, CellRow.bed == printer.bed))
    return [(x0, y0, x1, y1) for x0, y0, x1, y1 in rows]


def claim_cell(session: Session, printer: PrinterRow, cell_mm: Rectangle) -> CellRow:
    x0, y0, x1, y1 = cell_mm
    cell = CellRow(printer=printer.name, bed=printer.bed, x0_mm=x0, y0_mm=y0, x1_mm=x1, y1_mm=y1)
    session.add(cell)
    session.flush()
    return cell


def current_calibration(session: Session, printer: str) -> CalibrationRow | None:
    newest = (
        select(CalibrationRow).where(CalibrationRow.printer == printer).order_by(CalibrationRow.id.desc())
    )
    return session.scalar(newest.limit(1))


def stored_profile(lab: Lab, session: Session, printer: str) -> Profile:
    """The printer as its worker last found it."""
    settings = lab.settings.printer(printer)
    calibration = current_calibration(session, printer)
    return Profile(
        settings,
        Detected.model_validate(session.get_one(PrinterRow, printer).detected),
        Calibration.model_validate(calibration.data if calibration else {}),
    )


def setup_fields(printer: str, settings: PrinterSettings) -> dict[str, str | float | bool]:
    return {
        "printer": printer,
        "tip": settings.tip,
        "syringe_bore_mm": settings.syringe_bore_mm,
        "standoff_mm": settings.standoff_mm,
        "substrate": settings.substrate,
        "simulated": settings.simulated,
    }


def setup_of(session: Session, printer: str, settings: PrinterSettings) -> SetupRow:
    """The printer's set-up, for readers. One that was never printed with has no row, and the id 0."""
    fields = setup_fields(printer, settings)
    return session.scalar(select(SetupRow).filter_by(**fields)) or SetupRow(id=0, **fields)


def ensure_setup(session: Session, fields: dict[str, str | float | bool]) -> SetupRow:
    """The set-up with these fields, stored if it is new."""
    query = select(SetupRow).filter_by(**fields)
    if session.scalar(query) is None:
        insert_if_absent(session, SetupRow, **fields)
    return session.scalars(query).one()
