"""Stored schedules, which put campaigns in the queue when their time comes."""

from datetime import datetime, timedelta
from itertools import islice, takewhile

from pydantic import BaseModel
from sqlalchemy import select
from sqlalchemy.orm import Session

from service.errors import ConflictError, InputError
from service.lab.campaigns import checked_prints, enqueue
from service.lab.events import record
from service.lab.lab import Lab
from service.lab.queue import locked_printer
from service.lab.timetable import ScheduleRequest
from service.storage.database import get
from service.storage.states import UNFINISHED, ScheduleState
from service.storage.tables import CampaignRow, Json, ScheduleRow, now

_UPCOMING = 5


class ScheduleView(BaseModel, use_attribute_docstrings=True):
    id: int
    name: str
    state: ScheduleState
    description: str
    next_at: datetime | None
    upcoming: list[datetime]
    """The next few runs, in the schedule's time zone."""
    note: str | None
    """What became of the last run that was due."""
    request: Json
    created_by: str
    created_at: datetime


def schedule_view(schedule: ScheduleRow) -> ScheduleView:
    request, next_at = ScheduleRequest.model_validate(schedule.request), schedule.next_at
    runs = [next_at, *islice(request.runs_after(next_at), _UPCOMING - 1)] if next_at else []
    shown = {"description": request.description, "upcoming": [run.astimezone(request.zone) for run in runs]}
    stored = {name: getattr(schedule, name) for name in ScheduleView.model_fields.keys() - shown}
    return ScheduleView.model_validate(stored | shown)


def create_schedule(lab: Lab, request: ScheduleRequest, actor: str) -> ScheduleRow:
    """The campaign is checked now, while somebody is there to mend it, and again when it starts."""
    with lab.db.read() as session:
        checked_prints(lab, session, request.campaign)
    if (first := next(request.runs_after(now()), None)) is None:
        raise InputError("That time has already passed." if request.at else "No date matches that cron.")
    schedule = ScheduleRow(
        name=request.name,
        printer=request.campaign.printer,
        created_by=actor,
        request=request.model_dump(mode="json"),
        state=ScheduleState.ACTIVE,
        next_at=first,
    )
    with lab.db.write() as session:
        locked_printer(session, schedule.printer)
        session.add(schedule)
        session.flush()
        _announce(session, schedule, "created", actor)
    return schedule


def set_state(session: Session, schedule_id: int, state: ScheduleState, actor: str) -> ScheduleRow:
    """Campaigns that it has queued are left alone. Runs that fall in a pause are not made up for."""
    schedule = _locked(session, schedule_id)
    if state == schedule.state:
        return schedule
    if schedule.state in (ScheduleState.FINISHED, ScheduleState.CANCELLED):
        raise ConflictError(f"Schedule {schedule.id} is {schedule.state}, so it cannot become {state}.")
    schedule.state, schedule.next_at = state, None
    if state == ScheduleState.ACTIVE:
        schedule.next_at = next(ScheduleRequest.model_validate(schedule.request).runs_after(now()), None)
        if schedule.next_at is None:
            raise ConflictError(f"The time of schedule {schedule.id} passed while it was paused.")
    _announce(session, schedule, state, actor)
    return schedule


def fire_due(lab: Lab, moment: datetime | None = None) -> None:
    """Every server calls this every second. A run and the step to the next are one transaction."""
    moment = moment or now()
    with lab.db.read() as session:
        query = select(ScheduleRow.id).where(ScheduleRow.next_at <= moment)
        due = session.scalars(query.order_by(ScheduleRow.next_at, ScheduleRow.id)).all()
    for schedule_id in due:
        with lab.db.write() as session:
            schedule = _locked(session, schedule_id)
            if schedule.next_at and schedule.next_at <= moment:  # or another server was quicker
                _fire(session, schedule, schedule.next_at, moment)


def _fire(session: Session, schedule: ScheduleRow, due_at: datetime, moment: datetime) -> None:
    request, actor = ScheduleRequest.model_validate(schedule.request), f"schedule {schedule.id}"
    schedule.next_at = next(request.runs_after(moment), None)
    if schedule.next_at is None:
        schedule.state = ScheduleState.FINISHED
    # Of several runs that fell due while no server was up, only the latest may still start.
    earliest = moment - timedelta(minutes=request.grace_minutes)
    later = takewhile(lambda run: run <= moment, request.runs_after(max(due_at, earliest)))
    due_at = max([due_at, *later])
    missed = due_at < earliest
    deadline = (moment if missed else due_at) + timedelta(hours=request.max_hours or 0)
    ours = select(CampaignRow.id).where(
        CampaignRow.schedule_id == schedule.id, CampaignRow.state.in_(UNFINISHED)
    )
    unfinished = session.scalars(ours.order_by(CampaignRow.id)).all()

    run = f"The run of {request.on_the_clock(due_at)}"
    if missed and request.if_missed == "skip":
        outcome, schedule.note = "skipped", f"{run} was missed, since no server was up."
    elif len(unfinished) > (1 if request.if_overlapping == "queue" else 0):
        outcome, schedule.note = (
            "skipped",
            f"{run} was skipped, since campaign {unfinished[0]} is unfinished.",
        )
    else:
        wanted = request.campaign.model_copy(update={"deadline": deadline if request.max_hours else None})
        campaign = enqueue(session, wanted, actor, schedule_id=schedule.id)
        outcome, schedule.note = "fired", f"{run} is campaign {campaign.id}."
    _announce(session, schedule, outcome, actor, message=f"{schedule.name}: {schedule.note}")


def _locked(session: Session, schedule_id: int) -> ScheduleRow:
    schedule = get(session, ScheduleRow, schedule_id)
    locked_printer(session, schedule.printer)
    session.refresh(schedule)  # it may have changed while we waited for the lock
    return schedule


def _announce(session: Session, schedule: ScheduleRow, what: str, actor: str, **detail: str) -> None:
    record(
        session,
        f"schedule.{what}",
        actor,
        printer=schedule.printer,
        campaign=None,
        schedule_id=schedule.id,
        **detail,
    )
