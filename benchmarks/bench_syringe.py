"""`flow` over a whole syringe and its refill, after a mishap, and after the material has changed."""

from dataclasses import replace

import numpy as np

from benchmarks.planners import mishaps
from benchmarks.planners.contest import FLOW, band_coverage_percent, run_study
from benchmarks.reporting import print_table, print_target
from service.study import Result, Step, Trial, drawn_paste, drawn_shape, paste_named, shape_named

SETTLED = 5  # prints
MISHAPS = {
    "a bubble": mishaps.bubble,
    "a wild segment": mishaps.wild_segment,
    "a photo read 30% wide": mishaps.wrong_scale,
}


def run(full: bool) -> None:
    _whole_syringe(full)
    # Every trial has a twin with the same bed, cells and seed, and nothing gone wrong.
    plain = [
        Trial(FLOW, drawn_paste(number), (Step(drawn_shape(number)),) * (SETTLED + 2), number)
        for number in range(10 if full else 2)
    ]
    _after_mishaps(plain)
    _after_a_change(plain)


def _whole_syringe(full: bool) -> None:
    pastes, syringe_ml, prints = (["gel", "clay"], 10, 320) if full else (["caulk"], 1, 36)
    steps = (Step(shape_named("width-steps")),) * prints
    trials = [Trial(FLOW, paste_named(paste), steps, seed=0, syringe_ml=syringe_ml) for paste in pastes]
    rows, worst = [], {}
    for trial, results in zip(trials, run_study("syringe", trials), strict=True):
        refilled = next(result for result in results if result.load)
        judged = [each for each in results[SETTLED:] if not each.bubbles and each is not refilled]
        errors_um = np.array([1000 * each.error_mm for each in judged])
        median_um, name = np.median(errors_um), trial.paste.name
        worst[name] = errors_um.max() / median_um
        over = f"{np.sum(errors_um > 2 * median_um)} of {len(judged)}"
        refill = f"{1000 * refilled.error_mm:.0f} (print {refilled.print})"
        rows.append([name, median_um, errors_um.max(), over, refill, band_coverage_percent(judged)])
    print(f"{prints} prints from {syringe_ml} ml syringes; RMS error of the true widths in µm (simulated).\n")
    print_table(["", "median", "worst", "over twice the median", "after the refill", "in the band, %"], rows)
    for name, ratio in worst.items():
        print_target(f"worst print against the median ({name})", ratio, at_most=2)


def _after_mishaps(plain: list[Trial]) -> None:
    usual_mm, ratios = _errors_mm(run_study("mishaps-none", plain))[:, -1], {}
    for name, mishap in MISHAPS.items():
        trials = [
            replace(each, steps=(*each.steps[:SETTLED], mishap(each.steps[0].shape), each.steps[0]))
            for each in plain
        ]
        ratios[name] = _errors_mm(run_study(f"mishaps-{mishap.__name__}", trials))[:, -1] / usual_mm
    print()
    print_table(
        [f"the next print against its twin's, {len(plain)} pastes", "median", "worst"],
        [[f"after {name}", np.median(each), each.max()] for name, each in ratios.items()],
    )
    for name, each in ratios.items():
        print_target(f"the print after {name}, median", float(np.median(each)), at_most=1.5)


def _after_a_change(plain: list[Trial]) -> None:
    """The twin has had the new paste all along."""
    swapped, twins = [], []
    for trial in plain:
        step, new = trial.steps[0], mishaps.changed(trial.paste)
        swapped.append(
            replace(trial, steps=(*(step,) * SETTLED, mishaps.swap(step.shape, new), *(step,) * 3))
        )
        twins.append(replace(trial, paste=new, steps=(step,) * (SETTLED + 4)))
    errors_mm, usual_mm = (
        _errors_mm(run_study(name, trials))[:, SETTLED:]
        for name, trials in (("changed", swapped), ("changed-twins", twins))
    )
    ratios = errors_mm / usual_mm
    print()
    print_table(
        ["print since the lag changed threefold", "1", "2", "3", "4"],
        [
            ["median error, µm", *1000 * np.median(errors_mm, axis=0)],
            ["against its twin's, median", *np.median(ratios, axis=0)],
            ["against its twin's, worst", *ratios.max(axis=0)],
        ],
    )
    print_target("the third print of a changed paste, median", float(np.median(ratios[:, 2])), at_most=1.5)


def _errors_mm(runs: list[list[Result]]) -> np.ndarray:
    return np.array([[result.error_mm for result in prints] for prints in runs])
