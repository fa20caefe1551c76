"""Runs the chains: burn-in, rescue of those that are stuck, and the draws that are kept."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from optimizer.treed.mcmc.hierarchy import initial_shared
from optimizer.treed.mcmc.rounds import MOVES, run_rounds
from optimizer.treed.mcmc.splits import prepare
from optimizer.treed.mcmc.state import Data, Prior, Shared, Tree
from optimizer.treed.mcmc.tree import stump

BURN_IN_STAGES = 6
STUCK_BEHIND = 10.0  # in mean log posterior, behind the best chain
FEWEST_EARLY_ROWS = 250
# With many rows the tree's shape settles during burn-in, yet moves on it, each of which factorises several
# leaves, would take most of the time. So most rounds then only slide the cuts between their rows.
MANY_ROWS, SETTLED_TREE_EVERY = 500, 4


@dataclass(frozen=True)
class Draw:
    tree: Tree
    shared: Shared
    log_posterior: float = -math.inf

    @classmethod
    def first(cls, d: int, prior: Prior) -> Draw:
        return cls(stump(d, prior), initial_shared(d))

    def unrouted(self) -> Draw:
        """The same tree and parameters, ready for other rows."""
        return Draw(self.tree._replace(leaf_of=np.zeros(0, np.int64)), self.shared)


class Chain:
    def __init__(self, start: Draw, prior: Prior, rng: np.random.Generator) -> None:
        self.state, self.prior, self.rng = start, prior, rng
        self.tally = np.zeros((len(MOVES), 2), np.int64)

    def step(self, data: Data, rounds: int, tree_every: int = 1) -> Draw:
        seed = int(self.rng.integers(2**32))
        tree, shared = self.state.tree, self.state.shared
        self.state = Draw(*run_rounds(tree, shared, data, self.prior, rounds, tree_every, seed, self.tally))
        if len(tree.nodes) > 1 and not math.isfinite(self.state.log_posterior):
            self.state = Draw.first(len(data.x), self.prior)  # a warm start that does not suit these rows
            return self.step(data, rounds, tree_every)
        return self.state


def _settled_tree_every(data: Data) -> int:
    return SETTLED_TREE_EVERY if len(data.y) > MANY_ROWS else 1


def burn_in(
    chains: list[Chain], data: Data, rounds: int, cold: bool, rng: np.random.Generator, tick: Callable
) -> None:
    """From cold, the first stages see a part of a large data set, which finds the main splits cheaply."""
    n = len(data.y)
    shuffled = rng.permutation(n)
    block = math.ceil(rounds / BURN_IN_STAGES / 4)
    for stage in range(BURN_IN_STAGES):
        rows = shuffled[: max(FEWEST_EARLY_ROWS, n >> max(3 - stage, 0))] if cold else shuffled
        part = data if len(rows) == n else prepare(data.x.T[rows], data.y[rows])
        levels, tree_every = [], _settled_tree_every(data) if stage == BURN_IN_STAGES - 1 else 1
        for chain in chains:
            chain.state = chain.state.unrouted()
            levels.append(np.mean([chain.step(part, block, tree_every).log_posterior for _ in range(4)][1:]))
            tick(rounds / BURN_IN_STAGES)
        # Not after the last stage, so that a rescued chain has time to part from its leader.
        if part is data and 0 < stage < BURN_IN_STAGES - 1:
            leader = chains[int(np.argmax(levels))]
            for chain, level in zip(chains, levels, strict=True):
                if level < max(levels) - STUCK_BEHIND:
                    chain.state = leader.state


def sample(chain: Chain, data: Data, draws: int, thin: int, tick: Callable) -> list[Draw]:
    chain.tally[:] = 0
    kept = []
    for _ in range(draws):
        kept.append(chain.step(data, thin, _settled_tree_every(data)))
        tick(thin)
    return kept


def split_r_hat(means: np.ndarray, variances: np.ndarray | float = 0.0) -> np.ndarray:
    """Gelman and Rubin's figure over half chains, for (chains, draws, ...) values or Gaussians."""
    half = means.shape[1] // 2
    halves = np.concatenate([means[:, :half], means[:, -half:]])
    within = halves.var(axis=1, ddof=1).mean(axis=0)
    between = halves.mean(axis=1).var(axis=0, ddof=1)
    return np.sqrt(1 + (between - within / half) / np.maximum(within + variances, np.finfo(float).tiny))
