"""Prints over a faulty wire, judged from what the simulated motors did, beside the usual sender."""

import statistics
import time
from collections.abc import Callable, Sequence
from random import Random

from benchmarks.reporting import print_table, print_target
from benchmarks.serial_faults.rival import UsualSender
from benchmarks.serial_faults.scenarios import CORRUPTED, SCENARIOS
from benchmarks.serial_faults.trial import Rival, Verdict, faulty_print, program_number
from drivers.gcode import Program
from drivers.link import Link, RunReport
from drivers.sim.firmware import PERSONALITIES

MARLINS = ("marlin", "marlin1")
COLUMNS = ("prints", "completed", "good", "wrong", "missed stalls", "unseen damage", "of those wrong")

Table = dict[tuple[str, str], list[Verdict]]


class Echo:
    """A transport that acknowledges at once, so that only the host's work takes time."""

    now = staticmethod(time.monotonic)

    def __init__(self) -> None:
        self._reply = b""

    def write(self, data: bytes) -> None:
        self._reply += b"ok T:20 /0\n" if b"M105" in data else b"ok\n"

    def read(self, timeout_s: float) -> bytes:
        reply, self._reply = self._reply, b""
        return reply

    def close(self) -> None:
        """There is nothing to close."""


def trials(dialects: Sequence[str], count: int, rival: Rival | None = None) -> Table:
    table: Table = {}
    for dialect in dialects:
        for scenario, trouble in SCENARIOS.items():
            seeds = range(1000 * (len(table) + 1), 1000 * (len(table) + 1) + count)
            table[dialect, scenario] = [faulty_print(dialect, trouble(Random(s)), s, rival) for s in seeds]
    return table


def pooled(
    table: Table, dialects: Sequence[str], scenarios: Sequence[str] = tuple(SCENARIOS)
) -> list[Verdict]:
    return [verdict for dialect in dialects for scenario in scenarios for verdict in table[dialect, scenario]]


def counts(verdicts: Sequence[Verdict]) -> list[int]:
    seen, unseen = ([verdict for verdict in verdicts if verdict.unseen == which] for which in (False, True))
    return [
        len(verdicts),
        sum(verdict.completed for verdict in verdicts),
        sum(verdict.good for verdict in verdicts),
        sum(bool(verdict.wrong) for verdict in seen),
        sum(verdict.missed_stall for verdict in seen),
        len(unseen),
        sum(bool(verdict.wrong) for verdict in unseen),
    ]


def host_us_per_line(play: Callable[[Program], RunReport], program: Program) -> float:
    started = time.process_time()
    play(program)
    return 1e6 * (time.process_time() - started) / len(program.commands)


def speed_rows(ours: Table, theirs: Table) -> list[list[object]]:
    link, long = Link(Echo()), program_number(3, 10.0, 200)
    link.connect()
    senders: list[tuple[str, Table, Callable[[], Callable[[Program], RunReport]]]] = [
        ("beadloop", ours, lambda: link.run),
        ("usual", theirs, lambda: UsualSender(Echo())),
    ]
    rows: list[list[object]] = []
    for name, table, sender in senders:
        host_us = statistics.median(host_us_per_line(sender(), long) for _ in range(25))
        lossy = pooled(table, MARLINS, ["lost lines and oks"])
        rows.append([name, host_us, statistics.mean(v.stall_s for v in lossy if v.completed)])
    return rows


def run(full: bool) -> None:
    count, dialects = 334 if full else 40, list(PERSONALITIES)
    ours, theirs = trials(dialects, count), trials(MARLINS, count, UsualSender)

    print_table(("firmware", *COLUMNS), [(name, *counts(pooled(ours, [name]))) for name in dialects])
    print_table(
        ("faults, on Marlin 1 and 2", "sender", *COLUMNS),
        [
            (scenario, sender, *counts(pooled(table, MARLINS, [scenario])))
            for scenario in SCENARIOS
            for sender, table in (("beadloop", ours), ("usual", theirs))
        ],
    )
    print_table((CORRUPTED, *COLUMNS), [(name, *counts(ours[name, CORRUPTED])) for name in dialects])
    print_table(
        ("sender", "host CPU per line, µs", "longest standstill with lost lines and oks, mean s"),
        speed_rows(ours, theirs),
    )

    total, marlin = (
        dict(zip(COLUMNS, counts(verdicts), strict=True))
        for verdicts in (pooled(ours, dialects), pooled(ours, MARLINS, [CORRUPTED]))
    )
    print_target(f"wrong prints or hangs, of {total['prints']:,}", total["wrong"], at_most=0)
    print_target("stalls that were not flagged", total["missed stalls"], at_most=0)
    print_target(
        f"% of Marlin prints completed with {CORRUPTED}",
        100 * marlin["completed"] / marlin["prints"],
        at_least=99,
    )
