"""Stored shapes."""

import json
from hashlib import sha256

from sqlalchemy import select
from sqlalchemy.orm import Session

from service.shapes import BUILTIN_SHAPES, Shape, builtin_shape
from service.storage.database import get, insert_if_absent
from service.storage.tables import ShapeRow


def store_shape(session: Session, shape: Shape) -> ShapeRow:
    """The same drawing, stored twice, is one row."""
    data = shape.to_data()
    digest = sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()
    query = select(ShapeRow).where(ShapeRow.sha256 == digest)
    if session.scalar(query) is None:
        summary = {
            "strokes": len(shape.strokes),
            "length_mm": shape.length_mm,
            "size_mm": shape.size_mm,
            "notes": shape.notes,
        }
        name = "".join(filter(str.isprintable, shape.name))[:100] or "shape"
        insert_if_absent(session, ShapeRow, name=name, sha256=digest, summary=summary, data=data)
    return session.scalars(query).one()


def store_builtin_shapes(session: Session) -> None:
    for name in BUILTIN_SHAPES:
        store_shape(session, builtin_shape(name))


def stored_shape(session: Session, shape_id: int) -> Shape:
    return Shape.from_data(get(session, ShapeRow, shape_id).data)
