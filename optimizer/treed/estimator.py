"""The treed GP as a scikit-learn regressor."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from rich.console import Console
from rich.progress import Progress
from scipy.special import logsumexp
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import assert_all_finite, check_is_fitted, check_X_y, validate_data
from threadpoolctl import ThreadpoolController

from optimizer.treed.chains import Chain, Draw, burn_in, sample, split_r_hat
from optimizer.treed.mcmc.kernel_prior import mean_linear_share
from optimizer.treed.mcmc.rounds import MOVES
from optimizer.treed.mcmc.splits import prepare
from optimizer.treed.mcmc.state import LEAF, Prior
from optimizer.treed.partition import describe
from optimizer.treed.posterior import Posterior, mixture_quantile
from optimizer.treed.scaling import Scaling

MAX_ROWS = 5000
CHUNK = 8192  # points predicted at a time, which bounds the memory
WARM_BURN_IN_SHARE = 0.25
# The floor and the rise of the chance that an input leaves the kernel.
_LINEAR_CHANCE = {"llm": (0.2, 0.7), "gp": (0.0, 0.0), "linear": (1.0, 0.0)}
_thread_pools = cache(ThreadpoolController)


class TreedGP(RegressorMixin, BaseEstimator):
    """A Bayesian treed Gaussian process: trees split the inputs, and each leaf has a GP of its own.

    Parameters
    ----------
    leaf_model : "llm" lets each input of each leaf drop out of the kernel and stay linear (the limiting
        linear model), "gp" keeps them all in, and "linear" gives a treed linear model.
    treed : False never splits. With leaf_model="gp", that is a stationary GP.
    power : the exponent of the distances in the kernel; 2 is smooth and 1 is rough.
    split_a, split_b : a node at depth q splits with prior probability a (1 + q)^-b.
    min_leaf : the fewest rows in a leaf; by default max(10, inputs + 2).
    bounds : (inputs, 2), the box of interest, if it is wider than the data's.
    chains, burn_in, draws, thin : each chain runs burn_in rounds, then keeps draws states, thin rounds apart.
    warm_start : fit goes on from the last fit's chains, with a quarter of the burn-in.
    progress : show a progress bar on standard error.
    seed : the same seed and data give the same fit.

    Attributes
    ----------
    best_tree_ : the most probable kept tree of the most frequent size, as a `Partition`.
    n_leaves_, log_posterior_ : (chains, draws) traces.
    r_hat_ : split R-hat of the log posterior; near 1 when the chains agree.
    acceptance_ : the share of each kind of move that was accepted after burn-in.
    """

    _parameter_constraints: ClassVar = {
        "leaf_model": [StrOptions(set(_LINEAR_CHANCE))],
        "treed": ["boolean"],
        "power": [Interval(Real, 0, 2, closed="right")],
        "split_a": [Interval(Real, 0, 1, closed="left")],
        "split_b": [Interval(Real, 0, None, closed="left")],
        "min_leaf": [Interval(Integral, 1, None, closed="left"), None],
        "bounds": ["array-like", None],
        "chains": [Interval(Integral, 1, None, closed="left")],
        "burn_in": [Interval(Integral, 1, None, closed="left")],
        "draws": [Interval(Integral, 4, None, closed="left")],
        "thin": [Interval(Integral, 1, None, closed="left")],
        "warm_start": ["boolean"],
        "progress": ["boolean"],
        "seed": [Interval(Integral, 0, None, closed="left"), None],
    }

    def __init__(
        self,
        *,
        leaf_model: str = "llm",
        treed: bool = True,
        power: float = 2.0,
        split_a: float = 0.5,
        split_b: float = 2.0,
        min_leaf: int | None = None,
        bounds: ArrayLike | None = None,
        chains: int = 4,
        burn_in: int = 240,
        draws: int = 30,
        thin: int = 10,
        warm_start: bool = False,
        progress: bool = False,
        seed: int | None = None,
    ) -> None:
        self.leaf_model = leaf_model
        self.treed = treed
        self.power = power
        self.split_a = split_a
        self.split_b = split_b
        self.min_leaf = min_leaf
        self.bounds = bounds
        self.chains = chains
        self.burn_in = burn_in
        self.draws = draws
        self.thin = thin
        self.warm_start = warm_start
        self.progress = progress
        self.seed = seed

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self._validate_params()
        inputs, outputs = _checked_rows(X, y)
        if len(outputs) > MAX_ROWS:
            raise ValueError(f"TreedGP takes at most {MAX_ROWS:,} rows, and got {len(outputs):,}.")
        scaling = Scaling.of(inputs, outputs, self.bounds)
        data = prepare(scaling.unit(inputs), (outputs - scaling.y_mean) / scaling.y_range)
        prior = self._prior(len(data.x))

        warm = self._warm_states(scaling, prior)
        starts = warm or [Draw.first(len(data.x), prior)]
        rng = np.random.default_rng(self.seed)
        chains = [Chain(starts[i % len(starts)], prior, own) for i, own in enumerate(rng.spawn(self.chains))]
        rounds = math.ceil(self.burn_in * (WARM_BURN_IN_SHARE if warm else 1))
        with _one_thread(), self._progress_bar(self.chains * (rounds + self.draws * self.thin)) as tick:
            burn_in(chains, data, rounds, not warm, rng, tick)
            kept = [sample(chain, data, int(self.draws), int(self.thin), tick) for chain in chains]

        # Only now, so that a fit that is refused or interrupted leaves the last one whole.
        validate_data(self, X, skip_check_array=True)
        self.scaling_, self.prior_ = scaling, prior
        self.posterior_ = Posterior([draw for draws in kept for draw in draws], data, prior.power)
        self._summarise(kept, np.sum([chain.tally for chain in chains], axis=0))
        return self

    def predict(
        self, X: ArrayLike, return_std: bool = False, return_cov: bool = False, noise: bool = True
    ) -> Any:
        """The mean, and the spread of a new observation, or with noise=False that of the function."""
        if return_std and return_cov:
            raise ValueError("Ask for return_std or return_cov, not both.")
        if return_cov:
            mean, covariance, noise_variance = self.predict_joint(X)
            return mean, covariance + noise * np.diag(noise_variance)
        parts = [
            (means.mean(axis=0), np.sqrt(variances.mean(axis=0) + means.var(axis=0)))
            for means, variances in self._components(X, noise)
        ]
        mean, sd = np.hstack(parts)
        return (mean, sd) if return_std else mean

    def predict_joint(self, X: ArrayLike) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The function's mean (n,) and covariance (n, n), and the variance of the noise (n,)."""
        points = self._points(X)
        with _one_thread():
            mean, covariance, noise = self.posterior_.joint(points)
        scale = self.scaling_.y_range
        return self.scaling_.y_mean + scale * mean, scale**2 * covariance, scale**2 * noise

    def predict_quantiles(
        self, X: ArrayLike, quantiles: ArrayLike = (0.05, 0.5, 0.95), noise: bool = True
    ) -> np.ndarray:
        """(n, quantiles), of the mixture itself, which is far from Gaussian beside a cliff."""
        levels = np.atleast_1d(np.asarray(quantiles, dtype=float))
        if levels.ndim != 1 or not len(levels) or not ((levels > 0) & (levels < 1)).all():
            raise ValueError("Quantiles must be a list of numbers between 0 and 1, both left out.")
        parts = [
            [mixture_quantile(means, np.sqrt(variances), level) for level in levels]
            for means, variances in self._components(X, noise)
        ]
        return np.hstack(parts).T

    def log_density(self, X: ArrayLike, y: ArrayLike) -> np.ndarray:
        """Of each new observation, under the mixture."""
        observed = _checked_rows(X, y)[1]
        parts = [
            logsumexp(-0.5 * ((values - means) ** 2 / variances + np.log(2 * np.pi * variances)), axis=0)
            for values, (means, variances) in zip(_chunks(observed), self._components(X, True), strict=True)
        ]
        return np.hstack(parts) - math.log(self.n_leaves_.size)

    def prediction_r_hat(self, X: ArrayLike) -> np.ndarray:
        """Split R-hat of the function's value at each point: where the chains disagree, and how much."""
        parts = [
            split_r_hat(means.reshape(*self.n_leaves_.shape, -1), variances.mean(axis=0))
            for means, variances in self._components(X, noise=False)
        ]
        return np.hstack(parts)

    def _points(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self, "posterior_")
        return self.scaling_.unit(validate_data(self, X, dtype=np.float64, reset=False))

    def _components(self, X: ArrayLike, noise: bool) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Each draw's means and variances (draws, points), for one chunk of the points after another."""
        for points in _chunks(self._points(X)):
            with _one_thread():
                means, variances, noises = self.posterior_.components(points)
            scale = self.scaling_.y_range
            yield self.scaling_.y_mean + scale * means, scale**2 * (variances + noise * noises)

    def _prior(self, d: int) -> Prior:
        floor, rise = _LINEAR_CHANCE[self.leaf_model]
        return Prior(
            split_a=float(self.split_a if self.treed else 0),
            split_b=float(self.split_b),
            min_leaf=int(self.min_leaf or max(10, d + 2)),
            power=float(self.power),
            linear_floor=floor,
            linear_rise=rise,
            linear_mass=floor + rise * mean_linear_share(),
        )

    def _warm_states(self, scaling: Scaling, prior: Prior) -> list[Draw]:
        """Each chain's last state in the new scaling, or nothing if the model itself has changed."""
        if not (self.warm_start and hasattr(self, "posterior_")):
            return []
        old, kept = self.scaling_, self.n_leaves_.shape[1]
        if prior != self.prior_ or not np.array_equal(old.columns, scaling.columns):
            return []
        if not np.isfinite([old.width, scaling.width]).all():
            return []
        stretch, shift = old.width / scaling.width, (old.low - scaling.low) / scaling.width
        states = []
        for draw in self.posterior_.draws[kept - 1 :: kept]:
            nodes = draw.tree.nodes.copy()
            split = nodes["column"] != LEAF
            columns = nodes["column"][split]
            nodes["cut"][split] = nodes["cut"][split] * stretch[columns] + shift[columns]
            states.append(Draw(draw.tree._replace(nodes=nodes), draw.shared))
        return states

    def _summarise(self, kept: list[list[Draw]], tally: np.ndarray) -> None:
        self.log_posterior_ = np.array([[draw.log_posterior for draw in draws] for draws in kept])
        self.n_leaves_ = np.array([[(len(draw.tree.nodes) + 1) // 2 for draw in draws] for draws in kept])
        self.r_hat_ = float(split_r_hat(self.log_posterior_))
        self.acceptance_ = {
            move: accepted / proposed
            for move, (proposed, accepted) in zip(MOVES, tally.tolist(), strict=True)
            if proposed
        }
        usual = self.n_leaves_ == np.bincount(self.n_leaves_.ravel()).argmax()
        best = self.posterior_.draws[int(np.where(usual, self.log_posterior_, -np.inf).argmax())]
        names = getattr(self, "feature_names_in_", [f"x{i}" for i in range(self.n_features_in_)])
        self.best_tree_ = describe(best.tree, self.scaling_, list(names))

    @contextmanager
    def _progress_bar(self, rounds: int) -> Iterator[Callable[[float], None]]:
        if not self.progress:
            yield lambda _: None
            return
        with Progress(console=Console(stderr=True)) as bar:
            task = bar.add_task("Sampling trees", total=rounds)
            yield lambda done: bar.advance(task, done)


def _checked_rows(X: ArrayLike, y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    inputs, outputs = check_X_y(X, y, dtype=np.float64, estimator="TreedGP")
    outputs = outputs.astype(float)
    assert_all_finite(outputs, input_name="y")  # a None has only now become NaN
    return inputs, outputs


def _chunks(rows: np.ndarray) -> list[np.ndarray]:
    return [rows[start : start + CHUNK] for start in range(0, len(rows), CHUNK)]


def _one_thread() -> Any:
    # The matrices are small and many, so BLAS threads would cost more than they give.
    return _thread_pools().limit(limits=1, user_api="blas")
