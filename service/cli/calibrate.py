"""`beadloop calibrate` and its steps."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Annotated

import typer

from service.cli.options import TERMINAL, ConfigOption, JsonOption, PrinterOption, lab_and_printer, say
from service.errors import ConflictError, InputError
lazy from service.commissioning.bias import PrintedLine
lazy from service.commissioning.calibrations import CalibrationView, calibration_view, forget_calibration
lazy from service.commissioning.desk import Desk, open_desk
lazy from service.commissioning.findings import Finding
lazy from service.commissioning.lens import MAX_PHOTOS, calibrate_lens_of
lazy from service.commissioning.requests import (
    BiasRequest,
    LineRequest,
    MarksRequest,
    ZeroingRequest,
    ZeroingStep,
)
lazy from service.printer.printer import Zeroing
lazy from vision.calibration import Board, board_file

calibrate = typer.Typer(name="calibrate")

_BOARD = "The board, if it is not the default one"
Columns = Annotated[int | None, typer.Option(metavar="N", help="Squares across.", rich_help_panel=_BOARD)]
Rows = Annotated[int | None, typer.Option(metavar="N", help="Squares down.", rich_help_panel=_BOARD)]
Square = Annotated[float | None, typer.Option("--square", metavar="MM", rich_help_panel=_BOARD)]
Marker = Annotated[float | None, typer.Option("--marker", metavar="MM", rich_help_panel=_BOARD)]
Dictionary = Annotated[str | None, typer.Option(help="Such as DICT_6X6_250.", rich_help_panel=_BOARD)]
Width = Annotated[float | None, typer.Option("--width", metavar="MM", help="Of the bead.")]
Speed = Annotated[float | None, typer.Option("--speed", metavar="MM_S", help="5 by default.")]

_ZEROING_KEYS = """\
Lay the gauge under the tip, and lower the tip until the gauge just drags.
  0.1    lowers it by that many mm, at most 1; Enter alone repeats the last step
  +0.1   raises it
  t      it touches: go on to the next point
  q      give up"""


def desk_at(config: Path | None, printer: str | None) -> AbstractContextManager[Desk]:
    return open_desk(*lab_and_printer(config, printer), TERMINAL)


def show_findings(findings: Iterable[Finding]) -> None:
    colours = {"ok": "green", "warning": "yellow", "problem": "red", "unknown": None}
    for finding in findings:
        status = typer.style(f"{finding.status:8}", fg=colours[finding.status])
        typer.echo(f"{status} {finding.check:15} {finding.found}")
        if finding.mend:
            typer.echo(f"{'':24} -> {finding.mend}")


@calibrate.callback(invoke_without_command=True)
def status(
    context: typer.Context,
    config: ConfigOption = None,
    printer: PrinterOption = None,
    as_json: JsonOption = False,
) -> None:
    """Calibrate a printer: zero, lens, bed, line, bias, in that order. Alone, it shows what is left to do."""
    if context.invoked_subcommand is None:
        _show(calibration_view(*lab_and_printer(config, printer)), as_json)
    elif config or printer or as_json:
        raise InputError(f"Put the options after `{context.invoked_subcommand}`.")


@calibrate.command()
def zero(
    config: ConfigOption = None,
    printer: PrinterOption = None,
    gauge_mm: Annotated[
        float, typer.Option("--gauge", metavar="MM", help="Its thickness; office paper is 0.1.")
    ] = 0.1,
    points: Annotated[
        list[str] | None,
        typer.Option("--point", metavar="X,Y", help="Three or more, in place of the print area's corners."),
    ] = None,
) -> None:
    """Home, and zero the tip at several points, so that prints follow a tilted bed."""
    points_mm = [_place(point) for point in points] if points else None
    request = ZeroingRequest.model_validate({"gauge_mm": gauge_mm, "points_mm": points_mm})
    with desk_at(config, printer) as desk:
        zeroing = Zeroing.model_validate(desk.ask("zeroing_start", request))
        say(_ZEROING_KEYS)
        try:
            while not zeroing.done:
                _lower_onto_gauge(desk, zeroing)
                zeroing = Zeroing.model_validate(desk.ask("zeroing_touch"))
        except typer.Abort:
            desk.ask("zeroing_cancel")
            raise
    _show(calibration_view(desk.lab, desk.printer), as_json=False)


def _lower_onto_gauge(desk: Desk, zeroing: Zeroing) -> None:
    index, z_mm, last_step = len(zeroing.touched_mm), zeroing.z_mm, "0.1"
    place = "Point {} of {} (X {:g}, Y {:g})".format(
        index + 1, len(zeroing.points_mm), *zeroing.points_mm[index]
    )
    while True:
        answer = typer.prompt(f"{place}, Z {z_mm:.3f}", last_step, err=True).strip().lower()
        if answer == "t" and z_mm != zeroing.start_z_mm:
            return
        if answer == "q":
            raise typer.Abort
        try:
            size_mm = abs(float(answer.replace(",", ".")))
            step = ZeroingStep(by_mm=size_mm if answer.startswith("+") else -size_mm)
        except ValueError:
            say(_ZEROING_KEYS)
            continue
        last_step = answer
        try:
            z_mm = desk.ask("zeroing_step", step)["z_mm"]
        except ConflictError as error:
            say(str(error))


@calibrate.command()
def board(
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE")] = Path("charuco.pdf"),
    columns: Columns = None,
    rows: Rows = None,
    square_mm: Square = None,
    marker_mm: Marker = None,
    dictionary: Dictionary = None,
) -> None:
    """Write the ChArUco board as a PDF."""
    output.write_bytes(board_file(_board(columns, rows, square_mm, marker_mm, dictionary)))
    say(f"Wrote {output}. Print it at 100%, and glue it to something flat.")


@calibrate.command()
def lens(
    photos: Annotated[
        list[Path] | None, typer.Argument(help="Photos of the board. With none, the camera takes them.")
    ] = None,
    config: ConfigOption = None,
    printer: PrinterOption = None,
    columns: Columns = None,
    rows: Rows = None,
    square_mm: Square = None,
    marker_mm: Marker = None,
    dictionary: Dictionary = None,
    as_json: JsonOption = False,
) -> None:
    """Find the lens's distortion from photos of the board. Nothing moves."""
    chosen = _board(columns, rows, square_mm, marker_mm, dictionary)
    lab, printer = lab_and_printer(config, printer)
    named: Iterable[tuple[str, bytes]] = ((str(photo), photo.read_bytes()) for photo in photos or ())
    if not photos:
        with open_desk(lab, printer, TERMINAL) as desk:
            named = list(_take_photos(desk))
    _show(calibrate_lens_of(lab, printer, named, chosen, TERMINAL), as_json)


