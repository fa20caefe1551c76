"""The printable window from adaptive test lines, against grids with twice as many."""

from collections.abc import Sequence

import numpy as np
from joblib import Parallel, delayed

from benchmarks.reporting import print_table, print_target, results_folder
from benchmarks.window.contest import MAPS, Outcome, by_formula, on_the_rig
from benchmarks.window.formulas import FORMULAS
from drivers.sim import PASTES, random_paste
from service.explore.drawing import map_figure

RUNS_EACH, RANDOM_PASTES, FORMULA_RUNS = 2, 14, 4
SHOWN = "caulk"
RESAMPLES = 10_000


def run(full: bool) -> None:
    rng = np.random.default_rng(0)
    pastes = [*PASTES.values()] * RUNS_EACH + [random_paste(rng) for _ in range(RANDOM_PASTES)]
    pastes = pastes if full else pastes[: [*PASTES].index(SHOWN) + 1]
    names = [paste.name if paste.name in PASTES else "random pastes" for paste in pastes]
    # Nothing is timed, so both cores may work.
    outcomes = Parallel(n_jobs=2)(delayed(on_the_rig)(paste, seed) for seed, paste in enumerate(pastes))
    map_figure(outcomes[names.index(SHOWN)].window).savefig(results_folder() / "window.png", dpi=100)

    print("Settings mapped to the wrong regime, in % (simulated).\n")
    print_target("error with half the lines, over the best grid's", _compare(names, outcomes), at_most=1)
    widths_mm = [outcome.true_width_mm for outcome in outcomes if outcome.true_width_mm]
    print_target("runs whose fastest settings are truly clean", len(widths_mm), at_least=len(outcomes))
    if widths_mm:
        print(f"Their beads are {min(widths_mm):.3f} to {max(widths_mm):.3f} mm wide, for a wanted 1 mm.")

    names = [*FORMULAS] * (FORMULA_RUNS if full else 1)
    print("\nThe same for windows of other forms, labelled by formula.\n")
    _compare(names, Parallel(n_jobs=2)(delayed(by_formula)(name, seed) for seed, name in enumerate(names)))


def _compare(names: Sequence[str], outcomes: Sequence[Outcome]) -> float:
    """Prints the errors, and gives the adaptive map's mean over that of the best other map."""
    wrong = np.array([outcome.wrong_percent for outcome in outcomes])
    groups = {name: wrong[np.equal(names, name)] for name in names} | {"mean": wrong}
    rows = [[name, len(own), *own.mean(axis=0)] for name, own in groups.items()]
    print_table(["", "runs", *MAPS], [*rows, ["worst run", "", *wrong.max(axis=0)]])

    pairs = wrong[:, [0, 1 + int(wrong[:, 1:].mean(axis=0).argmin())]]
    resampled = np.random.default_rng(0).choice(pairs, (RESAMPLES, len(pairs))).mean(axis=1)
    low, high = np.quantile(resampled[:, 0] / resampled[:, 1], [0.025, 0.975])
    ratio = float(pairs[:, 0].mean() / pairs[:, 1].mean())
    print(f"Against the best grid: {ratio:.2f} times its error (95% by bootstrap: {low:.2f} to {high:.2f}).")
    print(f"At least as good in {np.sum(pairs[:, 0] <= pairs[:, 1])} of {len(pairs)} runs.")
    false = [outcome.false_percent for outcome in outcomes]
    print(
        f"Of the settings called surely clean, {np.mean(false):.2f}% are not (worst run {max(false):.2f}%)."
    )
    return ratio
