"""The one Gaussian-process layer: BoTorch fits the model, and NumPy evaluates it without torch."""

from optimizer.gp.fitting import botorch_model, fit_hyperparameters
from optimizer.gp.kernel import Hyperparameters, covariance
from optimizer.gp.posterior import Posterior
from optimizer.gp.sparse import SparsePosterior
from optimizer.printing import FitError

__all__ = [
    "FitError",
    "Hyperparameters",
    "Posterior",
    "SparsePosterior",
    "botorch_model",
    "covariance",
    "fit_hyperparameters",
]
