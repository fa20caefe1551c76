"""Windows that the simulator's physics cannot make. Their lines are labelled by formula, with no camera."""

from collections.abc import Callable

import numpy as np

from optimizer.printing import Floats
from service.explore.space import SPEED, STANDOFF, Space
from service.explore.window import Line, Regime

SPACE = Space(1.0, (4, 40), (0.25, 3), (0.2, 1), 0.4)
BED_SD_MM, FLOW_SD, MISJUDGED = 0.009, 0.03, 0.007

# Whether a bead breaks and whether it pools, from the logarithms of its fill, speed / 10 and standoff / 0.45.
FORMULAS: dict[str, Callable[[Floats, Floats, Floats], tuple[np.ndarray, np.ndarray]]] = {
    "curved cliffs": lambda f, v, h: (f < -1 + 0.2 * v + 0.5 * v**2, f > 1.9 - 0.5 * v**2 + 0.5 * h**2),
    "kinked cliffs": lambda f, v, h: (
        f < np.maximum(-1.1, 1.8 * v - 2),
        f > np.minimum(2.1, 2.9 - v - 2 * h),
    ),
    "a top speed": lambda f, v, h: ((f < -0.9) | (v > 0.95), f > 1.8 + 0.4 * v),
    "a top standoff": lambda f, v, h: ((f < -1) | (h > 0.5), f > 1.6),
    "a narrow window": lambda f, v, h: (f < 0.5 * v, f > 0.9 + 0.1 * v),
}


def formula_regimes(name: str, settings: Floats, rng: np.random.Generator | None = None) -> np.ndarray:
    """Each as its place in `Regime`. With `rng`, the bed is uneven and the flow noisy."""
    bed, flow = rng.normal(size=(2, len(settings))) if rng else (0, 0)
    gap_mm = settings[:, STANDOFF] + BED_SD_MM * bed
    fill = np.log(SPACE.area_mm2(settings) / gap_mm**2) + FLOW_SD * flow
    broken, pooled = FORMULAS[name](fill, np.log(settings[:, SPEED] / 10), np.log(gap_mm / 0.45))
    return np.select([broken, pooled], [0, 2], 1)


def formula_lines(name: str, settings: Floats, rng: np.random.Generator) -> list[Line]:
    regimes = formula_regimes(name, settings, rng)
    misjudged = rng.random(len(settings)) < MISJUDGED
    regimes[misjudged] = rng.integers(len(Regime), size=misjudged.sum())
    return [
        settled_line(setting, [*Regime][regime]) for setting, regime in zip(settings, regimes, strict=True)
    ]


def settled_line(setting: Floats, regime: Regime, width_mm: float | None = None) -> Line:
    speed_mm_s, flow, standoff_mm = setting
    return Line(
        episode=1,
        speed_mm_s=speed_mm_s,
        flow=flow,
        standoff_mm=standoff_mm,
        flow_ul_s=0,
        regime=regime,
        settled=True,
        delivered_flow=flow,
        width_mm=width_mm,
    )
