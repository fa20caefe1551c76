"""The head must never stand still in a stroke, and a print in which it did must be flagged."""

import numpy as np
import pytest

from benchmarks.serial_faults.scenarios import Trouble
from benchmarks.serial_faults.trial import MACHINE, Bench, faulty_print, planned_moves, program_number
from drivers.gcode import Bead, compile_print, script
from drivers.link import Link
from drivers.sim import PASTES, RigSettings, SimRig
from drivers.sim.block import Block
from drivers.sim.firmware import PERSONALITIES, Faults

every_dialect = pytest.mark.parametrize("dialect", PERSONALITIES)


def uneven_bead(random, segments):
    """Segments from a hair to 4 mm, with sharp turns and changing speeds."""
    heading = np.cumsum(random.choice([0, 0, 0.2, np.pi / 2, 3], segments))
    lengths = random.choice([0.2, 0.5, 2, 4], segments)
    edges = lengths[:, None] * np.column_stack([np.cos(heading), np.sin(heading)])
    speeds = random.choice([1, 5, 10, 30]) * random.uniform(0.7, 1.3, segments)
    return Bead(120 + np.cumsum([[0, 0], *edges], axis=0), speeds, 0.3 * lengths, 2.0, 0.2, 2.0)


@every_dialect
@pytest.mark.parametrize("seed", range(4))
def test_the_head_never_rests_within_a_stroke_on_a_whole_rig(dialect, seed):
    random = np.random.default_rng(seed)
    rig = SimRig(RigSettings(paste=PASTES["caulk"], dialect=dialect))
    link = Link(rig.firmware)
    link.connect()
    link.run(script("G28", MACHINE))
    beads = [uneven_bead(random, segments) for segments in (5, 150, 1, 30)]

    with rig.recording() as motion:
        report = link.run(compile_print(beads, MACHINE))

    drawn = [
        index
        for index, block in enumerate(motion)
        if isinstance(block, Block)
        and block.start_mm != block.end_mm
        and max(block.start_mm[2], block.end_mm[2]) < 1
    ]
    strokes = np.split(drawn, np.flatnonzero(np.diff(drawn) > 1) + 1)
    assert [len(stroke) for stroke in strokes] == [5, 150, 1, 30]
    assert all(motion[index].exit_mm_s > 0 for stroke in strokes for index in stroke[:-1])
    assert report.completed and not report.stalled


@every_dialect
@pytest.mark.parametrize("speed_mm_s", [1, 10, 50])
def test_a_sound_link_lays_exactly_the_plan_and_sends_each_line_once(dialect, speed_mm_s):
    bench, program = Bench(dialect), program_number(3, speed_mm_s, 100)
    before = len(bench.tap.commands)

    report = bench.link.run(program)

    assert bench.motors.moves == planned_moves(program)
    assert bench.motors.longest_stall_s < 0.11  # firmware gathers moves for 0.1 s after a dwell
    sent = [command for command in bench.tap.commands[before:] if command != "M105"]
    assert sent == [*program.text.splitlines(), "M400"]
    assert (report.completed, report.stalled, report.ink_ul) == (True, False, pytest.approx(program.ink_ul))


@every_dialect
def test_a_host_that_freezes_until_the_queue_is_empty_flags_the_print(dialect):
    verdict = faulty_print(dialect, Trouble(freezes_s={45: 15.0}), seed=1)
    assert verdict.stall_s > 1
    assert verdict.completed and verdict.flagged and not verdict.wrong


@every_dialect
def test_a_freeze_that_the_queue_covers_is_not_flagged(dialect):
    verdict = faulty_print(dialect, Trouble(freezes_s={45: 0.3}), seed=1)
    assert verdict.stall_s < 0.11
    assert verdict.completed and not verdict.flagged


@every_dialect
def test_firmware_that_falls_silent_in_a_stroke_flags_the_print(dialect):
    verdict = faulty_print(
        dialect, Trouble(Faults(event="silence", event_after_moves=35, silence_s=8)), seed=1
    )
    assert verdict.stall_s > 1
    assert verdict.completed and verdict.flagged and not verdict.wrong
