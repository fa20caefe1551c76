"""The predictive distribution: an equal mixture of one Gaussian for each kept draw, in scaled units."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from optimizer.treed.chains import Draw
from optimizer.treed.kriging import Leaf
from optimizer.treed.mcmc.state import Data
from optimizer.treed.partition import leaf_boxes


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
            out[:2, index, inside] = leaf.predict(points[inside], joint=False)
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
