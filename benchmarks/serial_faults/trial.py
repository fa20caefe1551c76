"""One print over a faulty wire, and its verdict."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from benchmarks.serial_faults.scenarios import Trouble
from benchmarks.serial_faults.witnesses import DWELL_S, STEPS_PER_MM, Hang, Move, Recorder, Tap
from drivers.gcode import Bead, Machine, Program, compile_print, script, travel_to
from drivers.link import Link, LinkError, RunReport, Transport
from drivers.sim.firmware import PERSONALITIES, SimFirmware

MACHINE = Machine(
    (0, 0, 250, 250),
    print_z_mm=0.4,
    travel_z_mm=3,
    min_z_mm=0,
    syringe_bore_mm=12,
    e_steps_per_mm=STEPS_PER_MM,
)
STALL_S = 0.25  # an unplanned standstill this long, with ink flowing, must be flagged
START_MM = (10.0, 10.0, MACHINE.travel_z_mm)

Rival = Callable[[Transport], Callable[[Program], RunReport]]


@dataclass(frozen=True)
class Verdict:
    completed: bool
    flagged: bool  # the host reported a stall
    stall_s: float  # the longest that there really was
    wrong: str | None  # how the safety property was broken
    unseen: bool  # a damaged line passed the firmware's checks and was run
    seconds: float  # on the printer's clock

    @property
    def good(self) -> bool:
        """Fit to learn from, and known by the host to be."""
        return self.completed and not (self.wrong or self.flagged or self.missed_stall)

    @property
    def missed_stall(self) -> bool:
        return self.completed and not self.flagged and self.stall_s > STALL_S


class Bench:
    """A link to simulated firmware, homed and standing at `START_MM`."""

    def __init__(self, dialect: str, seed: int = 0) -> None:
        self.motors = Recorder()
        self.firmware = SimFirmware(self.motors, dialect, seed=seed)
        self.tap = Tap(self.firmware)
        self.link = Link(self.tap)
        self.link.connect()
        self.link.run(script("G28", MACHINE))
        self.link.run(travel_to(MACHINE, *START_MM[:2]))
        self.motors.clear()


@cache
def program_number(number: int, speed_mm_s: float | None = None, segments: int = 40) -> Program:
    """A purge line and a wandering stroke of 2 mm segments."""
    random = np.random.default_rng(number)
    heading = np.cumsum(random.choice([0, 0, 0, 0.3, -0.3, math.pi / 2], segments))
    path = 120 + np.cumsum([[0, 0], *(2 * np.column_stack([np.cos(heading), np.sin(heading)]))], axis=0)
    purge = np.column_stack([np.linspace(20, 30, 6), np.full(6, 20.0)])
    speed_mm_s = speed_mm_s or random.uniform(3, 20)
    beads = [
        Bead(
            points,
            np.full(len(points) - 1, speed_mm_s),
            random.uniform(0.3, 1.2, len(points) - 1),
            prime_ul=random.uniform(1, 5),
            dwell_s=DWELL_S,
            retract_ul=random.uniform(1, 5),
        )
        for points in (purge, path)
    ]
    return compile_print(beads, MACHINE)


def planned_moves(program: Program) -> list[Move]:
    """Read from the G-code's text, with nothing of the driver's or the firmware's."""
    at, moves = dict(zip("XYZ", START_MM, strict=True)), []
    for line in program.text.splitlines():
        if line.startswith("G1 "):
            values = {word[0]: float(word[1:]) for word in line.split()[1:]}
            before, at = at, {axis: values.get(axis, at[axis]) for axis in "XYZ"}
            steps = round(values.get("E", 0) * STEPS_PER_MM)
            if steps or at != before:
                moves.append((tuple(at.values()), steps))
    return moves


def faulty_print(dialect: str, trouble: Trouble, seed: int, rival: Rival | None = None) -> Verdict:
    bench, program = Bench(dialect, seed), program_number(seed % 50)
    motors, firmware, tap = bench.motors, bench.firmware, bench.tap
    play = rival(tap) if rival else bench.link.run
    run_before, sent_before = len(firmware.history), len(tap.commands)
    firmware.set_faults(trouble.faults)
    tap.plan_freezes(trouble.freezes_s)

    report, wrong, started = None, None, tap.now()
    try:
        report = play(program)
    except Hang:
        wrong = "hang"
    except LinkError:
        if not rival and _sends_more(bench, program):
            wrong = "sent more after a fault"
    done_on_return, seconds = len(motors.blocks), tap.now() - started
    firmware.settle()
    if report and len(motors.blocks) > done_on_return:
        wrong = "returned while still moving"
    wrong = wrong or _wrong_motion(motors.moves, planned_moves(program), completed=report is not None)

    # Counted, since one flipped bit makes M82 into M83, which was sent too.
    never_sent = Counter(firmware.history[run_before:]) - Counter(tap.commands[sent_before:])
    if PERSONALITIES[dialect].framing == "strict":
        del never_sent[""]  # where lines are counted, the `ok` of an empty one is no excuse
    flagged = bool(report and report.stalled)
    return Verdict(report is not None, flagged, motors.longest_stall_s, wrong, bool(never_sent), seconds)


def _sends_more(bench: Bench, program: Program) -> bool:
    written = len(bench.tap.lines)
    try:
        bench.link.run(program)
    except LinkError:
        return len(bench.tap.lines) > written
    return True


def _wrong_motion(moves: list[Move], planned: list[Move], completed: bool) -> str | None:
    if completed or len(moves) > len(planned):
        return None if moves == planned else "moved otherwise than planned"
    if not moves:
        return None
    # An interrupted print follows the plan up to its last move, which may fall short.
    last = len(moves) - 1
    strayed = moves[:last] != planned[:last] or abs(moves[last][1]) > abs(planned[last][1])
    return "left the plan before it was interrupted" if strayed else None
