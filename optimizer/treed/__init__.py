"""Bayesian treed Gaussian processes. The BoTorch wrapper is in `optimizer.treed.botorch`."""

from optimizer.treed.estimator import MAX_ROWS, TreedGP
from optimizer.treed.partition import Partition, Region
from optimizer.treed.scaling import checked_bounds

__all__ = ["MAX_ROWS", "Partition", "Region", "TreedGP", "checked_bounds"]
