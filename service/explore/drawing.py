"""The window as a picture. Each regime has its own hatching and marker as well as its colour."""

import io
import textwrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import LogLocator, NullLocator, StrMethodFormatter
from scipy.ndimage import distance_transform_edt, gaussian_filter

from service.explore.window import SURE, Panel, Regime, Setting, Window

# Tints of Okabe and Ito's orange, green and blue.
_FILLS = {Regime.BROKEN: "#f5cf80", Regime.CLEAN: "#cdeee1", Regime.POOLED: "#8fc1e0"}
_PROBABLY_CLEAN = "#ebf8f3"
_HATCHES = {Regime.BROKEN: "//", Regime.CLEAN: "", Regime.POOLED: "\\\\"}
_MEANINGS = {
    Regime.BROKEN: "broken: the bead falls as drops",
    Regime.CLEAN: f"clean: an even bead, {SURE:.0%} sure",
    Regime.POOLED: "pooled: the tip ploughs the paste",
}
_MARKERS = {Regime.BROKEN: "x", Regime.CLEAN: "o", Regime.POOLED: "s"}
_STAR: dict[str, Any] = {"marker": "*", "markersize": 18, "color": "#d55e00", "mec": "black", "linestyle": ""}
_DOT: dict[str, Any] = {"color": "black", "markersize": 5, "markerfacecolor": "white", "linestyle": ""}
_AXES = {"speed_mm_s": ("speed", "mm/s"), "standoff_mm": ("standoff", "mm")}
_TITLES = {"speed_mm_s": "speed, mm/s", "standoff_mm": "standoff (tip above the bed), mm"}
_NEAR = 1.25  # a lone panel shows the lines that are within this factor of it
_SMOOTHING = 0.6  # of a cell, so that a slanting cliff is not drawn as stairs
_LABEL_ROOM = 2  # cells to a region's edge


def map_svg(window: Window) -> str:
    output = io.StringIO()
    map_figure(window).savefig(output, format="svg", metadata={"Date": None, "Title": window.summary})
    return output.getvalue()


def map_figure(window: Window) -> Figure:
    columns = min(len(window.panels), 2)
    rows = -(-len(window.panels) // columns)
    figure = Figure(figsize=(9, 1.8 + 3.2 * rows), layout="constrained")
    for place, panel in enumerate(window.panels, 1):
        _draw_panel(figure.add_subplot(rows, columns, place), window, panel)
    figure.suptitle(textwrap.fill(window.summary, 85), fontsize=12)
    keys = [
        *(
            Patch(facecolor=_FILLS[r], edgecolor="grey", hatch=_HATCHES[r], label=_MEANINGS[r])
            for r in Regime
        ),
        *(Line2D([], [], marker=_MARKERS[r], label=f"a test line that was {r}", **_DOT) for r in Regime),
        Patch(facecolor=_PROBABLY_CLEAN, edgecolor="grey", label="probably clean"),
        Line2D([], [], color="black", linestyle="--", label=f"beads {window.width_mm:g} mm wide"),
        Line2D([], [], label="the fastest of those", **_STAR),
    ]
    figure.legend(handles=keys, loc="outside lower center", ncols=3, frameon=False)
    return figure


def _draw_panel(axes: Axes, window: Window, panel: Panel) -> None:
    columns, chances, width_mm = np.array(panel.columns), panel.chances(), np.array(panel.width_mm)
    if len(columns) == 1:  # only the flow varied, so it is drawn as a band
        columns, chances, width_mm = columns * (0.9, 1.1), chances.repeat(2, 1), width_mm.repeat(2, 1)
    axes.set_facecolor(_PROBABLY_CLEAN)
    for regime, lead in _leads(gaussian_filter(chances, _SMOOTHING, mode="nearest", axes=(0, 1))).items():
        if lead.max() > 0:
            region = axes.contourf(
                columns, panel.flows, lead, [0, 2], colors=[_FILLS[regime]], hatches=[_HATCHES[regime]]
            )
            region.set(edgecolor="grey", linewidth=0 if regime == Regime.CLEAN else 0.8)
            _name_region(axes, regime, lead > 0)
    width_mm = np.ma.masked_where(chances.argmax(axis=2) != 1, width_mm)
    if width_mm.count() and width_mm.min() < window.width_mm < width_mm.max():
        axes.contour(columns, panel.flows, width_mm, [window.width_mm], colors="black", linestyles="--")

    for regime in Regime:
        lines = [line for line in window.lines if line.regime == regime and _shows(window, panel, line)]
        across = [getattr(line, panel.across) for line in lines]
        axes.plot(across, [line.delivered_flow for line in lines], marker=_MARKERS[regime], **_DOT)
    if (best := window.fastest) and getattr(best, _held(panel)) == panel.held_at:
        axes.plot(getattr(best, panel.across), best.flow, clip_on=False, zorder=5, **_STAR)

    axes.set(xscale="log", yscale="log", xlim=columns[[0, -1]], ylim=(panel.flows[0], panel.flows[-1]))
    axes.set(xlabel=_TITLES[panel.across], ylabel="flow (1 is what a slicer sends)")
    name, unit = _AXES[_held(panel)]
    axes.set_title(f"at a {name} of {panel.held_at:.3g} {unit}", fontsize=10)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(LogLocator(subs=(1, 1.5, 2, 3, 4, 5, 7)))
        axis.set_minor_locator(NullLocator())
        axis.set_major_formatter(StrMethodFormatter("{x:.3g}"))


def _leads(chances: np.ndarray) -> dict[Regime, np.ndarray]:
    """Each is above 0 where its regime is to be drawn."""
    broken, clean, pooled = np.moveaxis(chances, 2, 0)
    return {
        Regime.CLEAN: clean - SURE,
        Regime.BROKEN: broken - np.maximum(clean, pooled),
        Regime.POOLED: pooled - np.maximum(clean, broken),
    }


def _name_region(axes: Axes, regime: Regime, inside: np.ndarray) -> None:
    room = distance_transform_edt(np.pad(inside, 1))[1:-1, 1:-1]
    if room.max() >= _LABEL_ROOM:
        y, x = (np.unravel_index(room.argmax(), room.shape) + np.array(0.5)) / room.shape
        box = {"facecolor": _FILLS[regime], "linewidth": 0, "pad": 1.5}
        axes.text(x, y, regime, transform=axes.transAxes, ha="center", va="center", weight="bold", bbox=box)


def _held(panel: Panel) -> str:
    return next(name for name in _AXES if name != panel.across)


def _shows(window: Window, panel: Panel, setting: Setting) -> bool:
    """Among panels of one sort, a line goes on the nearest."""
    alike = [other for other in window.panels if other.across == panel.across]
    distances = [abs(np.log(getattr(setting, _held(panel)) / other.held_at)) for other in alike]
    return alike[np.argmin(distances)] is panel if len(alike) > 1 else distances[0] <= np.log(_NEAR)
