import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist

from benchmarks.treed.functions import exp2d, sin1d_flat
from optimizer.sampling import MAX_BATCH, AdaptiveSampler
from optimizer.sampling.criteria import Belief

SQUARE = [[-2, 6], [-2, 6]]
QUICK = {"chains": 2, "burn_in": 96, "draws": 6, "thin": 4}


def study(function, bounds, first, rounds, batch, **settings):
    sampler = AdaptiveSampler(bounds, seed=0, model=QUICK, **settings)
    for n in [first] + [batch] * rounds:
        X = sampler.ask(n)
        assert X.shape == (n, len(bounds)) and (np.clip(X, *sampler.bounds.T) == X).all()
        sampler.tell(X, function(X))
    return sampler


@pytest.mark.parametrize("criterion", ["alm", "alc"])
@pytest.mark.parametrize("candidates", ["lhs", "d_optimal"])
def test_runs_go_where_the_function_varies(criterion, candidates):
    rng = np.random.default_rng(0)

    def noisy(X):
        return exp2d(X) + 0.001 * rng.standard_normal(len(X))

    sampler = study(noisy, SQUARE, 40, 4, 8, criterion=criterion, candidates=candidates)
    assert (sampler.X[40:] < 2.5).all(axis=1).mean() > 0.6  # of the area, 0.32
    test = rng.uniform(-2, 6, (300, 2))
    assert np.sqrt(np.mean((sampler.predict(test)[0] - exp2d(test)) ** 2)) < 0.01


@pytest.mark.parametrize("sign", [1, -1])
def test_expected_improvement_finds_the_best_place(sign):
    sampler = study(exp2d, [[-2, 3], [-2, 3]], 20, 6, 3, criterion="ei", maximize=sign > 0)
    np.testing.assert_allclose(sampler.X[(sign * sampler.Y).argmax()], [sign * 0.707, 0], atol=0.1)


def test_batches_and_pending_runs_keep_apart(monkeypatch):
    sampler = study(lambda X: np.sin(X).sum(axis=1), SQUARE, 15, 0, 0)
    first = sampler.ask(4)
    assert np.array_equal(first, sampler.ask(4)), "asking records nothing"
    second = sampler.ask(4, pending=first)
    monkeypatch.setattr(Belief, "fill", lambda *_: None)
    assert pdist(first).min() > 2 * pdist(sampler.ask(4)).min()
    assert cdist(first, second).min() > 2 * cdist(first, sampler.ask(4, pending=first)).min()


@pytest.mark.parametrize("criterion", ["alm", "alc", "ei"])
def test_only_the_allowed_settings_are_chosen(criterion):
    levels = np.linspace(-2, 6, 23) / 1.1
    allowed = [(a, b) for a in levels for b in levels if a + b < 4]
    sampler = AdaptiveSampler(SQUARE, criterion, seed=0, model=QUICK)
    for n in (20, 5, 5):
        X = sampler.ask(n, among=allowed)
        assert len({tuple(row) for row in X} & set(allowed)) == n
        sampler.tell(X, np.sin(X).sum(axis=1))
    assert pdist(sampler.X[:20]).min() > 0.9, "the first ask fills the region"


def test_allowed_settings_where_runs_have_failed_come_last():
    sampler = AdaptiveSampler([[0, 10]], seed=0, model=QUICK)
    X = np.linspace(0, 10, 21)[:, None]
    sampler.tell(X, np.where(X[:, 0] > 7, np.nan, np.sin(X[:, 0])))
    assert sampler.ask(3, among=[[9.0], [9.7], [3.2], [3.2]]).tolist() == [[3.2], [9.7], [9.0]]


def test_a_sampler_rebuilt_for_every_ask_is_repeatable_and_repeats_no_run():
    X = np.empty((0, 1))

    def ask():
        sampler = AdaptiveSampler([[0, 20]], seed=3, model=QUICK)
        sampler.tell(X, sin1d_flat(X))
        return sampler.ask(4)

    for _ in range(5):
        assert np.array_equal(ask(), ask())
        X = np.vstack([X, ask()])
    assert len(np.unique(X)) == 20
    assert np.diff(np.sort(X[:12, 0])).max() < 4, "the first asks fill the space between them"


