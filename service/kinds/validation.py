"""Prints nominal flow and the frozen learned plan in pairs, in random order and random cells."""

import numpy as np
from pydantic import BaseModel
from sqlalchemy import select
from sqlalchemy.orm import Session
lazy from scipy.special import stdtrit

from service.errors import InputError
from service.kinds.kind import Trial, Turn
from service.kinds.learning import job_in_rotation, shape_job
from service.lab.episodes import episodes_of
from service.lab.job import Job
from service.lab.models import best_model, never_learned
from service.lab.printers import setup_of
from service.lab.queue import queue_of
from service.lab.requests import CampaignRequest
from service.printer.profile import Profile
from service.storage.states import Role
from service.storage.tables import EpisodeRow, Json

CONFIDENCE = 0.95
_ARMS = (Role.NOMINAL, Role.LEARNED)


class Estimate(BaseModel):
    mean_mm: float
    low_mm: float
    high_mm: float


class Comparison(BaseModel):
    """Means of the prints' RMS width errors, with Student's t intervals."""

    confidence: float
    pairs: int
    nominal: Estimate
    learned: Estimate
    improvement: Estimate
    """Nominal minus learned, pair by pair."""


class Validation:
    def jobs(self, session: Session, request: CampaignRequest, profile: Profile) -> list[Job]:
        if request.episodes < 4 or request.episodes % 2:
            raise InputError(
                "A validation prints in pairs and needs two of them: episodes must be 4, 6, 8 and so on."
            )
        learns_first = any(
            (ahead.kind, ahead.material) == ("learn", request.material)
            for ahead in queue_of(session, request.printer)
        )
        setup = setup_of(session, request.printer, profile.settings)
        if not (learns_first or best_model(session, setup, request.material, request.planner)):
            raise never_learned(request.material, request.printer)
        return [shape_job(session, request, profile, shape_id) for shape_id in request.shapes]

    def next_trial(self, turn: Turn) -> Trial:
        pair, place = divmod(turn.campaign.episodes_done, 2)
        shape_id, job = job_in_rotation(turn, pair)
        model_id = _frozen_model_id(turn)
        role = _ARMS[np.random.default_rng([turn.campaign.seed, pair]).permutation(2)[place]]
        if role == Role.NOMINAL:
            return Trial(job, role, shape_id=shape_id, scatter=True)
        return Trial(job, role, turn.request.planner, shape_id, model_id, scatter=True)

    def conclude(self, turn: Turn) -> Json | None:
        with turn.lab.db.read() as session:
            comparison = compare(episodes_of(session, turn.campaign.id))
        return comparison.model_dump() if comparison else None


def _frozen_model_id(turn: Turn) -> int:
    used = select(EpisodeRow.model_id).filter_by(campaign_id=turn.campaign.id, role=Role.LEARNED)
    with turn.lab.db.read() as session:
        model_id = session.scalar(used.limit(1))
    if model_id := model_id or turn.latest_model_id():
        return model_id
    raise never_learned(turn.request.material, turn.request.printer)


def measured_pairs(episodes: list[EpisodeRow]) -> list[tuple[EpisodeRow, EpisodeRow]]:
    """(nominal, learned). A pair is left out whole if either print was."""
    nominal, learned = ([e for e in episodes if e.role == arm and e.counted] for arm in _ARMS)
    return [(a, b) for a, b in zip(nominal, learned, strict=False) if not (a.excluded or b.excluded)]


def compare(episodes: list[EpisodeRow]) -> Comparison | None:
    """None until two whole pairs have been measured."""
    pairs = [(a.error_mm, b.error_mm) for a, b in measured_pairs(episodes)]
    if len(pairs) < 2:
        return None
    errors = np.array(pairs, dtype=float)
    return Comparison(
        confidence=CONFIDENCE,
        pairs=len(pairs),
        nominal=_estimate(errors[:, 0]),
        learned=_estimate(errors[:, 1]),
        improvement=_estimate(errors[:, 0] - errors[:, 1]),
    )


def _estimate(values: np.ndarray) -> Estimate:
    half = stdtrit(len(values) - 1, (1 + CONFIDENCE) / 2) * values.std(ddof=1) / np.sqrt(len(values))
    return Estimate(mean_mm=values.mean(), low_mm=values.mean() - half, high_mm=values.mean() + half)
