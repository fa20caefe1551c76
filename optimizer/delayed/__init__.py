"""The delayed-context bandits of Fiorino (2022): a GP on the reward of a window of actions and contexts."""

from optimizer.delayed.names import ALGORITHMS
lazy from optimizer.delayed.ask_tell import DelayedOptimizer

__all__ = ["ALGORITHMS", "DelayedOptimizer"]
