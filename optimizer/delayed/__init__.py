"""The delayed-context bandits of Fiorino (2022): a GP on the reward of a window of actions and contexts."""

from typing import TYPE_CHECKING, Any

from optimizer.delayed.names import ALGORITHMS

if TYPE_CHECKING:
    from optimizer.delayed.ask_tell import DelayedOptimizer

__all__ = ["ALGORITHMS", "DelayedOptimizer"]


def __getattr__(name: str) -> Any:
    # Loaded on demand, so that listing the algorithms costs neither NumPy nor SciPy.
    if name == "DelayedOptimizer":
        from optimizer.delayed.ask_tell import DelayedOptimizer

        return DelayedOptimizer
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
