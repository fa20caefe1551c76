"""From the plates so far to the window and the next plate's settings. It runs in the fitting process."""

from collections import Counter
from collections.abc import Sequence
from itertools import product

import numpy as np

from service.explore.fastest import fastest
from service.explore.lines import PrintedPlate, judge
from service.explore.mapping import Map
from service.explore.space import FLOW, SPEED, STANDOFF, Space, steps
from service.explore.window import SURE, Line, Panel, Recommendation, Regime, Survey, Window

_STEPS = 21  # along each side of a panel


def survey(space: Space, plates: Sequence[PrintedPlate], seed: int, count: int, plates_left: int) -> Survey:
    """Late in a campaign, one of the `count` next lines tries the fastest settings, unless one has."""
    lines, lag = judge(space, plates)
    known = Map(space, lines, seed)
    best, boldest = fastest(known)
    chosen = np.empty((0, 3))
    if boldest and not boldest.tried and 0 < plates_left <= len(plates):
        chosen = np.array([(boldest.speed_mm_s, boldest.flow, boldest.standoff_mm)])
    if count > len(chosen):
        chosen = np.vstack([chosen, known.next_settings(count - len(chosen), chosen)])
    return Survey(_window(known, lines, best) if known.lines else None, lag, chosen)


def _window(known: Map, lines: list[Line], best: Recommendation | None) -> Window:
    space = known.space
    standoff_mm = best.standoff_mm if best else np.clip(space.own_standoff_mm, *space.standoff_mm)
    panels = []
    if space.varies[STANDOFF] or not space.varies[SPEED]:
        thirds = space.at(np.array([[1], [3], [5]]) / 6)  # their middles, with lines on both sides
        panels += [_panel(known, STANDOFF, speed_mm_s) for speed_mm_s in np.unique(thirds[:, SPEED])]
    if space.varies[SPEED]:
        panels.append(_panel(known, SPEED, standoff_mm))
    counts = Counter(line.regime for line in lines)
    return Window(
        summary=_summary(space, best, len(known.lines)),
        width_mm=space.width_mm,
        fastest=best,
        counts={regime: counts[regime] for regime in Regime},
        lines=lines,
        panels=panels,
    )


def _panel(known: Map, across: int, held_at: float) -> Panel:
    columns, flows = steps(known.space.ranges[across], _STEPS), steps(known.space.flow, _STEPS)
    settings = np.full((len(flows) * len(columns), 3), held_at)
    settings[:, [FLOW, across]] = list(product(flows, columns))
    broken, _, pooled = known.chances(settings).T.reshape(3, len(flows), -1).round(2).tolist()
    return Panel(
        across="speed_mm_s" if across == SPEED else "standoff_mm",
        held_at=held_at,
        columns=columns,
        flows=flows,
        chance_broken=broken,
        chance_pooled=pooled,
        width_mm=known.width_mm(settings).reshape(len(flows), -1).round(3).tolist(),
    )


def _summary(space: Space, best: Recommendation | None, lines: int) -> str:
    if best is None:
        return (
            f"After {lines} lines, no settings in these ranges are {SURE:.0%} sure to give a clean bead "
            f"{space.width_mm:g} mm wide."
        )
    doubt = "" if best.tried else " No line has tried this yet."
    limit = " (the top of the range)" if best.at_top_speed else ""
    return (
        f"After {lines} lines, the fastest clean bead {space.width_mm:g} mm wide is at {best.speed_mm_s:.4g} "
        f"mm/s{limit}, with a flow of {best.flow:.2f} and a standoff of {best.standoff_mm:g} mm.{doubt}"
    )
