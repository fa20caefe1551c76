import numpy as np
import pytest

from optimizer.gp import Hyperparameters, Posterior, botorch_model, fit_hyperparameters

KNOWN = Hyperparameters(np.array([0.7, 2.0, 5.0]), variance=1.7, noise=0.02, mean=0.4)


def rows(count, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.uniform(0, 4, (count, 3))
    return X, 50 + 10 * np.sin(2 * X[:, 0]) + X[:, 1] + rng.normal(0, 0.5, count)


def test_posterior_equals_botorch():
    import torch

    (X, y), (new, _) = rows(60), rows(25, seed=1)
    theirs = botorch_model(X, y, KNOWN).posterior(torch.tensor(new))
    mean, variance = Posterior(X, y, KNOWN).predict(new)
    np.testing.assert_allclose(mean, theirs.mean.detach().numpy().ravel(), rtol=1e-8)
    np.testing.assert_allclose(variance, theirs.variance.detach().numpy().ravel(), atol=1e-8)


def test_extending_equals_starting_again_and_leaves_the_original():
    (X, y), (new, _) = rows(50), rows(9, seed=1)
    prior = Posterior(X[:0], y[:0], KNOWN)
    grown = prior.extend(X[:20], y[:20]).extend(X[20:21], y[20:21]).extend(X[21:], y[21:])
    np.testing.assert_allclose(grown.predict(new), Posterior(X, y, KNOWN).predict(new), atol=1e-9)
    np.testing.assert_array_equal(prior.predict(new), [[0.4] * 9, [1.7] * 9])


def test_fit_finds_the_noise_and_the_idle_input():
    X, y = rows(2000)
    fitted = fit_hyperparameters(X, y, max_rows=120)
    assert 0.12 < fitted.noise < 0.5
    assert fitted.lengthscale[2] > 5 * fitted.lengthscale[0]
    warm = fit_hyperparameters(X, y, fitted, max_rows=120, max_iterations=2)
    assert warm.noise == pytest.approx(fitted.noise, rel=0.1)


@pytest.mark.parametrize(
    ("X", "y"), [(np.ones((20, 2)), np.full(20, 3.0)), (np.ones((1, 2)), np.array([3.0]))]
)
def test_constant_and_repeated_rows_get_a_sound_answer(X, y):
    mean, _ = Posterior(X, y, fit_hyperparameters(X, y)).predict(X[:1])
    assert mean == pytest.approx(3.0)


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (np.ones((3, 2)), np.ones(4), "as many outputs"),
        (np.ones(3), np.ones(3), "shape"),
        (np.full((3, 2), np.inf), np.ones(3), "finite"),
        (np.ones((3, 2)), np.array([1, np.nan, 2]), "finite"),
        (np.ones((0, 2)), np.ones(0), "at least one"),
        (np.ones((2, 2)), np.array([1e300, -1e300]), "too large"),
    ],
)
def test_bad_rows_are_refused(X, y, message):
    with pytest.raises(ValueError, match=message):
        fit_hyperparameters(X, y)
