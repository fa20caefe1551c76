"""The thesis's synthetic comparison: the regret of each episode, for all seven algorithms."""

import numpy as np
from matplotlib.figure import Figure

from benchmarks.reporting import print_table
from benchmarks.thesis.plots import draw_curves, save
from benchmarks.thesis.synthetic import AS_WRITTEN, CHANGING, FIXED, Problem, optimizer_for
from optimizer.delayed import ALGORITHMS
from optimizer.delayed.names import THESIS_NUMBERS
from optimizer.printing import Floats

# A title, the setting, and the starts at full size.
EXPERIMENTS = [
    ("fixed contexts", FIXED, 100),
    ("changing contexts", CHANGING, 100),
    ("settings of the text", AS_WRITTEN, 20),
]
LABELS = {name: f"{name} ({THESIS_NUMBERS[name]})" for name in ALGORITHMS}
COLOURS = {label: f"C{index}" for index, label in enumerate(LABELS.values())}
EPISODES = 100
LAST = 10


def run(full: bool) -> None:
    functions = 3 if full else 2
    figure = Figure(figsize=(3.6 * functions, 8.5), layout="constrained")
    panels = figure.subplots(len(EXPERIMENTS), functions, sharex=True)
    for (title, setting, full_starts), row in zip(EXPERIMENTS, panels, strict=True):
        starts = full_starts if full else 2
        by_function = [_regrets(Problem(setting, seed), starts) for seed in range(functions)]
        for number, (axes, regrets) in enumerate(zip(row, by_function, strict=True), 1):
            draw_curves(axes, f"{title}, function {number}", regrets, COLOURS)
        print(f"{title}: regret of the last {LAST} episodes, mean ± sd over {starts} starts\n")
        print_table(
            [
                "algorithm",
                *(f"function {n + 1}" for n in range(functions)),
                f"mean of all {EPISODES} episodes",
            ],
            [_summary(label, [regrets[label] for regrets in by_function]) for label in LABELS.values()],
        )
    figure.supxlabel("episode")
    figure.supylabel("regret")
    figure.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    save(figure, "thesis-synthetic")


def _regrets(problem: Problem, starts: int) -> dict[str, Floats]:
    return {
        label: np.array(
            [
                problem.regrets(optimizer_for(name, problem.setting), start, EPISODES)
                for start in range(starts)
            ]
        )
        for name, label in LABELS.items()
    }


def _summary(label: str, by_function: list[Floats]) -> list[str]:
    final = [regrets[:, -LAST:].mean(axis=1) for regrets in by_function]
    overall = np.mean([regrets[:, 1:] for regrets in by_function])
    return [label, *(f"{values.mean():.2f} ± {values.std():.2f}" for values in final), f"{overall:.2f}"]