def _take_photos(desk: Desk) -> Iterator[tuple[str, bytes]]:
    say(
        "Hold the board under the camera: tilted each way, and in each corner of the picture. Take about ten."
    )
    for number in range(1, MAX_PHOTOS + 1):
        if typer.prompt(f"Enter takes photo {number}, d is done", "", show_default=False, err=True).strip():
            return
        yield f"Photo {number}", desk.snapshot()


@calibrate.command()
def bed(
    config: ConfigOption = None,
    printer: PrinterOption = None,
    size_mm: Annotated[
        float | None, typer.Option("--size", metavar="MM", help="By default 60% of the view's shorter side.")
    ] = None,
    width_mm: Width = None,
    speed_mm_s: Speed = None,
    reuse_marks: Annotated[
        bool, typer.Option("--reuse-marks", help="Look at the marks on the bed, and print nothing.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Home, print marks, and find from them the camera's scale, skew and offset from the nozzle."""
    given = _given(size_mm=size_mm, width_mm=width_mm, speed_mm_s=speed_mm_s, reuse_marks=reuse_marks)
    request = MarksRequest.model_validate(given)
    with desk_at(config, printer) as desk:
        say("Calibrating. Ctrl-C gives up.")
        desk.ask("calibrate_bed", request)
    _show(calibration_view(desk.lab, desk.printer), as_json)


@calibrate.command()
def line(
    config: ConfigOption = None,
    printer: PrinterOption = None,
    width_mm: Width = None,
    speed_mm_s: Speed = None,
    as_json: JsonOption = False,
) -> None:
    """Home, and print a line for you to measure."""
    request = LineRequest.model_validate(_given(width_mm=width_mm, speed_mm_s=speed_mm_s))
    with desk_at(config, printer) as desk:
        printed = PrintedLine.model_validate(desk.ask("print_line", request))
    (from_x, y), (to_x, _) = printed.start_mm, printed.end_mm
    typer.echo(
        printed.model_dump_json()
        if as_json
        else f"Measure the line at Y = {y:g} near its right end, from X = {from_x:g} to {to_x:g}. "
        f"The camera reads {printed.reads_mm:.3f} mm.\n"
        "Then run `beadloop calibrate bias MM` with what you measured."
    )


@calibrate.command()
def bias(
    width_mm: Annotated[float, typer.Argument(metavar="MM", help="The line's true width.")],
    config: ConfigOption = None,
    printer: PrinterOption = None,
    start: Annotated[
        str | None,
        typer.Option("--from", metavar="X,Y", help="For a reference line that you laid on the bed."),
    ] = None,
    end: Annotated[str | None, typer.Option("--to", metavar="X,Y", help="Its other end.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Correct all later widths by a line of known width. To see a reference line, the printer homes."""
    request = BiasRequest.model_validate(
        {"width_mm": width_mm, "start_mm": start and _place(start), "end_mm": end and _place(end)}
    )
    with desk_at(config, printer) as desk:
        desk.ask("calibrate_bias", request)
    _show(calibration_view(desk.lab, desk.printer), as_json)


@calibrate.command()
def forget(config: ConfigOption = None, printer: PrinterOption = None, as_json: JsonOption = False) -> None:
    """Go back to the heights and the camera of lab.toml."""
    _show(forget_calibration(*lab_and_printer(config, printer), TERMINAL), as_json)


def _show(view: CalibrationView, as_json: bool) -> None:
    if as_json:
        typer.echo(view.model_dump_json())
        return
    show_findings(view.findings)
    typer.echo(f"Beads of {view.narrowest_mm:.2f} mm and wider can be measured.")


def _place(text: str) -> tuple[float, float]:
    try:
        x_mm, y_mm = map(float, text.split(","))
    except ValueError:
        raise InputError(f"A place is X,Y in mm, such as 60,42.5, and not {text!r}.") from None
    return x_mm, y_mm


def _given(**options: object) -> dict[str, object]:
    return {name: value for name, value in options.items() if value is not None}


def _board(
    columns: int | None,
    rows: int | None,
    square_mm: float | None,
    marker_mm: float | None,
    dictionary: str | None,
) -> Board:
    if square_mm and not marker_mm:
        marker_mm = square_mm * Board().marker_mm / Board().square_mm
    return Board.model_validate(
        _given(columns=columns, rows=rows, square_mm=square_mm, marker_mm=marker_mm, dictionary=dictionary)
    )
