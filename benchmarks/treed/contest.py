"""The models that are compared, and how a prediction is scored."""

import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from scipy.stats import norm

from benchmarks.reporting import print_table, print_target
from benchmarks.treed.datasets import HAVE_SHARED, Split, fresh, shared
from optimizer import TreedGP

Prediction = tuple[np.ndarray, np.ndarray, float]  # mean, sd of a new observation, CPU seconds
Model = Callable[[Split, int], Prediction]
FIRST_FRESH_SEED = 1000


@dataclass(frozen=True)
class Score:
    rmse: float
    nlpd: float  # under a Gaussian with the predicted mean and sd
    cpu_s: float  # of one fit and its predictions


@dataclass(frozen=True)
class Match:
    """Medians over the runs on one set."""

    label: str
    rows: int
    runs: int
    ours: Score
    tgp: Score | None


def treed_gp(split: Split, seed: int, **settings: object) -> Prediction:
    _load_compiled_code()
    model = TreedGP(seed=seed).set_params(**settings)
    started = time.process_time()
    mean, sd = model.fit(split.X, split.y).predict(split.X_test, return_std=True)
    return mean, sd, time.process_time() - started


@cache
def _load_compiled_code() -> None:
    X = np.arange(30.0)[:, None]
    TreedGP(leaf_model="gp", burn_in=1, draws=4).fit(X, np.sin(X[:, 0])).predict(X)


@cache
def have_tgp() -> bool:
    probe = ["Rscript", "-e", "library(tgp); cat('tgp', format(packageVersion('tgp')), 'on', La_library())"]
    found = subprocess.run(probe, capture_output=True, text=True) if shutil.which("Rscript") else None
    if found is None or found.returncode:
        print("R's tgp is absent, so the comparison is skipped. On Debian, install r-cran-tgp.\n")
        return False
    print(found.stdout + "\n")
    if "openblas" not in found.stdout.lower():
        print("That is not OpenBLAS (libopenblas0-pthread), so tgp's times are too long to compare with.\n")
    return True


def tgp(split: Split, seed: int) -> Prediction:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        np.savetxt(folder / "train.csv", np.column_stack([split.X, split.y]), delimiter=",")
        np.savetxt(folder / "test.csv", split.X_test, delimiter=",")
        subprocess.run(["Rscript", Path(__file__).with_name("tgp.R"), str(seed)], cwd=folder, check=True)
        mean, sd, seconds = np.loadtxt(folder / "out.txt").T
    return mean, sd, seconds[0]


def single_task_gp(split: Split, seed: int) -> Prediction:
    import torch
    from botorch.fit import fit_gpytorch_mll
    from botorch.models import SingleTaskGP
    from botorch.models.transforms import Normalize
    from gpytorch.mlls import ExactMarginalLogLikelihood

    torch.manual_seed(seed)
    started = time.process_time()
    X, y = torch.tensor(split.X), torch.tensor(split.y)[:, None]
    model = SingleTaskGP(X, y, input_transform=Normalize(X.shape[1]))
    fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
    with torch.no_grad():
        posterior = model.posterior(torch.tensor(split.X_test), observation_noise=True)
        mean, sd = posterior.mean[:, 0].numpy(), posterior.variance[:, 0].sqrt().numpy()
    return mean, sd, time.process_time() - started


def score(model: Model, splits: list[Split], seed: int) -> Score:
    """Pooled over the splits."""
    means, sds, seconds = zip(*(model(split, seed) for split in splits), strict=True)
    mean, sd = np.concatenate(means), np.concatenate(sds)
    truth, observed = np.concatenate([(split.truth, split.y_test) for split in splits], axis=1)
    return Score(rmse(mean, truth), float(-norm.logpdf(observed, mean, sd).mean()), float(np.mean(seconds)))


def rmse(mean: np.ndarray, truth: np.ndarray) -> float:
    return float(np.sqrt(np.mean((mean - truth) ** 2)))


def median_score(model: Model, runs: list[list[Split]]) -> Score:
    scores = [score(model, splits, seed) for seed, splits in enumerate(runs)]
    return Score(*np.median([(s.rmse, s.nlpd, s.cpu_s) for s in scores], axis=0).tolist())


def play(plan: dict[str, tuple[int, int]]) -> list[Match]:
    """The plan gives each set's number of seeds on the shared rows, and its number of fresh draws."""
    if not HAVE_SHARED:
        print("The shared data are absent, so only fresh draws of the test functions are used.\n")
        plan = {name: (0, draws) for name, (_, draws) in plan.items() if name != "motorcycle"}
    matches = []
    for name, (seeds, draws) in plan.items():
        kinds = {
            "shared": [shared(name) for _ in range(seeds)],
            "fresh": [fresh(name, FIRST_FRESH_SEED + draw) for draw in range(draws)],
        }
        for kind, runs in kinds.items():
            if runs:
                ours, theirs = median_score(treed_gp, runs), median_score(tgp, runs) if have_tgp() else None
                matches.append(Match(f"{name}, {kind}", len(runs[0][0].y), len(runs), ours, theirs))
    return matches


def print_matches(matches: list[Match]) -> None:
    figures = {"CPU s": "cpu_s", "RMSE": "rmse", "NLPD": "nlpd"}
    sides = {"ours": "TreedGP", "tgp": "btgpllm"}
    print_table(
        ["set", "rows", "runs", *(f"{heading}, {who}" for heading in figures for who in sides.values())],
        [
            [m.label, m.rows, m.runs]
            + [getattr(getattr(m, side), field, "skipped") for field in figures.values() for side in sides]
            for m in matches
        ],
    )
    for m in matches:
        if m.tgp:
            times = 10 if m.rows >= 1000 else 5
            print_target(f"{m.label}: times faster", m.tgp.cpu_s / m.ours.cpu_s, at_least=times)
            print_target(f"{m.label}: RMSE over btgpllm's", m.ours.rmse / m.tgp.rmse, at_most=1.05)
            print_target(f"{m.label}: NLPD less btgpllm's", m.ours.nlpd - m.tgp.nlpd, at_most=0.05)
