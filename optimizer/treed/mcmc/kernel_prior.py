"""The mixture priors on a leaf's ranges and nugget, the limiting linear model, and proposals for them.

An input that has left the kernel has no use for its range, so that range is integrated out and stored
as inf. Densities are those of the logarithms.
"""

import math

import numpy as np
from scipy.integrate import quad

from optimizer.treed.mcmc.state import Prior, compiled

# Equal mixtures of two gammas, as (shape, rate): wavy or smooth, and noisy or nearly exact.
RANGE_MIXTURE = ((1.0, 20.0), (10.0, 10.0))
NUGGET_MIXTURE = ((1.0, 1.0), (0.2, 1.0))
NEARBY_STEP = 0.5

Mixture = tuple[tuple[float, float], tuple[float, float]]


@compiled
def _mixture_density(value: float, mixture: Mixture) -> float:
    density = 0.0
    for shape, rate in mixture:
        density += 0.5 * math.exp(shape * math.log(rate * value) - rate * value - math.lgamma(shape))
    return density


@compiled
def _linear_share(length: float) -> float:
    return 1 / (1 + math.exp(-10 * (length - 0.5)))


def mean_linear_share() -> float:
    density, share = _mixture_density.py_func, _linear_share.py_func
    return quad(lambda length: density(length, RANGE_MIXTURE) * share(length) / length, 0, 10)[0]


@compiled
def is_linear(kernel: np.ndarray) -> bool:
    curved = 0
    for i in range(len(kernel) - 1):
        curved += kernel[i] < math.inf
    return curved == 0


@compiled
def _draw_entry(is_nugget: bool, prior: Prior) -> float:
    mixture = NUGGET_MIXTURE if is_nugget else RANGE_MIXTURE
    shape, rate = mixture[0] if np.random.random() < 0.5 else mixture[1]
    value = np.random.standard_gamma(shape) / rate
    if not is_nugget and np.random.random() < prior.linear_floor + prior.linear_rise * _linear_share(value):
        return math.inf
    return value


@compiled
def log_prior(kernel: np.ndarray, prior: Prior) -> float:
    total = math.log(_mixture_density(kernel[-1], NUGGET_MIXTURE))
    for i in range(len(kernel) - 1):
        if kernel[i] == math.inf:
            total += math.log(prior.linear_mass)
        else:
            stays = 1 - prior.linear_floor - prior.linear_rise * _linear_share(kernel[i])
            total += math.log(stays * _mixture_density(kernel[i], RANGE_MIXTURE))
    return total


@compiled
def draw_kernel(kernel: np.ndarray, neighbour: np.ndarray, prior: Prior) -> None:
    """A whole new kernel: near a neighbour's, from the prior, or linear (if allowed), a third each."""
    choice = 3 * np.random.random()
    for i in range(len(kernel)):
        is_nugget = i == len(kernel) - 1
        if choice < 1:
            kernel[i] = neighbour[i] * math.exp(NEARBY_STEP * np.random.standard_normal())
        elif choice < 2 and prior.linear_mass > 0 and not is_nugget:
            kernel[i] = math.inf
        else:
            kernel[i] = _draw_entry(is_nugget, prior)


@compiled
def log_weight(kernel: np.ndarray, neighbour: np.ndarray, prior: Prior) -> float:
    """log(prior density / the density of draw_kernel)."""
    nearby = 0.0
    for i in range(len(kernel)):
        if kernel[i] < math.inf or neighbour[i] < math.inf:
            step = (math.log(kernel[i]) - math.log(neighbour[i])) / NEARBY_STEP
            nearby -= 0.5 * step * step + math.log(NEARBY_STEP * math.sqrt(2 * math.pi))
    linear = 1.0
    if prior.linear_mass > 0:
        linear = prior.linear_mass ** (1.0 - len(kernel)) if is_linear(kernel) else 0.0
    return -math.log((math.exp(nearby - log_prior(kernel, prior)) + linear + 1) / 3)


@compiled
def perturb_kernel(kernel: np.ndarray, old: np.ndarray, prior: Prior) -> float:
    """Changes a copy of old. Gives the log acceptance ratio but for the likelihood; -inf if nothing moved."""
    choice = np.random.random()
    if choice < 0.15:
        draw_kernel(kernel, old, prior)
        return log_weight(kernel, old, prior) - log_weight(old, kernel, prior)
    i = int(np.random.random() * len(kernel))
    if choice < 0.4:
        kernel[i] = _draw_entry(i == len(kernel) - 1, prior)
        return -math.inf if kernel[i] == old[i] else 0.0
    while old[i] == math.inf:
        i = int(np.random.random() * len(kernel))
    # Steps of many sizes serve leaves of ten rows and of a thousand, with nothing to tune.
    kernel[i] *= math.exp(2 * 0.1 ** np.random.random() * np.random.standard_normal())
    return log_prior(kernel, prior) - log_prior(old, prior)
