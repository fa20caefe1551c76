"""The thesis's COVID experiment. For another copy of the data: python -m benchmarks.bench_covid CSV"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmarks.reporting import SHARED_DATA, print_table
from benchmarks.thesis.covid import LARGE_CONTEXT, LARGE_WINDOW, SMALL, Problem, read_series
from benchmarks.thesis.plots import draw_curves, save
from optimizer.printing import Floats

DEFAULT_CSV = SHARED_DATA / "campaigns" / "cdc_covid_by_state.csv.gz"
# A title, the size, and for each learner its algorithm, whether its GP is fitted, and its starts.
EXPERIMENTS = [
    ("5 bins, window 3", SMALL, [("exact", False, 50), ("greedy", False, 50), ("exact", True, 5)]),
    ("40 bins, window 3, 27 days of cases", LARGE_CONTEXT, [("greedy", False, 5), ("greedy", True, 3)]),
    ("40 bins, window 24", LARGE_WINDOW, [("greedy", False, 3), ("refined", False, 3), ("refined", True, 3)]),
]
LAST = 20


def run(full: bool, csv: Path = DEFAULT_CSV) -> None:
    if not csv.is_file():
        print(f"Skipped: there is no {csv}. Name the CDC's cases and deaths by state with\n"
              "python -m benchmarks.bench_covid CSV")  # fmt: skip
        return
    series, episodes = read_series(csv), 100 if full else 20
    figure = Figure(figsize=(12, 6.5), layout="constrained")
    panels = figure.subplots(2, len(EXPERIMENTS))
    for (title, size, learners), (above, below) in zip(EXPERIMENTS, panels.T, strict=True):
        problem = Problem(*series, size)
        if not full:
            learners = [(algorithm, fitted, 1) for algorithm, fitted, _ in learners if not fitted]
        results = {
            algorithm + (", fitted GP" if fitted else ""): _learn(
                problem, algorithm, fitted, starts, episodes
            )
            for algorithm, fitted, starts in learners
        }
        _print(title, problem, results)
        _draw(above, below, title, problem, results)
    save(figure, "thesis-covid")


def _learn(
    problem: Problem, algorithm: str, fitted: bool, starts: int, episodes: int
) -> tuple[Floats, Floats]:
    """Losses (starts, episodes), and the first start's final guesses (days,)."""
    optimizers = [problem.optimizer(algorithm, fitted, start) for start in range(starts)]
    losses = [problem.campaign(optimizer, start, episodes) for start, optimizer in enumerate(optimizers)]
    return np.array(losses), problem.final_guesses(optimizers[0])


def _print(title: str, problem: Problem, results: dict[str, tuple[Floats, Floats]]) -> None:
    errors = problem.level_errors()
    random = errors.mean()
    rows: list[list[object]] = []
    for name, (losses, guesses) in results.items():
        late = losses[:, -LAST:].mean(axis=1) / random
        final = np.abs(guesses - problem.deaths).mean() / random
        rows.append([name, len(losses), f"{late.mean():.2f} ± {late.std():.2f}", f"{final:.2f}"])
    rows.append(["the best single bin, every day", "", "", f"{errors.mean(axis=0).min() / random:.2f}"])
    rows.append(["the nearest bin, each day", "", "", f"{errors.min(axis=1).mean() / random:.2f}"])
    print(f"{title}: loss over that of random choice\n")
    print_table(["algorithm", "starts", f"last {LAST} episodes", "final guesses, first start"], rows)


def _draw(
    above: Axes, below: Axes, title: str, problem: Problem, results: dict[str, tuple[Floats, Floats]]
) -> None:
    random = problem.level_errors().mean()
    colours = {name: f"C{index}" for index, name in enumerate(results)}
    draw_curves(above, title, {name: losses / random for name, (losses, _) in results.items()}, colours)
    above.axhline(0.5, color="black", linestyle=":", linewidth=1)
    above.set(xlabel="episode", ylabel="loss over that of random choice")
    above.legend(fontsize=8)
    below.plot(problem.days, problem.deaths, color="black", linewidth=1, label="actual")
    for name, (_, guesses) in results.items():
        below.plot(problem.days, guesses, ".", color=colours[name], markersize=2.5)
    below.set(xlabel="days from 1 October 2020", ylabel="deaths over their mean")
    below.legend(fontsize=8)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="The thesis's COVID experiment.")
    parser.add_argument(
        "csv", type=Path, nargs="?", default=DEFAULT_CSV, help="the CDC's cases and deaths by state"
    )
    parser.add_argument("--reduced", action="store_true")
    arguments = parser.parse_args()
    run(not arguments.reduced, arguments.csv)
