from typing import Annotated

from fastapi import APIRouter, Form, Response, UploadFile
from sqlalchemy import select

from service.api.access import VIEWER, Operator
from service.api.common import Page, Paging, RowId, TheLab, gives
from service.lab.events import record
from service.lab.requests import Name
from service.lab.shapes import store_shape, stored_shape
from service.lab.views import ShapeView, shape_view
from service.shapes import MAX_FILE_BYTES, ReadOptions, Units, preview_svg, read_shape
from service.storage.database import get
from service.storage.tables import ShapeRow

router = APIRouter(prefix="/shapes", tags=["shapes"], dependencies=[VIEWER])


@router.post("", status_code=201)
def upload_shape(
    lab: TheLab,
    caller: Operator,
    file: UploadFile,
    size_mm: Annotated[
        float | None, Form(gt=0, le=10_000, description="Scale the longer side to this.", examples=[""])
    ] = None,
    units: Annotated[
        Units | None, Form(description="What one unit of the drawing is.", examples=[""])
    ] = None,
    layer: Annotated[
        Name | None, Form(description="Read one layer, by name or number.", examples=[""])
    ] = None,
    stroke_widths: Annotated[bool, Form(description="Take the drawing's line widths as the target.")] = False,
) -> ShapeView:
    """Reads an SVG, DXF, CSV or G-code file. Check the size and the notes in the reply."""
    options = ReadOptions(size_mm=size_mm, units=units, layer=layer, stroke_widths=stroke_widths)
    shape = read_shape(file.file.read(MAX_FILE_BYTES + 1), file.filename or "drawing", options)
    with lab.db.write() as session:
        row = store_shape(session, shape)
        record(session, "shape.uploaded", caller.name, shape_id=row.id)
    return shape_view(row)


@router.get("")
def list_shapes(lab: TheLab, paging: Paging) -> Page[ShapeView]:
    with lab.db.read() as session:
        return paging.page(session, select(ShapeRow), ShapeRow, shape_view)


@router.get("/{shape_id}")
def show_shape(lab: TheLab, shape_id: RowId) -> ShapeView:
    with lab.db.read() as session:
        return shape_view(get(session, ShapeRow, shape_id))


@router.get("/{shape_id}/preview", **gives("image/svg+xml"))
def preview_shape(lab: TheLab, shape_id: RowId) -> Response:
    """The strokes as they were read, at true size."""
    with lab.db.read() as session:
        return Response(preview_svg(stored_shape(session, shape_id)), media_type="image/svg+xml")
