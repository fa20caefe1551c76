"""Fits the flow model to a run of prints, by robust least squares under weak priors.

The unknowns are the parameters of the *next* print, then for each past print its starting pressure, and
how far its log lag and log gain were from those. Such offsets are a random walk, which follows drift and
refills, plus a heavy-tailed part of that print's own, which absorbs a bubble or a bad photo.
"""

from collections.abc import Sequence
from itertools import product

import numpy as np
from scipy.linalg import block_diag, cholesky

from optimizer.flow import parameters as p
from optimizer.flow.dynamics import simulate
from optimizer.flow.history import Sample
from optimizer.flow.model import Noise
from optimizer.flow.noise import Spacing, Whitener, edginess, position_mm, robust_loss, robust_weight
from optimizer.flow.solver import minimise
from optimizer.printing import Floats

NUDGE = 1e-5
BROAD_NOISE = Noise(white=0.04, smooth=0.03, edge=0.08)  # until the residuals tell
PRINT_LAG_SD = 0.03
START_SD, LOOSE_START_SD = 0.04, 0.4  # after a print that is known, and otherwise
HALF_WEIGHT_AGE = 12  # prints
GUESSES = tuple(product(np.log([0.2, 0.8, 2.5]), [0.05, 0.35]))  # log lag and dead time


