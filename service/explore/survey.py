"""From the plates so far to the window and the next plate's settings. It runs in the fitting process."""

from collections import Counter
from collections.abc import Sequence
from itertools import product

import numpy as np

from optimizer.printing import Floats
from service.explore.lines import PrintedPlate, judge
from service.explore.mapping import Map
from service.explore.space import FLOW, SPEED, STANDOFF, Space
from service.explore.window import SURE, Line, Panel, Recommendation, Regime, Survey, Window

_WIDTH_TOLERANCE = 0.02
_STEPS = 21  # along each side of a panel


def survey(space: Space, plates: Sequence[PrintedPlate], seed: int, count: int, confirm: bool) -> Survey:
    """With `confirm`, one of the `count` next lines tries the fastest settings so far."""
    lines, lag = judge(space, plates)
    known = Map(space, lines, seed)
    window = _window(known, lines) if known.lines else None
    chosen = np.empty((0, 3))
    if confirm and window and (best := window.fastest):
        chosen = np.array([(best.speed_mm_s, best.flow, best.standoff_mm)])
    if count > len(chosen):
        chosen = np.vstack([chosen, known.next_settings(count - len(chosen), chosen)])
    return Survey(window, lag, chosen)


def fastest(known: Map) -> Recommendation | None:
    """Of equally fast settings it takes the printer's own standoff, or else the surest."""
    space = known.space
    if not any(line.regime == Regime.CLEAN for line in known.lines):
        return None
    standoffs_mm = {*_steps(space.standoff_mm, 9), np.clip(space.own_standoff_mm, *space.standoff_mm)}
    settings = np.array(list(product(_steps(space.speed_mm_s, 41), [1.0], sorted(standoffs_mm))))
    for _ in range(6):  # width grows with a power of the flow between a half and 1, so this closes in
        closer = settings[:, FLOW] * (space.width_mm / known.width_mm(settings)) ** 1.3
        settings[:, FLOW] = closer.round(3).clip(*space.flow)
    width_mm, chance = known.width_mm(settings), known.chances(settings)[:, 1]
    good = np.flatnonzero((chance >= SURE) & (np.abs(width_mm / space.width_mm - 1) <= _WIDTH_TOLERANCE))
    if not len(good):
        return None
    best = max(
        good, key=lambda i: (settings[i, SPEED], settings[i, STANDOFF] == space.own_standoff_mm, chance[i])
    )
    speed_mm_s, flow, standoff_mm = settings[best]
    return Recommendation(
        speed_mm_s=speed_mm_s,
        flow=flow,
        standoff_mm=standoff_mm,
        flow_ul_s=space.flow_ul_s(settings)[best].round(3),
        width_mm=width_mm[best].round(3),
        chance_clean=chance[best].round(2),
        at_top_speed=speed_mm_s == space.speed_mm_s[1],
    )


def _window(known: Map, lines: list[Line]) -> Window:
    space, best = known.space, fastest(known)
    standoff_mm = best.standoff_mm if best else np.clip(space.own_standoff_mm, *space.standoff_mm)
    panels = []
    if space.varies[STANDOFF] or not space.varies[SPEED]:
        panels += [_panel(known, STANDOFF, speed_mm_s) for speed_mm_s in _steps(space.speed_mm_s, 3)]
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
    columns, flows = _steps(known.space.ranges[across], _STEPS), _steps(known.space.flow, _STEPS)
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


def _steps(ends: Floats | tuple[float, float], count: int) -> list[float]:
    values = np.geomspace(*ends, count)
    values[1:-1] = values[1:-1].round(3).clip(*ends)
    return np.unique(values).tolist()


def _summary(space: Space, best: Recommendation | None, lines: int) -> str:
    if best is None:
        return (
            f"After {lines} lines, no settings in these ranges are {SURE:.0%} sure to give a clean bead "
            f"{space.width_mm:g} mm wide."
        )
    limit = " (the top of the range)" if best.at_top_speed else ""
    return (
        f"After {lines} lines, the fastest clean bead {space.width_mm:g} mm wide is at {best.speed_mm_s:.4g} "
        f"mm/s{limit}, with a flow of {best.flow:.2f} and a standoff of {best.standoff_mm:g} mm."
    )
