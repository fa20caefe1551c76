"""The results of Gramacy and Lee's slides, with plots: two fits, and adaptive sampling."""

from dataclasses import replace

import numpy as np

from benchmarks.reporting import print_table, print_target, results_folder
from benchmarks.treed import booster, plots
from benchmarks.treed.contest import FIRST_FRESH_SEED, rmse
from benchmarks.treed.datasets import HAVE_SHARED, SYNTHETIC, Synthetic, fresh, read, shared
from benchmarks.treed.functions import sin1d_flat
from optimizer import TreedGP
from optimizer.sampling import AdaptiveSampler

DEMOS = {"1-d demo": replace(SYNTHETIC["sin1d"], function=sin1d_flat), "exp2d": SYNTHETIC["exp2d"]}
FIRST_RUNS, BATCH, CHECKPOINTS = 20, 10, (40, 60, 80, 100)


def run(full: bool) -> None:
    one_dimension()
    if HAVE_SHARED:
        motorcycle()
    against_hypercubes(seeds=9 if full else 1)
    booster.compare(full)
    print(f"Plots are in {results_folder()}.")


def one_dimension() -> None:
    (split,) = shared("sin1d") if HAVE_SHARED else fresh("sin1d", FIRST_FRESH_SEED)
    models = {
        "Treed linear": TreedGP(leaf_model="linear", seed=0),
        "Stationary GP": TreedGP(leaf_model="gp", treed=False, seed=0),
        "Treed GP": TreedGP(seed=0),
    }
    figure, panels = plots.panels(len(models))
    rows = []
    for axes, (name, model) in zip(panels, models.items(), strict=True):
        plots.draw_fit(axes, name, model.fit(split.X, split.y), split.X, split.y)
        cuts = ", ".join(f"{cut:.2f}" for _, cut in sorted(model.best_tree_.splits))
        rows.append((name, rmse(model.predict(split.X_test), split.truth), cuts or "none"))
    plots.save(figure, "sin1d")
    print_table(["1-d function", "RMSE", "the best tree's splits"], rows)
    furthest = max((abs(cut - 10) for _, cut in models["Treed GP"].best_tree_.splits), default=np.inf)
    print_target("the split's distance from 10", furthest, at_most=0.5)


def motorcycle() -> None:
    table = read("regression/motorcycle.csv")
    X, y = table[:, :1], table[:, 1]
    model = TreedGP(seed=0, draws=200).fit(X, y)
    figure, (fit, sizes) = plots.panels(2)
    plots.draw_fit(fit, "Motorcycle data (Silverman, 1985)", model, X, y)
    fit.set(xlabel="time, ms", ylabel="acceleration, g")
    counts, draws = np.unique(model.n_leaves_, return_counts=True)
    sizes.bar(counts, draws / draws.sum())
    sizes.set(xlabel="regions", ylabel="posterior probability", xticks=counts)
    plots.save(figure, "motorcycle")
    print(f"\nThe motorcycle data's best tree:\n{model.best_tree_}")
    print_target("mean number of regions", model.n_leaves_.mean(), at_least=2.5, at_most=3.5)


def against_hypercubes(seeds: int) -> None:
    figure, panels = plots.panels(len(DEMOS))
    rows = []
    for axes, (name, problem) in zip(panels, DEMOS.items(), strict=True):
        test = problem.design(1000, np.random.default_rng(0))
        runs = range(FIRST_FRESH_SEED, FIRST_FRESH_SEED + seeds)
        levels = {
            f"hypercube of {n}": float(np.median([hypercube_error(problem, n, test, seed) for seed in runs]))
            for n in (100, 200)
        }
        curves = {}
        for criterion in ("alm", "alc"):
            errors = np.median([adaptive_errors(problem, criterion, test, seed) for seed in runs], axis=0)
            curves[criterion.upper()] = dict(zip(CHECKPOINTS, errors, strict=True))
            rows.append((name, criterion.upper(), *errors, *levels.values()))
        plots.draw_errors(axes, f"{name}, median of {seeds}", curves, levels)
    plots.save(figure, "adaptive")
    print(f"\nRMSE, median of {seeds}:\n")
    print_table(["function", "criterion", *(f"{n} runs" for n in CHECKPOINTS), *levels], rows)


def hypercube_error(problem: Synthetic, runs: int, test: np.ndarray, seed: int) -> float:
    rng = np.random.default_rng(seed)
    X = problem.design(runs, rng)
    model = TreedGP(bounds=problem.bounds, seed=seed).fit(X, problem.observe(X, rng))
    return rmse(model.predict(test), problem.function(test))


def adaptive_errors(problem: Synthetic, criterion: str, test: np.ndarray, seed: int) -> list[float]:
    rng, sampler, errors = (
        np.random.default_rng(seed),
        AdaptiveSampler(problem.bounds, criterion, seed=seed),
        [],
    )
    while len(sampler.X) < CHECKPOINTS[-1]:
        X = sampler.ask(BATCH if len(sampler.X) else FIRST_RUNS)
        sampler.tell(X, problem.observe(X, rng))
        if len(sampler.X) in CHECKPOINTS:
            errors.append(rmse(sampler.predict(test)[0], problem.function(test)))
    return errors
