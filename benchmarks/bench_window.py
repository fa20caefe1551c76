"""The printable window from adaptive test lines, against a grid with twice as many."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.spatial import KDTree

from benchmarks.reporting import print_table, print_target, results_folder
from benchmarks.window.plates import PlatePrinter, true_regimes
from drivers.sim import PASTES, Paste
from optimizer.printing import Floats
from optimizer.sampling import latin_hypercube
from service.explore.drawing import map_figure
from service.explore.limits import space_for
from service.explore.mapping import Map, delivered
from service.explore.space import Space
from service.explore.survey import survey
from service.explore.window import Line, Regime, Window
from service.lab.requests import ExplorationRequest, Ranges
from service.printer.profile import Profile
from service.settings import PrinterSettings

GRID = (3, 8, 8)  # speeds, flows and standoffs; few speeds suit this rig, where speed matters least
LINES = Ranges().lines
PLATES = int(np.prod(GRID)) // 2 // LINES
JUDGED_POINTS = 10_000
SHOWN = "caulk"
CHECK_MM = 120.0  # the line that tries the recommended settings


@dataclass(frozen=True)
class Outcome:
    wrong_percent: list[float]  # by the adaptive map, the grid's treed GP, and its nearest line
    window: Window
    true_width_mm: float | None


def run(full: bool) -> None:
    outcomes = {
        name: _contest(paste, seed)
        for seed, (name, paste) in enumerate(PASTES.items())
        if full or name == SHOWN
    }
    map_figure(outcomes[SHOWN].window).savefig(results_folder() / "window.png", dpi=100)

    wrong = np.array([outcome.wrong_percent for outcome in outcomes.values()])
    print("Settings mapped to the wrong regime, in % (simulated).\n")
    grid = f"grid of {np.prod(GRID)}"
    print_table(
        ["paste", f"adaptive, {PLATES * LINES} lines", f"{grid}, treed GP", f"{grid}, nearest line"],
        [*([name, *own] for name, own in zip(outcomes, wrong, strict=True)), ["mean", *wrong.mean(axis=0)]],
    )
    adaptive, *rivals = wrong.mean(axis=0)
    print_target("error with half the lines, over the better grid's", adaptive / min(rivals), at_most=1)
    ahead = wrong[:, 0] <= wrong[:, 1 + np.argmin(rivals)]
    print(f"It was at least as good in {ahead.sum()} of {ahead.size} runs.")
    widths_mm = [outcome.true_width_mm for outcome in outcomes.values() if outcome.true_width_mm]
    print_target("runs whose fastest settings are truly clean", len(widths_mm), at_least=len(outcomes))
    if widths_mm:
        print(f"Their beads are {min(widths_mm):.3f} to {max(widths_mm):.3f} mm wide, for a wanted 1 mm.")


def _contest(paste: Paste, seed: int) -> Outcome:
    camera = {"size_px": [1200, 1080]}  # no wider than a plate, since pixels are much of the cost
    settings = PrinterSettings.model_validate({"port": "sim", "camera": camera, "sim": {"seed": seed}})
    request = ExplorationRequest(printer="sim", material=paste.name, episodes=PLATES)
    space, rng = space_for(request, Profile(settings)), np.random.default_rng(seed)
    adaptive, grid = (PlatePrinter(settings, paste, space) for _ in range(2))

    for left in range(PLATES, 0, -1):
        adaptive.print(survey(space, adaptive.plates, seed, LINES, left).next_settings)
    nodes = space.at(np.array(list(product(*(np.linspace(0, 1, count) for count in GRID)))))
    for tests in rng.permutation(nodes).reshape(-1, LINES, 3):
        grid.print(tests)

    points = space.at(latin_hypercube(JUDGED_POINTS, 3, rng))
    maps = [Map(space, printer.lines, seed).chances(points).argmax(axis=1) for printer in (adaptive, grid)]
    maps.append(_by_nearest_line(space, grid.lines, points))
    wrong_percent = 100 * np.mean(maps != true_regimes(paste, space, points), axis=1)
    window = survey(space, adaptive.plates, seed, count=0, plates_left=0).window
    assert window
    return Outcome(wrong_percent.tolist(), window, _true_width_mm(adaptive, window))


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
