"""Proofs of the sampler, against references that share no code with it."""

import itertools
from collections import Counter
from functools import cache

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, gammaln

from optimizer.treed.chains import Chain, Draw
from optimizer.treed.mcmc.correlation import correlation
from optimizer.treed.mcmc.kernel_prior import mean_linear_share
from optimizer.treed.mcmc.splits import prepare
from optimizer.treed.mcmc.state import LEAF, Prior

SPLIT_A, SPLIT_B = 0.8, 1.0  # bushier than the default, so that swap and rotate have work to do


def run_chain(x, y, min_leaf, likelihood, draws):
    prior = Prior(SPLIT_A, SPLIT_B, min_leaf, 2.0, 0.2, 0.7, 0.2 + 0.7 * mean_linear_share())
    chain = Chain(Draw.first(x.shape[1], prior), prior, np.random.default_rng(0))
    data = prepare(x, y, likelihood)
    chain.step(data, 500)
    kept = [chain.step(data, 10, tree_every=1 + draw % 2) for draw in range(draws)]
    assert (chain.tally[:, 1] > 20).all(), "every kind of move must take part in the proof"
    return kept


def assert_mean(series, expected, slack=0.0):
    """Within four standard errors, which batch means give for a correlated series."""
    batches = np.array([batch.mean() for batch in np.array_split(np.asarray(series, float), 30)])
    error = batches.std(ddof=1) / np.sqrt(len(batches))
    assert error < 0.02, "too few draws to tell"
    assert abs(batches.mean() - expected) <= 4 * error + slack


def split_chance(depth):
    return SPLIT_A * (1 + depth) ** -SPLIT_B


def draw_kernels(size, d, rng):
    wavy = rng.random((size, d)) < 0.5
    ranges = np.where(wavy, rng.gamma(1, 1 / 20, (size, d)), rng.gamma(10, 1 / 10, (size, d)))
    ranges[rng.random((size, d)) < 0.2 + 0.7 * expit(10 * (ranges - 0.5))] = np.inf
    return ranges, rng.gamma(np.where(rng.random(size) < 0.5, 1, 0.2))


@pytest.fixture(scope="module")
def prior_draws():
    # y has a cliff, so that the guided proposals are far from the prior and must be corrected for.
    x = np.random.default_rng(1).random((12, 2))
    return run_chain(x, (x[:, 0] > 0.3) + 0.1 * x[:, 1], min_leaf=0, likelihood=False, draws=12_000)


