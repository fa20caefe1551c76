"""`flow` against its rivals on random pastes and shapes: the third print, an unseen shape and the band.

Development uses draws from 1000 up, so nothing was tuned on those that are judged here.
"""

from dataclasses import replace

import numpy as np

from benchmarks.planners.contest import (
    FLOW,
    RIVALS,
    band_coverage_percent,
    best_actions,
    medians_um,
    run_study,
)
from benchmarks.reporting import print_table, print_target
from service.study import Result, Step, Trial, drawn_paste, drawn_shape

JUDGED = 3  # the print
TRAINING = 5  # prints of one shape before the unseen one
FINE, COARSE = 1600, 400  # steps/mm


def run(full: bool) -> None:
    pastes, seeds = (10, 10) if full else (2, 2)
    print(f"RMS error of the true widths in µm (simulated), median of {seeds} seeds with a shape each.\n")
    runs = run_study("rivals", _trials(pastes, seeds, FINE))
    ratios = _third_print(runs, FINE)
    print_target("third print against the best rival's", float(np.median(ratios[0])), at_most=1 / 2)
    print_target("third print against nominal flow's", float(np.median(ratios[1])), at_most=1 / 5)
    print_target("pastes on which a rival wins", int(np.sum(ratios[0] > 1)), at_most=0)
    own = [prints for prints in runs if prints[0].planner == FLOW.name]
    _unseen_shape(own)
    _band(own)
    seeds = 3 if full else 1
    print(f"\nWith coarse steps, median of {seeds} seeds.")
    ratios = _third_print(run_study("rivals-coarse", _trials(pastes, seeds, COARSE)), COARSE)
    print(
        "Median against the best rival {:.2f}, against nominal flow {:.2f}.".format(
            *np.median(ratios, axis=1)
        )
    )


def _trials(pastes: int, seeds: int, steps_per_mm: int) -> list[Trial]:
    trials = []
    for paste in range(pastes):
        numbers = [paste * 100 + seed for seed in range(seeds)]
        for number, following in zip(numbers, [*numbers[1:], numbers[0]], strict=True):
            step = Step(drawn_shape(number))
            trial = Trial(FLOW, drawn_paste(paste), (step,) * JUDGED, number, steps_per_mm)
            trials += [replace(trial, planner=other) for other in (*RIVALS, best_actions(JUDGED))]
            # It goes on to the next seed's shape, unseen, and back to its own. So both get the same shapes.
            longer = (*(step,) * TRAINING, Step(drawn_shape(following)), step)
            trials.append(replace(trial, steps=longer) if steps_per_mm == FINE else trial)
    return trials


def _third_print(runs: list[list[Result]], steps_per_mm: int) -> np.ndarray:
    """Per paste, flow's error over the best rival's, and over nominal flow's."""
    errors = medians_um(prints[JUDGED - 1] for prints in runs)
    rivals = [rival.name for rival in RIVALS]
    ratios = {
        paste: (own / min(errors[rival][paste] for rival in rivals), own / errors["nominal"][paste])
        for paste, own in errors["flow"].items()
    }
    columns = [*rivals, "flow", "best"]
    print()
    print_table(
        [f"print {JUDGED}, {steps_per_mm} steps/mm", "lag, s", *columns, "flow / best rival"],
        [
            [paste, drawn_paste(number).lag_s, *(errors[name][paste] for name in columns), ratios[paste][0]]
            for number, paste in enumerate(ratios)
        ],
    )
    return np.transpose(list(ratios.values()))


def _unseen_shape(runs: list[list[Result]]) -> None:
    unseen, trained = (medians_um(prints[index] for prints in runs)["flow"] for index in (-2, -1))
    print()
    print_table(
        ["paste", f"first print, after {TRAINING} of another shape", f"after {TRAINING} prints of its own"],
        [[paste, unseen[paste], trained[paste]] for paste in unseen],
    )
    ratio = float(np.median([unseen[paste] / trained[paste] for paste in unseen]))
    print_target("an unseen shape against a trained one", ratio, at_most=1.5)


def _band(runs: list[list[Result]]) -> None:
    later = range(1, len(runs[0]))
    print()
    print_table(
        ["print", *(str(index + 1) for index in later)],
        [
            [
                "in the 90% band, %",
                *(band_coverage_percent(prints[index] for prints in runs) for index in later),
            ]
        ],
    )
    coverage = band_coverage_percent(result for prints in runs for result in prints)
    print_target("measurements in the 90% band, %", coverage, at_least=85, at_most=95)
