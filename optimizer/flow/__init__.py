"""The default planner: a compiled flow model, a GP on its residual, and least-squares planning."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from optimizer.flow.model import check_model
from optimizer.flow.summary import Estimate, MaterialSummary, describe

if TYPE_CHECKING:
    from optimizer.flow.planner import FlowPlanner, forecast

__all__ = ["Estimate", "FlowPlanner", "MaterialSummary", "check_model", "describe", "forecast"]


def __getattr__(name: str) -> Any:
    # Loaded on demand, so that describing or checking a model does not pay for Numba.
    if name in ("FlowPlanner", "forecast"):
        return getattr(import_module("optimizer.flow.planner"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
