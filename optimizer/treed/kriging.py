"""Prediction within one leaf of one draw, in scaled units."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.blas import dtrsm
from scipy.linalg.lapack import dpotrf

from optimizer.treed.chains import Draw
from optimizer.treed.mcmc.correlation import JITTER, correlation
from optimizer.treed.mcmc.kernel_prior import RANGE_MIXTURE
from optimizer.treed.mcmc.state import Data

WAVY_RANGE = RANGE_MIXTURE[0][0] / RANGE_MIXTURE[0][1]


def _factor(matrix: np.ndarray) -> np.ndarray:
    return dpotrf(matrix.T, lower=True, overwrite_a=True)[0]


def _solve(factor: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return dtrsm(1.0, factor, columns, lower=True)


def _basis(points: np.ndarray) -> np.ndarray:
    basis = np.ones((len(points), points.shape[1] + 1))
    basis[:, 1:] = points - 0.5
    return basis


@dataclass(frozen=True)
class Process:
    """A zero-mean GP, given its rows."""

    x: np.ndarray  # (d, n)
    ranges: np.ndarray
    power: float
    variance: float
    factor: np.ndarray

    @classmethod
    def at(cls, x: np.ndarray, ranges: np.ndarray, power: float, variance: float, nugget: float) -> Process:
        matrix = correlation(np.ascontiguousarray(x.T), x, ranges, power)
        matrix.flat[:: len(matrix) + 1] = 1 + nugget
        return cls(x, ranges, power, variance, _factor(matrix))

    def condition(self, points: np.ndarray, joint: bool) -> tuple[np.ndarray, np.ndarray]:
        """The points' whitened correlations with the rows, and the variance (or covariance) left."""
        white = _solve(self.factor, correlation(points, self.x, self.ranges, self.power).T).T
        if joint:
            left = correlation(points, np.ascontiguousarray(points.T), self.ranges, self.power)
            left -= white @ white.T
        else:
            left = np.maximum(1 - np.einsum("ij,ij->i", white, white), 0)
        left *= self.variance
        return white, left


class Leaf:
    """A linear trend with β integrated out, plus a GP unless the leaf is linear."""

    def __init__(self, draw: Draw, node: int, data: Data, power: float) -> None:
        tree, shared = draw.tree, draw.shared
        rows = tree.leaf_of == node
        x, y = np.ascontiguousarray(data.x[:, rows]), data.y[rows]
        ranges, nugget = tree.kernel[node, :-1], tree.kernel[node, -1] + JITTER
        sigma2 = float(tree.nodes["sigma2"][node])

        gram, precision = tree.gram[node], shared.w_inverse / tree.nodes["tau2"][node]
        root = _solve(_factor(gram[:-1, :-1] + precision), np.eye(len(precision)))
        self.beta = root.T @ (root @ (gram[-1, :-1] + precision @ shared.beta0))
        self.beta_root = np.sqrt(sigma2) * root

        self.process: Process | None = None
        self.noise = sigma2 * (1 + nugget)  # in a linear leaf K = (1 + g) I
        if np.isfinite(ranges).any():
            self.process, self.noise = Process.at(x, ranges, power, sigma2, nugget), sigma2 * nugget
            whitened = _solve(self.process.factor, np.column_stack([_basis(x.T), y]))
            self.white_basis = whitened[:, :-1]
            self.white_residual = whitened[:, -1] - self.white_basis @ self.beta

        # Equal values, such as scores clipped at 0, drive σ² to nothing, and a dozen of them would vouch for
        # the whole box. So away from its rows, a leaf of mostly equal values is as unsure as a wavy GP.
        self.doubt: Process | None = None
        if 2 * np.count_nonzero(y == np.sort(y)[len(y) // 2]) > len(y):
            self.doubt = Process.at(x, np.full(len(x), WAVY_RANGE), 2.0, float(data.y.var()), JITTER)

    def predict(self, points: np.ndarray, joint: bool) -> tuple[np.ndarray, np.ndarray]:
        """The mean, and the variance (or covariance, if joint) of the function without noise."""
        basis = _basis(points)
        mean = basis @ self.beta
        spread = self.doubt.condition(points, joint)[1] if self.doubt else 0.0
        if self.process:
            white, left = self.process.condition(points, joint)
            mean += white @ self.white_residual
            basis -= white @ self.white_basis
            spread += left
        trend = basis @ self.beta_root.T
        return mean, spread + (trend @ trend.T if joint else (trend**2).sum(axis=1))
