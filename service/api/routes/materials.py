from typing import Annotated

from fastapi import APIRouter, Form, Path, Response, UploadFile

from service.api.access import VIEWER, Operator
from service.api.common import RowId, TheLab, TheThinker, download, gives
from service.errors import NotFoundError
from service.lab.materials import (
    MAX_MATERIAL_BYTES,
    Material,
    export_material,
    import_material,
    list_materials,
)
from service.lab.requests import GcodeRequest, Name
from service.lab.takeaway import Takeaway, takeaway

router = APIRouter(tags=["materials"], dependencies=[VIEWER])


@router.get("/materials")
def all_materials(lab: TheLab) -> list[Material]:
    """What has been learned of each material, on each set-up."""
    with lab.db.read() as session:
        return list_materials(session)


@router.post("/materials", status_code=201)
def upload_material(
    lab: TheLab,
    caller: Operator,
    file: UploadFile,
    name: Annotated[Name | None, Form(description="In place of the name in the file.", examples=[""])] = None,
) -> Material:
    """Imports a material that this or another lab exported."""
    data = file.file.read(MAX_MATERIAL_BYTES + 1)
    with lab.db.write() as session:
        return import_material(session, data, caller.name, name)


@router.get("/materials/{name:path}")
def show_material(lab: TheLab, name: Annotated[Name, Path(examples=["caulk"])]) -> list[Material]:
    with lab.db.read() as session:
        if found := list_materials(session, name):
            return found
    raise NotFoundError(f"Nothing has been learned of {name!r}.")


@router.get("/models/{model_id}/export", **gives("application/json"))
def download_material(lab: TheLab, model_id: RowId) -> Response:
    """A learned material as one plain-data file."""
    with lab.db.read() as session:
        return download(export_material(session, model_id), "application/json", f"material-{model_id}.json")


@router.post("/gcode")
def make_gcode(lab: TheLab, thinker: TheThinker, request: GcodeRequest) -> Takeaway:
    """Compensated G-code for a learned material, with its predicted widths. Nothing is printed."""
    return takeaway(lab, request, thinker)
