"""Gibbs steps for the hierarchical linear mean.

    β ~ N(β₀, σ² τ² W)    σ² ~ IG(α/2, q_σ/2)    τ² ~ IG(α/2, q_τ/2)
    β₀ ~ N(0, I)          W⁻¹ ~ Wishart((ρ V)⁻¹, ρ), with V = 2 I and ρ = d + 2

The scales q are exponential. None of this touches the rows: each leaf's Gram matrix is enough.
"""

import math

import numpy as np

from optimizer.treed.mcmc.evidence import SIGMA_SHAPE, TAU_SHAPE, regress
from optimizer.treed.mcmc.linalg import add_outer, cholesky, dot, draw_gaussian, quadratic_form, solve_lower
from optimizer.treed.mcmc.state import LEAF, Shared, Tree, compiled, inlined

SIGMA_SCALE_RATE = 10.0
TAU_SCALE_RATE = 0.1
SMALLEST_SCALE = 1e-8  # without it, an exactly flat region has unbounded likelihood
V = 2.0


def initial_shared(d: int) -> Shared:
    return Shared(np.zeros(d + 1), np.eye(d + 1) / V, -(d + 1) * math.log(V), 1e-3, 1.0)


@compiled
def _scaled_identity(size: int, value: float) -> np.ndarray:
    matrix = np.zeros((size, size))
    for i in range(size):
        matrix[i, i] = value
    return matrix


@compiled
def _draw_scale(old: float, rate: float, total_shape: float, total_precision: float) -> float:
    new = np.random.standard_gamma(1 + total_shape / 2) / (rate + total_precision / 2)
    return new if new > SMALLEST_SCALE else old


@inlined
def _draw_sigma2_and_beta0(tree: Tree, shared: Shared, likelihood: bool) -> np.ndarray:
    """Both with β integrated out; given β, β₀ would cling to the leaf that has the least noise."""
    m = len(shared.beta0)
    precision, pull = _scaled_identity(m, 1.0), np.zeros(m)
    for leaf in range(len(tree.nodes)):
        node = tree.nodes[leaf]
        if node.column != LEAF:
            continue
        factor, _, _, misfit = regress(tree.gram[leaf], node.tau2, shared)
        shape = SIGMA_SHAPE + (node.rows if likelihood else 0)
        node.sigma2 = (shared.sigma_scale + misfit) / (2 * np.random.standard_gamma(shape / 2))
        gram, w_inverse = tree.gram[leaf].copy(), shared.w_inverse.copy()
        for i in range(m + 1):
            solve_lower(factor, gram[i])
        for i in range(m):
            solve_lower(factor, w_inverse[i])
            pull[i] += dot(w_inverse[i], gram[m]) / (node.sigma2 * node.tau2)
            for j in range(m):
                precision[i, j] += dot(w_inverse[i], gram[j]) / (node.sigma2 * node.tau2)
    if math.isnan(cholesky(precision)):
        return shared.beta0
    solve_lower(precision, pull)
    return draw_gaussian(precision, pull)


@inlined
def draw_hierarchy(tree: Tree, old: Shared, likelihood: bool) -> Shared:
    """Also redraws each leaf's σ² and τ², which leaves its score out of date."""
    beta0 = _draw_sigma2_and_beta0(tree, old, likelihood)
    shared = Shared(beta0, old.w_inverse, old.w_inverse_log_det, old.sigma_scale, old.tau_scale)
    m, leaves = len(beta0), (len(tree.nodes) + 1) // 2
    scatter = _scaled_identity(m, (m + 1) * V)
    sigma_precision = tau_precision = 0.0
    for leaf in range(len(tree.nodes)):
        node = tree.nodes[leaf]
        if node.column != LEAF:
            continue
        factor, whitened, _, _ = regress(tree.gram[leaf], node.tau2, shared)
        for i in range(m):
            whitened[i] /= math.sqrt(node.sigma2)
        shift = draw_gaussian(factor, whitened)  # (β - β₀) / σ
        size = quadratic_form(old.w_inverse, shift)
        node.tau2 = (old.tau_scale + size) / (2 * np.random.standard_gamma((TAU_SHAPE + m) / 2))
        add_outer(scatter, shift, 1 / node.tau2)
        sigma_precision += 1 / node.sigma2
        tau_precision += 1 / node.tau2

    cholesky(scatter)
    w_inverse, origin = np.zeros((m, m)), np.zeros(m)
    for _ in range(m + 1 + leaves):
        add_outer(w_inverse, draw_gaussian(scatter, origin), 1.0)
    return Shared(
        beta0,
        w_inverse,
        cholesky(w_inverse.copy()),
        _draw_scale(old.sigma_scale, SIGMA_SCALE_RATE, leaves * SIGMA_SHAPE, sigma_precision),
        _draw_scale(old.tau_scale, TAU_SCALE_RATE, leaves * TAU_SHAPE, tau_precision),
    )
