"""A tree's bookkeeping and its prior."""

import math

import numpy as np

from optimizer.treed.mcmc.state import LEAF, NODE, Data, Prior, Tree, compiled


def stump(d: int, prior: Prior) -> Tree:
    nodes = np.zeros(1, NODE)
    nodes["column"], nodes["tau2"] = LEAF, 1.0
    kernel = np.full((1, d + 1), math.inf if prior.linear_floor == 1 else 0.3)
    kernel[0, d] = 0.01
    return Tree(nodes, kernel, np.zeros((1, d + 2, d + 2)), np.zeros(0, np.int64))


@compiled
def take(tree: Tree, source: np.ndarray) -> Tree:
    """A tree of copies of the given nodes, which has yet to be linked and routed."""
    size, width = len(source), tree.gram.shape[1]
    nodes = np.empty(size, tree.nodes.dtype)
    kernel, gram = np.empty((size, width - 1)), np.empty((size, width, width))
    for i in range(size):
        nodes[i] = tree.nodes[source[i]]
        for j in range(width - 1):
            kernel[i, j] = tree.kernel[source[i], j]
        for j in range(width):
            for k in range(width):
                gram[i, j, k] = tree.gram[source[i], j, k]
    return Tree(nodes, kernel, gram, np.empty(len(tree.leaf_of), np.int64))


@compiled
def route(tree: Tree, data: Data) -> None:
    """Works out the links from the preorder, and sends each row to its leaf."""
    nodes = tree.nodes
    for i in range(len(nodes) - 1, -1, -1):
        nodes[i].rows = 0
        nodes[i].end = i + 1 if nodes[i].column == LEAF else nodes[nodes[i + 1].end].end
    nodes[0].parent, nodes[0].depth, nodes[0].rows = -1, 0, len(data.y)
    for i in range(len(nodes)):
        if nodes[i].column != LEAF:
            for child in (i + 1, nodes[i + 1].end):
                nodes[child].parent, nodes[child].depth = i, nodes[i].depth + 1
    for row in range(len(data.y)):
        i = 0
        while nodes[i].column != LEAF:
            column = nodes[i].column
            value = data.x[column, row]
            i = i + 1 if value <= nodes[i].cut else nodes[i + 1].end
            shared = nodes[i].rows == 0 or value == nodes[i].level
            nodes[i].level = value if shared and not data.binary[column] else math.nan
            nodes[i].rows += 1
        tree.leaf_of[row] = i


@compiled
def extent(nodes: np.ndarray, i: int, column: int) -> tuple[float, float]:
    """The side of node i's box along one input."""
    low, high = 0.0, 1.0
    while i > 0:
        parent = nodes[i].parent
        if nodes[parent].column == column:
            if i == parent + 1:
                high = min(high, nodes[parent].cut)
            else:
                low = max(low, nodes[parent].cut)
        i = parent
    return low, high


@compiled
def log_tree_prior(nodes: np.ndarray, d: int, prior: Prior) -> float:
    """Splits take any input and any place in their box with equal chance. Small leaves are ruled out.

    So is a split that sets one level of a grid apart. Each level alone is easy to fit, but tells nothing of
    the way to the next, and the predictions would come in steps. A binary input has no values in between.
    """
    total = 0.0
    for i in range(len(nodes)):
        node = nodes[i]
        split = prior.split_a * (1.0 + node.depth) ** -prior.split_b
        if i > 0 and prior.min_leaf > 1 and not math.isnan(node.level):
            return -math.inf
        if node.column == LEAF:
            if i > 0 and node.rows < prior.min_leaf:
                return -math.inf
            total += math.log(1 - split)
        else:
            low, high = extent(nodes, i, node.column)
            if not low < node.cut < high:
                return -math.inf
            total += math.log(split / (d * (high - low)))
    return total
