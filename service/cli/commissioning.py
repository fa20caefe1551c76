"""Setting up a printer. These use the printer's worker if one runs, and else open the port themselves."""

from pathlib import Path
from typing import Annotated

import typer
lazy from pydantic_core import to_json

from service.cli.calibrate import desk_at, show_findings
from service.cli.options import (
    TERMINAL,
    ConfigOption,
    JsonOption,
    PrinterOption,
    SpeedOption,
    WidthOption,
    lab_and_printer,
    say,
)
from service.cli.run import stored_drawing
from service.cli.shape import LayerOption, ShapeArgument, SizeOption, UnitsOption, read_options
lazy from drivers.cameras import list_cameras
lazy from drivers.link import list_ports
lazy from service.commissioning.desk import open_desk
lazy from service.commissioning.doctor import Diagnosis
lazy from service.commissioning.rehearsal import Rehearsal
lazy from service.commissioning.requests import DoctorRequest, RehearsalRequest
lazy from service.lab.printers import stored_profile
lazy from service.lab.requests import Jog, PurgeRequest
lazy from service.worker.operations import jog_target_mm


def ports(as_json: JsonOption = False) -> None:
    """List this computer's serial ports and cameras."""
    serial, cameras = list_ports(), list_cameras()
    if as_json:
        typer.echo(to_json({"ports": serial, "cameras": cameras}))
        return
    for port in serial:
        typer.echo(f"port    {port.device}  {port.description}")
    for camera in cameras:
        typer.echo(f"camera  {camera}")
    if not serial:
        say("No serial port was found. Is the printer plugged in and switched on?")
    if not cameras:
        say("No camera was found. Only Linux lists them; elsewhere try source = 0, 1 and so on.")


def doctor(
    config: ConfigOption = None,
    printer: PrinterOption = None,
    width_mm: Annotated[
        float, typer.Option("--width", metavar="MM", help="The narrowest bead to print.")
    ] = 1.0,
    as_json: JsonOption = False,
) -> None:
    """Check port, firmware, camera and calibration. Nothing moves. The exit code is 1 on a problem."""
    request = DoctorRequest(width_mm=width_mm)
    with desk_at(config, printer) as desk:
        diagnosis = Diagnosis.model_validate(desk.ask("doctor", request))
    if as_json:
        typer.echo(diagnosis.model_dump_json())
    else:
        show_findings(diagnosis.findings)
    raise typer.Exit(0 if diagnosis.ready else 1)


def home(config: ConfigOption = None, printer: PrinterOption = None) -> None:
    """Run the printer's home_gcode."""
    with desk_at(config, printer) as desk:
        desk.ask("home")
    say(f"{desk.printer} is homed.")


def jog(
    x_mm: Annotated[float, typer.Option("--x", metavar="MM")],
    y_mm: Annotated[float, typer.Option("--y", metavar="MM")],
    z_mm: Annotated[float | None, typer.Option("--z", metavar="MM", help="Travel height by default.")] = None,
    config: ConfigOption = None,
    printer: PrinterOption = None,
) -> None:
    """Move the tip to a place. With no server running, the printer is homed first."""
    to = Jog(x_mm=x_mm, y_mm=y_mm, z_mm=z_mm)
    lab, printer = lab_and_printer(config, printer)
    with lab.db.read() as session:
        jog_target_mm(stored_profile(lab, session, printer), to)  # a jog that is refused must not home
    with open_desk(lab, printer, TERMINAL) as desk:
        if desk.own_worker:
            desk.ask("home")
        say("The tip is at X = {x_mm:g}, Y = {y_mm:g}, Z = {z_mm:g}.".format(**desk.ask("jog", to)))


def purge(
    volume_ul: Annotated[float, typer.Argument(metavar="MICROLITRES")],
    config: ConfigOption = None,
    printer: PrinterOption = None,
) -> None:
    """Push ink where the tip stands."""
    request = PurgeRequest(volume_ul=volume_ul)
    with desk_at(config, printer) as desk:
        say(f"Pushed {desk.ask('purge', request)['volume_ul']:.1f} µl.")


def snapshot(
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE")] = Path("snapshot.jpg"),
    config: ConfigOption = None,
    printer: PrinterOption = None,
) -> None:
    """Save a picture from where the camera is, in the format that the camera gives."""
    with desk_at(config, printer) as desk:
        output.write_bytes(desk.snapshot())
    say(f"Wrote {output}.")


def rehearse(
    drawing: ShapeArgument,
    config: ConfigOption = None,
    printer: PrinterOption = None,
    width_mm: WidthOption = None,
    speed_mm_s: SpeedOption = None,
    size_mm: SizeOption = None,
    units: UnitsOption = None,
    layer: LayerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Home, and trace a shape in the air where its next print would go, with no ink."""
    lab, printer = lab_and_printer(config, printer)
    shape_id = stored_drawing(lab, drawing, read_options(size_mm, units, layer, False))
    request = RehearsalRequest(shape_id=shape_id, width_mm=width_mm, speed_mm_s=speed_mm_s)
    with open_desk(lab, printer, TERMINAL) as desk:
        done = Rehearsal.model_validate(desk.ask("rehearse", request))
    if as_json:
        typer.echo(done.model_dump_json())
    else:
        x0, y0, x1, y1 = done.cell_mm
        typer.echo(f"Traced X {x0:.0f} to {x1:.0f} and Y {y0:.0f} to {y1:.0f}. Photos: {done.photos}.")
