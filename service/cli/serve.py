"""The commands that keep running, and the tokens that open the server."""

import os
import signal
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from service.cli.options import TERMINAL, ConfigOption, PrinterOption, lab_at, say
from service.errors import InputError
lazy from drivers.sim import SimRig
lazy from drivers.sim.virtual import VirtualPrinter
lazy from service.api import server
lazy from service.lab.requests import TokenRequest
lazy from service.lab.tokens import create_token
lazy from service.printer.hardware import rig_settings
lazy from service.settings import PrinterSettings, load_settings
lazy from service.worker.hosts import run_worker


def serve(
    config: ConfigOption = None,
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8000,
    host: Annotated[str, typer.Option(help="Use 0.0.0.0 to let the lab's network in.")] = "127.0.0.1",
) -> None:
    """Serve the API, Swagger and the console, and run the printers' workers."""
    server.serve(lab_at(config), host, port)


def worker(config: ConfigOption = None, printer: PrinterOption = None) -> None:
    """Run one printer's worker, on any host that reaches the database."""
    settings = load_settings(config)
    run_worker(settings, settings.choose_printer(printer))


def token(
    name: Annotated[str, typer.Argument(help="Who or what will use it, for the audit trail.")],
    role: Annotated[str, typer.Option(help="viewer, operator or admin.")] = "operator",
    config: ConfigOption = None,
) -> None:
    """Make an access token. It is shown this once."""
    request = TokenRequest.model_validate({"name": name, "role": role})
    with lab_at(config).db.write() as session:
        _, secret = create_token(session, request, TERMINAL)
    typer.echo(secret)


_LAB_TOML = """\
[printers.virtual]
port = "{port}"
home_gcode = "{printer.home_gcode}"
travel_mm = {travel}
print_area_mm = {area}
print_z_mm = {printer.print_z_mm:g}
standoff_mm = {printer.standoff_mm:g}
travel_z_mm = {printer.travel_z_mm:g}
syringe_bore_mm = {printer.syringe_bore_mm:g}
syringe_ml = {printer.syringe_ml:g}

[printers.virtual.camera]
source = "{source}"
mount = "{printer.camera.mount}"
px_per_mm = {printer.camera.px_per_mm:g}
offset_mm = {offset}
"""


def virtual_printer(
    paste: Annotated[str, typer.Option(help="The paste in its syringe.")] = "caulk",
    dialect: Annotated[str, typer.Option(help="The firmware that it plays.")] = "marlin",
    realtime: Annotated[bool, typer.Option("--realtime", help="Move as slowly as a real printer.")] = False,
    seed: int = 0,
    http_port: Annotated[
        int, typer.Option(min=0, max=65535, help="For its camera; any free one by default.")
    ] = 0,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Also write lab.toml here.")
    ] = None,
) -> None:
    """Offer a simulated printer as a serial port and a camera address, and print its lab.toml."""
    if os.name != "posix":
        raise InputError('This needs a pseudo-terminal, which Windows lacks. Use port = "sim" in lab.toml.')

    sim = {"paste": paste, "dialect": dialect, "realtime": realtime, "seed": seed}
    printer = PrinterSettings.model_validate({"port": "sim", "sim": sim})
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with VirtualPrinter(SimRig(rig_settings(printer)), http_port) as virtual, suppress(KeyboardInterrupt):
        text = _LAB_TOML.format(
            printer=printer,
            port=virtual.port,
            source=virtual.snapshot_url,
            travel=list(printer.travel_mm),
            area=list(printer.print_area_mm),
            offset=list(printer.camera.offset_mm),
        )
        if output:
            output.write_text(text, "utf-8")
        typer.echo(text)
        say("The virtual printer is running. Ctrl-C ends it.")
        signal.pause()
