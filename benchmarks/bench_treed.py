"""The treed GP: speed and accuracy beside R's tgp, coverage of intervals, failed seeds, and real prints."""

from functools import partial

import numpy as np

from benchmarks.reporting import print_table, print_target
from benchmarks.treed import contest
from benchmarks.treed.datasets import HAVE_SHARED, cross_validation, fresh, read, shared
from optimizer import TreedGP

# Seeds on the shared rows, and fresh draws. tgp needs minutes for the thousand rows of nonstat3d.
FULL = {"sin1d": (3, 9), "exp2d": (5, 9), "motorcycle": (3, 3), "friedman": (3, 5), "nonstat3d": (1, 1)}
REDUCED = {"sin1d": (1, 1), "exp2d": (0, 1)}


def run(full: bool) -> None:
    contest.print_matches(contest.play(FULL if full else REDUCED))
    coverage({"sin1d": 20, "exp2d": 20, "friedman": 6, "nonstat3d": 2} if full else {"sin1d": 5, "exp2d": 3})
    failed_seeds(20 if full else 5)
    if HAVE_SHARED:
        real_prints(folds=10 if full else 3, repeats=3 if full else 1)


def coverage(draws: dict[str, int]) -> None:
    inside: dict[str, list[bool]] = {name: [] for name in draws}
    for name, count in draws.items():
        for seed in range(count):
            (split,) = fresh(name, contest.FIRST_FRESH_SEED + seed)
            model = TreedGP(seed=seed).fit(split.X, split.y)
            low, high = model.predict_quantiles(split.X_test, [0.05, 0.95]).T
            inside[name].extend((low <= split.y_test) & (split.y_test <= high))
    print()
    print_table(
        ["fresh draws of", "draws", "new observations inside the 90% interval, %"],
        [(name, draws[name], 100 * np.mean(hits)) for name, hits in inside.items()],
    )
    pooled = np.concatenate(list(inside.values())).mean()
    print_target("pooled coverage, %", 100 * pooled, at_least=85, at_most=95)


def failed_seeds(seeds: int) -> None:
    splits = shared("exp2d") if HAVE_SHARED else fresh("exp2d", contest.FIRST_FRESH_SEED)
    errors = [contest.score(contest.treed_gp, splits, seed).rmse for seed in range(seeds)]
    worst = max(errors) / np.median(errors)
    print_target(f"exp2d: the worst RMSE of {seeds} seeds over their median", worst, at_most=3)


def real_prints(folds: int, repeats: int) -> None:
    table = read("campaigns/AutoAM_dataset.csv")
    assignments = [np.random.default_rng(seed).permutation(len(table)) % folds for seed in range(repeats)]
    runs = [cross_validation(table[:, :-1], table[:, -1], fold) for fold in assignments]
    models: dict[str, contest.Model] = {
        "TreedGP": contest.treed_gp,
        "TreedGP, stationary": partial(contest.treed_gp, treed=False, leaf_model="gp"),
        "BoTorch SingleTaskGP": contest.single_task_gp,
    }
    scores = {name: contest.median_score(model, runs) for name, model in models.items()}
    print(f"\nThe {len(table)} AutoAM prints, {folds}-fold cross-validation, median of {repeats}:\n")
    print_table(["model", "RMSE", "NLPD"], [(name, s.rmse, s.nlpd) for name, s in scores.items()])