class Fit:
    def __init__(self, samples: Sequence[Sample], prior_mean: Floats, fill: float) -> None:
        self.samples, self.prior_mean = samples, prior_mean
        count = len(samples)
        self.starts, self.lags, self.gains = p.COUNT + np.arange(3 * count).reshape(3, count)
        self.size = p.COUNT + 3 * count
        self.low = np.concatenate([p.LOW, np.repeat([-20, -2, -2], count)])
        self.high = np.concatenate([p.HIGH, np.full(3 * count, 2)])
        self.to_values = np.zeros((count, p.COUNT + 1, self.size))  # from the unknowns to each print's
        self.to_values[:, : p.COUNT, : p.COUNT] = np.eye(p.COUNT)
        for index, sample in enumerate(samples):
            own = [self.starts[index], self.lags[index], self.gains[index]]
            self.to_values[index, [p.START, p.LAG, p.GAIN], own] = 1
            self.to_values[index, p.LAG, p.FILL_EXPONENT] = p.fill_term(sample.fill, fill)
        self.ages = np.array([sample.age for sample in samples])
        self.opens_load = np.array([sample.opens_load for sample in samples])
        follows = (np.diff(self.ages) == -1) & np.array([sample.whole for sample in samples[:-1]], dtype=bool)
        self.chained = np.append(False, follows) & ~self.opens_load
        self.print_of_row = np.repeat(np.arange(count), [len(sample.rows) for sample in samples])
        self.spacing = Spacing(
            np.concatenate([np.diff(position_mm(s.timeline)[s.rows], prepend=-np.inf) for s in samples]),
            np.concatenate([s.timeline.path.length_mm[s.rows] for s in samples]),
            np.concatenate([edginess(s.timeline)[s.rows] for s in samples]),
        )
        self.noise = BROAD_NOISE
        self.inflation = np.ones(count)  # of each print's noise
        self.lag_sd, self.gain_sd = np.full(count, PRINT_LAG_SD), np.full(count, self.noise.print_gain)
        self.x = np.zeros(self.size)
        self._set_weights(np.zeros(len(self.print_of_row)))

    def run(self, warm: Floats | None, search: bool) -> Fit:
        """`search` also tries guesses from thin to stiff, since lag and dead time have local minima."""
        guesses = [] if warm is None else [warm]
        for lag, dead_time_s in GUESSES if search or warm is None else ():
            guesses.append(self.prior_mean.copy())
            guesses[-1][[p.LAG, p.DEAD_TIME]] = lag, dead_time_s
        tried = [self._minimise(self._unknowns(guess), 6) for guess in guesses]
        self.x = min(tried, key=lambda result: result[1])[0]
        for _ in range(3):
            self._reweigh()
            self.x = self._minimise(self.x, 10)[0]
        return self

    @property
    def parameters(self) -> Floats:
        return self.x[: p.COUNT]

    def values(self, index: int) -> Floats:
        return self.to_values[index] @ self.x

    def covariance_root(self) -> Floats:
        covariance = np.linalg.inv(self._linearise(self.x)[0])[: p.COUNT, : p.COUNT]
        return cholesky((covariance + covariance.T) / 2, lower=True)

    def residual(self) -> Floats:
        """Measured less modelled, as parts of the target width."""
        return -self._simulate(self.x)[0]

    def whitener(self, residual: Floats) -> Whitener:
        inflation = self.inflation * np.sqrt(1 + self.ages / HALF_WEIGHT_AGE)
        return self.spacing.whitener(self.noise, residual, inflation[self.print_of_row])

    def misses(self) -> Floats:
        """Per print, the mean error of a forecast that knew its starting pressure but no offsets."""
        x = self.x.copy()
        x[self.lags] = x[self.gains] = 0
        return np.bincount(self.print_of_row, np.abs(self._simulate(x)[0])) / np.bincount(self.print_of_row)

    def _unknowns(self, parameters: Floats) -> Floats:
        x = np.zeros(self.size)
        x[: p.COUNT] = np.clip(parameters, p.LOW, p.HIGH)
        x[self.starts] = self._expected_starts(x, np.zeros(len(self.samples)))
        x[self.starts] = self._expected_starts(x, self._simulate(x)[1])
        return np.clip(x, self.low, self.high)

    def _minimise(self, x: Floats, iterations: int) -> tuple[Floats, float]:
        return minimise(self._cost, self._linearise, x, self.low, self.high, iterations, lambda _: 0.2)

    def _simulate(self, x: Floats, nudges: Floats | None = None) -> tuple[Floats, Floats]:
        """Each row's error, and the pressure that each print leaves; with nudges, a column for each."""
        errors, left = [], []
        for sample, values in zip(self.samples, self.to_values @ x, strict=True):
            timeline = sample.timeline
            results = simulate(
                values[None] if nudges is None else values + nudges, timeline.moves, sample.amounts
            )
            errors.append((results[:, timeline.segments[sample.rows]] - sample.area_mm2) / sample.scale_mm2)
            left.append(results[:, -1])
        both = np.concatenate(errors, axis=1).T, np.array(left)
        return (both[0][:, 0], both[1][:, 0]) if nudges is None else both

    def _expected_starts(self, x: Floats, left: Floats) -> Floats:
        carried = x[p.START_BIAS] + self.chained * x[p.START_CARRY] * np.roll(left, 1)
        return np.where(self.opens_load, 0.0, carried)

    def _standardised(self, x: Floats, errors: Floats, left: Floats) -> tuple[Floats, Floats]:
        """The terms that get the robust loss, and those of the Gaussian prior."""
        start_sd = np.where(self.chained, START_SD, LOOSE_START_SD)
        starts = (x[self.starts] - self._expected_starts(x, left)) / start_sd
        centred = x - np.append(self.prior_mean, np.zeros(self.size - p.COUNT))
        return np.concatenate([self.whiten(errors), starts]), self.prior_root @ centred

    def _cost(self, x: Floats) -> float:
        robust, prior = self._standardised(x, *self._simulate(x))
        return robust_loss(robust) + float(prior @ prior)

    def _linearise(self, x: Floats) -> tuple[Floats, Floats]:
        nudges = np.vstack([np.zeros(p.COUNT + 1), NUDGE * np.eye(p.COUNT + 1)[p.SIMULATED]])
        errors, left = self._simulate(x, nudges)
        chain = self.to_values[:, p.SIMULATED] / NUDGE
        by_print = np.split(errors[:, 1:] - errors[:, :1], np.flatnonzero(np.diff(self.print_of_row)) + 1)
        row_slopes = np.concatenate([slopes @ link for slopes, link in zip(by_print, chain, strict=True)])
        left_slopes = np.einsum("ev,evx->ex", left[:, 1:] - left[:, :1], chain)
        start_slopes = -x[p.START_CARRY] * self.chained[:, None] * np.roll(left_slopes, 1, axis=0)
        start_slopes[np.arange(len(self.starts)), self.starts] += 1
        start_slopes[:, p.START_BIAS] -= ~self.opens_load
        start_slopes[:, p.START_CARRY] -= self.chained * np.roll(left[:, 0], 1)
        start_slopes /= np.where(self.chained, START_SD, LOOSE_START_SD)[:, None]
        slopes = np.vstack([self.whiten(row_slopes), start_slopes])
        robust, prior = self._standardised(x, errors[:, 0], left[:, 0])
        weighted = slopes.T * robust_weight(robust)
        return (
            weighted @ slopes + self.prior_root.T @ self.prior_root,
            weighted @ robust + self.prior_root.T @ prior,
        )

    def _reweigh(self) -> None:
        """Estimates the noise, and which prints are unlike the others."""
        residual = self.residual()
        self.noise = self.spacing.fit(residual / self.inflation[self.print_of_row], self.noise)
        if len(self.samples) >= 3:
            roughness = self._medians(np.abs(self.spacing.whitener(self.noise, residual)(residual)))
            size = self._medians(np.abs(residual))
            ratios = [each / max(np.median(each), 1e-6) for each in (roughness, size)]
            self.inflation = np.maximum(1.0, np.maximum(ratios[0] / 1.5, ratios[1] / 2.5)) ** 1.5
            self.noise = self.noise.model_copy(update={"print_gain": _print_gain_sd(self.x[self.gains])})
        for _ in range(4):
            lags, gains = self._offset_covariances()
            own_lag = self.lag_sd**2 * np.linalg.solve(lags, self.x[self.lags])
            own_gain = self.gain_sd**2 * np.linalg.solve(gains, self.x[self.gains])
            self.lag_sd = _widened(PRINT_LAG_SD, own_lag)
            self.gain_sd = _widened(self.noise.print_gain, own_gain)
        self._set_weights(residual)

    def _offset_covariances(self) -> tuple[Floats, Floats]:
        loads = np.array([sample.load for sample in self.samples])
        refills = np.append(np.cumsum(np.diff(loads)[::-1] != 0)[::-1], 0)  # since each print
        steps, shared = np.minimum.outer(self.ages, self.ages) + 1, np.minimum.outer(refills, refills)
        return (
            np.diag(self.lag_sd**2) + p.LAG_WALK**2 * steps + p.LAG_REFILL**2 * shared,
            np.diag(self.gain_sd**2) + p.GAIN_WALK**2 * steps + p.GAIN_REFILL**2 * shared,
        )

    def _set_weights(self, residual: Floats) -> None:
        self.whiten = self.whitener(residual)
        offsets = [np.linalg.inv(np.linalg.cholesky(each)) for each in self._offset_covariances()]
        self.prior_root = block_diag(np.diag(1 / p.PRIOR_SD), np.eye(len(self.samples)) / 10, *offsets)

    def _medians(self, per_row: Floats) -> Floats:
        return np.array(
            [np.median(per_row[self.print_of_row == index]) for index in range(len(self.samples))]
        )


def _widened(sd: float, seen: Floats) -> Floats:
    """A prior that gives way to a value which lies far out in it."""
    return sd * np.maximum(1.0, np.abs(seen) / (2 * sd)) ** 1.5


def _print_gain_sd(offsets: Floats) -> float:
    """How far whole prints differ, pooled with the usual value, and leaving out any that lie far off."""
    usual, away = Noise().print_gain, np.abs(offsets - np.median(offsets))
    kept = offsets[away <= 4 * max(usual / 2, np.median(away))]
    return float(np.sqrt((2 * usual**2 + len(kept) * kept.var()) / (len(kept) + 1)))
