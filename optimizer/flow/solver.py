"""Small dense least squares: within bounds, and over whole steps."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_factor, cho_solve

from optimizer.printing import Floats

BEAM = 24
LEASHES = (0.0, 0.01, 0.1)


def minimise(
    cost: Callable[[Floats], float],
    linearise: Callable[[Floats], tuple[Floats, Floats]],
    x: Floats,
    low: Floats,
    high: Floats,
    iterations: int,
    tolerance: Callable[[float], float],
) -> tuple[Floats, float]:
    """Levenberg–Marquardt. `linearise` gives JᵀJ and Jᵀr, and `tolerance` the least gain worth having."""
    best, damping = cost(x), 1e-5
    for _ in range(iterations):
        hessian, gradient = linearise(x)
        for _ in range(8):
            damped = hessian + damping * np.diag(np.diag(hessian))
            trial = x + _bounded_step(damped, gradient, low - x, high - x)
            reached = cost(trial)
            if reached < best:
                break
            damping *= 8
        else:
            break
        gain, x, best, damping = best - reached, trial, reached, damping / 5
        if gain < tolerance(best):
            break
    return np.clip(x, low, high), best


def _bounded_step(hessian: Floats, gradient: Floats, low: Floats, high: Floats) -> Floats:
    """Newton's step within a box, by a primal-dual active set."""
    at_low, at_high = (low >= 0) & (gradient > 0), (high <= 0) & (gradient <= 0)
    for _ in range(12):
        free = ~(at_low | at_high)
        step = np.where(at_low, low, np.where(at_high, high, 0.0))
        factor = cho_factor(hessian[free][:, free], check_finite=False)
        step[free] = -cho_solve(factor, (gradient + hessian @ step)[free], check_finite=False)
        slope = gradient + hessian @ step
        below, above = (
            np.where(free, step < low, at_low & (slope > 0)),
            np.where(free, step > high, at_high & (slope < 0)),
        )
        if (below == at_low).all() and (above == at_high).all():
            break
        at_low, at_high = below, above
    return np.clip(step, low, high)


def round_to_steps(
    cost: Callable[[Floats], float],
    hessian: Floats,
    x: Floats,
    low: Floats,
    high: Floats,
    step: float,
    stepped: NDArray[np.bool_],
) -> Floats:
    """Rounds the `stepped` entries of an optimum. Those at a bound stay there, and the others make amends.

    The Hessian holds only nearby, so the rounding is tried on ever shorter leashes, and `cost` decides.
    """
    order = np.flatnonzero((x > low + 1e-9) & (x < high - 1e-9))
    order = order[np.argsort(~stepped[order], kind="stable")]
    unit, whole = np.where(stepped[order], step, 1.0), int(stepped[order].sum())
    scaled = hessian[np.ix_(order, order)] * np.outer(unit, unit)
    candidates = []
    for leash in LEASHES:
        leashed = scaled + np.diag(leash * np.diag(scaled))
        candidates.append(x.copy())
        bounds = low[order] / unit, high[order] / unit
        candidates[-1][order] = unit * _nearest_whole(leashed, x[order] / unit, bounds[0], bounds[1], whole)
    return min(candidates, key=cost)


def _nearest_whole(hessian: Floats, x: Floats, low: Floats, high: Floats, whole: int) -> Floats:
    """A point near x in the Hessian's metric, with its first `whole` entries integers, by beam search.

    Each entry is rounded about its best value given those before it, so later moves repay the error of
    earlier ones in the way that the paste's lag makes cheapest.
    """
    root = np.linalg.cholesky(hessian[::-1, ::-1]).T[::-1, ::-1]  # lower triangular, rootᵀ root = hessian
    offsets, costs = np.zeros((1, len(x))), np.zeros(1)
    for index in range(len(x)):
        best = x[index] - offsets[:, :index] @ root[index, :index] / root[index, index]
        options = np.floor(best)[:, None] + [0, 1] if index < whole else best[:, None]
        options = np.clip(options, low[index], high[index])
        totals = costs[:, None] + (root[index, index] * (options - best[:, None])) ** 2
        totals[:, 1:][options[:, 1:] == options[:, :1]] = np.inf
        kept = np.argsort(totals, axis=None, kind="stable")[:BEAM]
        offsets, costs = offsets[kept // options.shape[1]], totals.ravel()[kept]
        offsets[:, index] = options.ravel()[kept] - x[index]
    nearest = x + offsets[0]
    nearest[:whole] = np.round(nearest[:whole])
    return nearest
