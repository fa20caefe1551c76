from fastapi import Response

from service.api.common import TheLab
from service.console.rendering import SignedIn, page_router
from service.lab.materials import list_materials

router = page_router()


@router.get("/materials")
def all_materials(lab: TheLab, screen: SignedIn) -> Response:
    with lab.db.read() as session:
        return screen.page(session, "materials.html", materials=list_materials(session))
