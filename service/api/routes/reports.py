from typing import Annotated, Any, Literal

from fastapi import APIRouter, Path, Response

from service.api.access import VIEWER
from service.api.common import RowId, TheLab, download, gives
from service.errors import NotFoundError
from service.lab.views import episode_detail
from service.report import campaign_report
from service.report.campaign_plots import plots_of
from service.report.chart import Chart
from service.report.drawing import chart_csv, chart_svg
from service.report.episode_plot import episode_plot
from service.storage.database import get
from service.storage.tables import EpisodeRow

router = APIRouter(tags=["reports"], dependencies=[VIEWER])

Format = Annotated[Literal["svg", "csv"], Path(description="The drawing, or the numbers behind it.")]
_PLOT: dict[str, Any] = gives("image/svg+xml") | {
    "responses": {200: {"content": {"image/svg+xml": {}, "text/csv": {}}}}
}


@router.get("/campaigns/{campaign_id}/report", **gives("text/html"))
def show_report(lab: TheLab, campaign_id: RowId) -> Response:
    """One self-contained page: photos, plots and methods. A campaign that still runs has one too."""
    return Response(
        campaign_report(lab, campaign_id),
        media_type="text/html",
        headers={"Content-Disposition": f'inline; filename="campaign-{campaign_id}.html"'},
    )


@router.get("/campaigns/{campaign_id}/learning-curve.{format}", **_PLOT)
def download_learning_curve(lab: TheLab, campaign_id: RowId, format: Format) -> Response:
    return _file(plots_of(lab.db, campaign_id).curve, format)


@router.get("/campaigns/{campaign_id}/validation.{format}", **_PLOT)
def download_validation_plot(lab: TheLab, campaign_id: RowId, format: Format) -> Response:
    """A validation's prints, with each arm's mean and confidence interval."""
    if (arms := plots_of(lab.db, campaign_id).arms) is None:
        raise NotFoundError(f"Campaign {campaign_id} has not measured two pairs of a validation.")
    return _file(arms, format)


@router.get("/episodes/{episode_id}/plot.{format}", **_PLOT)
def download_episode_plot(lab: TheLab, episode_id: RowId, format: Format) -> Response:
    """Target, predicted and measured width over the plunger moves."""
    with lab.db.read() as session:
        detail = episode_detail(session, get(session, EpisodeRow, episode_id))
        return _file(episode_plot(session, detail), format)


def _file(chart: Chart, format: str) -> Response:
    if format == "svg":
        return download(chart_svg(chart), "image/svg+xml", f"{chart.name}.svg")
    return download(chart_csv(chart), "text/csv", f"{chart.name}.csv")
