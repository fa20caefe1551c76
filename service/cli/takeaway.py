"""What there is to take home: G-code, and learned materials."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer
lazy from pydantic import TypeAdapter
lazy from pydantic_core import to_json

from service.cli.options import (
    TERMINAL,
    ConfigOption,
    JsonOption,
    MaterialOption,
    PlannerOption,
    PrinterOption,
    SpeedOption,
    StandoffOption,
    WidthOption,
    lab_and_printer,
    lab_at,
    say,
)
from service.cli.run import stored_drawing
from service.cli.shape import (
    LayerOption,
    ShapeArgument,
    SizeOption,
    StrokeWidthsOption,
    UnitsOption,
    read_options,
)
lazy from service.lab import materials as library
lazy from service.lab import models, printers
lazy from service.lab.requests import GcodeRequest, Name
lazy from service.lab.takeaway import PredictedSegment, takeaway
lazy from service.lab.thinker import Thinker
lazy from service.tables import write_csv

OutputOption = Annotated[
    Path | None, typer.Option("--output", "-o", metavar="FILE", help="In place of stdout.")
]


def gcode(
    drawing: ShapeArgument,
    material: MaterialOption,
    config: ConfigOption = None,
    printer: PrinterOption = None,
    width_mm: WidthOption = None,
    speed_mm_s: SpeedOption = None,
    standoff_mm: StandoffOption = None,
    planner: PlannerOption = "flow",
    output: OutputOption = None,
    widths: Annotated[
        Path | None, typer.Option(metavar="FILE.csv", help="Write the predicted widths here.")
    ] = None,
    size_mm: SizeOption = None,
    units: UnitsOption = None,
    layer: LayerOption = None,
    stroke_widths: StrokeWidthsOption = False,
    as_json: JsonOption = False,
) -> None:
    """Write compensated G-code for a learned material. Nothing is printed."""
    with closing(Thinker()) as thinker:
        # Imports are most of this command's time, so both processes do theirs at once.
        thinker.preload("service.lab.takeaway", "optimizer.flow.planner")

        lab, printer = lab_and_printer(config, printer)
        request = GcodeRequest(
            printer=printer,
            shape_id=stored_drawing(lab, drawing, read_options(size_mm, units, layer, stroke_widths)),
            material=material,
            width_mm=width_mm,
            speed_mm_s=speed_mm_s,
            standoff_mm=standoff_mm,
            planner=planner,
        )
        made = takeaway(lab, request, thinker)
    if output:
        output.write_bytes(made.gcode.encode())
    if as_json:
        typer.echo(made.model_dump_json())
    elif not output:
        typer.echo(made.gcode, nl=False)
    if widths:
        rows = [list(dict(part).values()) for part in made.segments]
        widths.write_bytes(write_csv(list(PredictedSegment.model_fields), rows).encode())
    if made.predicted_error_mm is not None and made.nominal_error_mm is not None:
        planned, nominal = 1000 * made.predicted_error_mm, 1000 * made.nominal_error_mm
        say(f"Predicted RMS width error: {planned:.0f} µm; at nominal flow {nominal:.0f} µm.")
    if beyond := sum(part.unreachable for part in made.segments):
        say(f"The plunger cannot reach the target on {beyond} segments. A lower speed would help.")
    if not made.own_setup:
        say("The material was learned on another set-up, so check the first print.")


def materials(config: ConfigOption = None, as_json: JsonOption = False) -> None:
    """List what has been learned of each material."""
    with lab_at(config).db.read() as session:
        found = library.list_materials(session)
    if as_json:
        typer.echo(to_json(found))
        return
    for material in found:
        typer.echo(
            f"{material.name} on {material.setup.printer}: {material.planner}, {material.prints} prints"
        )
        for name, estimate in material.learned or ():
            if hasattr(estimate, "value"):
                typer.echo(f"  {name:16} {estimate.value:.3g}  ({estimate.low:.3g} to {estimate.high:.3g})")


def export_material(
    name: Annotated[str, typer.Argument(metavar="MATERIAL")],
    config: ConfigOption = None,
    printer: PrinterOption = None,
    output: OutputOption = None,
) -> None:
    """Write a learned material as one plain-data file."""
    lab, printer = lab_and_printer(config, printer)
    with lab.db.read() as session:
        model = models.best_model(
            session, printers.setup_of(session, printer, lab.settings.printer(printer)), name, "flow"
        )
        if model is None:
            raise models.never_learned(name, printer)
        text = library.export_material(session, model.id)
    if output:
        output.write_bytes(text.encode())
    else:
        typer.echo(text)


def import_material(
    file: Path,
    config: ConfigOption = None,
    name: Annotated[str | None, typer.Option(help="In place of the name in the file.")] = None,
) -> None:
    """Take in a material that this or another lab exported."""
    with file.open("rb") as opened, lab_at(config).db.write() as session:
        data = opened.read(library.MAX_MATERIAL_BYTES + 1)
        material = library.import_material(
            session, data, TERMINAL, TypeAdapter(Name | None).validate_python(name)
        )
    say(f"Imported {material.name}, for {'simulated' if material.setup.simulated else 'real'} printers.")
