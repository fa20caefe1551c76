"""`exact` against plain implementations on the thesis's synthetic problem, and its growth with T."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from benchmarks.reporting import median_seconds, print_table, print_target
from benchmarks.thesis.rivals import Enumeration, Greedy
from benchmarks.thesis.synthetic import (
    CHANGING,
    FIXED,
    LEVELS,
    WINDOW,
    Learner,
    Problem,
    Setting,
    optimizer_for,
)

EPISODES = 100
LENGTHS = (100, 1000, 10_000)


def run(full: bool) -> None:
    _against_rivals("fixed contexts", FIXED, functions=3 if full else 1)
    _against_rivals("changing contexts", CHANGING, functions=3 if full else 1)
    _growth()


def _against_rivals(title: str, setting: Setting, functions: int) -> None:
    problems = [Problem(setting, seed) for seed in range(functions)]

    def play(make: Callable[[], Learner]) -> None:
        for problem in problems:
            problem.regrets(make(), 0, EPISODES)

    quick = [partial(play, make) for make in (partial(optimizer_for, "exact", setting), Greedy)]
    exact, greedy = (seconds / functions for seconds in _in_turns(quick, rounds=21))
    enumeration = median_seconds(partial(play, Enumeration), 1) / functions
    print_table(
        [title, f"seconds for {EPISODES} episodes", "against exact"],
        [
            [name, time, time / exact]
            for name, time in (
                ("exact", exact),
                ("enumeration, refitted", enumeration),
                ("greedy, refitted", greedy),
            )
        ],
    )
    print_target(f"speed against enumeration, {title}", enumeration / exact, at_least=20)
    print_target(f"speed against greedy, {title}", greedy / exact, at_least=2)
    print()


def _growth() -> None:
    rng = np.random.default_rng(0)

    def long_episode(steps: int) -> None:
        optimizer, contexts = optimizer_for("exact", CHANGING), rng.choice(CHANGING.context_values, steps)
        optimizer.tell(contexts, rng.integers(LEVELS, size=steps), rng.normal(size=steps - WINDOW + 1))
        optimizer.ask(contexts)

    def long_question(steps: int) -> None:
        taught.ask(rng.uniform(*CHANGING.context_values, steps))

    taught = optimizer_for("exact", CHANGING)
    Problem(CHANGING, 0).regrets(taught, 0, 30)
    cases = {"tell and ask, repeating contexts": long_episode, "ask, contexts all different": long_question}
    times = {
        name: _in_turns([partial(work, steps) for steps in LENGTHS], rounds=7) for name, work in cases.items()
    }
    print_table(
        ["seconds", *(f"T = {steps:,}" for steps in LENGTHS)], [[name, *row] for name, row in times.items()]
    )
    for name, row in times.items():
        print_target(f"time for 10 times the steps ({name})", row[-1] / row[-2], at_most=12)


def _in_turns(works: Sequence[Callable[[], None]], rounds: int) -> list[float]:
    """Median seconds of each. Taking turns gives them the same share of a machine's slow spells."""
    return np.median([[median_seconds(work, 1) for work in works] for _ in range(rounds)], axis=0).tolist()
