"""Arrays in, arrays out: the flow planner, the delayed-context algorithms and the treed GP."""

lazy from optimizer.delayed import DelayedOptimizer
lazy from optimizer.treed import TreedGP

__all__ = ["DelayedOptimizer", "TreedGP"]
