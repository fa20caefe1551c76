"""What the runner asks of a kind of campaign."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

from sqlalchemy.orm import Session

from optimizer.printing import Actions
from service.lab.job import Job
from service.lab.lab import Lab
from service.lab.requests import CampaignRequest
from service.printer.profile import Profile
from service.storage.states import Role
from service.storage.tables import CampaignRow, Json


@dataclass(frozen=True)
class Turn:
    """A campaign as it stands between two episodes."""

    lab: Lab
    campaign: CampaignRow
    request: CampaignRequest
    profile: Profile
    think: Callable[..., Any]  # think(function, *arguments) calls it in the fitting process
    latest_model_id: Callable[[], int | None]  # waits for any fit that is due


@dataclass(frozen=True)
class Trial:
    """An episode that is yet to be printed."""

    job: Job
    role: Role
    planner: str = "nominal"
    shape_id: int | None = None
    model_id: int | None = None  # a frozen model, in place of the latest
    actions: Actions | None = None  # fixed actions, in place of a plan
    scatter: bool = False  # in a random cell
    detail: Json = field(default_factory=dict)  # stored with the episode


class Kind(Protocol):
    def jobs(self, session: Session, request: CampaignRequest, profile: Profile) -> list[Job]:
        """Typical prints, in rotation, for checks and estimates. Raises InputError if it could not run."""

    def next_trial(self, turn: Turn) -> Trial: ...

    def conclude(self, turn: Turn) -> Json | None:
        """The campaign's result, once it has stopped printing."""
