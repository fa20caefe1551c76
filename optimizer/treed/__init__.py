"""Bayesian treed Gaussian processes (Gramacy and Lee). The BoTorch wrapper is in `optimizer.treed.botorch`."""

from optimizer.treed.estimator import TreedGP
from optimizer.treed.partition import Partition, Region

__all__ = ["Partition", "Region", "TreedGP"]
