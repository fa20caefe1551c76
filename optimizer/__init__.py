"""Arrays in, arrays out: the flow planner, the delayed-context algorithms and the treed GP."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from optimizer.delayed import DelayedOptimizer
    from optimizer.treed import TreedGP

__all__ = ["DelayedOptimizer", "TreedGP"]

_HOMES = {"DelayedOptimizer": "optimizer.delayed", "TreedGP": "optimizer.treed"}


def __getattr__(name: str) -> Any:
    # Loaded on demand, so that a process which only handles plans pays for neither torch nor Numba.
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
