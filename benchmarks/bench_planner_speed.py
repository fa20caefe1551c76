"""Refitting and planning against a stock GP's fit, and how they grow with the history and the shape."""

from functools import partial

import numpy as np

from benchmarks.memory import peak_memory
from benchmarks.reporting import median_seconds, print_table, print_target
from benchmarks.stock_gp import stock_fit_seconds
from optimizer.flow import FlowPlanner
from optimizer.flow.forecasting import values_for
from optimizer.flow.model import read_model
from optimizer.flow.residual import area_and_features
from optimizer.flow.timeline import build_timeline
from optimizer.printing import ModelData, Observation, Path
from service.lab.job import Job
from service.shapes import Shape, Stroke, segment
from service.study import SimulatedLab, drawn_shape, paste_named
from service.study.lab import study_printer

PLANNER = FlowPlanner()
SHAPES = [drawn_shape(number) for number in range(4)]


def run(full: bool) -> None:
    rows = 2000 if full else 500
    lab = SimulatedLab(study_printer(SHAPES), paste_named("caulk"))
    long = _history(lab, 10 * rows)
    short = long[: int(np.searchsorted(np.cumsum([_rows(each) for each in long]), rows)) + 1]
    times = {
        name: [median_seconds(partial(_refit_and_plan, each, previous(each)), 5) for each in (short, long)]
        for name, previous in (
            ("from the last model", lambda history: PLANNER.learn(history[:-1], None)),
            ("from nothing", lambda history: None),
        )
    }
    memory_gb, model = _memory_gb(long), PLANNER.learn(short, None)
    stock_s = _stock_fit_seconds(short, model)
    print_table(
        ["seconds", *(f"{sum(map(_rows, each)):,} rows" for each in (short, long))],
        [
            ["stock SingleTaskGP fit", stock_s, ""],
            *([f"refit and plan, {name}", *each] for name, each in times.items()),
        ],
    )
    for name, (short_s, long_s) in times.items():
        print_target(f"speed against the stock fit, {name}", stock_s / short_s, at_least=20)
        print_target(f"time for 10 times the rows, {name}", long_s / short_s, at_most=3)
    print_target("memory for 10 times the rows, GB", memory_gb, at_most=2)

    paths = [_long_path(lab, segments) for segments in (500, 5000)]
    seconds = [median_seconds(partial(PLANNER.plan, model, path, lab.plunger, 0)) for path in paths]
    print()
    print_table(["seconds", *(f"{len(path.stroke):,} segments" for path in paths)], [["plan", *seconds]])
    print_target("time for 10 times the segments", seconds[1] / seconds[0], at_most=12)


def _rows(observation: Observation) -> int:
    return int(np.count_nonzero(~np.isnan(observation.width_mm)))


def _history(lab: SimulatedLab, rows: int) -> list[Observation]:
    """Prints of the shapes in turn. The model is refitted ever more seldom, which only saves time."""
    history: list[Observation] = []
    model = None
    while rows > 0:
        lab.prepare(SHAPES[len(history) % len(SHAPES)])
        if lab.plunger.fill < 0.1:
            lab.refill()
        history.append(lab.print(PLANNER.plan(model, lab.job.path, lab.plunger, 0).actions)[0])
        rows -= _rows(history[-1])
        if len(history).bit_count() == 1:
            model = PLANNER.learn(history, model)
    return history


def _refit_and_plan(history: list[Observation], previous: ModelData | None) -> None:
    PLANNER.plan(PLANNER.learn(history, previous), history[0].path, history[-1].plunger, 0)


def _memory_gb(history: list[Observation]) -> float:
    """Of the whole process, with the history and torch."""
    with peak_memory() as peak_mb:
        _refit_and_plan(history, None)
    return peak_mb() / 1000


def _stock_fit_seconds(history: list[Observation], model: ModelData) -> float:
    """On the same prints' widths, over the inputs of the planner's own GP."""
    known, features = read_model(model), []
    for each in history:
        timeline = build_timeline(each.path, each.plunger, known.reference)
        values = values_for(known, each.plunger)
        features.append(area_and_features(values, timeline, timeline.amounts(each.actions))[1])
    width_mm = np.concatenate([each.width_mm for each in history])
    seen = ~np.isnan(width_mm)
    return stock_fit_seconds(np.vstack(features)[seen], width_mm[seen])


def _long_path(lab: SimulatedLab, segments: int) -> Path:
    """One stroke that goes to and fro in lines of 50 segments, and changes its width every 20 mm."""
    lines = segments // 50
    points_mm = [(x if line % 2 else 100 - x, 2.0 * line) for line in range(lines) for x in range(0, 101, 20)]
    widths_mm = np.random.default_rng(0).uniform(0.6, 1.4, len(points_mm) - 1)
    shape = Shape("meander", (Stroke.through(points_mm, widths_mm),))
    return Job(segment(shape), lab.printer.profile).path
