from fastapi import APIRouter, Response

from service.api.access import VIEWER, Operator
from service.api.common import RowId, TheLab, TheThinker, download, gives, photo_reply
from service.errors import NotFoundError
from service.explore.redrawing import redraw_after
from service.lab.episodes import exclude, photos_of, picture, rescore
from service.lab.lab import Lab
from service.lab.requests import Exclusion
from service.lab.thinker import Thinker
from service.lab.views import EpisodeDetail, EpisodeView, episode_detail
from service.storage.database import get, read_blob
from service.storage.tables import EpisodeRow

router = APIRouter(prefix="/episodes", tags=["episodes"], dependencies=[VIEWER])


@router.get("/{episode_id}")
def show_episode(lab: TheLab, episode_id: RowId) -> EpisodeDetail:
    """Each segment's target, action, prediction and measurement."""
    with lab.db.read() as session:
        return episode_detail(session, get(session, EpisodeRow, episode_id))


@router.get("/{episode_id}/picture", **gives("image/jpeg"))
def show_picture(lab: TheLab, episode_id: RowId, overlay: bool = True) -> Response:
    """The print with a scale bar, and by default each segment coloured by its error."""
    with lab.db.read() as session:
        return Response(
            picture(session, get(session, EpisodeRow, episode_id), overlay=overlay), media_type="image/jpeg"
        )


@router.get("/{episode_id}/photo", **gives("image/*"))
def show_photo(lab: TheLab, episode_id: RowId, tile: int = 0, empty: bool = False) -> Response:
    """A photo as the camera gave it; with `empty`, the one from before the print."""
    with lab.db.read() as session:
        photos = photos_of(session, get(session, EpisodeRow, episode_id), empty=empty)
        if not 0 <= tile < len(photos):
            raise NotFoundError(f"Episode {episode_id} has {len(photos)} such photos, numbered from 0.")
        return photo_reply(read_blob(session, photos[tile].blob))


@router.get("/{episode_id}/gcode", **gives("text/plain"))
def show_gcode(lab: TheLab, episode_id: RowId) -> Response:
    with lab.db.read() as session:
        gcode = read_blob(session, get(session, EpisodeRow, episode_id).gcode)
    return download(gcode, "text/plain", f"episode-{episode_id}.gcode")


@router.get("/{episode_id}/serial-log", **gives("text/plain"))
def show_serial_log(lab: TheLab, episode_id: RowId) -> Response:
    with lab.db.read() as session:
        if (digest := get(session, EpisodeRow, episode_id).serial_log) is None:
            raise NotFoundError(f"Episode {episode_id} has no serial log.")
        return download(read_blob(session, digest), "text/plain", f"episode-{episode_id}.log")


@router.post("/{episode_id}/rescore")
def rescore_episode(lab: TheLab, thinker: TheThinker, caller: Operator, episode_id: RowId) -> EpisodeDetail:
    """Measures the stored photos again, for the next plan or for an exploration's map."""
    rescore(lab, episode_id, caller.name)
    redraw_after(lab, thinker, episode_id)
    return show_episode(lab, episode_id)


@router.post("/{episode_id}/exclude")
def exclude_episode(
    lab: TheLab, thinker: TheThinker, caller: Operator, episode_id: RowId, why: Exclusion
) -> EpisodeView:
    """Leaves it out of learning, from the next plan on. An exploration's map is redrawn without it."""
    return _set_exclusion(lab, thinker, episode_id, why.reason, caller.name)


@router.post("/{episode_id}/include")
def include_episode(lab: TheLab, thinker: TheThinker, caller: Operator, episode_id: RowId) -> EpisodeView:
    return _set_exclusion(lab, thinker, episode_id, None, caller.name)


def _set_exclusion(
    lab: Lab, thinker: Thinker, episode_id: int, reason: str | None, actor: str
) -> EpisodeView:
    with lab.db.write() as session:
        view = EpisodeView.model_validate(exclude(session, episode_id, reason, actor))
    redraw_after(lab, thinker, episode_id)
    return view
