"""The thesis's COVID problem: guess a run of days' deaths from cases, and learn only the losses."""

import csv
import gzip
from collections import Counter
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np

from optimizer import DelayedOptimizer
from optimizer.delayed.windows import window_steps
from optimizer.printing import Floats

FIRST_DAY, LAST_DAY = date(2020, 10, 1), date(2021, 11, 1)
LENGTHSCALE, NOISE = 1.0, 0.05


def read_series(path: Path) -> tuple[Floats, Floats]:
    """National daily cases and deaths from the CDC's totals by state, as 7-day means over their own mean."""
    cases: Counter[date] = Counter()
    deaths: Counter[date] = Counter()
    with gzip.open(path, "rt") if path.suffix == ".gz" else path.open() as file:
        try:
            for row in csv.DictReader(file):
                month, day, year = map(int, row["submission_date"].split("/"))
                cases[date(year, month, day)] += int(row["tot_cases"])
                deaths[date(year, month, day)] += int(row["tot_death"])
        except KeyError as error:
            raise ValueError(f"{path} has no column {error}.") from error
    days = sorted(day for day in cases if FIRST_DAY <= day <= LAST_DAY)
    if len(days) <= (LAST_DAY - FIRST_DAY).days:
        raise ValueError(f"{path} must have every day from {FIRST_DAY} to {LAST_DAY}.")
    totals = np.array([[cases[day], deaths[day]] for day in days])
    weekly = totals[7:] - totals[:-7]
    scaled = weekly / weekly.mean(axis=0)
    return scaled[:, 0], scaled[:, 1]


@dataclass(frozen=True)
class Size:
    bins: int
    window: int
    steps: int
    case_lags: tuple[int, ...]  # a day's context is the cases this many days before it
    loss_scale: float  # of the summed absolute errors in a window


SMALL = Size(bins=5, window=3, steps=5, case_lags=(8,), loss_scale=1.0)
# The published code's large run has a window of 3 that sees 27 days of cases. These lags give each day once.
LARGE_CONTEXT = Size(bins=40, window=3, steps=6, case_lags=tuple(range(0, 25, 3)), loss_scale=1 / 3)
LARGE_WINDOW = Size(bins=40, window=24, steps=27, case_lags=(8,), loss_scale=1 / 24)


class Problem:
    def __init__(self, cases: Floats, deaths: Floats, size: Size) -> None:
        self.size = size
        self.levels = np.array([part.mean() for part in np.array_split(np.sort(deaths), size.bins)])
        self.days = np.arange(max(size.case_lags), len(deaths))
        self.deaths = deaths[self.days]
        self._contexts = cases[self.days[:, None] - size.case_lags]
        self._windows = window_steps(size.steps, size.window, "valid")

    def optimizer(self, algorithm: str, fitted: bool, seed: int) -> DelayedOptimizer:
        lengthscale, noise = (None, None) if fitted else (LENGTHSCALE, NOISE)
        return DelayedOptimizer(
            algorithm, self.levels, self.size.window, "valid", 1.0, lengthscale, noise, seed
        )

    def campaign(self, optimizer: DelayedOptimizer, start: int, episodes: int) -> Floats:
        """Each episode's loss, as a mean absolute error a day. The first episode is random."""
        losses = []
        for first in np.random.default_rng(start).integers(
            len(self.days) - self.size.steps + 1, size=episodes + 1
        ):
            days = slice(first, first + self.size.steps)
            guesses = optimizer.ask(self._contexts[days])
            errors = np.abs(guesses - self.deaths[days])[self._windows]
            optimizer.tell(self._contexts[days], guesses, -self.size.loss_scale * errors.sum(axis=1))
            losses.append(errors.mean())
        return np.array(losses)

    def final_guesses(self, optimizer: DelayedOptimizer) -> Floats:
        """For every day, without exploration."""
        steps, guesses = self.size.steps, np.empty(len(self.days))
        for first in [*range(0, len(self.days) - steps, steps), len(self.days) - steps]:
            guesses[first : first + steps] = optimizer.ask(
                self._contexts[first : first + steps], exploration=0
            )
        return guesses

    def level_errors(self) -> Floats:
        """(days, bins)."""
        return np.abs(self.deaths[:, None] - self.levels)
