"""Lets BoTorch's acquisition functions use a fitted treed GP."""

from typing import Any

import numpy as np
import torch
from botorch.models.model import Model
from botorch.posteriors import GPyTorchPosterior
from gpytorch.distributions import MultivariateNormal
from linear_operator.operators import DenseLinearOperator
from sklearn.utils.validation import check_is_fitted

from optimizer.treed.estimator import TreedGP
from optimizer.treed.partition import leaf_boxes
from optimizer.treed.posterior import Leaf


class TreedModel(Model):
    """The Gaussian with the mean and covariance of the mixture over (at most) `draws` of the trees.

    It is differentiable in X within each region. Nothing shows a gradient method where a cliff is, so
    give `optimize_acqf` plenty of raw samples.
    """

    num_outputs = 1
    batch_shape = torch.Size()

    def __init__(self, fitted: TreedGP, draws: int = 32) -> None:
        super().__init__()
        check_is_fitted(fitted, "posterior_")
        self.scaling, kept = fitted.scaling_, fitted.posterior_
        self.leaves = [
            [
                (Leaf(draw, node, kept.data, kept.power), torch.tensor(low), torch.tensor(high))
                for node, low, high in leaf_boxes(draw.tree)
            ]
            for draw in kept.draws[:: -(-len(kept.draws) // draws)]
        ]

    def posterior(
        self,
        X: torch.Tensor,
        output_indices: list[int] | None = None,
        observation_noise: bool | torch.Tensor = False,
        posterior_transform: Any = None,
    ) -> GPyTorchPosterior:
        """X is (batch..., q, d)."""
        scaling = self.scaling
        if X.shape[-1] != len(scaling.box):
            raise ValueError(f"The model has {len(scaling.box)} inputs, and X has {X.shape[-1]}.")
        points = (X.double()[..., scaling.columns] - torch.tensor(scaling.low)) / torch.tensor(scaling.width)
        draws = [_predict_tree(leaves, points) for leaves in self.leaves]
        means, covariances, noises = (torch.stack(part) for part in zip(*draws, strict=True))
        offsets = means - means.mean(0)
        covariance = scaling.y_range**2 * (covariances + offsets[..., None] * offsets[..., None, :]).mean(0)
        if torch.is_tensor(observation_noise):
            covariance = covariance + torch.diag_embed(torch.as_tensor(observation_noise)[..., 0])
        elif observation_noise:
            covariance = covariance + torch.diag_embed(scaling.y_range**2 * noises.mean(0))
        mean = scaling.y_mean + scaling.y_range * means.mean(0)
        posterior = GPyTorchPosterior(MultivariateNormal(mean.to(X), DenseLinearOperator(covariance.to(X))))
        return posterior if posterior_transform is None else posterior_transform(posterior=posterior, X=X)


def _predict_tree(leaves: list, points: torch.Tensor) -> tuple[torch.Tensor, ...]:
    mean = covariance = noise = torch.zeros((), dtype=points.dtype)
    for leaf, low, high in leaves:
        inside = ((points > low) & (points <= high)).all(-1).to(points)
        if inside.any():
            own_mean, own_covariance = _predict_leaf(leaf, points)
            mean, noise = mean + inside * own_mean, noise + inside * leaf.noise
            covariance = covariance + inside[..., None] * inside[..., None, :] * own_covariance
    return mean, covariance, noise


def _predict_leaf(leaf: Leaf, points: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """`Leaf.predict`, in torch."""
    tensor = torch.from_numpy
    basis = torch.cat([torch.ones_like(points[..., :1]), points - 0.5], dim=-1)
    mean, spread = basis @ tensor(leaf.beta), 0.0
    if leaf.curved:
        across = _correlation(leaf, points, tensor(leaf.x.T))
        flat = across.reshape(-1, across.shape[-1]).T
        white = torch.linalg.solve_triangular(tensor(leaf.factor), flat, upper=False).T.reshape(across.shape)
        mean = mean + white @ tensor(leaf.white_residual)
        basis = basis - white @ tensor(leaf.white_basis)
        spread = _correlation(leaf, points, points) - white @ white.mT
    trend = basis @ tensor(leaf.beta_root.T)
    return mean, leaf.sigma2 * (spread + trend @ trend.mT)


def _correlation(leaf: Leaf, a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    # Kept off 0, where a power below 1 has no gradient.
    distances = (a[..., None, :] - b[..., None, :, :]).abs().clamp_min(np.finfo(float).tiny)
    return torch.exp(-(distances**leaf.power) @ torch.from_numpy(1 / leaf.ranges))
