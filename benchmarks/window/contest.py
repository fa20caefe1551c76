"""One exploration against grids with twice its lines."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.spatial import KDTree

from benchmarks.window.formulas import SPACE, formula_lines, formula_regimes
from benchmarks.window.plates import PlatePrinter, true_regimes
from drivers.sim import Paste
from optimizer.printing import Floats
from optimizer.sampling import latin_hypercube
from service.explore.limits import space_for
from service.explore.mapping import Map, delivered
from service.explore.space import Space
from service.explore.survey import survey
from service.explore.window import SURE, Line, Regime, Window
from service.lab.requests import ExplorationRequest, Ranges
from service.printer.profile import Profile
from service.settings import PrinterSettings

# Speeds, flows and standoffs. Few speeds suit this rig, where speed matters least.
GRIDS = ((3, 8, 8), (2, 12, 8))
LINES = Ranges().lines
PLATES = int(np.prod(GRIDS[0])) // 2 // LINES
MAPS = [
    f"adaptive, {PLATES * LINES} lines",
    *(" x ".join(map(str, grid)) + reading for reading in ("", ", nearest line") for grid in GRIDS),
]
JUDGED_POINTS = 10_000
CHECK_MM = 120.0  # the line that tries the recommended settings


@dataclass(frozen=True)
class Outcome:
    wrong_percent: Floats  # for each of `MAPS`
    false_percent: float  # of the settings that the adaptive map is sure are clean
    window: Window | None = None
    true_width_mm: float | None = None


def on_the_rig(paste: Paste, seed: int) -> Outcome:
    camera = {"size_px": [1200, 1080]}  # no wider than a plate, since pixels are much of the cost
    settings = PrinterSettings.model_validate({"port": "sim", "camera": camera, "sim": {"seed": seed}})
    request = ExplorationRequest(printer="sim", material=paste.name, episodes=PLATES)
    space, rng = space_for(request, Profile(settings)), np.random.default_rng(seed)
    adaptive, *grids = printers = [PlatePrinter(settings, paste, space) for _ in range(1 + len(GRIDS))]

    for left in range(PLATES, 0, -1):
        adaptive.print(survey(space, adaptive.plates, seed, LINES, left).next_settings)
    for printer, grid in zip(grids, GRIDS, strict=True):
        for tests in rng.permutation(_nodes(space, grid)).reshape(-1, LINES, 3):
            printer.print(tests)

    points = space.at(latin_hypercube(JUDGED_POINTS, 3, rng))
    errors = _errors(space, [p.lines for p in printers], seed, points, true_regimes(paste, space, points))
    window = survey(space, adaptive.plates, seed, count=0, plates_left=0).window
    assert window
    return Outcome(*errors, window, _true_width_mm(adaptive, window))


def by_formula(name: str, seed: int) -> Outcome:
    rng, adaptive = np.random.default_rng(seed), list[Line]()
    for _ in range(PLATES):
        adaptive += formula_lines(
            name, Map(SPACE, adaptive, seed).next_settings(LINES, np.empty((0, 3))), rng
        )
    grids = [formula_lines(name, _nodes(SPACE, grid), rng) for grid in GRIDS]
    points = SPACE.at(latin_hypercube(JUDGED_POINTS, 3, rng))
    return Outcome(*_errors(SPACE, [adaptive, *grids], seed, points, formula_regimes(name, points)))


def _nodes(space: Space, grid: Sequence[int]) -> Floats:
    return space.at(np.array(list(product(*(np.linspace(0, 1, count) for count in grid)))))


def _errors(
    space: Space, designs: list[list[Line]], seed: int, points: Floats, truth: np.ndarray
) -> tuple[Floats, float]:
    """The first design is the adaptive one."""
    chances = np.array([Map(space, lines, seed).chances(points) for lines in designs])
    maps = [*chances.argmax(axis=2), *(_by_nearest_line(space, lines, points) for lines in designs[1:])]
    clean = [*Regime].index(Regime.CLEAN)
    return 100 * np.mean(maps != truth, axis=1), 100 * np.mean(truth[chances[0, :, clean] >= SURE] != clean)


def _by_nearest_line(space: Space, lines: list[Line], points: Floats) -> np.ndarray:
    """As a person reads a grid, with the flow taken as the fill of the gap."""
    judged = [line for line in lines if line.regime]
    nearest = KDTree(space.features(delivered(judged))).query(space.features(points))[1]
    return np.array([[*Regime].index(line.regime) for line in judged if line.regime])[nearest]


def _true_width_mm(printer: PlatePrinter, window: Window) -> float | None:
    """Of a long line at the fastest settings, toward its end. None unless they are truly clean."""
    if not (best := window.fastest):
        return None
    settings = np.array([(best.speed_mm_s, best.flow, best.standoff_mm)])
    if [*Regime][true_regimes(printer.rig.paste, printer.space, settings)[0]] != Regime.CLEAN:
        return None
    track = printer.print(settings, CHECK_MM)
    return float(np.median(printer.rig.true_widths(track.start_mm, track.end_mm)[-25:-5]))
