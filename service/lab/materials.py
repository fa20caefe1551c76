"""Learned materials, in an operator's terms and as files."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field, PositiveFloat, ValidationError
from sqlalchemy import select, tuple_
from sqlalchemy.orm import Session

from optimizer.flow import MaterialSummary, check_model, describe
from service.errors import InputError, explain
from service.lab.events import record
from service.lab.models import IMPORTED
from service.lab.planners import DEFAULT_PLANNER
from service.lab.printers import ensure_setup
from service.lab.requests import Name, Remark
from service.storage.database import MAX_ID, get
from service.storage.tables import Json, ModelRow, SetupRow

MAX_MATERIAL_BYTES = 5_000_000
_IMPORTED_PRINTER = " (imported)"  # no printer's name has a space, so this set-up is only ever a prior


class Setup(BaseModel, from_attributes=True, allow_inf_nan=False):
    printer: Name
    tip: Remark | Literal[""]
    syringe_bore_mm: PositiveFloat
    standoff_mm: PositiveFloat
    substrate: Remark | Literal[""]
    simulated: bool


class Material(BaseModel):
    """The latest model of a material on one set-up."""

    name: str
    model_id: int
    planner: str
    setup: Setup
    prints: int
    learned_at: datetime
    learned: MaterialSummary | None


class MaterialFile(BaseModel):
    format: Literal["beadloop-material"]
    version: Literal[1]
    name: Name
    setup: Setup
    prints: int = Field(ge=0, le=MAX_ID)
    model: Json


def list_materials(session: Session, name: str | None = None) -> list[Material]:
    """Every episode leaves a model, so this skips along the index from each latest one to the next."""
    keys = (ModelRow.material, ModelRow.planner, ModelRow.setup_id)
    last = select(ModelRow).order_by(*(key.desc() for key in keys), ModelRow.id.desc()).limit(1)
    models, model = [], session.scalar(last if name is None else last.where(ModelRow.material <= name))
    while model and name in (None, model.material):
        models.append(model)
        # With `<`, SQLite walks through all the equal entries.
        earlier = tuple_(*keys) <= (model.material, model.planner, model.setup_id - 1)
        model = session.scalar(last.where(earlier))
    return [material_of(session, model) for model in sorted(models, key=lambda one: (one.material, -one.id))]


def material_of(session: Session, model: ModelRow) -> Material:
    return Material(
        name=model.material,
        model_id=model.id,
        planner=model.planner,
        setup=Setup.model_validate(session.get_one(SetupRow, model.setup_id)),
        prints=model.prints,
        learned_at=model.created_at,
        learned=describe(model.data) if model.planner == DEFAULT_PLANNER else None,
    )


def export_material(session: Session, model_id: int) -> str:
    model = get(session, ModelRow, model_id)
    if model.planner != DEFAULT_PLANNER:
        raise InputError(f"Only what the {DEFAULT_PLANNER} planner has learned can be exported.")
    setup = Setup.model_validate(session.get_one(SetupRow, model.setup_id))
    file = MaterialFile(
        format="beadloop-material",
        version=1,
        name=model.material,
        setup=setup,
        prints=model.prints,
        model=model.data,
    )
    return file.model_dump_json()


def import_material(session: Session, data: bytes, actor: str, name: str | None = None) -> Material:
    """It serves every printer that has not learned the material itself, and is the prior when one does."""
    if len(data) > MAX_MATERIAL_BYTES:
        raise InputError(f"A material file has at most {MAX_MATERIAL_BYTES // 10**6} MB.")
    try:
        file = MaterialFile.model_validate_json(data.decode("utf-8-sig"))
        check_model(file.model)
    except ValueError as error:
        cause = explain(error.errors()) if isinstance(error, ValidationError) else error
        raise InputError(f"This is not a material file that beadloop exported: {cause}") from error
    printer = file.setup.printer.removesuffix(_IMPORTED_PRINTER)[:64] + _IMPORTED_PRINTER
    setup = ensure_setup(session, file.setup.model_dump() | {"printer": printer})
    model = ModelRow(
        setup_id=setup.id,
        material=name or file.name,
        planner=DEFAULT_PLANNER,
        history=IMPORTED,
        prints=file.prints,
        data=file.model,
    )
    session.add(model)
    session.flush()
    record(session, "material.imported", actor, material=model.material, model_id=model.id)
    return material_of(session, model)
