import numpy as np
import pytest
import torch
from botorch.acquisition import LogExpectedImprovement, qLogNoisyExpectedImprovement
from botorch.acquisition.objective import ScalarizedPosteriorTransform
from botorch.optim import optimize_acqf

from optimizer import TreedGP
from optimizer.treed.botorch import TreedModel

X = np.random.default_rng(0).random((50, 2)) * [10, 1]
Y = np.where(X[:, 0] < 4, 0, 3 - ((X[:, 0] - 7) / 3) ** 2 - 4 * (X[:, 1] - 0.4) ** 2)


@pytest.fixture(scope="module")
def fitted():
    return TreedGP(seed=0, chains=2, draws=4).fit(X, Y)


@pytest.mark.parametrize("noise", [False, True])
def test_the_posterior_is_the_estimators(fitted, noise):
    batches = np.random.default_rng(1).random((3, 5, 2)) * [10, 1]
    posterior = TreedModel(fitted).posterior(torch.tensor(batches), observation_noise=noise)
    for i, points in enumerate(batches):
        mean, covariance = fitted.predict(points, return_cov=True, noise=noise)
        np.testing.assert_allclose(posterior.mean[i, :, 0], mean, atol=1e-7)
        np.testing.assert_allclose(posterior.covariance_matrix[i], covariance, atol=1e-9)


def test_a_posterior_transform_is_applied(fitted):
    flip = ScalarizedPosteriorTransform(torch.tensor([-1.0]).double())
    posterior = TreedModel(fitted).posterior(torch.tensor(X[:3]), posterior_transform=flip)
    np.testing.assert_allclose(posterior.mean[:, 0], -fitted.predict(X[:3]), atol=1e-7)


@pytest.mark.parametrize("q", [1, 2])
def test_stock_acquisition_functions_find_the_peak(fitted, q):
    torch.manual_seed(0)
    model = TreedModel(fitted)
    if q == 1:
        acquisition = LogExpectedImprovement(model, best_f=Y.max())
    else:
        acquisition = qLogNoisyExpectedImprovement(model, torch.tensor(X))
    bounds = torch.tensor([[5.0, 0], [10, 1]]).double()
    best, _ = optimize_acqf(acquisition, bounds, q, num_restarts=2, raw_samples=64, options={"maxiter": 30})
    assert (np.abs(best.numpy() - [7, 0.4]) < [0.5, 0.1]).all(axis=1).any()
