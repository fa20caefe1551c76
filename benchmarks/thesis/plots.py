"""Learning curves, drawn alike for both experiments."""

import io
from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

from benchmarks.reporting import results_folder
from optimizer.printing import Floats


def draw_curves(axes: Axes, title: str, runs: Mapping[str, Floats], colours: Mapping[str, str]) -> None:
    """Each value is (starts, episodes). The band is one standard deviation about the mean."""
    for name, values in runs.items():
        mean, spread = values.mean(axis=0), values.std(axis=0)
        axes.plot(mean, color=colours[name], linewidth=1.2, label=name)
        axes.fill_between(
            np.arange(len(mean)), mean - spread, mean + spread, color=colours[name], alpha=0.12, linewidth=0
        )
    axes.set_title(title, fontsize=10)
    axes.set_ylim(bottom=0)
    axes.margins(x=0)


def save(figure: Figure, name: str) -> None:
    """With a palette, which makes the file a quarter of the size."""
    pixels = io.BytesIO()
    figure.savefig(pixels, format="png", dpi=100)
    path = results_folder() / f"{name}.png"
    Image.open(pixels).convert("RGB").quantize(128, Image.Quantize.MAXCOVERAGE).save(path, optimize=True)
    print(f"Plot: {path}\n")
