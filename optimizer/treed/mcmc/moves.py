"""The tree moves: grow, prune, change, swap and rotate.

Each gives the proposed tree, the old place of each of its nodes, and the log acceptance ratio but for the
tree prior and the leaves' scores. Grow puts a split and a new leaf above any node, and prune removes any
leaf with its parent, so a poor split high in the tree can go without undoing those beneath it.
"""

import math

import numpy as np

from optimizer.treed.mcmc.evidence import draw_tau_offset
from optimizer.treed.mcmc.kernel_prior import draw_kernel, log_weight
from optimizer.treed.mcmc.splits import draw_split, gap_table, log_split_density
from optimizer.treed.mcmc.state import LEAF, Data, Prior, Tree, compiled, inlined
from optimizer.treed.mcmc.tree import take

Proposal = tuple[Tree, np.ndarray, float]
NEW = -1  # in place of a node's old place


@compiled
def _spans(bounds: tuple[int, ...]) -> np.ndarray:
    """The ranges (start, stop, start, stop, ...) one after the other."""
    joined, size = np.empty(bounds[-1] + 2, np.int64), 0
    for span in range(0, len(bounds), 2):
        for i in range(bounds[span], bounds[span + 1]):
            joined[size] = i
            size += 1
    return joined[:size]


@compiled
def _pick(nodes: np.ndarray, first: int, leaf: bool) -> int:
    while True:
        i = first + int(np.random.random() * (len(nodes) - first))
        if (nodes[i].column == LEAF) == leaf:
            return i


@compiled
def _first_leaf(nodes: np.ndarray, i: int) -> int:
    while nodes[i].column != LEAF:
        i += 1
    return i


@compiled
def _log_grow_odds(small_size: int) -> float:
    """Prune chooses among the larger tree's leaves; grow among the smaller one's nodes and two sides."""
    return math.log(2 * small_size / ((small_size + 3) / 2))


@inlined
def grow(tree: Tree, data: Data, prior: Prior) -> Proposal:
    size = len(tree.nodes)
    node = int(np.random.random() * size)
    values, chances = gap_table(tree, node, data, prior.min_leaf)
    leaf = node + 1 if np.random.random() < 0.5 else tree.nodes[node].end + 1
    source = _spans((0, node + 1, node, leaf - 1, node, node + 1, leaf - 1, size))
    new = take(tree, source)
    source[leaf] = NEW
    new.nodes[node].column, new.nodes[node].cut = draw_split(tree.nodes, node, values, chances)
    new.nodes[leaf].column, new.nodes[leaf].tau_offset = LEAF, draw_tau_offset()
    neighbour = tree.kernel[_first_leaf(tree.nodes, node)]
    draw_kernel(new.kernel[leaf], neighbour, prior)
    log_ratio = log_weight(new.kernel[leaf], neighbour, prior) + _log_grow_odds(size)
    return new, source, log_ratio - log_split_density(new.nodes, node, values, chances)


@inlined
def prune(tree: Tree, data: Data, prior: Prior) -> Proposal:
    nodes = tree.nodes
    leaf = _pick(nodes, 0, True)
    node = nodes[leaf].parent
    sibling = leaf + 1 if leaf == node + 1 else node + 1
    values, chances = gap_table(tree, node, data, prior.min_leaf)
    source = _spans((0, node, node + 1, leaf, leaf + 1, len(nodes)))
    neighbour = tree.kernel[_first_leaf(nodes, sibling)]
    log_ratio = log_weight(tree.kernel[leaf], neighbour, prior) + _log_grow_odds(len(source))
    return take(tree, source), source, log_split_density(nodes, node, values, chances) - log_ratio


@inlined
def change(tree: Tree, data: Data, prior: Prior) -> Proposal:
    node = _pick(tree.nodes, 0, False)
    source = np.arange(len(tree.nodes))
    new = take(tree, source)
    if np.random.random() < 0.75:
        # From a third of the cube down to less than the gap between two rows.
        step = 0.3 * (1 / len(data.y)) ** np.random.random()
        new.nodes[node].cut += step * np.random.standard_normal()
        return new, source, 0.0
    values, chances = gap_table(tree, node, data, prior.min_leaf)
    new.nodes[node].column, new.nodes[node].cut = draw_split(tree.nodes, node, values, chances)
    back = log_split_density(tree.nodes, node, values, chances)
    return new, source, back - log_split_density(new.nodes, node, values, chances)


@compiled
def lift(tree: Tree, swap: bool) -> Proposal:
    """Puts a split above its parent. Of the three subtrees, swap keeps the box of the child's outer one
    and rotate that of its inner one. Between splits of one input, rotate keeps all three."""
    nodes, size = tree.nodes, len(tree.nodes)
    child = _pick(nodes, 1, False)
    parent = nodes[child].parent
    middle, end = nodes[child + 1].end, nodes[parent].end
    a, b = (child + 1, middle), (middle, nodes[child].end)
    above, lowered = (0, parent, child, child + 1), (parent, parent + 1)
    if child == parent + 1:
        other = (nodes[child].end, end)
        below = lowered + a + other + b if swap else a + lowered + b + other
    else:
        other = (parent + 1, child)
        below = a + lowered + other + b if swap else lowered + other + a + b
    source = _spans(above + below + (end, size))
    return take(tree, source), source, 0.0
