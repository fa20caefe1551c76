"""Draws a chart as SVG with no style sheet, so the same text serves a page and a figure for a paper."""

from collections.abc import Iterator
from functools import lru_cache
from html import escape

import numpy as np

from optimizer.printing import Floats
from service.report.chart import GREY, INK, Chart, Panel, Series
from service.report.scales import Scale, extent, round_ticks, visible
from service.tables import write_csv

WIDE_PX, NARROW_PX = 760, 360
_LEFT_PX, _RIGHT_PX, _ROW_PX = 58, 14, 20
_LETTER_PX = 6.9  # generous, for the 13 px type
_GRID = "#e3e7ec"
_MOST_POINTS = 3000
_MARKERS = {
    "circle": "m-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0",
    "square": "m-3.6-3.6h7.2v7.2h-7.2z",
    "diamond": "m0-5l5 5-5 5-5-5z",
    "triangle": "m0-5l5 9h-10z",
    "cross": "m-4-4l8 8m0-8l-8 8",
}
_DOT = "m-1-1h2v2h-2z"  # where markers would hide each other


def chart_csv(chart: Chart) -> str:
    return write_csv([*chart.header, "simulated"], [(*row, chart.simulated) for row in chart.rows])


@lru_cache(maxsize=32)
def chart_svg(chart: Chart, width_px: int = WIDE_PX) -> str:
    x, x_ticks = _x_axis(chart, width_px)
    parts, top = [], 0
    for panel in chart.panels:
        legend, top = _legend(panel, top, width_px)
        parts += [*legend, *_panel(panel, x, top)]
        top += panel.height_px + 14
    parts += [_text(label, float(x(tick)), top + 6, "middle") for tick, label in x_ticks]
    parts.append(_text(chart.x_label, (x.start_px + x.end_px) / 2, top + 27, "middle"))
    if chart.simulated:
        parts.append(_text("simulated", 2, top + 27, more=f'fill="{GREY}" font-style="italic"'))
    height_px = top + 34
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" role="img" aria-label="{escape(chart.title)}" '
        f'width="{width_px}" height="{height_px}" viewBox="0 0 {width_px} {height_px}" fill="{INK}" '
        f'font-family="Helvetica, Arial, sans-serif" font-size="13">{"".join(parts)}</svg>'
    )


def _x_axis(chart: Chart, width_px: int) -> tuple[Scale, list[tuple[float, str]]]:
    if chart.categories:
        scale = Scale(-0.5, len(chart.categories) - 0.5, _LEFT_PX, width_px - _RIGHT_PX)
        return scale, list(enumerate(chart.categories))
    low, high = extent(*(series.x for panel in chart.panels for series in panel.series))
    ticks = round_ticks(low, high, width_px // 70, least_step=chart.whole_x)
    margin = 0.02 * (high - low)
    scale = Scale(low - margin, high + margin, _LEFT_PX, width_px - _RIGHT_PX)
    return scale, [(tick, f"{tick:g}") for tick in ticks if scale.low <= tick <= scale.high]


def _legend(panel: Panel, top: int, width_px: int) -> tuple[list[str], int]:
    parts, left = [], float(_LEFT_PX)
    for series in panel.series:
        needs = 42 + _LETTER_PX * len(series.label)
        if left > _LEFT_PX and left + needs > width_px:
            left, top = _LEFT_PX, top + _ROW_PX
        along = np.array([0, 22]) + left
        level = np.full(2, top + 9.0)
        if series.interval and not series.marker:
            parts.append(_band(series, along, level - 5, level + 5))
        if series.line:
            parts.append(_line(series, along, level))
        if series.marker:
            parts.append(_markers(series, along[:1] + 11, level[:1], _MARKERS[series.marker]))
        parts.append(_text(series.label, left + 27, top + 13.5))
        left += needs
    return parts, top + _ROW_PX + 10


def _panel(panel: Panel, x: Scale, top: int) -> Iterator[str]:
    values = [array for series in panel.series for array in (series.y, *(series.interval or ()))]
    ticks = round_ticks(*extent(np.zeros(1), *values), panel.height_px // 40)
    y = Scale(ticks[0], ticks[-1], top + panel.height_px, top)
    for tick in ticks:
        level = float(y(tick))
        yield f'<path d="M{x.start_px} {level:.1f}H{x.end_px}" stroke="{_GRID if tick else GREY}"/>'
        yield _text(f"{tick:g}", x.start_px - 7, level + 4.5, "end")
    yield _text(panel.y_label, -top - panel.height_px / 2, 13, "middle", 'transform="rotate(-90)"')
    for series in panel.series:
        yield from _series(series, x, y)


def _series(series: Series, x: Scale, y: Scale) -> Iterator[str]:
    shown = visible(x(series.x), y(series.y), _MOST_POINTS)
    along, level = x(series.x[shown]), y(series.y[shown])
    if series.interval:
        low, high = (y(edge[shown]) for edge in series.interval)
        yield (_whiskers if series.marker else _band)(series, along, low, high)
    if series.line:
        yield _line(series, along, level)
    if series.marker:
        crowded = len(along) > (x.end_px - x.start_px) / 4
        yield _markers(series, along, level, _DOT if crowded else _MARKERS[series.marker])


def _line(series: Series, along: Floats, level: Floats) -> str:
    known = np.isfinite(level)
    pens = np.where(np.append(False, known)[:-1], "L", "M")
    points = zip(pens[known].tolist(), along[known].tolist(), level[known].tolist(), strict=True)
    path = "".join(f"{pen}{x:.1f} {y:.1f}" for pen, x, y in points)
    dashes = ' stroke-dasharray="6 4"' if series.line == "dashed" else ""
    return f'<path d="{path}" fill="none" stroke="{series.colour}" stroke-width="1.7"{dashes}/>'


def _markers(series: Series, along: Floats, level: Floats, glyph: str) -> str:
    known = np.isfinite(level)
    points = zip(along[known].tolist(), level[known].tolist(), strict=True)
    path = "".join(f"M{x:.1f} {y:.1f}{glyph}" for x, y in points)
    weight = 1.8 if series.marker == "cross" else 0.3
    return f'<path d="{path}" fill="{series.colour}" stroke="{series.colour}" stroke-width="{weight}"/>'


def _band(series: Series, along: Floats, low: Floats, high: Floats) -> str:
    outline = np.column_stack([np.concatenate([along, along[::-1]]), np.concatenate([low, high[::-1]])])
    points = " ".join(f"{x:.1f},{y:.1f}" for x, y in outline[np.isfinite(outline[:, 1])].tolist())
    return f'<polygon points="{points}" fill="{series.colour}" fill-opacity="0.16"/>'


def _whiskers(series: Series, along: Floats, low: Floats, high: Floats) -> str:
    path = "".join(
        f"M{x - 6:.1f} {bottom:.1f}h12m-6 0V{top:.1f}m-6 0h12"
        for x, bottom, top in zip(along, low, high, strict=True)
    )
    return f'<path d="{path}" fill="none" stroke="{series.colour}" stroke-width="1.7"/>'


def _text(words: str, x: float, y: float, anchor: str = "start", more: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" {more}>{escape(words)}</text>'
