"""Pieces of a page that a form fetches as it is filled in."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from markupsafe import Markup

from service.api.common import RowId, TheLab, TheThinker
from service.console.rendering import SignedIn
from service.lab.dry_run import dry_run
from service.lab.queue import queue_of
from service.lab.requests import CampaignRequest, GcodeRequest, WidthMm
from service.lab.shapes import stored_shape
from service.lab.takeaway import takeaway
from service.report.episode_plot import takeaway_plot
from service.shapes import preview_svg
from service.shapes.segments import DEFAULT_WIDTH_MM

# Not a page router: the scripts want errors as the API gives them.
router = APIRouter()


@router.get("/pieces/shapes/{shape_id}")
def shape_preview(
    lab: TheLab, screen: SignedIn, shape_id: RowId, width_mm: Annotated[WidthMm, Query()] = DEFAULT_WIDTH_MM
) -> Response:
    with lab.db.read() as session:
        shape = stored_shape(session, shape_id)
    return screen.render("piece_shape.html", shape=shape, preview=Markup(preview_svg(shape, width_mm)))


@router.post("/pieces/dry-run")
def dry_run_summary(lab: TheLab, screen: SignedIn, request: CampaignRequest) -> Response:
    needs = dry_run(lab, request)
    with lab.db.read() as session:
        ahead = len(queue_of(session, request.printer))
    return screen.render("piece_dry_run.html", needs=needs, ahead=ahead)


@router.post("/pieces/gcode")
def gcode_summary(lab: TheLab, screen: SignedIn, thinker: TheThinker, request: GcodeRequest) -> Response:
    made = takeaway(lab, request, thinker)
    plot = takeaway_plot(made, lab.settings.printer(request.printer).simulated)
    return screen.render("piece_gcode.html", made=made, plot=plot)
