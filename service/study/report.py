"""A study's results as a CSV file, medians and a plot."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import astuple, fields
from pathlib import Path

import numpy as np
lazy from matplotlib.figure import Figure
lazy from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, ScalarFormatter

from service.study.trial import Result
from service.tables import write_csv

MAX_PANELS = 12


def results_csv(results: Iterable[Result]) -> str:
    return write_csv([field.name for field in fields(Result)], map(astuple, results))


def median_errors_mm(results: Iterable[Result]) -> dict[tuple[str, str, int], float]:
    """By planner, paste and print, over shapes and seeds."""
    return {key: float(np.median(errors)) for key, errors in _grouped(results).items()}


def plot_errors(results: Sequence[Result], file: Path) -> None:
    """A panel for each of the first pastes: each planner's median error by print, and its quartiles."""
    groups = _grouped(results)
    planners = list(dict.fromkeys(result.planner for result in results))
    pastes = list(dict.fromkeys(result.paste for result in results))[:MAX_PANELS]
    columns = min(4, len(pastes))
    rows = -(-len(pastes) // columns)
    figure = Figure(figsize=(2.2 + 2.6 * columns, 0.8 + 2.4 * rows), layout="constrained")
    panels = figure.subplots(rows, columns, sharex=True, sharey=True, squeeze=False).ravel()
    for panel, paste in zip(panels, pastes, strict=False):
        for colour, planner in enumerate(planners):
            prints = sorted(key[2] for key in groups if key[:2] == (planner, paste))
            quartiles = [np.percentile(groups[planner, paste, number], [25, 50, 75]) for number in prints]
            low, median, high = 1000 * np.reshape(quartiles, (-1, 3)).T
            panel.plot(prints, median, marker=".", color=f"C{colour}", label=planner)
            panel.fill_between(prints, low, high, color=f"C{colour}", alpha=0.15, linewidth=0)
        panel.set(title=paste, yscale="log")
        panel.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        panel.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        panel.yaxis.set_major_formatter(ScalarFormatter())
        panel.yaxis.set_minor_formatter(NullFormatter())
    for unused in panels[len(pastes) :]:
        unused.set_visible(False)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right upper", frameon=False)
    figure.supxlabel("print")
    figure.supylabel("RMS width error, µm (simulated)")
    figure.savefig(file, dpi=90)


def _grouped(results: Iterable[Result]) -> dict[tuple[str, str, int], list[float]]:
    groups = defaultdict(list)
    for result in results:
        groups[result.planner, result.paste, result.print].append(result.error_mm)
    return dict(groups)
