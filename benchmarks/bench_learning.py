"""The fourth print of a line of varying width, against nominal flow, for each built-in paste."""

from itertools import product

from benchmarks.planners.contest import FLOW, NOMINAL, best_actions, medians_um, run_study
from benchmarks.reporting import print_table, print_target
from drivers.sim import PASTES
from service.study import Step, Trial, shape_named

PRINTS = 4
SHARE = 1 / 4  # of nominal flow's error


def run(full: bool) -> None:
    pastes, seeds = (list(PASTES), 5) if full else (["lotion", "caulk", "clay"], 2)
    steps = (Step(shape_named("width-steps")),) * PRINTS
    trials = [
        Trial(planner, PASTES[paste], steps, seed)
        for planner, paste, seed in product((FLOW, NOMINAL, best_actions(PRINTS)), pastes, range(seeds))
    ]
    runs = run_study("learning", trials)
    by_print = [medians_um(prints[index] for prints in runs) for index in range(PRINTS)]
    flow, nominal, best = (by_print[-1][name] for name in ("flow", "nominal", "best"))
    print(f"RMS error of the true widths in µm (simulated), median of {seeds} seeds.\n")
    print_table(
        ["paste", "nominal", *(f"flow, print {number + 1}" for number in range(PRINTS)), "best actions"],
        [
            [paste, nominal[paste], *(each["flow"][paste] for each in by_print), best[paste]]
            for paste in pastes
        ],
    )
    for paste in pastes:
        if best[paste] > SHARE * nominal[paste]:
            print(
                f"{paste}: out of reach, as the best actions leave {best[paste] / nominal[paste]:.2f} of it"
            )
        else:
            print_target(
                f"{paste}: fourth print against nominal", flow[paste] / nominal[paste], at_most=SHARE
            )