def test_outputs_count_alike_whatever_their_units():
    def outputs(X):
        x = X[:, 0]
        return np.column_stack([1e6 * np.sin(60 * x) * (x < 0.3), 1e-6 * np.sin(60 * x) * (x > 0.7), 0 * x])

    sampler = study(outputs, [[0, 1]], 36, 1, 12)
    new = sampler.X[36:, 0]
    assert (new < 0.35).sum() >= 3 and (new > 0.65).sum() >= 3
    assert sampler.predict([[0.5]])[0].shape == (1, 3)


@pytest.mark.parametrize("criterion", ["alm", "alc", "ei"])
def test_a_place_where_runs_fail_is_given_up(criterion):
    def failing(X):
        return np.where(X[:, 0] > 3, np.nan, X[:, 0] + np.sin(X[:, 1]))

    sampler = study(failing, SQUARE, 30, 4, 5, criterion=criterion)
    assert (sampler.X[30:, 0] > 4).sum() <= 1
    assert len(np.unique(sampler.X, axis=0)) == 50


def test_one_output_may_fail_alone():
    def outputs(X):
        return np.column_stack([np.sin(X[:, 0]), np.where(X[:, 0] > 5, np.nan, X[:, 0]), X[:, 0] * np.nan])

    mean, sd = study(outputs, [[0, 10]], 24, 1, 4).predict([[2.0]])
    np.testing.assert_allclose(mean, [[np.sin(2), 2, np.nan]], atol=0.01)
    assert np.isnan(sd[0, 2])


def test_it_keeps_looking_while_every_run_fails():
    sampler = study(lambda X: np.full(len(X), np.nan), SQUARE, 12, 2, 6)
    assert cdist(sampler.X[12:], sampler.X[:12]).min() > 0.7


def test_earlier_runs_may_lie_outside_the_bounds_and_share_a_setting():
    X = np.column_stack([np.linspace(-5, 9, 30), np.full(30, 2.0)])
    sampler = AdaptiveSampler(SQUARE, candidates="d_optimal", seed=0, model=QUICK)
    sampler.tell(X, np.sin(X[:, 0]) + 3 * (X[:, 0] > 2))
    asked = sampler.ask(3)
    assert (np.abs(asked - 2) <= 4).all() and np.abs(asked[0, 1] - 2) > 2


def test_models_go_on_from_round_to_round():
    sampler = study(sin1d_flat, [[0, 20]], 20, 0, 0)
    model = sampler.model()
    sampler.tell([[3.0]], [0.5])
    assert sampler.model() is model and model.warm_start and len(model.posterior_.data.y) == 21


@pytest.mark.parametrize(
    ("misuse", "cause"),
    [
        (lambda s: s.tell([[1, 2, 3]], [1]), r"shape \(runs, 2\)"),
        (lambda s: s.tell([[1, np.nan]], [1]), "missing or infinite"),
        (lambda s: s.tell([[1, 2]], [1, 2]), "one row for each"),
        (lambda s: s.tell([[1, 2]], [[1, 2]]), "1 outputs"),
        (lambda s: s.tell([[1, 2]], [np.inf]), "NaN"),
        (lambda s: s.tell(np.zeros((5000, 2)), np.zeros(5000)), "at most 5,000"),
        (lambda s: s.ask(0), "from 1 to"),
        (lambda s: s.ask(MAX_BATCH + 1), "from 1 to"),
        (lambda s: s.ask(1, pending=[1, 2]), "pending"),
        (lambda s: s.ask(2, among=[[1, 2], [1, 2]]), "only 1 different"),
        (lambda s: s.model(1), "no values"),
        (lambda s: AdaptiveSampler(SQUARE).predict([[0, 0]]), "nothing to predict"),
        (lambda s: AdaptiveSampler([[1, 1]]), "low below high"),
        (lambda s: AdaptiveSampler(SQUARE, criterion="best"), "alm, alc, ei"),
        (lambda s: AdaptiveSampler(SQUARE, candidates="grid"), "lhs, d_optimal"),
        (lambda s: AdaptiveSampler(SQUARE, model={"chains": 0}), "chains"),
    ],
)
def test_misuse_is_named_and_loses_nothing(misuse, cause):
    sampler = AdaptiveSampler(SQUARE)
    sampler.tell([[0, 0]], [1])
    with pytest.raises(ValueError, match=cause):
        misuse(sampler)
    assert sampler.X.tolist() == [[0, 0]] and sampler.Y.tolist() == [[1]]
