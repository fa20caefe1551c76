"""Plots of the slides' results."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, ScalarFormatter

from benchmarks.reporting import results_folder
from optimizer import TreedGP


def panels(count: int) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(4 * count, 3.3), layout="constrained")
    return figure, list(figure.subplots(1, count))


def save(figure: Figure, name: str) -> None:
    figure.savefig(results_folder() / f"treed-{name}.png", dpi=80)


def draw_fit(axes: Axes, title: str, model: TreedGP, X: np.ndarray, y: np.ndarray) -> None:
    """The mean, the 90% band and the best tree's splits."""
    grid = np.linspace(X.min(), X.max(), 300)
    axes.fill_between(grid, *model.predict_quantiles(grid[:, None], [0.05, 0.95]).T, alpha=0.25, linewidth=0)
    axes.plot(grid, model.predict(grid[:, None]))
    axes.plot(X, y, "k.", markersize=3)
    for _, cut in model.best_tree_.splits:
        axes.axvline(cut, color="grey", linestyle="--")
    axes.set_title(title)


def draw_errors(
    axes: Axes, title: str, curves: dict[str, dict[int, float]], levels: dict[str, float]
) -> None:
    """Error against runs, with fixed designs as level lines."""
    for label, curve in curves.items():
        axes.semilogy(list(curve), list(curve.values()), ".-", label=label)
    for (label, level), style in zip(levels.items(), (":", "--"), strict=True):
        axes.axhline(level, color="black", linestyle=style, label=label)
    axes.yaxis.set_major_formatter(ScalarFormatter())
    narrow = axes.get_ylim()[1] < 10 * axes.get_ylim()[0]
    axes.yaxis.set_minor_formatter(ScalarFormatter() if narrow else NullFormatter())
    axes.set(title=title, xlabel="runs", ylabel="RMSE")
    axes.legend(fontsize=8)
