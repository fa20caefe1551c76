"""Prints shapes in rotation, each with the best plan so far."""

from sqlalchemy.orm import Session

from service.kinds.kind import Trial, Turn
from service.lab.job import Job
from service.lab.requests import CampaignRequest, GcodeRequest
from service.lab.shapes import stored_shape
from service.printer.profile import Profile
from service.shapes import segment
from service.storage.states import Role


def shape_job(
    session: Session, request: CampaignRequest | GcodeRequest, profile: Profile, shape_id: int
) -> Job:
    return Job(segment(stored_shape(session, shape_id), request.width_mm, request.speed_mm_s), profile)


def job_in_rotation(turn: Turn, index: int) -> tuple[int, Job]:
    shape_id = turn.request.shapes[index % len(turn.request.shapes)]
    with turn.lab.db.read() as session:
        return shape_id, shape_job(session, turn.request, turn.profile, shape_id)


class Learning:
    def jobs(self, session: Session, request: CampaignRequest, profile: Profile) -> list[Job]:
        return [shape_job(session, request, profile, shape_id) for shape_id in request.shapes]

    def next_trial(self, turn: Turn) -> Trial:
        shape_id, job = job_in_rotation(turn, turn.campaign.episodes_done)
        return Trial(job, Role.LEARN, turn.request.planner, shape_id)

    def conclude(self, turn: Turn) -> None:
        turn.latest_model_id()  # so that the last print is in the model by the time the campaign is over
