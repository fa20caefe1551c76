"""Compensated G-code that stands alone, for a shape in a learned material. Nothing is printed."""

import json

import numpy as np
from pydantic import BaseModel

from drivers.gcode import LimitError, standalone_header
from optimizer.printing import Actions, Floats, ModelData, Path, Plunger, nominal_actions
from service.errors import InputError
from service.kinds.learning import shape_job
from service.lab.bed import check_fits
from service.lab.job import plunger_of, printed_actions
from service.lab.lab import SOFTWARE_VERSION, Lab
from service.lab.learner import Learner
from service.lab.models import never_learned
from service.lab.planners import DEFAULT_PLANNER, check_planner
from service.lab.printers import current_load, setup_of, stored_profile, usable_ul
from service.lab.requests import GcodeRequest
from service.lab.standoffs import at_standoff
from service.lab.thinker import Thinker
from service.storage.tables import ModelRow
lazy from optimizer.flow import forecast


class PredictedSegment(BaseModel):
    target_mm: float
    volume_ul: float
    predicted_mm: float | None = None
    low_mm: float | None = None
    high_mm: float | None = None
    nominal_mm: float | None = None
    unreachable: bool = False


class Takeaway(BaseModel, use_attribute_docstrings=True):
    gcode: str
    origin_mm: tuple[float, float]
    ink_ul: float
    model_id: int | None
    own_setup: bool
    """False if the model was imported, or learned with another printer, tip or substrate."""
    predicted_error_mm: float | None
    nominal_error_mm: float | None
    segments: list[PredictedSegment]
    """`low_mm` to `high_mm` is the 90% band; `nominal_mm` is what a slicer's flow is predicted to give."""


def takeaway(lab: Lab, request: GcodeRequest, thinker: Thinker) -> Takeaway:
    planner = check_planner(request.planner)
    with lab.db.read() as session:
        profile = at_standoff(stored_profile(lab, session, request.printer), request.standoff_mm)
        settings = profile.settings
        setup = setup_of(session, request.printer, settings)
        job = shape_job(session, request, profile, request.shape_id)
        fill = current_load(session, request.printer).left_ul / (1000 * settings.syringe_ml)
    profile.check(request.printer)
    profile.check_zero()
    check_fits(job.footprint_mm, settings.print_area_mm)
    learner = Learner(lab, setup, thinker)
    model_id = learner.knowledge(request.material, planner).model_id
    if model_id is None and planner != "nominal":
        raise never_learned(request.material, request.printer)
    with lab.db.read() as session:
        model = session.get(ModelRow, model_id or 0)
        data = model and model.data

    # In the middle of the print area; the margin absorbs the rounding.
    x, y = np.subtract(settings.print_area_mm, job.footprint_mm).reshape(2, 2).mean(axis=0).round(2).tolist()
    plunger = plunger_of(profile.machine, fill)
    plan = learner.plan(planner, model_id, job.path, plunger, seed=0)
    try:
        program = job.program(plan.actions, (x, y), usable_ul(1000 * settings.syringe_ml, settings))
    except LimitError as error:
        raise InputError(str(error)) from error

    columns = {"target_mm": job.path.target_mm, "volume_ul": printed_actions(program).volume_ul}
    if band := plan.forecast:
        columns |= {"predicted_mm": band.width_mm, "low_mm": band.low_mm, "high_mm": band.high_mm}
        columns["unreachable"] = band.unreachable.astype(float)
    if planner == DEFAULT_PLANNER:
        columns["nominal_mm"] = thinker.think(_widths_mm, data, job.path, plunger, nominal_actions(job.path))
    errors = {
        name: float(np.sqrt(np.mean((values - job.path.target_mm) ** 2))) for name, values in columns.items()
    }
    # JSON quoting keeps the name on its comment line, in ASCII.
    title = (
        f"; beadloop {SOFTWARE_VERSION}, {planner} plan, origin X{x:g} Y{y:g}\n"
        f"; material {json.dumps(request.material)[:70]}\n"
    )
    return Takeaway(
        gcode=title
        + standalone_header(profile.machine, f"{settings.home_gcode}\n{settings.start_gcode}")
        + program.text,
        origin_mm=(x, y),
        ink_ul=program.ink_ul,
        model_id=model_id,
        own_setup=model is None or model.setup_id == setup.id,
        predicted_error_mm=errors.get("predicted_mm"),
        nominal_error_mm=errors.get("nominal_mm"),
        segments=[
            PredictedSegment.model_validate(dict(zip(columns, row, strict=True)))
            for row in np.column_stack([*columns.values()]).round(4).tolist()
        ],
    )


def _widths_mm(model: ModelData, path: Path, plunger: Plunger, actions: Actions) -> Floats:
    # Naming `forecast` loads Numba, which only the fitting process should do.
    return forecast(model, path, plunger, actions).width_mm
