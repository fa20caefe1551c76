import numpy as np
import pytest
from scipy import stats

from optimizer.sampling.criteria import Belief, alc, expected_improvement, success_weight


@pytest.fixture
def belief():
    rng = np.random.default_rng(0)
    root = rng.standard_normal((6, 6))
    return Belief(rng.standard_normal(6), root @ root.T, rng.random(6), best=0.3)


def test_filling_is_gaussian_conditioning_on_the_fitted_values(belief):
    before, mean, seen = belief.covariance.copy(), belief.mean.copy(), [2, 4]
    for point in seen:
        belief.fill(point)
    observed = before[np.ix_(seen, seen)] + np.diag(belief.noise[seen])
    expected = before - before[:, seen] @ np.linalg.solve(observed, before[seen])
    np.testing.assert_allclose(belief.covariance, expected, atol=1e-12)
    assert np.array_equal(belief.mean, mean) and belief.best == max(0.3, *mean[seen])


def test_alc_is_the_fall_in_variance_that_a_run_brings(belief):
    promised, before = alc(belief, slice(3, 6))[1], belief.variance[3:].mean()
    belief.fill(1)
    assert before - belief.variance[3:].mean() == pytest.approx(promised)


def test_disregarded_points_stay_worthless_through_a_batch(belief):
    belief.disregard(np.array([4, 5]))
    belief.fill(0)
    assert not alc(belief, slice(4, 6)).any() and alc(belief, slice(3, 6))[1] > 0


def test_expected_improvement_matches_its_integral(belief):
    expected = stats.norm(belief.mean[0], np.sqrt(belief.variance[0])).expect(lambda y: y - 0.3, lb=0.3)
    assert expected_improvement(belief, slice(0))[0] == pytest.approx(expected)


def test_a_failure_is_forgiven_when_its_repeat_works():
    points, failed = np.array([[0.0], [0.9]]), np.array([[1.0]])
    assert success_weight(points, np.array([[0.0]]), failed).tolist() == [1, 0]
    assert success_weight(points, np.array([[0.0], [1.0]]), failed).tolist() == [1, 1]
