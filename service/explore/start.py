"""Starting a campaign from what an exploration found."""

from sqlalchemy.orm import Session

from service.errors import ConflictError
from service.explore.results import exploration, window_of
from service.lab.requests import CampaignRequest
from service.storage.states import UNFINISHED


def with_start(session: Session, request: CampaignRequest) -> CampaignRequest:
    """Fills in the speed, width and standoff that the request leaves to its exploration."""
    if request.start_from is None:
        return request
    source = exploration(session, request.start_from)
    if (source.printer, source.material) != (request.printer, request.material):
        raise ConflictError(
            f"Exploration {source.id} was of {source.material!r} on {source.printer}, so it says nothing "
            f"of {request.material!r} on {request.printer}."
        )
    if source.state in UNFINISHED:
        raise ConflictError(f"Exploration {source.id} is still {source.state}. Start from it once it ends.")
    window = window_of(session, source.id)
    if window is None or window.fastest is None:
        raise ConflictError(f"Exploration {source.id} found no settings that give a clean bead.")
    found = {
        "speed_mm_s": window.fastest.speed_mm_s,
        "standoff_mm": window.fastest.standoff_mm,
        "width_mm": window.width_mm,
    }
    return request.model_copy(update={name: getattr(request, name) or found[name] for name in found})
