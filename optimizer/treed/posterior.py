"""The predictive distribution: an equal mixture of one Gaussian for each kept draw, in scaled units."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg.blas import dtrsm
from scipy.linalg.lapack import dpotrf
from scipy.special import ndtr, ndtri

from optimizer.treed.chains import Draw
from optimizer.treed.mcmc.correlation import JITTER, correlation
from optimizer.treed.mcmc.state import Data
from optimizer.treed.partition import leaf_boxes

BLOCK = 4096  # points at a time, which bounds the memory


def _factor(matrix: np.ndarray) -> np.ndarray:
    return dpotrf(matrix.T, lower=True, overwrite_a=True)[0]


def _solve(factor: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return dtrsm(1.0, factor, columns, lower=True)


def _basis(points: np.ndarray) -> np.ndarray:
    basis = np.ones((len(points), points.shape[1] + 1))
    basis[:, 1:] = points - 0.5
    return basis


class Leaf:
    """Kriging in one leaf of one draw, with β integrated out."""

    def __init__(self, draw: Draw, node: int, data: Data, power: float) -> None:
        tree, shared = draw.tree, draw.shared
        self.ranges, self.power = tree.kernel[node, :-1], power
        self.curved = bool(np.isfinite(self.ranges).any())
        self.sigma2 = float(tree.nodes["sigma2"][node])
        nugget = tree.kernel[node, -1] + JITTER
        # In a linear leaf K = (1 + g) I, so all of it is noise.
        self.noise = self.sigma2 * (nugget if self.curved else 1 + nugget)

        gram, precision = tree.gram[node], shared.w_inverse / tree.nodes["tau2"][node]
        self.beta_root = _solve(_factor(gram[:-1, :-1] + precision), np.eye(len(precision)))
        self.beta = self.beta_root.T @ (self.beta_root @ (gram[-1, :-1] + precision @ shared.beta0))
        if self.curved:
            rows = tree.leaf_of == node
            self.x = np.ascontiguousarray(data.x[:, rows])
            points = np.ascontiguousarray(self.x.T)
            matrix = correlation(points, self.x, self.ranges, power)
            matrix.flat[:: len(matrix) + 1] = 1 + nugget
            self.factor = _factor(matrix)
            whitened = _solve(self.factor, np.column_stack([_basis(points), data.y[rows]]))
            self.white_basis = whitened[:, :-1]
            self.white_residual = whitened[:, -1] - self.white_basis @ self.beta

    def predict(self, points: np.ndarray, joint: bool) -> tuple[np.ndarray, np.ndarray]:
        """The mean, and the variance (or covariance, if joint) of the function without noise."""
        basis = _basis(points)
        mean, spread = basis @ self.beta, 0.0
        if self.curved:
            white = _solve(self.factor, correlation(points, self.x, self.ranges, self.power).T).T
            mean += white @ self.white_residual
            basis -= white @ self.white_basis
            if joint:
                spread = correlation(points, np.ascontiguousarray(points.T), self.ranges, self.power)
                spread -= white @ white.T
            else:
                spread = np.maximum(1 - np.einsum("ij,ij->i", white, white), 0)
        trend = basis @ self.beta_root.T
        return mean, self.sigma2 * (spread + (trend @ trend.T if joint else (trend**2).sum(axis=1)))


@dataclass(frozen=True)
class Posterior:
    draws: list[Draw]
    data: Data
    power: float

    def _visit(self, points: np.ndarray) -> Iterator[tuple[int, Leaf, np.ndarray]]:
        # Factors are made afresh: those of all draws of a thousand rows would fill hundreds of megabytes.
        for index, draw in enumerate(self.draws):
            for node, low, high in leaf_boxes(draw.tree):
                inside = np.flatnonzero(((points > low) & (points <= high)).all(axis=1))
                if len(inside):
                    yield index, Leaf(draw, node, self.data, self.power), inside

    def components(self, points: np.ndarray) -> np.ndarray:
        """(3, draws, points): each draw's mean, the function's variance, and the noise's variance."""
        out = np.empty((3, len(self.draws), len(points)))
        for index, leaf, inside in self._visit(points):
            out[2, index, inside] = leaf.noise
            for start in range(0, len(inside), BLOCK):
                block = inside[start : start + BLOCK]
                out[:2, index, block] = leaf.predict(points[block], joint=False)
        return out

    def joint(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The mixture's mean, the function's covariance, and the noise's variance."""
        means = np.empty((len(self.draws), len(points)))
        covariance, noise = np.zeros((len(points), len(points))), np.zeros(len(points))
        for index, leaf, inside in self._visit(points):
            means[index, inside], block = leaf.predict(points[inside], joint=True)
            covariance[np.ix_(inside, inside)] += block
            noise[inside] += leaf.noise
        mean = means.mean(axis=0)
        covariance += (means - mean).T @ (means - mean)
        return mean, covariance / len(means), noise / len(means)


def mixture_quantile(means: np.ndarray, sds: np.ndarray, level: float) -> np.ndarray:
    """By bisection, between the least and the greatest of the components' own quantiles."""
    own = means + ndtri(level) * sds
    low, high = own.min(axis=0), own.max(axis=0)
    for _ in range(36):
        middle = (low + high) / 2
        below = ndtr((middle - means) / sds).mean(axis=0) < level
        low, high = np.where(below, middle, low), np.where(below, high, middle)
    return (low + high) / 2
