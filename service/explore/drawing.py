"""The window as a picture. Each regime has its own hatching and marker as well as its colour."""

import io

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import LogLocator, NullLocator, StrMethodFormatter

from service.explore.window import Panel, Regime, Setting, Window

# Tints of Okabe and Ito's orange and blue, around a neutral clean region.
_FILLS = {Regime.BROKEN: "#f5cf80", Regime.CLEAN: "#f7f7f7", Regime.POOLED: "#8fc1e0"}
_HATCHES = {Regime.BROKEN: "//", Regime.CLEAN: "", Regime.POOLED: "\\\\"}
_MARKERS = {Regime.BROKEN: "x", Regime.CLEAN: ".", Regime.POOLED: "s"}
_STAR = {"marker": "*", "markersize": 17, "color": "#d55e00", "markeredgecolor": "black", "linestyle": ""}
_DOT = {"color": "black", "markersize": 5, "markerfacecolor": "none", "linestyle": ""}
_AXES = {"speed_mm_s": ("speed", "mm/s"), "standoff_mm": ("standoff", "mm")}
_NEAR = 1.25  # a lone panel shows the lines that are within this factor of it


def map_svg(window: Window) -> str:
    output = io.StringIO()
    map_figure(window).savefig(output, format="svg", metadata={"Date": None, "Title": window.summary})
    return output.getvalue()


def map_figure(window: Window) -> Figure:
    columns = min(len(window.panels), 2)
    rows = -(-len(window.panels) // columns)
    figure = Figure(figsize=(9, 1.4 + 3.2 * rows), layout="constrained")
    for place, panel in enumerate(window.panels, 1):
        _draw_panel(figure.add_subplot(rows, columns, place), window, panel)
    figure.suptitle(window.summary, fontsize=10, wrap=True)
    keys = [
        *(Patch(facecolor=_FILLS[r], edgecolor="grey", hatch=_HATCHES[r], label=r) for r in Regime),
        *(Line2D([], [], marker=_MARKERS[r], label=f"{r} line", **_DOT) for r in Regime),  # type: ignore[arg-type]
        Line2D([], [], color="black", linestyle="--", label=f"{window.width_mm:g} mm wide"),
        Line2D([], [], label="fastest", **_STAR),  # type: ignore[arg-type]
    ]
    figure.legend(handles=keys, loc="outside lower center", ncols=3, frameon=False)
    return figure


def _draw_panel(axes: Axes, window: Window, panel: Panel) -> None:
    columns, chances, width_mm = np.array(panel.columns), panel.chances(), np.array(panel.width_mm)
    if len(columns) == 1:  # only the flow varied, so it is drawn as a band
        columns, chances, width_mm = columns * (0.9, 1.1), chances.repeat(2, 1), width_mm.repeat(2, 1)
    axes.set_facecolor(_FILLS[Regime.CLEAN])
    leads = {Regime.BROKEN: chances[..., 0], Regime.POOLED: chances[..., 2]}
    for regime, chance in leads.items():
        lead = chance - (chances.sum(axis=2) - chance - chances.min(axis=2))
        if lead.max() > 0:
            axes.contourf(
                columns, panel.flows, lead, [0, 2], colors=[_FILLS[regime]], hatches=[_HATCHES[regime]]
            ).set_edgecolor("grey")
    width_mm = np.ma.masked_where(chances.argmax(axis=2) != 1, width_mm)
    if width_mm.count() and width_mm.min() < window.width_mm < width_mm.max():
        axes.contour(columns, panel.flows, width_mm, [window.width_mm], colors="black", linestyles="--")

    for regime in Regime:
        lines = [line for line in window.lines if line.regime == regime and _shows(window, panel, line)]
        across = [getattr(line, panel.across) for line in lines]
        axes.plot(across, [line.delivered_flow for line in lines], marker=_MARKERS[regime], **_DOT)  # type: ignore[arg-type]
    if (best := window.fastest) and _shows(window, panel, best):
        axes.plot(getattr(best, panel.across), best.flow, clip_on=False, zorder=5, **_STAR)  # type: ignore[arg-type]

    axes.set(xscale="log", yscale="log", xlim=columns[[0, -1]], ylim=(panel.flows[0], panel.flows[-1]))
    axes.set(xlabel="{}, {}".format(*_AXES[panel.across]), ylabel="flow, times nominal")
    name, unit = _AXES[_held(panel)]
    axes.set_title(f"at a {name} of {panel.held_at:.3g} {unit}", fontsize=10)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(LogLocator(subs=(1, 1.5, 2, 3, 4, 5, 7)))
        axis.set_minor_locator(NullLocator())
        axis.set_major_formatter(StrMethodFormatter("{x:.3g}"))


def _held(panel: Panel) -> str:
    return next(name for name in _AXES if name != panel.across)


def _shows(window: Window, panel: Panel, setting: Setting) -> bool:
    """Among panels of one sort, a line goes on the nearest."""
    alike = [other for other in window.panels if other.across == panel.across]
    distances = [abs(np.log(getattr(setting, _held(panel)) / other.held_at)) for other in alike]
    return alike[np.argmin(distances)] is panel if len(alike) > 1 else distances[0] <= np.log(_NEAR)