def test_without_the_likelihood_tree_sizes_follow_the_branching_process(prior_draws):
    @cache
    def chance(leaves, depth):
        if leaves == 1:
            return 1 - split_chance(depth)
        ways = (chance(left, depth + 1) * chance(leaves - left, depth + 1) for left in range(1, leaves))
        return split_chance(depth) * sum(ways)

    sizes = np.array([(len(draw.tree.nodes) + 1) // 2 for draw in prior_draws])
    for leaves in range(1, 7):
        assert_mean(sizes == leaves, chance(leaves, 0))


def test_without_the_likelihood_splits_are_uniform(prior_draws):
    roots = np.array([draw.tree.nodes[0] for draw in prior_draws if len(draw.tree.nodes) > 1])
    assert_mean(roots["column"] == 0, 0.5)
    for level in (0.1, 0.25, 0.35, 0.5, 0.9):
        assert_mean(roots["cut"] < level, level)


def test_without_the_likelihood_leaf_parameters_follow_their_priors(prior_draws):
    # In preorder the last node is always a leaf.
    assert all(draw.tree.nodes[-1]["column"] == LEAF for draw in prior_draws)
    kernels = np.array([draw.tree.kernel[-1] for draw in prior_draws])
    ranges, nuggets = draw_kernels(400_000, 1, np.random.default_rng(2))
    assert_mean(np.isinf(kernels[:, 0]), np.isinf(ranges).mean())
    for level in (0.01, 0.1, 1.0):
        assert_mean(kernels[:, 1] < level, (ranges < level).mean())
        assert_mean(kernels[:, 2] < level, (nuggets < level).mean())
    for variance, scale in (("sigma2", "sigma_scale"), ("tau2", "tau_scale")):
        ratios = np.array([getattr(d.shared, scale) / d.tree.nodes[-1][variance] for d in prior_draws])
        for level in (0.2, 0.8):
            assert_mean(ratios < stats.chi2(1).ppf(level), level)


def test_without_the_likelihood_the_hierarchy_follows_its_prior(prior_draws):
    shared = [draw.shared for draw in prior_draws]
    values = np.array([(s.beta0[1], s.w_inverse[2, 2], s.sigma_scale, s.tau_scale) for s in shared])
    priors = stats.norm(), stats.chi2(4, scale=1 / 8), stats.expon(scale=0.1), stats.expon(scale=10)
    for series, prior in zip(values.T, priors, strict=True):
        for level in (0.2, 0.8):
            assert_mean(series < prior.ppf(level), level)


def partition_masses(x, rows, box, depth, min_leaf):
    """The prior mass of each way to divide the rows, summed over trees and integrated over their cuts."""
    masses = Counter({frozenset([rows]): 1 - split_chance(depth)})
    for column, (low, high) in enumerate(box):
        ordered = sorted(rows, key=lambda row: x[row, column])
        for k in range(min_leaf, len(rows) - min_leaf + 1):
            below, above = x[ordered[k - 1], column], x[ordered[k], column]
            for place, weight in zip(*np.polynomial.legendre.leggauss(4), strict=True):
                cut = below + (above - below) * (place + 1) / 2
                mass = split_chance(depth) / len(box) * (above - below) / (high - low) * weight / 2
                sides = []
                for part, side in ((ordered[:k], (low, cut)), (ordered[k:], (cut, high))):
                    inner = [side if i == column else edge for i, edge in enumerate(box)]
                    sides.append(partition_masses(x, frozenset(part), inner, depth + 1, min_leaf).items())
                for (left, left_mass), (right, right_mass) in itertools.product(*sides):
                    masses[left | right] += mass * left_mass * right_mass
    return masses


def leaf_likelihoods(x, y, hierarchy, rng):
    """The rows' multivariate t density, written out densely, for each draw from the prior."""
    beta0, w, sigma_scale, tau_scale = hierarchy
    n, basis = len(y), np.column_stack([np.ones(len(y)), x - 0.5])
    ranges, nuggets = draw_kernels(len(w), x.shape[1], rng)
    k = np.exp(-np.einsum("ijd,sd->sij", (x[:, None] - x) ** 2, 1 / ranges))
    k[np.isinf(ranges).all(axis=1)] = np.eye(n)
    tau2 = np.minimum(tau_scale / rng.chisquare(1, len(w)), 1e7)
    k += (nuggets + 1e-8)[:, None, None] * np.eye(n) + tau2[:, None, None] * (basis @ w @ basis.T)
    residual = y - beta0 @ basis.T
    misfit = np.abs(np.einsum("si,si->s", residual, np.linalg.solve(k, residual[..., None])[..., 0]))
    constant = gammaln((1 + n) / 2) - gammaln(0.5) - n / 2 * np.log(np.pi)
    log_scales = np.log(sigma_scale) - (1 + n) * np.log(sigma_scale + misfit)
    return np.exp(constant + (log_scales - np.linalg.slogdet(k)[1]) / 2)


def test_the_posterior_over_partitions_matches_enumeration():
    x = np.array([[0.05, 0.1], [0.2, 0.85], [0.35, 0.3], [0.6, 0.7], [0.8, 0.45], [0.95, 0.55]])
    y = np.array([0.4, -0.9, -0.3, 0.2, 0.9, 0.3])
    rng, size = np.random.default_rng(3), 100_000
    masses = partition_masses(x, frozenset(range(6)), [(0, 1), (0, 1)], 0, min_leaf=2)
    roots = rng.standard_normal((size, 3, 4)) / np.sqrt(8)
    w = np.linalg.inv(roots @ roots.mT)
    hierarchy = rng.standard_normal((size, 3)), w, rng.exponential(0.1, size), rng.exponential(10, size)
    likelihood = cache(lambda rows: leaf_likelihoods(x[list(rows)], y[list(rows)], hierarchy, rng))
    evidence = {parts: np.prod([likelihood(rows) for rows in parts], axis=0).mean() for parts in masses}
    prior = np.array(list(masses.values())) / sum(masses.values())
    exact = prior * list(evidence.values())
    exact /= exact.sum()
    assert np.abs(exact - prior).sum() / 2 > 0.15, "the data must matter, or this proves nothing"

    visited = [
        frozenset(frozenset(np.flatnonzero(draw.tree.leaf_of == leaf)) for leaf in set(draw.tree.leaf_of))
        for draw in run_chain(x, y, min_leaf=2, likelihood=True, draws=15_000)
    ]
    assert set(visited) <= set(masses)
    for parts, chance in zip(masses, exact, strict=True):
        # The slack is for the Monte Carlo integral over the continuous parameters, and for a partition
        # too rare to be visited.
        assert_mean([seen == parts for seen in visited], chance, slack=max(0.04 * chance, 0.0005))


@pytest.mark.parametrize("power", [2.0, 1.0, 0.5])
def test_the_fast_correlation_matches_the_formula(power):
    a, b = np.random.default_rng(4).random((2, 37, 3))
    ranges = np.array([0.01, np.inf, 2.0])
    expected = np.exp(-(np.abs(a[:, None] - b) ** power / ranges).sum(axis=2))
    np.testing.assert_allclose(correlation(a, b.T.copy(), ranges, power), expected, rtol=1e-12, atol=1e-17)
