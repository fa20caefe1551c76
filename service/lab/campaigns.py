"""Checking a request, and putting it in the queue."""

import secrets
from hashlib import sha256

from sqlalchemy import select
from sqlalchemy.orm import Session

from drivers.gcode import LimitError, Program
from optimizer.printing import nominal_actions
from service.errors import ConflictError, InputError
from service.explore.start import with_start
from service.kinds import KINDS
from service.lab.bed import check_fits, find_origin
from service.lab.events import record
from service.lab.job import Job
from service.lab.lab import Lab
from service.lab.planners import check_planner
from service.lab.printers import stored_profile, usable_ul
from service.lab.queue import CONNECTING, await_worker, locked_printer, worker_alive
from service.lab.requests import CampaignRequest
from service.lab.standoffs import at_standoff
from service.storage.database import MAX_ID
from service.storage.states import CampaignState
from service.storage.tables import CampaignRow, PrinterRow, now
from vision import ResolutionError, check_resolution


def checked_prints(lab: Lab, session: Session, request: CampaignRequest) -> list[tuple[Job, Program]]:
    """The request's typical prints at nominal flow. Raises InputError if no waiting would let it run."""
    profile = stored_profile(lab, session, request.printer)
    profile.check(request.printer)
    profile.check_calibration()
    request = with_start(session, request)
    profile = at_standoff(profile, request.standoff_mm)
    check_planner(request.planner)
    jobs = KINDS[request.kind].jobs(session, request, profile)
    full_ul = usable_ul(1000 * profile.settings.syringe_ml, profile.settings)
    prints = []
    for job in jobs:
        check_fits(job.footprint_mm, profile.area_mm)
        profile.viewpoints(job.segments.bounds_mm)  # refuses a shape that takes too many photos
        origin_mm = find_origin(job.footprint_mm, profile.area_mm, []) or (0.0, 0.0)
        try:
            check_resolution(profile.camera, job.segments.target_mm.min())
            prints.append((job, job.program(nominal_actions(job.path), origin_mm, full_ul)))
        except (ResolutionError, LimitError) as error:
            raise InputError(str(error)) from error
    return prints


def check_ready(session: Session, request: CampaignRequest) -> None:
    """Raises if something about this moment keeps the request from starting."""
    printer = session.get_one(PrinterRow, request.printer)
    if worker_alive(printer) and printer.offline not in (None, CONNECTING):
        raise ConflictError(f"{printer.name} cannot print: {printer.offline}")
    if request.deadline and request.deadline <= now():
        raise InputError("The deadline has already passed.")


def create_campaign(
    lab: Lab, request: CampaignRequest, actor: str, idempotency_key: str | None = None
) -> CampaignRow:
    """With a key, asking again gives the first campaign and no second one."""
    lab.settings.printer(request.printer)
    key = idempotency_key and sha256(f"{actor}\n{idempotency_key}".encode()).hexdigest()
    await_worker(lab.db, request.printer)
    with lab.db.read() as session:
        if earlier := _created_with(session, key, request):
            return earlier
        checked_prints(lab, session, request)
        check_ready(session, request)
    with lab.db.write() as session:
        locked_printer(session, request.printer)
        return _created_with(session, key, request) or enqueue(session, request, actor, idempotency_key=key)


def enqueue(
    session: Session,
    request: CampaignRequest,
    actor: str,
    idempotency_key: str | None = None,
    schedule_id: int | None = None,
) -> CampaignRow:
    """The caller has checked the request, and holds the printer's row."""
    campaign = CampaignRow(
        kind=request.kind,
        printer=request.printer,
        material=request.material,
        request=with_start(session, request).model_dump(mode="json"),
        created_by=actor,
        idempotency_key=idempotency_key,
        schedule_id=schedule_id,
        seed=secrets.randbelow(MAX_ID) if request.seed is None else request.seed,
        state=CampaignState.QUEUED,
    )
    session.add(campaign)
    session.flush()
    record(session, "campaign.created", actor, campaign=campaign, material=request.material)
    return campaign


def request_of(campaign: CampaignRow) -> CampaignRequest:
    return CampaignRequest.model_validate(campaign.request)


def _created_with(session: Session, key: str | None, request: CampaignRequest) -> CampaignRow | None:
    earlier = session.scalar(select(CampaignRow).filter_by(idempotency_key=key)) if key else None
    if earlier and dict(request_of(earlier)) != dict(with_start(session, request)):
        raise ConflictError(f"This Idempotency-Key made campaign {earlier.id}, from a different request.")
    return earlier
