"""A leaf's likelihood, with its coefficients β and its variance σ² integrated out.

τ² cannot be integrated out, and a good value for it moves by orders of magnitude with the leaf's rows and
kernel. So a leaf carries log τ² as an offset from a quick estimate, and moves keep the offset. A new
leaf draws its offset from a standard logistic, whose density the score already divides out.
"""

import math

import numpy as np

from optimizer.treed.mcmc.correlation import JITTER, fill_row
from optimizer.treed.mcmc.kernel_prior import is_linear
from optimizer.treed.mcmc.linalg import cholesky, dot, quadratic_form, solve_lower, solve_upper
from optimizer.treed.mcmc.state import Data, Prior, Shared, Tree, compiled

# α of the inverse gammas. Tails are heavy, as a flat leaf and a wavy one differ by many powers of ten.
SIGMA_SHAPE = 1.0
TAU_SHAPE = 1.0
_NEARLY_FLAT_TAU2 = 1e6


@compiled
def summarise(tree: Tree, leaf: int, data: Data, prior: Prior) -> None:
    """Stores the leaf's Gram matrix and log |K|. This is the sampler's only O(n³) step."""
    d, kernel = len(data.x), tree.kernel[leaf]
    n = tree.nodes[leaf].rows if data.likelihood else 0
    columns = np.empty((d + 2, n))  # 1, the centred inputs, y
    row = 0
    for i in range(n):
        while tree.leaf_of[row] != leaf:
            row += 1
        columns[0, i], columns[d + 1, i] = 1.0, data.y[row]
        for j in range(d):
            columns[j + 1, i] = data.x[j, row] - 0.5
        row += 1

    diagonal = 1 + kernel[d] + JITTER
    if n == 0 or is_linear(kernel):
        tree.nodes[leaf].log_det = n * math.log(diagonal)
        scale = 1 / diagonal
    else:
        factor, x, point = np.empty((n, n)), columns[1 : d + 1], np.empty(d)
        for i in range(n):
            for j in range(d):
                point[j] = x[j, i]
            fill_row(factor[i][i + 1 :], x, point, kernel, prior.power)
            factor[i, i] = diagonal
        tree.nodes[leaf].log_det = cholesky(factor)
        for j in range(d + 2):
            solve_lower(factor, columns[j])
        scale = 1.0
    for i in range(d + 2):
        for j in range(i + 1):
            tree.gram[leaf, i, j] = tree.gram[leaf, j, i] = scale * dot(columns[i], columns[j])


@compiled
def regress(gram: np.ndarray, tau2: float, shared: Shared) -> tuple[np.ndarray, np.ndarray, float, float]:
    """The posterior of β - β₀: its precision's factor L, L' times its mean, log |L L'|, and the misfit."""
    m = len(shared.beta0)
    factor, whitened = np.empty((m, m)), np.empty(m)
    misfit = gram[m, m]
    for i in range(m):
        whitened[i] = gram[m, i] - dot(shared.beta0, gram[i])
        misfit -= shared.beta0[i] * (gram[m, i] + whitened[i])
        for j in range(m):
            factor[i, j] = gram[i, j] + shared.w_inverse[i, j] / tau2
    log_det = cholesky(factor)
    solve_lower(factor, whitened)
    return factor, whitened, log_det, max(misfit - dot(whitened, whitened), 0.0)


@compiled
def estimate_tau2(gram: np.ndarray, rows: int, shared: Shared) -> float:
    factor, shift, _, misfit = regress(gram, _NEARLY_FLAT_TAU2, shared)
    solve_upper(factor, shift)
    size = quadratic_form(shared.w_inverse, shift)
    sigma2 = (shared.sigma_scale + max(misfit - size / _NEARLY_FLAT_TAU2, 0.0)) / (SIGMA_SHAPE + rows)
    return (shared.tau_scale + size / sigma2) / (TAU_SHAPE + len(shift))


@compiled
def draw_tau_offset() -> float:
    uniform = np.random.random()
    return math.log(uniform / (1 - uniform))


@compiled
def score(tree: Tree, leaf: int, shared: Shared, likelihood: bool, keep_tau2: bool) -> None:
    """Stores log(likelihood × prior of log τ² / density of its offset), keeping τ² or else the offset."""
    node, gram = tree.nodes[leaf], tree.gram[leaf]
    n = node.rows if likelihood else 0
    estimate = estimate_tau2(gram, n, shared)
    if keep_tau2:
        node.tau_offset = math.log(node.tau2 / estimate)
    else:
        node.tau2 = estimate * math.exp(node.tau_offset)

    _, _, log_det, misfit = regress(gram, node.tau2, shared)
    prior_log_det = shared.w_inverse_log_det - len(shared.beta0) * math.log(node.tau2)
    log_likelihood = (
        0.5 * (prior_log_det - log_det - node.log_det - n * math.log(math.pi))
        + 0.5 * SIGMA_SHAPE * math.log(shared.sigma_scale)
        - 0.5 * (SIGMA_SHAPE + n) * math.log(shared.sigma_scale + misfit)
        + math.lgamma(0.5 * (SIGMA_SHAPE + n))
        - math.lgamma(0.5 * SIGMA_SHAPE)
    )
    ratio = 0.5 * shared.tau_scale / node.tau2
    log_prior = 0.5 * TAU_SHAPE * math.log(ratio) - ratio - math.lgamma(0.5 * TAU_SHAPE)
    log_logistic = -abs(node.tau_offset) - 2 * math.log(1 + math.exp(-abs(node.tau_offset)))
    node.score = log_likelihood + log_prior - log_logistic
