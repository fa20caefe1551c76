from itertools import product

import numpy as np
import pytest

from optimizer import DelayedOptimizer
from optimizer.delayed import ALGORITHMS, local_search
from tests.optimizer.delayed.reference import Reference, ucb, window_ends, window_rows

EDGES = ["valid", "padded", "cyclic"]
GP = {"lengthscale": 2.0, "noise": 0.01}


def close(value):
    return pytest.approx(value, abs=1e-8)


def random_episodes(algorithm, edges, seed):
    """Yields the reference, contexts and the answer to them, over episodes of varying length."""
    rng = np.random.default_rng(seed)
    window, columns = int(rng.integers(1, 5)), rng.integers(1, 3)
    levels = rng.normal(size=rng.integers(2, 4)) * 2
    gp = {
        "lengthscale": rng.uniform(0.5, 3),
        "noise": 10 ** rng.uniform(-3, 0),
        "exploration": rng.uniform(0, 5),
    }
    optimizer = DelayedOptimizer(algorithm, levels, window, edges, seed=seed, **gp)
    reference = Reference(levels, window, edges, **gp)
    for episode in range(5):
        steps = rng.integers(window if edges == "valid" else 1, 6)
        contexts = rng.integers(3, size=(steps, columns)) if seed % 2 else rng.normal(size=(steps, columns))
        seen = 0 * contexts if algorithm == "context_free" else contexts
        actions = optimizer.ask(contexts)
        assert np.isin(actions, levels).all()
        assert actions.shape == (steps,)
        if episode:
            yield reference, seen, actions
        actions = actions + (episode == 2) * rng.normal(size=steps)  # what was done need not be a level
        rewards = rng.normal(size=len(window_ends(steps, window, edges)))
        rewards[1:][rng.random(len(rewards) - 1) < 0.2] = np.nan
        optimizer.tell(contexts, actions, rewards)
        reference.tell(seen, actions, rewards)


@pytest.mark.parametrize("edges", EDGES)
@pytest.mark.parametrize("algorithm", ["exact", "context_free"])
def test_dynamic_programming_reaches_the_summed_ucb_of_enumeration(algorithm, edges):
    for seed in range(24):
        for reference, contexts, actions in random_episodes(algorithm, edges, seed):
            assert reference.total(contexts, actions) == close(reference.best_total(contexts))


@pytest.mark.parametrize("edges", EDGES)
def test_greedy_maximises_each_window_over_the_steps_still_open(edges):
    for seed in range(16):
        for reference, contexts, actions in random_episodes("greedy", edges, seed):
            steps, ends = len(actions), window_ends(len(actions), reference.window, edges)
            achieved, settled = reference.terms(contexts, [actions])[0], 0
            for end in range(0 if edges == "padded" else min(reference.window, steps) - 1, steps):
                options = product(reference.levels, repeat=end + 1 - settled)
                others = [[*actions[:settled], *option, *actions[end + 1 :]] for option in options]
                term = ends.index(end)
                assert achieved[term] == close(reference.terms(contexts, others)[:, term].max())
                settled = end + 1


@pytest.mark.parametrize("edges", EDGES)
def test_no_single_change_improves_on_refined(edges):
    for seed in range(16):
        for reference, contexts, actions in random_episodes("refined", edges, seed):
            assert reference.total(contexts, actions) == close(
                reference.best_after_one_change(contexts, actions)
            )


def taught(algorithm, levels, window, edges, steps, episodes=6):
    rng = np.random.default_rng(0)
    optimizer, history = DelayedOptimizer(algorithm, levels, window, edges, **GP), []
    for _ in range(episodes):
        rewards = rng.normal(size=len(window_ends(steps, window, edges)))
        history.append((rng.integers(2, size=steps), rng.choice(levels, steps), rewards))
        optimizer.tell(*history[-1])
    return optimizer, history


def reference_for(history, levels, window, edges):
    reference = Reference(levels, window, edges)
    for episode in history:
        reference.tell(*episode)
    return reference


def test_exact_beats_refined_which_beats_greedy():
    levels, contexts, totals = range(5), np.arange(60) % 3, []
    for algorithm in ("greedy", "refined", "exact"):
        optimizer, history = taught(algorithm, levels, 3, "valid", 12)
        totals.append(reference_for(history, levels, 3, "valid").total(contexts, optimizer.ask(contexts)))
    assert totals[0] < totals[1] < totals[2]


