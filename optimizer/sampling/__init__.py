"""Adaptive sampling: which experiments to run next, by a treed GP of each output."""

from optimizer.sampling.criteria import success_weight
from optimizer.sampling.designs import latin_hypercube
from optimizer.sampling.sampler import MAX_BATCH, MAX_PENDING, AdaptiveSampler

__all__ = ["MAX_BATCH", "MAX_PENDING", "AdaptiveSampler", "latin_hypercube", "success_weight"]
