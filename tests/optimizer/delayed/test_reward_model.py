from itertools import product

import numpy as np
import pytest
import torch

from optimizer import DelayedOptimizer
from optimizer.delayed import grid
from optimizer.delayed.reward_model import SPARE_ROWS, RewardModel
from optimizer.gp import Hyperparameters, Posterior, botorch_model
from tests.optimizer.delayed.reference import ucb, window_rows

LEVELS = np.array([0.0, 1.0, 2.5])
PRIOR = Hyperparameters(np.array([0.7, 2.0, 1.1, 3.0]), 1.7, 0.02, -0.4)


def points(prefix):
    return np.array([[*prefix, *rest] for rest in product(LEVELS, repeat=4 - len(prefix))])


def moments(model, X):
    posterior = model.posterior(torch.tensor(X, dtype=torch.double)[:, None])
    return posterior.mean.detach().numpy().ravel(), posterior.variance.detach().numpy().ravel()


@pytest.mark.parametrize("cramped", [False, True])
def test_cached_grids_equal_botorch_through_extensions_and_merges(cramped, monkeypatch):
    if cramped:
        monkeypatch.setattr(grid, "CACHED_POINTS", 30)
        monkeypatch.setattr(grid, "BLOCK_ROWS", 4)
    rng = np.random.default_rng(0)
    pool = rng.normal(size=(12, 4))
    X, y = pool[rng.integers(12, size=240)], rng.normal(size=240)
    model, prefixes = RewardModel(LEVELS, 100), [[0.5], [-1.0], [0.5, 0.0], [1.0, 2.0, 0.0]]
    for told in range(3, 241, 3):
        model.add(X[told - 3 : told], y[told - 3 : told])
        cached, prefix = model.posterior(PRIOR), prefixes[rng.integers(4)]
        found = cached.predict(np.array(prefix))
        assert len(cached.posterior.X) <= 2 * len(pool) + SPARE_ROWS
        if told % 15 == 0:
            expected = moments(botorch_model(X[:told], y[:told], PRIOR), points(prefix))
            np.testing.assert_allclose(found, expected, atol=1e-8)
            np.testing.assert_allclose(cached.mean(np.array(prefix)), expected[0], atol=1e-8)
            np.testing.assert_allclose(cached.posterior.predict(points(prefix)), expected, atol=1e-8)


def test_the_rows_seen_longest_ago_are_forgotten_past_the_limit():
    rng = np.random.default_rng(1)
    X, y = rng.normal(size=(9, 4)), rng.normal(size=9)
    model = RewardModel(LEVELS, 5)
    for rows in ([0, 1, 2, 3, 4], [0], [5, 6, 7, 8]):
        model.add(X[rows], y[rows])
        found = model.posterior(PRIOR).predict(np.zeros(1))
    kept = [0, 0, 5, 6, 7, 8]
    np.testing.assert_allclose(found, Posterior(X[kept], y[kept], PRIOR).predict(points([0.0])), atol=1e-10)


def test_the_botorch_model_is_the_thesis_gp():
    optimizer = DelayedOptimizer("exact", LEVELS, 2, lengthscale=2.0, noise=0.01)
    contexts, actions, rewards = [0, 1, 0, 1, 1], [1, 0, 1, 0, 2.5], [0.3, -1.0, 0.5, 2.0]
    optimizer.tell(contexts, actions, rewards)
    (model,) = optimizer.botorch_models()
    mean, variance = moments(model, points([0, 1]))
    expected = ucb(window_rows(contexts, actions, 2, "valid"), rewards, points([0, 1]))
    np.testing.assert_allclose(mean + np.sqrt(variance), expected, atol=1e-8)
