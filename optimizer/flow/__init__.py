"""The default planner: a compiled flow model, a GP on its residual, and least-squares planning."""

from optimizer.flow.model import check_model
from optimizer.flow.summary import Estimate, MaterialSummary, describe
lazy from optimizer.flow.planner import FlowPlanner, forecast

__all__ = ["Estimate", "FlowPlanner", "MaterialSummary", "check_model", "describe", "forecast"]
