"""What a worker does for an operator's commands. Each takes the station and the row's arguments."""

from collections.abc import Callable

from drivers.gcode import LimitError, push
from service.commissioning import bias, doctor, marks, rehearsal, zeroing
from service.commissioning.printing import require_ink
from service.errors import ConflictError, InputError
from service.lab.printers import claim_cell
from service.lab.requests import Jog, PurgeRequest
from service.printer.profile import Profile
from service.storage.database import put_blob
from service.storage.tables import Json
from service.worker.station import Station


def home(station: Station, arguments: Json) -> Json:
    station.home()
    return {}


def jog(station: Station, arguments: Json) -> Json:
    printer = station.printer
    to_mm = jog_target_mm(printer.profile, Jog.model_validate(arguments))
    if not printer.homed:
        raise ConflictError(f"{station.name} does not know where it is. Home it first.")
    printer.jog(*to_mm)
    return dict(zip(("x_mm", "y_mm", "z_mm"), to_mm, strict=True))


def jog_target_mm(profile: Profile, to: Jog) -> tuple[float, float, float]:
    """Raises if it lies past a limit."""
    z_mm = profile.machine.safe_z_mm if to.z_mm is None else to.z_mm
    try:
        profile.machine.check_point(to.x_mm, to.y_mm, z_mm)
    except LimitError as error:
        raise InputError(str(error)) from error
    if (
        z_mm < (surface_mm := round(profile.surface_z_mm(to.x_mm, to.y_mm), 3))
        and profile.calibration.zero_basis
    ):
        raise InputError(
            f"Z = {z_mm:g} mm is below the substrate, which was zeroed at {surface_mm:g} mm there."
        )
    return to.x_mm, to.y_mm, z_mm


def purge(station: Station, arguments: Json) -> Json:
    station.connect()
    printer = station.printer
    program = push(printer.profile.machine, PurgeRequest.model_validate(arguments).volume_ul)
    require_ink(station, program)
    over_mm, jogged_to_mm = printer.over_mm, printer.jogged_to_mm
    if over_mm:
        _claim_puddle(station, *over_mm, program.ink_ul)
    station.spend(program)
    printer.over_mm, printer.jogged_to_mm = over_mm, jogged_to_mm
    return {"volume_ul": program.ink_ul}


def _claim_puddle(station: Station, x: float, y: float, volume_ul: float) -> None:
    """Keeps prints away from ink that is purged over the print area."""
    reach = station.settings.cell_margin_mm + 1.5 * volume_ul ** (1 / 3)  # twice a hemisphere's radius
    x0, y0, x1, y1 = station.settings.print_area_mm
    if x0 - reach < x < x1 + reach and y0 - reach < y < y1 + reach:
        with station.change() as (session, row):
            claim_cell(session, row, (x - reach, y - reach, x + reach, y + reach))


def snapshot(station: Station, arguments: Json) -> Json:
    photo = station.look()
    with station.change() as (session, row):
        row.last_photo = put_blob(session, photo.data)
    return {"blob": row.last_photo}


OPERATIONS: dict[str, Callable[[Station, Json], Json]] = {
    "home": home,
    "jog": jog,
    "purge": purge,
    "snapshot": snapshot,
    "doctor": doctor.examine,
    "rehearse": rehearsal.rehearse,
    "zeroing_start": zeroing.start_zeroing,
    "zeroing_step": zeroing.step_zeroing,
    "zeroing_touch": zeroing.touch,
    "zeroing_cancel": zeroing.cancel_zeroing,
    "calibrate_bed": marks.calibrate_by_marks,
    "print_line": bias.print_line,
    "calibrate_bias": bias.calibrate_bias,
}
