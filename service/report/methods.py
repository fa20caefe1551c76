"""The methods block: how a campaign was run, from what its episodes recorded."""

from collections.abc import Iterable

import numpy as np
from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from service.explore.results import window_of
from service.lab.records import PrintRecord
from service.storage.states import EpisodeState, Role
from service.storage.tables import CampaignRow, EpisodeRow, LoadRow, SetupRow, ShapeRow

_PLANNERS = {
    "flow": "a lag model of the syringe with a Gaussian process on its residual, which chose the plunger "
    "moves with the least expected squared width error",
    "nominal": "each segment's own volume, as a slicer sends it",
}
_DELAYED = "a delayed-context Gaussian process on the segments' rewards"


def methods(session: Session, campaign: CampaignRow) -> dict[str, str]:
    """By heading. It is empty until something has been printed."""
    own = EpisodeRow.campaign_id == campaign.id
    firsts = select(func.min(EpisodeRow.id)).where(own, EpisodeRow.role != Role.CHECK)
    firsts = firsts.group_by(
        EpisodeRow.shape_id, EpisodeRow.setup_id, EpisodeRow.calibration_id, EpisodeRow.software_version
    )
    samples = session.scalars(select(EpisodeRow).where(EpisodeRow.id.in_(firsts)).order_by(EpisodeRow.id))
    records = {episode: PrintRecord.from_data(episode.record) for episode in samples.all()}
    if not records:
        return {}
    loads = select(EpisodeRow.load_id).where(own)
    lots = session.scalars(select(LoadRow.lot).where(LoadRow.id.in_(loads)).order_by(LoadRow.id)).all()
    named_lots = f" Lot: {_each(filter(None, lots), ', ')}." if any(lots) else ""
    return {
        "Set-up": _each(_setup(session.get_one(SetupRow, episode.setup_id)) for episode in records),
        "Material": f"{campaign.material}; {campaign.ink_ul:.0f} µL from "
        f"{_counted(len(lots), 'syringe load')}.{named_lots}",
        "Paths": _each(_path(session, episode, record) for episode, record in records.items())
        + " Each print followed a purge line, in a fresh cell of the bed.",
        "Plan": _plan(session, campaign),
        "Measurement": _each(_camera(episode, record) for episode, record in records.items())
        + " The path was registered in each photo, and the bead's width measured across it between "
        "sub-pixel edges. A print's error is the root mean square of measured minus target width, over "
        "the segments that could be seen.",
        "Prints": _tally(session, campaign),
        "Software": f"beadloop {_each((episode.software_version for episode in records), ' and ')}, "
        f"seed {campaign.seed}.",
    }


def _setup(setup: SetupRow) -> str:
    parts = [
        f"{'Simulated printer' if setup.simulated else 'Printer'} {setup.printer}",
        f"syringe bore {setup.syringe_bore_mm:g} mm",
        f"standoff {setup.standoff_mm:g} mm",
        *(f"{name} {value}" for name, value in (("tip", setup.tip), ("substrate", setup.substrate)) if value),
    ]
    return ", ".join(parts) + "."


def _path(session: Session, episode: EpisodeRow, record: PrintRecord) -> str:
    name = session.get_one(ShapeRow, episode.shape_id).name if episode.shape_id else "The first test pattern"
    path = record.path
    return (
        f"{name}: {path.length_mm.sum():.1f} mm in {_counted(len(path.length_mm), 'segment')} and "
        f"{_counted(len(path.travel_s), 'stroke')}, {_span(path.target_mm)} mm wide, "
        f"at {_span(path.speed_mm_s)} mm/s."
    )


def _plan(session: Session, campaign: CampaignRow) -> str:
    own = select(EpisodeRow.planner, EpisodeRow.model_id).filter_by(campaign_id=campaign.id)
    if campaign.kind == "explore":
        return _test_lines(session, campaign)
    planner = campaign.request["planner"]
    text = f"Planner {planner}: {_PLANNERS.get(planner, _DELAYED)}."
    if campaign.kind == "validate":
        frozen = session.execute(own.filter_by(role=Role.LEARNED).limit(1)).first()
        return (
            f"{text} {f'Model {frozen.model_id}' if frozen else 'The model'} was frozen. Its plan and "
            "nominal flow were printed in pairs, in random order and random cells. Intervals are "
            "Student's t over the prints, and over the pairs for the difference."
        )
    if planner == "nominal":
        return text
    first = session.execute(own.filter_by(role=Role.LEARN).order_by(EpisodeRow.id).limit(1)).one()
    start = f"from model {first.model_id}" if first.model_id else "with no model of the material"
    return f"{text} It started {start}, and was fitted again after each print."


def _test_lines(session: Session, campaign: CampaignRow) -> str:
    text = "Test lines with fixed plunger moves, at settings that adaptive sampling chose."
    if (window := window_of(session, campaign.id)) is None:
        return text
    speeds, flows, standoffs = np.array(
        [(line.speed_mm_s, line.flow, line.standoff_mm) for line in window.lines]
    ).T
    return (
        f"{text} The {len(window.lines)} lines ran at {_span(speeds)} mm/s and {_span(flows)} times nominal "
        f"flow, with a standoff of {_span(standoffs)} mm in place of the set-up's."
    )


def _camera(episode: EpisodeRow, record: PrintRecord) -> str:
    camera = record.camera
    source = f"calibration {episode.calibration_id}" if episode.calibration_id else "from the settings"
    return (
        f"Photos of {camera.size_px[0]} × {camera.size_px[1]} px at {camera.px_per_mm:.3g} px/mm ({source})."
    )


def _tally(session: Session, campaign: CampaignRow) -> str:
    def count(*conditions: ColumnElement[bool]) -> int:
        query = select(func.count()).where(EpisodeRow.campaign_id == campaign.id, *conditions)
        return session.scalar(query) or 0

    counts = {str(state): count(EpisodeRow.state == state) for state in EpisodeState}
    of_them = {
        "excluded": count(EpisodeRow.excluded.is_not(None)),
        "test lines after an idle": count(EpisodeRow.role == Role.CHECK),
        "planned with an older model after a failed fit": count(EpisodeRow.fit_error.is_not(None)),
    }
    listed = ", ".join(f"{number} {name}" for name, number in counts.items() if number)
    return f"{listed}." + "".join(
        f" Of them, {name}: {number}." for name, number in of_them.items() if number
    )


def _each(texts: Iterable[str], separator: str = " ") -> str:
    return separator.join(dict.fromkeys(texts))


def _span(values: np.ndarray) -> str:
    return _each((f"{values.min():.3g}", f"{values.max():.3g}"), " to ")


def _counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
