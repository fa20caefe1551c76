"""The sampler's main loop."""

import math
import zlib
from pathlib import Path

import numpy as np

from optimizer.treed.mcmc.evidence import score, summarise
from optimizer.treed.mcmc.hierarchy import draw_hierarchy
from optimizer.treed.mcmc.kernel_prior import log_prior, perturb_kernel
from optimizer.treed.mcmc.moves import change, grow, lift, prune
from optimizer.treed.mcmc.state import LEAF, Data, Prior, Shared, Tree, compiled, entry_point, inlined
from optimizer.treed.mcmc.tree import log_tree_prior, route

MOVES = ("grow", "prune", "change", "swap", "rotate", "kernel")
GROW, PRUNE, CHANGE, SWAP, ROTATE, KERNEL = range(len(MOVES))
# Grow and prune must be equally likely. A move that the tree is too small for is skipped.
_MOVE_DECK = (GROW, GROW, PRUNE, PRUNE, CHANGE, CHANGE, CHANGE, CHANGE, SWAP, ROTATE)
_FEWEST_NODES = (1, 3, 3, 5, 5)
_SLIDES = 4
# Numba renews a cached function when its own file or its signature changes, but not when its callees do.
# A default value is part of the signature, so this one renews it when any file of the sampler changes.
_SOURCES = zlib.crc32(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))))


@compiled
def _stale_leaves(new: Tree, old: Tree, source: np.ndarray) -> np.ndarray:
    """Which leaves have other rows than before. The rest keep their factorisation's results."""
    stale = np.empty(len(source), np.bool_)
    for i in range(len(source)):
        stale[i] = source[i] < 0 or new.nodes[i].rows != old.nodes[source[i]].rows
    for row in range(len(new.leaf_of)):
        if source[new.leaf_of[row]] != old.leaf_of[row]:
            stale[new.leaf_of[row]] = True
    return stale


@compiled
def _total_score(nodes: np.ndarray) -> float:
    total = 0.0
    for i in range(len(nodes)):
        if nodes[i].column == LEAF:
            total += nodes[i].score
    return total


@entry_point
def run_rounds(
    tree: Tree,
    shared: Shared,
    data: Data,
    prior: Prior,
    rounds: int,
    tree_every: int,
    seed: int,
    tally: np.ndarray,
    _sources: int = _SOURCES,
) -> tuple[Tree, Shared, float]:
    """Gives the new state and its log posterior, and adds (proposed, accepted) to tally (moves, 2).

    A round is some kernel proposals for each leaf, two tree moves, and a Gibbs sweep of the hierarchy.
    In all but one round of tree_every, cuts only slide between their rows, which needs no factorisation.
    A tree with no rows yet is first fitted to the data, or given back with -inf if the prior rules it out.
    """
    np.random.seed(seed)
    d, unrouted = len(data.x), len(tree.leaf_of) == 0
    leaf_of = np.empty(len(data.y), np.int64) if unrouted else tree.leaf_of
    tree = Tree(tree.nodes.copy(), tree.kernel.copy(), tree.gram.copy(), leaf_of)
    if unrouted:
        route(tree, data)
        if log_tree_prior(tree.nodes, d, prior) == -math.inf:
            return tree, shared, -math.inf
        for leaf in range(len(tree.nodes)):
            if tree.nodes[leaf].column == LEAF:
                summarise(tree, leaf, data, prior)
                score(tree, leaf, shared, data.likelihood, unrouted)

    for done in range(rounds):
        for leaf in range(len(tree.nodes)):
            if tree.nodes[leaf].column == LEAF:
                for _ in range(1 + d // 4):
                    tree = _kernel_move(tree, leaf, shared, data, prior, tally)
        slide = done % tree_every > 0
        for _ in range(0 if prior.split_a == 0 else _SLIDES if slide else 2):
            tree = _tree_move(tree, shared, data, prior, slide, tally)
        shared = draw_hierarchy(tree, shared, data.likelihood)
        for leaf in range(len(tree.nodes)):
            if tree.nodes[leaf].column == LEAF:
                score(tree, leaf, shared, data.likelihood, np.bool_(True))

    # A cut counts with the mass of one gap between rows, so that trees of different sizes compare.
    log_posterior = log_tree_prior(tree.nodes, d, prior) + _total_score(tree.nodes)
    for i in range(len(tree.nodes)):
        is_leaf = tree.nodes[i].column == LEAF
        log_posterior += log_prior(tree.kernel[i], prior) if is_leaf else -math.log(len(data.y))
    return tree, shared, log_posterior


@compiled
def _accept(log_ratio: float, move: int, tally: np.ndarray) -> bool:
    accepted = math.log(np.random.random()) < log_ratio  # never for NaN, which a failed factorisation gives
    tally[move, 0] += 1
    tally[move, 1] += accepted
    return accepted


@inlined
def _kernel_move(tree: Tree, leaf: int, shared: Shared, data: Data, prior: Prior, tally: np.ndarray) -> Tree:
    new = Tree(tree.nodes.copy(), tree.kernel.copy(), tree.gram.copy(), tree.leaf_of)
    log_ratio = perturb_kernel(new.kernel[leaf], tree.kernel[leaf], prior)
    if not log_ratio > -math.inf:
        return tree
    summarise(new, leaf, data, prior)
    score(new, leaf, shared, data.likelihood, np.bool_(False))
    log_ratio += new.nodes[leaf].score - tree.nodes[leaf].score
    return new if _accept(log_ratio, np.int64(KERNEL), tally) else tree


@inlined
def _tree_move(tree: Tree, shared: Shared, data: Data, prior: Prior, slide: bool, tally: np.ndarray) -> Tree:
    move = CHANGE if slide else _MOVE_DECK[int(np.random.random() * len(_MOVE_DECK))]
    if len(tree.nodes) < _FEWEST_NODES[move]:
        return tree
    if move == GROW:
        new, source, log_ratio = grow(tree, data, prior)
    elif move == PRUNE:
        new, source, log_ratio = prune(tree, data, prior)
    elif move == CHANGE:
        new, source, log_ratio = change(tree, data, prior)
    else:
        new, source, log_ratio = lift(tree, move == SWAP)
    route(new, data)
    d = len(data.x)
    log_ratio += log_tree_prior(new.nodes, d, prior) - log_tree_prior(tree.nodes, d, prior)
    if log_ratio > -math.inf:
        stale = _stale_leaves(new, tree, source)
        for leaf in range(len(source)):
            if stale[leaf] and new.nodes[leaf].column == LEAF:
                if slide:
                    log_ratio = -math.inf
                    break
                summarise(new, leaf, data, prior)
                score(new, leaf, shared, data.likelihood, np.bool_(False))
        log_ratio += _total_score(new.nodes) - _total_score(tree.nodes)
    return new if _accept(log_ratio, move, tally) else tree
