"""What has been learned: which prints a model is fitted to, and which model a printer uses."""

from hashlib import sha256

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from optimizer.printing import Observation
from service.errors import ConflictError
from service.lab.planners import observe
from service.lab.records import PrintRecord
from service.storage.states import Role
from service.storage.tables import EpisodeRow, ModelRow, ScoringRow, SetupRow
from vision import Scoring

HISTORY_PRINTS = 100  # older prints say little about today's paste, and would slow a long campaign
IMPORTED = "imported"  # in place of a digest, for a model whose prints are in another lab
CURRENT_SCORING_ID = (
    select(func.max(ScoringRow.id)).where(ScoringRow.episode_id == EpisodeRow.id).scalar_subquery()
)


def history_of(session: Session, setup_id: int, material: str) -> list[int]:
    """The current scorings of the latest prints that may be learned from, oldest first."""
    query = (
        select(CURRENT_SCORING_ID)
        .select_from(EpisodeRow)
        .where(
            EpisodeRow.setup_id == setup_id,
            EpisodeRow.material == material,
            EpisodeRow.role == Role.LEARN,
            EpisodeRow.error_mm.is_not(None),
            EpisodeRow.excluded.is_(None),
        )
    )
    return list(session.scalars(query.order_by(EpisodeRow.id.desc()).limit(HISTORY_PRINTS)))[::-1]


def digest_of(history: list[int]) -> str:
    return sha256(repr(history).encode()).hexdigest()


def observation_of(session: Session, scoring_id: int) -> Observation:
    scoring = session.get_one(ScoringRow, scoring_id)
    printed = PrintRecord.from_data(session.get_one(EpisodeRow, scoring.episode_id).record)
    return observe(printed.path, printed.plunger, printed.actions, Scoring.model_validate(scoring.data))


def own_model(session: Session, setup_id: int, material: str, planner: str) -> ModelRow | None:
    query = select(ModelRow).filter_by(material=material, planner=planner, setup_id=setup_id)
    return session.scalar(query.order_by(ModelRow.id.desc()).limit(1))


def prior_model(session: Session, setup: SetupRow, material: str, planner: str) -> ModelRow | None:
    """The newest from another set-up, this printer's first. Simulated and real never inform each other."""
    others = select(SetupRow).where(SetupRow.simulated == setup.simulated, SetupRow.id != setup.id)
    found = [
        (other.printer == setup.printer, model.id, model)
        for other in session.scalars(others).all()
        if (model := own_model(session, other.id, material, planner)) and history_stands(session, model)
    ]
    return max(found, key=lambda entry: entry[:2])[2] if found else None


def history_stands(session: Session, model: ModelRow) -> bool:
    """False once every print that it was fitted to has been left out of learning."""
    return model.history == IMPORTED or bool(history_of(session, model.setup_id, model.material))


def best_model(session: Session, setup: SetupRow, material: str, planner: str) -> ModelRow | None:
    own = own_model(session, setup.id, material, planner)
    return own if own and history_stands(session, own) else prior_model(session, setup, material, planner)


def never_learned(material: str, printer: str) -> ConflictError:
    return ConflictError(
        f"{material!r} has not been learned for {printer}. Run a campaign with it first, or import it."
    )
