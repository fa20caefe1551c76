"""When a campaign has done enough, and why."""

from dataclasses import dataclass

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from service.lab.requests import CampaignRequest
from service.storage.states import CampaignState, Role
from service.storage.tables import CampaignRow, EpisodeRow, now

_PLATEAU_GAIN = 0.05


@dataclass(frozen=True)
class Ending:
    reason: str
    message: str
    state: CampaignState = CampaignState.COMPLETED


def ending(session: Session, campaign: CampaignRow, request: CampaignRequest) -> Ending | None:
    """Asked between episodes. The ink budget is checked later, against the planned print."""
    if campaign.faults_in_a_row >= request.max_faults:
        message = f"{campaign.faults_in_a_row} prints in a row stalled or could not be measured."
        return Ending("repeated_faults", message, CampaignState.FAILED)
    if request.target_error_mm or request.plateau_episodes:
        errors, shapes = _errors_mm(session, campaign), len(request.shapes)
        if (
            request.target_error_mm
            and len(errors) >= shapes
            and max(errors[-shapes:], default=np.inf) <= request.target_error_mm
        ):
            return Ending("target_error", f"The error is within {request.target_error_mm:g} mm.")
        if request.plateau_episodes and on_plateau(errors, shapes, request.plateau_episodes):
            return Ending(
                "plateau", f"The last {request.plateau_episodes} prints were no better than the best before."
            )
    if campaign.episodes_done >= request.episodes:
        return Ending("episodes", f"Prints scored: {campaign.episodes_done}.")
    if request.deadline and now() >= request.deadline:
        return Ending("deadline", "The deadline has passed.")
    return None


def over_budget(campaign: CampaignRow, request: CampaignRequest, ink_ul: float) -> Ending | None:
    if request.ink_budget_ml and campaign.ink_ul + ink_ul > 1000 * request.ink_budget_ml:
        return Ending("ink_budget", f"One more print would pass the budget of {request.ink_budget_ml:g} ml.")
    return None


def on_plateau(errors_mm: list[float], shapes: int, patience: int) -> bool:
    """Shapes differ in difficulty, so errors are compared as means over one rotation."""
    if len(errors_mm) < shapes + patience:
        return False
    rotations = np.convolve(errors_mm, np.ones(shapes) / shapes, mode="valid")
    return bool(rotations[-patience:].min() > (1 - _PLATEAU_GAIN) * rotations[:-patience].min())


def _errors_mm(session: Session, campaign: CampaignRow) -> list[float]:
    query = select(EpisodeRow.error_mm).filter_by(campaign_id=campaign.id, role=Role.LEARN, excluded=None)
    return [error for error in session.scalars(query.order_by(EpisodeRow.number)) if error is not None]