@pytest.mark.parametrize("edges", EDGES)
def test_refined_works_at_window_24_with_40_levels(edges):
    levels, contexts = np.linspace(0, 2, 40), np.arange(26) % 2
    optimizer, history = taught("refined", levels, 24, edges, 26, episodes=2)
    reference, actions = reference_for(history, levels, 24, edges), optimizer.ask(contexts)
    total = reference.total(contexts, actions)
    assert total > max(reference.total(contexts, tried) for _, tried, _ in history)
    changed = [[*actions[:t], level, *actions[t + 1 :]] for t in (0, 12, 25) for level in levels]
    assert total == close(reference.terms(contexts, changed).sum(axis=1).max())


@pytest.mark.parametrize("edges", EDGES)
@pytest.mark.parametrize("algorithm", ["memoryless", "per_step"])
def test_single_step_algorithms_pair_a_reward_with_its_newest_step(algorithm, edges):
    levels, contexts = range(5), [0, 1, 1, 0, 1, 0, 1]  # two steps more than were ever told
    optimizer, history = taught(algorithm, levels, 3, edges, 5)
    ends = window_ends(5, 3, edges)
    for step, action in enumerate(optimizer.ask(contexts)):
        sources = ends if algorithm == "memoryless" else [np.clip(step, ends[0], ends[-1])]
        X = [[c[t], a[t]] for c, a, _ in history for t in sources]
        y = [r[ends.index(t)] for _, _, r in history for t in sources]
        assert action == ucb(X, y, [[contexts[step], level] for level in levels]).argmax()


def test_whole_sequence_maximises_the_ucb_of_the_total():
    levels, contexts = range(4), [0, 1, 1, 0, 1]
    optimizer, history = taught("whole_sequence", levels, 3, "valid", 5)
    optimizer.tell([1, 0, 1], [1, 2, 3], [50.0])  # another length has a GP of its own
    optimizer.tell(contexts, [1] * 5, [2.0, np.nan, 1.0])
    X = [[*c, *a] for c, a, _ in history] + [contexts + [1] * 5]
    y = [r.sum() for _, _, r in history] + [4.5]
    sequences = list(product(levels, repeat=5))
    best = ucb(X, y, [[*contexts, *sequence] for sequence in sequences]).argmax()
    assert tuple(optimizer.ask(contexts)) == sequences[best]


def test_whole_sequence_climbs_when_it_cannot_enumerate(monkeypatch):
    monkeypatch.setattr(local_search, "MAX_ENUMERATED", 10)
    levels, contexts = range(4), [0, 1, 1, 0, 1, 1]
    optimizer, history = taught("whole_sequence", levels, 3, "valid", 6)
    reference = Reference(levels, 6, "valid")
    for c, a, r in history:
        reference.tell(c, a, [r.sum()])
    actions = optimizer.ask(contexts)
    assert reference.total(contexts, actions) == close(reference.best_after_one_change(contexts, actions))


def test_ten_thousand_steps_are_told_and_solved():
    rng = np.random.default_rng(0)
    contexts, actions = rng.integers(2, size=10_000), rng.integers(4, size=10_000)
    rows = np.array(window_rows(contexts, actions, 3, "valid"))
    optimizer = DelayedOptimizer("exact", range(4), 3, exploration=0, **GP)
    optimizer.tell(
        contexts, actions, -np.abs(rows[:, 3] - 3 * rows[:, 2])
    )  # anticipate the context by two steps
    assert (optimizer.ask(contexts)[:-2] == 3 * contexts[2:]).all()


@pytest.mark.parametrize("edges", ["padded", "cyclic"])
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_any_length_gets_an_answer(algorithm, edges):
    optimizer, _ = taught(algorithm, [0, 1, 2], 4, edges, 6)
    for steps in (1, 2, 9, 2, 6):
        actions = optimizer.ask(np.ones(steps))
        assert actions.shape == (steps,)
        assert set(actions) <= {0, 1, 2}
        optimizer.tell(np.ones(steps), actions, np.ones(steps))


def test_a_fitted_gp_finds_the_optimum_whatever_the_units():
    optimizer = DelayedOptimizer("exact", [0, 100, 200, 300], window=2)
    rng = np.random.default_rng(0)
    for _ in range(4):
        contexts = rng.integers(2, size=12) * 1e-3
        actions = optimizer.ask(contexts)
        optimizer.tell(contexts, actions, 5e4 - (actions[:-1] - 100 - 1e5 * contexts[1:]) ** 2)
    assert list(optimizer.ask([0, 0, 1e-3, 0, 1e-3], exploration=0)[:-1]) == [100, 200, 100, 200]
