import numpy as np
import pytest

from optimizer import DelayedOptimizer
from optimizer.delayed import ALGORITHMS, tuning
from optimizer.gp import FitError, Hyperparameters

GOOD = {"levels": [0, 1, 2], "window": 2, "lengthscale": 2.0, "noise": 0.01}
EPISODE = {"contexts": [0, 1, 0], "actions": [0, 2, 1], "rewards": [0.5, -1.0]}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"algorithm": "best"}, "There are: exact"),
        ({"edges": "wrap"}, "valid, padded, cyclic"),
        ({"levels": []}, "levels"),
        ({"levels": [1, 1]}, "different"),
        ({"levels": [0, np.inf]}, "finite"),
        ({"levels": ["low", "high"]}, "numbers"),
        ({"window": 0}, "window"),
        ({"window": 2.5}, "window"),
        ({"exploration": np.nan}, "exploration"),
        ({"lengthscale": 0}, "lengthscale"),
        ({"noise": -1}, "noise"),
        ({"noise": None}, "both"),
        ({"seed": -1}, "seed"),
        ({"levels": range(40), "window": 24}, "refined"),
        ({"levels": range(40), "window": 24, "algorithm": "context_free"}, "refined"),
        ({"levels": range(40), "window": 3, "edges": "cyclic"}, "refined"),
    ],
)
def test_bad_settings_are_refused_at_once(settings, message):
    with pytest.raises(ValueError, match=message):
        DelayedOptimizer(**GOOD | settings)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"actions": [0, 1]}, "3 actions"),
        ({"actions": [0, np.nan, 1]}, "finite"),
        ({"rewards": [1, 2, 3]}, "2 rewards"),
        ({"rewards": 1.0}, "2 rewards"),
        ({"rewards": [1, -np.inf]}, "finite"),
        ({"rewards": [1, 1e200]}, "within"),
        ({"contexts": [0, np.inf, 0]}, "finite"),
        ({"contexts": [[0], [1, 2], [0]]}, "array of numbers"),
        ({"contexts": np.zeros((3, 2))}, "1 columns"),
        ({"contexts": np.zeros((3, 1, 1))}, "shape"),
        ({"contexts": []}, "shape"),
        ({"contexts": [0], "actions": [1], "rewards": []}, "padded"),
    ],
)
def test_a_bad_episode_is_refused_and_leaves_no_trace(change, message):
    optimizer, untouched = DelayedOptimizer(**GOOD), DelayedOptimizer(**GOOD)
    optimizer.tell(**EPISODE)
    untouched.tell(**EPISODE)
    with pytest.raises(ValueError, match=message):
        optimizer.tell(**EPISODE | change)
    assert (optimizer.ask(np.arange(9) % 2) == untouched.ask(np.arange(9) % 2)).all()


def test_a_search_too_long_to_finish_is_refused():
    optimizer = DelayedOptimizer(**GOOD | {"levels": range(10), "window": 6})
    optimizer.tell(np.zeros(6), np.zeros(6), [1.0])
    with pytest.raises(ValueError, match="refined"):
        optimizer.ask(np.zeros(10_000))


def test_hyperparameters_must_suit_the_rows():
    optimizer = DelayedOptimizer(levels=[0, 1], window=2, hyperparameters=Hyperparameters(np.ones(3), 1, 0.1))
    with pytest.raises(ValueError, match="4 inputs"):
        optimizer.tell(**EPISODE)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_with_nothing_measured_the_answer_is_a_seeded_draw(algorithm):
    contexts = np.zeros(30)
    optimizer = DelayedOptimizer(algorithm, [0, 1, 2])
    first = optimizer.ask(contexts)
    assert first.dtype.kind == "i"
    assert set(first) == {0, 1, 2}
    assert (first == optimizer.ask(contexts)).all()
    assert (first != DelayedOptimizer(algorithm, [0, 1, 2], seed=1).ask(contexts)).any()
    optimizer.tell(contexts, first, np.full(28, np.nan))
    assert (first != optimizer.ask(contexts)).any()


@pytest.mark.parametrize("gp", [{}, {"lengthscale": 2.0, "noise": 0.0}], ids=["fitted", "noiseless"])
@pytest.mark.parametrize("algorithm", ["exact", "per_step", "whole_sequence"])
def test_constant_rewards_on_repeated_rows_lead_to_trying_something_else(algorithm, gp):
    optimizer = DelayedOptimizer(algorithm, [0, 1, 2], window=2, **gp)
    for _ in range(20):
        optimizer.tell([1, 1, 1], [1, 1, 1], [0.0, 0.0])
    assert set(optimizer.ask([1, 1, 1])) <= {0, 2}


def test_noiseless_rows_that_all_but_coincide_are_survived():
    rng = np.random.default_rng(0)
    optimizer = DelayedOptimizer(**GOOD | {"noise": 0.0, "exploration": 0.0})
    for _ in range(30):
        actions = rng.integers(3, size=9)
        optimizer.tell(1e-9 * rng.normal(size=9), actions, -np.abs(actions[1:] - 1))
        answer = optimizer.ask(np.zeros(5))
    assert (answer[1:] == 1).all()


def test_a_failed_refit_keeps_the_last_hyperparameters(monkeypatch):
    def fail(*_, **__):
        raise FitError("diverged")

    fitted = tuning.Fitted(seed=0)
    fitted.add(np.eye(3), np.arange(3.0))
    good = fitted.current()
    monkeypatch.setattr(tuning, "fit_hyperparameters", fail)
    fitted.add(np.eye(3), np.arange(3.0))
    assert fitted.current() is good
