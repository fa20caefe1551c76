"""The fastest settings that give a clean bead of the wanted width."""

from itertools import product

import numpy as np

from optimizer.printing import Floats
from service.explore.mapping import Map, delivered
from service.explore.space import FLOW, SPEED, STANDOFF, steps
from service.explore.window import SURE, Recommendation, Regime

_WIDTH_TOLERANCE = 0.02
# A clean line vouches for settings if its speed, flow and standoff are from and to these times theirs.
_VOUCHES = np.array([(0.999, 0.83, 0.9), (1.5, 1.2, 1.1)])


def fastest(known: Map) -> tuple[Recommendation | None, Recommendation | None]:
    """The one to recommend, and the one that the map alone would pick.

    The fastest settings lie at the edge of what is known, where a map is most often wrong. So those that
    a clean line vouches for come first. Among equals it takes the printer's own standoff, or else the surest.
    """
    space, clean = known.space, delivered([line for line in known.lines if line.regime == Regime.CLEAN])
    if not len(clean):
        return None, None
    settings = _of_wanted_width(known)
    width_mm, chance = known.width_mm(settings), known.chances(settings)[:, 1]
    on_target = np.abs(width_mm / space.width_mm - 1) <= _WIDTH_TOLERANCE
    good = np.flatnonzero((chance >= SURE) & on_target).tolist()
    if not good:
        return None, None
    ratios = clean / settings[:, None]
    tried = ((ratios >= _VOUCHES[0]) & (ratios <= _VOUCHES[1])).all(axis=2).any(axis=1)

    def merit(i: int) -> tuple[float, bool, bool, float]:
        return settings[i, SPEED], settings[i, STANDOFF] == space.own_standoff_mm, tried[i], chance[i]

    def described(i: int) -> Recommendation:
        speed_mm_s, flow, standoff_mm = settings[i]
        return Recommendation(
            speed_mm_s=speed_mm_s,
            flow=flow,
            standoff_mm=standoff_mm,
            flow_ul_s=space.flow_ul_s(settings)[i].round(3),
            width_mm=width_mm[i].round(3),
            chance_clean=chance[i].round(2),
            tried=bool(tried[i]),
            at_top_speed=bool(speed_mm_s == space.speed_mm_s[1]),
        )

    return described(max(good, key=lambda i: (tried[i], merit(i)))), described(max(good, key=merit))


def _of_wanted_width(known: Map) -> Floats:
    """Over a grid of speeds and standoffs, the flow that comes nearest."""
    space = known.space
    standoffs_mm = {*steps(space.standoff_mm, 9), np.clip(space.own_standoff_mm, *space.standoff_mm)}
    settings = np.array(list(product(steps(space.speed_mm_s, 41), [1.0], sorted(standoffs_mm))))
    for _ in range(6):  # width grows with a power of the flow between a half and 1, so this closes in
        closer = settings[:, FLOW] * (space.width_mm / known.width_mm(settings)) ** 1.3
        settings[:, FLOW] = closer.round(3).clip(*space.flow)
    return settings
