"""One print along its path: the bead's width over the plunger moves that made it."""

from collections.abc import Sequence

import numpy as np
from sqlalchemy.orm import Session

from optimizer.printing import Floats, bead_area_mm2
from service.lab.takeaway import PredictedSegment, Takeaway
from service.lab.views import EpisodeDetail, SegmentView
from service.report.chart import BLUE, GREEN, GREY, INK, ORANGE, PURPLE, Chart, Panel, Series
from service.storage.states import Role
from service.storage.tables import SetupRow

_COLUMNS = (
    *("stroke", "length_mm", "speed_mm_s", "target_mm", "predicted_mm", "low_mm", "high_mm", "unreachable"),
    *("width_mm", "error_mm", "status", "volume_ul"),
)


def episode_plot(session: Session, episode: EpisodeDetail) -> Chart:
    setup, segments = session.get_one(SetupRow, episode.setup_id), episode.segments
    length_mm, target_mm = _column(segments, "length_mm"), _column(segments, "target_mm")
    edges_mm = np.append(0, np.cumsum(length_mm))
    middle_mm, steps_mm = edges_mm[1:] - length_mm / 2, np.repeat(edges_mm, 2)[1:-1]
    # Test lines each have a standoff of their own, so the set-up's says nothing of their nominal flow.
    has_nominal = episode.role != Role.EXPLORE
    nominal_ul = bead_area_mm2(target_mm, setup.standoff_mm) * length_mm

    widths = [Series("target", steps_mm, np.repeat(target_mm, 2), INK, "solid")]
    predicted_mm, width_mm = _column(segments, "predicted_mm"), _column(segments, "width_mm")
    if np.isfinite(predicted_mm).any():
        band = (_column(segments, "low_mm"), _column(segments, "high_mm"))
        widths.append(Series("predicted, 90% band", middle_mm, predicted_mm, BLUE, "dashed", interval=band))
    if np.isfinite(width_mm).any():
        widths.append(Series("measured", middle_mm, width_mm, ORANGE, marker="circle"))
    if (limited := _column(segments, "unreachable") > 0).any():
        at_mm = middle_mm[limited]
        widths.append(Series("beyond the plunger's limits", at_mm, 0 * at_mm, PURPLE, marker="triangle"))
    moves = [
        Series("pushed", steps_mm, np.repeat(_column(segments, "volume_ul") / length_mm, 2), GREEN, "solid")
    ]
    if has_nominal:
        moves.append(Series("nominal flow", steps_mm, np.repeat(nominal_ul / length_mm, 2), GREY, "dashed"))
    rows = [
        (
            number,
            round(at, 4),
            *(getattr(segment, name) for name in _COLUMNS),
            nominal if has_nominal else None,
            *dict(episode.strokes[segment.stroke]).values(),
        )
        for number, (segment, at, nominal) in enumerate(
            zip(segments, middle_mm.tolist(), nominal_ul.tolist(), strict=True), 1
        )
    ]
    return Chart(
        name=f"episode-{episode.id}",
        title=f"Bead width and plunger moves along print {episode.number}",
        x_label="distance along the path (mm)",
        panels=[Panel("width (mm)", widths, 190), Panel("plunger (µL per mm)", moves, 140)],
        header=[
            *("segment", "distance_mm", *_COLUMNS, "nominal_ul"),
            *("stroke_prime_ul", "stroke_dwell_s", "stroke_retract_ul"),
        ],
        rows=rows,
        simulated=setup.simulated,
    )


def takeaway_plot(made: Takeaway, simulated: bool) -> Chart:
    """What the model expects of G-code that was never printed, beside what it expects of nominal flow."""
    segments = made.segments
    number = np.arange(1.0, len(segments) + 1)
    steps = np.repeat(np.append(0, number) + 0.5, 2)[1:-1]
    band = (_column(segments, "low_mm"), _column(segments, "high_mm"))
    series = [
        Series("target", steps, np.repeat(_column(segments, "target_mm"), 2), INK, "solid"),
        Series(
            "this G-code, 90% band", number, _column(segments, "predicted_mm"), BLUE, "dashed", None, band
        ),
        Series("nominal flow", number, _column(segments, "nominal_mm"), ORANGE, marker="square"),
    ]
    return Chart(
        name="predicted-widths",
        title="Predicted bead width of the compensated G-code and of nominal flow",
        x_label="segment",
        panels=[Panel("predicted width (mm)", series)],
        header=["segment", *PredictedSegment.model_fields],
        rows=[(index, *dict(segment).values()) for index, segment in enumerate(segments, 1)],
        whole_x=True,
        simulated=simulated,
    )


def _column(segments: Sequence[SegmentView | PredictedSegment], name: str) -> Floats:
    return np.array([getattr(segment, name) for segment in segments], dtype=float)
