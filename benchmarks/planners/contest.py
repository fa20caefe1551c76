"""Who takes part, and how the benchmarks run their trials."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np
from rich.console import Console
from rich.progress import Progress

from benchmarks.planners.advance import TunedAdvance
from benchmarks.planners.best_actions import BestActions
from benchmarks.planners.global_search import GlobalSearch
from benchmarks.planners.ilc import TunedLearningControl
from benchmarks.reporting import results_folder
from service.study import Contender, Result, Trial, results_csv, run_trials

FLOW, NOMINAL = Contender("flow"), Contender("nominal")
RIVALS = (
    NOMINAL,
    Contender("advance", TunedAdvance),
    Contender("ILC", TunedLearningControl),
    Contender("qLogNEI", lambda lab: GlobalSearch()),
    Contender("exact"),
)


def best_actions(judged_print: int) -> Contender:
    return Contender("best", partial(BestActions, judged_print=judged_print))


def run_study(name: str, trials: Sequence[Trial]) -> list[list[Result]]:
    """On one core, with every print written to NAME.csv."""
    with Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as progress:
        task = progress.add_task(name, total=len(trials))
        runs = run_trials(trials, jobs=1, on_done=lambda _: progress.advance(task))
    table = results_csv(result for run in runs for result in run)
    (results_folder() / f"{name}.csv").write_text(table, encoding="utf-8", newline="")
    return runs


def medians_um(results: Iterable[Result]) -> dict[str, dict[str, float]]:
    """By planner and then paste."""
    errors: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for result in results:
        errors[result.planner][result.paste].append(1000 * result.error_mm)
    return {
        planner: {paste: float(np.median(each)) for paste, each in pastes.items()}
        for planner, pastes in errors.items()
    }


def band_coverage_percent(results: Iterable[Result]) -> float:
    """Of the measured segments of the prints that had a forecast."""
    counts = np.array([(each.in_band, each.measured) for each in results if each.in_band is not None])
    return float(100 * counts[:, 0].sum() / counts[:, 1].sum())
