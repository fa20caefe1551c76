"""What a campaign would need, worked out with nothing sent and nothing stored."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, cycle, islice

import numpy as np
from pydantic import BaseModel
from sqlalchemy.orm import Session

from drivers.gcode import Program, script, travel_seconds
from service.errors import InputError
from service.lab.bed import cell_at, find_origin
from service.lab.campaigns import check_ready, checked_prints, request_of
from service.lab.job import Job, bounds_of, track_of
from service.lab.lab import Lab
from service.lab.printers import current_load, usable_ul, used_cells
from service.lab.queue import await_worker, queue_of, worker_alive
from service.lab.requests import CampaignRequest
from service.settings import PrinterSettings, Rectangle
from service.storage.states import Hold
from service.storage.tables import PrinterRow

_PHOTO_S = 0.5  # to take one, on top of the settling time


class Wait(BaseModel):
    reason: Hold
    episode: int
    """The episode of this campaign before which it comes; 0 if it comes before the campaign starts."""
    after_s: float


class DryRun(BaseModel, use_attribute_docstrings=True):
    """Estimated at nominal flow, with no stopping rule but the episode count and the ink budget."""

    can_start: bool
    problems: list[str]
    """Why it would be refused."""
    warnings: list[str] = []
    """Why it would stand in the queue."""
    duration_s: float = 0
    starts_after_s: float = 0
    """What the campaigns ahead of it will take."""
    cells: int = 0
    cell_mm: tuple[float, float] | None = None
    ink_ml: float = 0
    first_wait: Wait | None = None


@dataclass(frozen=True)
class _Demand:
    """The rest of one campaign."""

    material: str
    episodes: int
    rotation: list[tuple[Job, float, float]]  # each with its seconds and microlitres

    def __iter__(self) -> Iterator[tuple[Job, float, float]]:
        return islice(cycle(self.rotation), self.episodes)

    @property
    def seconds(self) -> float:
        return sum(seconds for _, seconds, _ in self)


def dry_run(lab: Lab, request: CampaignRequest) -> DryRun:
    settings = lab.settings.printer(request.printer)
    await_worker(lab.db, request.printer)
    with lab.db.read() as session:
        try:
            own = _demand(lab, session, request, request.episodes)
        except InputError as error:
            return DryRun(can_start=False, problems=[str(error)])
        problems, ahead = [], []
        try:
            check_ready(session, request)
        except InputError as error:
            problems.append(str(error))
        for campaign in queue_of(session, request.printer):
            earlier = request_of(campaign)
            with suppress(InputError):  # it will fail, and so take nothing
                ahead.append(
                    _demand(lab, session, earlier, max(0, earlier.episodes - campaign.episodes_done))
                )
        printer = session.get_one(PrinterRow, request.printer)
        left_ul, used = current_load(session, printer.name).left_ul, used_cells(session, printer)
    warnings = [f"{printer.name} waits for an operator: {printer.hold_message}"] if printer.hold else []
    if not worker_alive(printer):
        warnings.append(f"{printer.name} has no worker at present.")
    footprints = np.array([job.footprint_mm for job, _, _ in own.rotation])
    return DryRun(
        can_start=not problems,
        problems=problems,
        warnings=warnings,
        duration_s=own.seconds,
        starts_after_s=sum(demand.seconds for demand in ahead),
        cells=own.episodes,
        cell_mm=(footprints[:, 2:] - footprints[:, :2]).max(axis=0).tolist(),
        ink_ml=sum(ink_ul for _, _, ink_ul in own) / 1000,
        first_wait=Wait(reason=printer.hold, episode=0, after_s=0)
        if printer.hold
        else _first_wait(settings, [*ahead, own], used, left_ul),
    )


def _demand(lab: Lab, session: Session, request: CampaignRequest, episodes: int) -> _Demand:
    rotation = [(job, *_cost(job, program)) for job, program in checked_prints(lab, session, request)]
    if request.ink_budget_ml:
        episodes = min(
            episodes, math.floor(1000 * request.ink_budget_ml / np.mean([ink for _, _, ink in rotation]))
        )
    return _Demand(request.material, episodes, rotation)


def _cost(job: Job, program: Program) -> tuple[float, float]:
    profile, settings = job.profile, job.profile.settings
    wipe = script(settings.wipe_gcode, profile.machine)
    photos = 2 * len(profile.viewpoints(bounds_of(track_of(job.segments))))
    x0, y0, x1, y1 = job.footprint_mm
    hop_s = travel_seconds(profile.machine, (x0, y0), (x1, y1))
    seconds = program.duration_s + wipe.duration_s + photos * (hop_s + settings.camera.settle_s + _PHOTO_S)
    return seconds, program.ink_ul + wipe.ink_ul


def _first_wait(
    settings: PrinterSettings, queue: list[_Demand], used: list[Rectangle], left_ul: float
) -> Wait | None:
    if settings.simulated and settings.sim.self_service:
        return None
    elapsed_s, loaded = 0.0, queue[0].material
    prints = chain.from_iterable(((demand, *entry) for entry in enumerate(demand, 1)) for demand in queue)
    for demand, number, (job, seconds, ink_ul) in prints:
        reason = None
        if demand.material != loaded and not settings.simulated:
            reason = Hold.MATERIAL_CHANGE
        elif ink_ul > usable_ul(left_ul, settings):
            reason = Hold.SYRINGE_LOW
        elif not settings.clear_bed_gcode:
            if origin_mm := find_origin(job.footprint_mm, job.profile.area_mm, used):
                used.append(cell_at(job.footprint_mm, origin_mm))
            else:
                reason = Hold.BED_FULL
        if reason:
            return Wait(reason=reason, episode=number if demand is queue[-1] else 0, after_s=elapsed_s)
        elapsed_s, left_ul = elapsed_s + seconds, left_ul - ink_ul
    return None
