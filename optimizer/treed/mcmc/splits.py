"""Proposes splits where the data change, in level or in roughness."""

import math

import numpy as np
from scipy.spatial import KDTree

from optimizer.treed.mcmc.state import Data, Tree, compiled
from optimizer.treed.mcmc.tree import extent

GUIDED_SHARE = 0.7  # the other proposals come from the prior
SHARPNESS = 12.0  # log odds of the best change point against one that explains nothing


def prepare(x: np.ndarray, y: np.ndarray, likelihood: bool = True) -> Data:
    """x is (n, d)."""
    _, neighbours = KDTree(x).query(x, k=list(range(1, min(len(y), 4) + 1)))
    roughness = np.log(np.abs(y[neighbours] - y[:, None]).mean(axis=1) + 1e-6)
    columns = np.ascontiguousarray(x.T)
    binary = np.array([len(np.unique(column)) == 2 for column in columns])
    guides = np.stack([y, roughness])
    return Data(columns, np.ascontiguousarray(y), np.argsort(columns), binary, guides, likelihood)


@compiled
def _misfit(count: int, total: float, squares: float) -> float:
    return 0.5 * count * math.log(max(squares / count - (total / count) ** 2, 0.0) + 1e-10)


@compiled
def gap_table(tree: Tree, node: int, data: Data, min_leaf: int) -> tuple[np.ndarray, np.ndarray]:
    """The node's sorted inputs (d, rows), and the chance of a guided cut just above each (d, rows)."""
    d, n = data.x.shape
    rows, count = np.empty((d, n), np.int64), 0
    for column in range(d):
        count = 0
        for row in data.order[column]:
            if node <= tree.leaf_of[row] < tree.nodes[node].end:
                rows[column, count] = row
                count += 1
    values, chances, gains = np.empty((d, count)), np.zeros((d, count)), np.zeros((d, count))
    for column in range(d):
        for i in range(count):
            values[column, i] = data.x[column, rows[column, i]]

    least = max(min_leaf, 1)
    for series in range(len(data.guides)):
        guide = data.guides[series]
        total = squares = best = weight = 0.0
        for i in range(count):
            total += guide[rows[0, i]]
            squares += guide[rows[0, i]] ** 2
        whole = _misfit(count, total, squares)
        for column in range(d):
            left_total = left_squares = 0.0
            for i in range(count - least):
                left_total += guide[rows[column, i]]
                left_squares += guide[rows[column, i]] ** 2
                if i + 1 >= least and values[column, i] < values[column, i + 1]:
                    left = _misfit(i + 1, left_total, left_squares)
                    right = _misfit(count - i - 1, total - left_total, squares - left_squares)
                    gains[column, i] = max(whole - left - right, 1e-9)
                    best = max(best, gains[column, i])
        for column in range(d):
            for i in range(count):
                if gains[column, i] > 0:
                    gains[column, i] = math.exp(gains[column, i] * min(1.0, SHARPNESS / best))
                    weight += gains[column, i]
        for column in range(d):
            for i in range(count):
                if gains[column, i] > 0:
                    chances[column, i] += GUIDED_SHARE / len(data.guides) * gains[column, i] / weight
    return values, chances


@compiled
def draw_split(nodes: np.ndarray, node: int, values: np.ndarray, chances: np.ndarray) -> tuple[int, float]:
    left = np.random.random()
    for column in range(len(values)):
        for i in range(values.shape[1] - 1):
            left -= chances[column, i]
            if left < 0:
                gap = values[column, i + 1] - values[column, i]
                return column, values[column, i] + gap * np.random.random()
    column = int(np.random.random() * len(values))
    low, high = extent(nodes, node, column)
    return column, low + (high - low) * np.random.random()


@compiled
def log_split_density(nodes: np.ndarray, node: int, values: np.ndarray, chances: np.ndarray) -> float:
    """Of the split that the node has."""
    column, cut = nodes[node].column, nodes[node].cut
    unguided, density = 1.0, 0.0
    for j in range(len(values)):
        for i in range(values.shape[1] - 1):
            unguided -= chances[j, i]
            if j == column and values[j, i] <= cut < values[j, i + 1]:
                density = chances[j, i] / (values[j, i + 1] - values[j, i])
    low, high = extent(nodes, node, column)
    return math.log(density + unguided / (len(values) * (high - low)))
