"""BoTorch's side of the layer. Only these functions import torch, and only when called."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
lazy import torch
lazy from botorch.models import SingleTaskGP
lazy from botorch.optim.fit import fit_gpytorch_mll_scipy
lazy from botorch.settings import validate_input_scaling
lazy from gpytorch import constraints, kernels, likelihoods, priors
lazy from gpytorch.mlls import ExactMarginalLogLikelihood

from optimizer.gp.kernel import Hyperparameters, checked_rows
from optimizer.printing import FitError, Floats

# For inputs in the unit cube and outputs of unit variance.
LENGTHSCALE_BOUNDS = (0.02, 1e3)
VARIANCE_BOUNDS = (1e-4, 1e2)
NOISE_BOUNDS = (1e-4, 1e1)


def botorch_model(X: ArrayLike, y: ArrayLike, hyperparameters: Hyperparameters) -> Any:
    """The `SingleTaskGP` that `Posterior` equals, ready for BoTorch's acquisition functions."""
    inputs, outputs = checked_rows(X, y, len(hyperparameters.lengthscale))
    return _model(inputs, outputs, hyperparameters).eval()


def fit_hyperparameters(
    X: ArrayLike,
    y: ArrayLike,
    start: Hyperparameters | None = None,
    *,
    max_rows: int = 256,
    max_iterations: int = 40,
    seed: int = 0,
) -> Hyperparameters:
    """Maximises the marginal likelihood under weak priors, on at most `max_rows` rows drawn at random."""
    inputs, outputs = checked_rows(X, y, None if start is None else len(start.lengthscale))
    if not len(outputs):
        raise ValueError("A fit needs at least one row.")
    with np.errstate(over="ignore", invalid="ignore"):
        low, span = inputs.min(axis=0), np.ptp(inputs, axis=0)
        centre, spread = float(outputs.mean()), float(outputs.std())
    if not np.isfinite([*span, spread]).all():
        raise ValueError("The values are too large to fit.")
    span = np.where(span > 1e-12, span, 1.0)
    spread = spread if spread > 1e-12 * max(1.0, abs(centre)) else 1.0
    typical = 0.5 * np.sqrt(inputs.shape[1])  # distances in the unit cube grow like this
    if start is None:
        start = Hyperparameters(typical * span, spread**2, 0.1 * spread**2, centre)
    scaled_start = Hyperparameters(
        np.clip(start.lengthscale / span, *LENGTHSCALE_BOUNDS),
        float(np.clip(start.variance / spread**2, *VARIANCE_BOUNDS)),
        float(np.clip(start.noise / spread**2, *NOISE_BOUNDS)),
        float(np.clip((start.mean - centre) / spread, -3, 3)),
    )
    rows = np.random.default_rng(seed).permutation(len(outputs))[:max_rows]
    model = _model((inputs[rows] - low) / span, (outputs[rows] - centre) / spread, scaled_start, typical)
    _maximise_likelihood(model, max_iterations)
    try:
        return Hyperparameters(
            model.covar_module.base_kernel.lengthscale.detach().numpy().ravel() * span,
            model.covar_module.outputscale.item() * spread**2,
            model.likelihood.noise.item() * spread**2,
            model.mean_module.constant.item() * spread + centre,
        )
    except ValueError as error:
        raise FitError("The Gaussian process's fit diverged.") from error


def _model(X: Floats, y: Floats, values: Hyperparameters, typical_lengthscale: float | None = None) -> Any:
    """Raw parameters are logarithms. A typical length scale adds the priors that fitting needs."""

    def positive() -> Any:
        return constraints.Positive(transform=torch.exp, inv_transform=torch.log)

    def around(median: float, log_sd: float) -> Any:
        # A log-normal's mode lies below its median by this factor.
        return typical_lengthscale and priors.LogNormalPrior(np.log(median) + log_sd**2, log_sd)

    rbf = kernels.RBFKernel(
        ard_num_dims=X.shape[1],
        lengthscale_constraint=positive(),
        lengthscale_prior=around(typical_lengthscale or 1.0, 1.2),
    )
    kernel = kernels.ScaleKernel(rbf, outputscale_constraint=positive(), outputscale_prior=around(0.7, 2.0))
    likelihood = likelihoods.GaussianLikelihood(noise_constraint=positive(), noise_prior=around(0.1, 2.5))
    with validate_input_scaling(False):
        model = SingleTaskGP(
            torch.tensor(X),
            torch.tensor(y[:, None]),
            likelihood=likelihood,
            covar_module=kernel,
            outcome_transform=None,
        )
    rbf.lengthscale = torch.tensor(values.lengthscale)
    kernel.outputscale = torch.tensor(values.variance, dtype=torch.double)
    likelihood.noise = torch.tensor(values.noise, dtype=torch.double)
    model.mean_module.constant = torch.tensor(values.mean, dtype=torch.double)
    return model


def _maximise_likelihood(model: Any, max_iterations: int) -> None:
    bounds = {
        "model.covar_module.base_kernel.raw_lengthscale": tuple(np.log(LENGTHSCALE_BOUNDS)),
        "model.covar_module.raw_outputscale": tuple(np.log(VARIANCE_BOUNDS)),
        "likelihood.noise_covar.raw_noise": tuple(np.log(NOISE_BOUNDS)),
    }
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # stopping at the iteration limit is intended
            fit_gpytorch_mll_scipy(
                ExactMarginalLogLikelihood(model.likelihood, model).train(),
                bounds=bounds,
                options={"maxiter": max_iterations, "maxfun": 2 * max_iterations, "ftol": 1e-5},
            )
    except RuntimeError as error:
        raise FitError(f"The Gaussian process could not be fitted: {error}") from error
