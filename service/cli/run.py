"""`beadloop run`."""

import json
from typing import Annotated

import typer

from service.cli.options import (
    ConfigOption,
    JsonOption,
    MaterialOption,
    PlannerOption,
    PrinterOption,
    SpeedOption,
    StandoffOption,
    WidthOption,
    lab_and_printer,
    say,
)
from service.cli.shape import (
    LayerOption,
    ShapeArgument,
    SizeOption,
    StrokeWidthsOption,
    UnitsOption,
    read_options,
)
lazy from service.cli.following import HeldError, bench
lazy from service.lab.dry_run import dry_run
lazy from service.lab.episodes import episodes_of
lazy from service.lab.lab import Lab
lazy from service.lab.requests import CampaignRequest
lazy from service.lab.shapes import store_builtin_shapes, store_shape
lazy from service.lab.views import CampaignDetail, EpisodeView
lazy from service.shapes import ReadOptions, load_shape
lazy from service.storage.tables import CampaignRow

WaitOption = Annotated[
    bool, typer.Option("--wait", help="When an operator is needed, wait for `beadloop confirm`, not exit.")
]
ResumeOption = Annotated[
    bool, typer.Option("--resume", help="Go on with this printer's last unfinished run.")
]


def run(
    drawing: ShapeArgument,
    material: MaterialOption,
    episodes: Annotated[int, typer.Option(metavar="N", help="How many prints to score.")],
    config: ConfigOption = None,
    printer: PrinterOption = None,
    width_mm: WidthOption = None,
    speed_mm_s: SpeedOption = None,
    standoff_mm: StandoffOption = None,
    start_from: Annotated[
        int | None, typer.Option(metavar="ID", help="Take an exploration's fastest clean settings.")
    ] = None,
    planner: PlannerOption = "flow",
    target_error_mm: Annotated[
        float | None, typer.Option("--target-error", metavar="MM", help="Stop at this RMS error.")
    ] = None,
    seed: Annotated[int | None, typer.Option(help="Of the planner's random choices.")] = None,
    validate: Annotated[
        bool, typer.Option("--validate", help="Compare nominal flow with the learned plan.")
    ] = False,
    estimate: Annotated[bool, typer.Option("--dry-run", help="Only say what it would need.")] = False,
    wait: WaitOption = False,
    resume: ResumeOption = False,
    size_mm: SizeOption = None,
    units: UnitsOption = None,
    layer: LayerOption = None,
    stroke_widths: StrokeWidthsOption = False,
    as_json: JsonOption = False,
) -> None:
    """Run one campaign, with no server. The exit code is 0 only if it completed."""
    lab, printer = lab_and_printer(config, printer)
    request = CampaignRequest(
        printer=printer,
        shape_id=stored_drawing(lab, drawing, read_options(size_mm, units, layer, stroke_widths)),
        material=material,
        episodes=episodes,
        kind="validate" if validate else "learn",
        width_mm=width_mm,
        speed_mm_s=speed_mm_s,
        standoff_mm=standoff_mm,
        start_from=start_from,
        planner=planner,
        target_error_mm=target_error_mm,
        seed=seed,
    )
    if estimate:
        needs = dry_run(lab, request)
        typer.echo(needs.model_dump_json(indent=None if as_json else 2, exclude={"warnings"}))
        raise typer.Exit(0 if needs.can_start else 1)
    campaign = run_campaign(lab, request, wait=wait, resume=resume, as_json=as_json)
    if validate and not as_json and (result := _summary(lab, campaign)["result"]):
        for arm in ("nominal", "learned", "improvement"):
            mean, low, high = (1000 * result[arm][name] for name in ("mean_mm", "low_mm", "high_mm"))
            typer.echo(
                f"{arm:12} {mean:5.0f} µm  ({result['confidence']:.0%} interval {low:.0f} to {high:.0f})"
            )


def stored_drawing(lab: Lab, drawing: str, options: ReadOptions) -> int:
    shape = load_shape(drawing, options)
    say(f"{shape.name}: {shape.size_mm[0]:.1f} x {shape.size_mm[1]:.1f} mm. {' '.join(shape.notes)}")
    with lab.db.write() as session:
        store_builtin_shapes(session)  # first, so that they have the same ids in every lab
        return store_shape(session, shape).id


def run_campaign(
    lab: Lab, request: CampaignRequest, *, wait: bool, resume: bool, as_json: bool
) -> CampaignRow:
    """Returns only if the campaign completed."""
    try:
        with bench(lab, request) as place:
            campaign = place.run(request, wait=wait, resume=resume)
    except HeldError as error:
        if as_json:
            typer.echo(json.dumps({"state": "waiting", "message": str(error), "episodes": []}))
        raise
    if as_json:
        typer.echo(json.dumps(_summary(lab, campaign)))
    if campaign.state != "completed":
        raise typer.Exit(1)
    return campaign


def _summary(lab: Lab, campaign: CampaignRow) -> dict:
    with lab.db.read() as session:
        summary = CampaignDetail.model_validate(session.get_one(type(campaign), campaign.id)).model_dump(
            mode="json"
        )
        episodes = [
            EpisodeView.model_validate(row).model_dump(mode="json")
            for row in episodes_of(session, campaign.id)
        ]
    return summary | {"episodes": episodes}
