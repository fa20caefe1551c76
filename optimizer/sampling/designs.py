"""Ways to spread points over the unit cube."""

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

POOL_FACTOR = 5


def latin_hypercube(n: int, d: int, rng: np.random.Generator) -> np.ndarray:
    """(n, d), with one point in each of the n slices of every input."""
    return (rng.permuted(np.tile(np.arange(n), (d, 1)), axis=1).T + rng.random((n, d))) / n


def space_filling(n: int, taken: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A Latin hypercube if nothing is taken; otherwise each point goes in the largest hole that is left."""
    d = taken.shape[1]
    if not len(taken):
        return latin_hypercube(n, d, rng)
    pool = latin_hypercube(POOL_FACTOR * (n + len(taken)), d, rng)
    return pool[farthest(n, pool, taken)]


def farthest(n: int, pool: np.ndarray, taken: np.ndarray) -> list[int]:
    """Rows of the pool, each as far as can be from the taken points and from those before it."""
    room, chosen = KDTree(taken).query(pool)[0], []
    for _ in range(n):
        chosen.append(int(room.argmax()))
        room = np.minimum(room, np.linalg.norm(pool - pool[chosen[-1]], axis=1))
        room[chosen[-1]] = -np.inf
    return chosen


def d_optimal(n: int, taken: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Greedily maximises the determinant of a GP's correlation matrix over the taken and new points.

    This is a pivoted Cholesky factorisation whose first pivots are the taken points.
    """
    d, total = taken.shape[1], n + len(taken)
    points = np.vstack([taken, latin_hypercube(POOL_FACTOR * n, d, rng)])
    spacing = total ** (-1 / d)
    factor, variance, chosen = np.empty((total, len(points))), np.ones(len(points)), []
    for step in range(total):
        pivot = step if step < len(taken) else int(variance.argmax())
        column = np.exp(-cdist(points[[pivot]], points, "sqeuclidean")[0] / spacing**2)
        factor[step] = (column - factor[:step, pivot] @ factor[:step]) / np.sqrt(variance[pivot] + 1e-6)
        variance -= factor[step] ** 2
        variance[pivot] = -np.inf
        chosen.append(pivot)
    return points[chosen[len(taken) :]]


def treed_d_optimal(n: int, taken: np.ndarray, boxes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """An equal share of the points in each box (boxes, 2, d), so that a narrow regime is not passed over."""
    parts = []
    for (low, high), share in zip(boxes, np.array_split(np.arange(n), len(boxes)), strict=True):
        if len(share):
            inside = taken[((taken >= low) & (taken <= high)).all(axis=1)]
            parts.append(low + (high - low) * d_optimal(len(share), (inside - low) / (high - low), rng))
    return np.vstack(parts)


def around(centre: np.ndarray, n: int, rng: np.random.Generator) -> np.ndarray:
    """Points at distances from a thousandth to a fifth of the cube."""
    steps = np.geomspace(0.001, 0.2, n)[:, None] * rng.standard_normal((n, len(centre)))
    return np.clip(centre + steps, 0, 1)
