"""The probit model against integration on a grid."""

from itertools import product

import numpy as np
import pytest
from scipy.special import logsumexp, ndtr, softmax

from optimizer.probit import Probit, entropy_nats

PRIOR_SD, BLUR, TRUE = np.array([1.0, 0.5]), 0.1, np.array([0.4, -0.3])


def trials(count, spread=0.3):
    rng = np.random.default_rng(0)
    terms = np.column_stack([np.ones(count), rng.uniform(-1, 1, count)])
    height = terms @ TRUE + rng.normal(0, spread, count)
    return height, terms, height + rng.normal(0, BLUR, count) > terms @ TRUE


def test_the_posterior_its_evidence_and_its_predictions_match_integration():
    height, terms, above = trials(30)
    fit = Probit.fit(height, terms, above, PRIOR_SD, BLUR, mistaken=1e-9)

    grid = np.array(list(product(np.linspace(-4, 4, 401), repeat=2)))
    weights = grid * PRIOR_SD
    log_prior = -(grid**2).sum(axis=1) / 2
    chances = ndtr(np.where(above, 1, -1) * (height - weights @ terms.T) / BLUR)
    log_joint = log_prior + np.log(chances + 1e-300).sum(axis=1)
    mass = softmax(log_joint)
    assert fit.weights == pytest.approx(mass @ weights, abs=0.003)
    assert fit.covariance == pytest.approx(np.cov(weights.T, aweights=mass, bias=True), rel=0.1, abs=1e-4)
    assert fit.log_evidence == pytest.approx(logsumexp(log_joint) - logsumexp(log_prior), abs=0.05)

    new_height, new_terms = np.array([0.4, -0.1, 1.0]), np.array([(1, 0), (1, 2), (1, -1)])
    chances = ndtr((new_height - weights @ new_terms.T) / BLUR)
    assert fit.chance_above(new_height, new_terms) == pytest.approx(mass @ chances, abs=0.01)
    assert fit.blur_nats(new_height, new_terms) == pytest.approx(mass @ entropy_nats(chances), abs=0.01)


@pytest.mark.parametrize(("count", "within"), [(40, 0.08), (1000, 0.015)])
def test_a_mistake_far_from_the_threshold_does_not_move_it(count, within):
    height, terms, above = trials(count, spread=0.15)
    height[0], above[0] = -3, True
    fit = Probit.fit(height, terms, above, PRIOR_SD, BLUR, mistaken=0.01)
    assert fit.weights == pytest.approx(TRUE, abs=within)


def test_no_trials_give_the_prior():
    fit = Probit.fit(np.empty(0), np.empty((0, 2)), np.empty(0, bool), PRIOR_SD, BLUR, mistaken=0.01)
    assert (fit.weights.tolist(), fit.covariance.diagonal().tolist()) == ([0, 0], [1, 0.25])
    assert fit.log_evidence == 0
