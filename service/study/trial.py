"""One planner's run of prints on one paste."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from drivers.sim import Paste
from optimizer.printing import FitError, Floats, Forecast, ModelData, Observation, Planner
from service.lab.planners import planner_named
from service.shapes import Shape
from service.study.lab import SimulatedLab, study_printer


@dataclass(frozen=True)
class Contender:
    """A planner by its name, or one of your own. `build` gets the lab, to tune a rival on the plant."""

    name: str
    build: Callable[[SimulatedLab], Planner] | None = None


@dataclass(frozen=True)
class Step:
    shape: Shape
    before: Callable[[SimulatedLab], None] | None = None  # such as changing the paste
    misread: Callable[[Floats], Floats] | None = None  # alters the measured widths


@dataclass(frozen=True)
class Trial:
    planner: Contender
    paste: Paste
    steps: tuple[Step, ...]
    seed: int  # trials with one seed share their bed, cells and noise
    e_steps_per_mm: float = 1600.0
    syringe_ml: float = 10.0


@dataclass(frozen=True)
class Result:
    """One print. Errors are the RMS of width less target."""

    planner: str
    paste: str
    shape: str
    seed: int
    print: int  # from 1
    error_mm: float  # of the true widths
    measured_error_mm: float  # NaN if the camera saw nothing
    measured: int  # segments
    in_band: int | None  # of those, the ones inside the plan's 90% band
    unreachable: int | None  # segments
    bubbles: int
    load: int  # refills so far
    fill: float
    fit_failed: bool  # it was planned from an older model


def run_trial(trial: Trial) -> list[Result]:
    # One thread everywhere, since the order of a threaded sum would make results depend on the machine.
    with threadpool_limits(1):
        return _run(trial)


def _run(trial: Trial) -> list[Result]:
    shapes = [step.shape for step in trial.steps]
    settings = study_printer(shapes, trial.e_steps_per_mm, trial.seed, trial.syringe_ml)
    lab = SimulatedLab(settings, trial.paste)
    planner = trial.planner.build(lab) if trial.planner.build else planner_named(trial.planner.name)
    seeds = np.random.default_rng([3, trial.seed]).integers(2**31, size=len(trial.steps)).tolist()
    model: ModelData | None = None
    history: list[Observation] = []
    results: list[Result] = []
    for step, seed in zip(trial.steps, seeds, strict=True):
        fit_failed = False
        try:
            model = planner.learn(history, model) if history else None
        except FitError:
            fit_failed = True
        if step.before:
            step.before(lab)
        lab.prepare(step.shape)
        plan = planner.plan(model, lab.job.path, lab.plunger, seed)
        if not lab.has_ink_for(plan.actions):
            lab.refill()
            plan = planner.plan(model, lab.job.path, lab.plunger, seed)
        bubbles = lab.rig.bubbles
        seen, true_mm = lab.print(plan.actions)
        history.append(replace(seen, width_mm=step.misread(seen.width_mm)) if step.misread else seen)
        results.append(
            Result(
                planner=trial.planner.name,
                paste=trial.paste.name,
                shape=step.shape.name,
                seed=trial.seed,
                print=len(history),
                error_mm=_rms(true_mm - seen.path.target_mm),
                measured_error_mm=_rms(seen.width_mm - seen.path.target_mm),
                measured=int(np.count_nonzero(~np.isnan(seen.width_mm))),
                in_band=_in_band(plan.forecast, seen.width_mm) if plan.forecast else None,
                unreachable=int(plan.forecast.unreachable.sum()) if plan.forecast else None,
                bubbles=lab.rig.bubbles - bubbles,
                load=lab.load,
                fill=seen.plunger.fill,
                fit_failed=fit_failed,
            )
        )
    return results


def _rms(errors: Floats) -> float:
    known = errors[~np.isnan(errors)]
    return float(np.sqrt(np.mean(known**2))) if len(known) else np.nan


def _in_band(forecast: Forecast, width_mm: Floats) -> int:
    return int(np.count_nonzero((forecast.low_mm <= width_mm) & (width_mm <= forecast.high_mm)))
