"""The forms that start from a drawing: a new campaign, and G-code to take away."""

from fastapi import Response
from sqlalchemy import select, union
from sqlalchemy.orm import Session

from service.api.common import RowId, TheLab
from service.console.rendering import SignedIn, page_router
from service.lab.materials import material_of
from service.lab.planners import PLANNERS
from service.shapes import BUILTIN_SHAPES
from service.storage.database import get
from service.storage.tables import CampaignRow, ModelRow, ShapeRow

router = page_router()

_SHAPES_OFFERED = 50


def offered_shapes(session: Session) -> list[ShapeRow]:
    """The built-in ones, and then the latest uploads."""
    latest = session.scalars(select(ShapeRow).order_by(ShapeRow.id.desc()).limit(_SHAPES_OFFERED)).all()
    builtin = select(ShapeRow).where(ShapeRow.name.in_(BUILTIN_SHAPES)).order_by(ShapeRow.id)
    return list(dict.fromkeys([*session.scalars(builtin), *latest]))


@router.get("/campaigns/new")
def new_campaign(lab: TheLab, screen: SignedIn) -> Response:
    """The query fills in the form, so other pages can link to a campaign of their material."""
    with lab.db.read() as session:
        materials = session.scalars(union(select(ModelRow.material), select(CampaignRow.material))).all()
        return screen.page(
            session,
            "new_campaign.html",
            shapes=offered_shapes(session),
            materials=sorted(materials),
            planners=PLANNERS,
            given=screen.request.query_params,
        )


@router.get("/models/{model_id}/gcode")
def new_gcode(lab: TheLab, screen: SignedIn, model_id: RowId) -> Response:
    with lab.db.read() as session:
        material = material_of(session, get(session, ModelRow, model_id))
        return screen.page(session, "gcode.html", material=material, shapes=offered_shapes(session))
