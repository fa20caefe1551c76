"""Lets BoTorch's acquisition functions use a fitted treed GP."""

from typing import Any

import torch
from botorch.models.model import Model
from botorch.posteriors import GPyTorchPosterior
from gpytorch.distributions import MultivariateNormal
from linear_operator.operators import DenseLinearOperator
from sklearn.utils.validation import check_is_fitted

from optimizer.treed.estimator import TreedGP
from optimizer.treed.kriging import Leaf, Process
from optimizer.treed.partition import leaf_boxes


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
    basis = torch.cat([torch.ones_like(points[..., :1]), points - 0.5], dim=-1)
    mean = basis @ torch.from_numpy(leaf.beta)
    spread = _condition(leaf.doubt, points)[1] if leaf.doubt else 0.0
    if leaf.process:
        white, left = _condition(leaf.process, points)
        mean = mean + white @ torch.from_numpy(leaf.white_residual)
        basis = basis - white @ torch.from_numpy(leaf.white_basis)
        spread = spread + left
    trend = basis @ torch.from_numpy(leaf.beta_root.T)
    return mean, spread + trend @ trend.mT


def _condition(process: Process, points: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    def correlation(others: torch.Tensor) -> torch.Tensor:
        # Kept off 0, where a power below 1 has no gradient.
        distances = (points[..., None, :] - others[..., None, :, :]).abs().clamp_min(1e-100)
        return torch.exp(-(distances**process.power) @ torch.from_numpy(1 / process.ranges))

    across = correlation(torch.from_numpy(process.x.T))
    flat = across.reshape(-1, across.shape[-1]).T
    white = torch.linalg.solve_triangular(torch.from_numpy(process.factor), flat, upper=False)
    white = white.T.reshape(across.shape)
    return white, process.variance * (correlation(points) - white @ white.mT)
