"""The mixes of faults that prints are tried under."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from random import Random
from typing import get_args

from drivers.sim.firmware import Event, Faults

_LINES = 70  # a print has about this many
_MOVES = 55


@dataclass(frozen=True)
class Trouble:
    faults: Faults = field(default_factory=Faults)
    freezes_s: dict[int, float] = field(default_factory=dict)  # of the host, before these lines


def _event(random: Random) -> Faults:
    return Faults(
        event=random.choice(get_args(Event)),
        event_after_moves=random.randrange(_MOVES),
        silence_s=random.choice([0.3, 1, 2, 4, 8, 60]),
    )


def _freezes_s(random: Random, most: int) -> dict[int, float]:
    """They come in a cluster, so that the next one finds the queue not yet refilled."""
    first = random.randrange(_LINES)
    return {
        first + random.randrange(12): 10 ** random.uniform(-1.5, 1) for _ in range(random.randint(1, most))
    }


def _everything(random: Random) -> Trouble:
    faults = replace(
        _event(random) if random.random() < 0.3 else Faults(),
        corrupted_lines=0.05,
        lost_lines=0.01,
        corrupted_replies=0.05,
        lost_oks=0.02,
        resends_without_ok=0.3,
        glued_oks=0.02,
        resend=random.choice(["Resend: {}", "Resend:{}", "rs N{}"]),
        says_wait=random.random() < 0.5,
    )
    return Trouble(faults, _freezes_s(random, 1))


CORRUPTED = "2% of lines corrupted"
SCENARIOS: dict[str, Callable[[Random], Trouble]] = {
    CORRUPTED: lambda _: Trouble(Faults(corrupted_lines=0.02)),
    "2% corrupted both ways": lambda _: Trouble(Faults(corrupted_lines=0.02, corrupted_replies=0.02)),
    "lost lines and oks": lambda _: Trouble(
        Faults(corrupted_lines=0.01, lost_lines=0.01, lost_oks=0.02, resends_without_ok=1.0, glued_oks=0.02)
    ),
    "silence, reset, halt, unplugging": lambda random: Trouble(_event(random)),
    "the host freezes": lambda random: Trouble(freezes_s=_freezes_s(random, 5)),
    "all at once, 5% corrupted": _everything,
}
