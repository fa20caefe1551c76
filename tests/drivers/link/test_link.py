"""The link and the simulated firmwares, in virtual time."""

import pytest

from benchmarks.serial_faults.trial import MACHINE, Bench, planned_moves, program_number
from benchmarks.serial_faults.witnesses import Recorder, Tap
from drivers.gcode import push, script, travel_to
from drivers.link import EmergencyStop, Link, LinkError
from drivers.sim.firmware import PERSONALITIES, Faults, SimFirmware

every_dialect = pytest.mark.parametrize("dialect", PERSONALITIES)
PROGRAM = program_number(0)


def after_lines(count, action):
    """A `should_abort` that acts once, before the line with this index."""
    calls = iter(range(10**6))
    return lambda: next(calls) == count and bool(action())


@pytest.mark.parametrize(
    ("dialect", "limits", "stops_at_once", "cold"),
    [
        ("marlin", (830, 750, 300, 5, 25), False, True),
        ("marlin1", (830, 750, 300, 3, 25), True, True),
        ("prusa", (830, 750, 200, 12, 120), False, None),
        ("reprapfirmware", (830, 750, 300, 5, 25), True, True),
        ("klipper", (None,) * 5, True, None),
    ],
)
def test_connecting_reads_the_firmware_and_moves_nothing(dialect, limits, stops_at_once, cold):
    motors = Recorder()
    board = SimFirmware(motors, dialect, e_steps_per_mm=830, acceleration_mm_s2=750)
    found = Link(board).connect()
    board.settle()

    assert (found.dialect, found.emergency_parser, found.cold_extrusion_allowed) == (
        dialect,
        stops_at_once,
        cold,
    )
    speeds = (found.max_speed_mm_s, found.max_z_speed_mm_s, found.max_plunger_mm_s)
    assert (found.e_steps_per_mm, found.acceleration_mm_s2, *speeds) == pytest.approx(limits)
    assert found.avr_steps_per_mm == {"marlin": 80, "marlin1": 100.5, "prusa": 100}.get(dialect)
    assert motors.blocks == []


@pytest.mark.parametrize("dialect", ["marlin", "marlin1", "prusa", "reprapfirmware"])
def test_damaged_replies_give_no_wrong_steps_per_mm(dialect):
    for seed in range(15):
        faults = Faults(corrupted_replies=0.05)
        assert (
            Link(SimFirmware(Recorder(), dialect, faults=faults, seed=seed)).connect().e_steps_per_mm == 1600
        )


@every_dialect
def test_motors_stay_held_through_a_long_wait(dialect):
    bench = Bench(dialect)
    bench.tap.freeze(1000)
    bench.link.check()
    assert bench.firmware.motors_held


@every_dialect
def test_what_an_earlier_job_left_set_does_not_change_the_flow(dialect):
    motors = Recorder()
    board = SimFirmware(motors, dialect)
    board.write(b"M221 S50\nM200 D1.75\nM82\nG91\n")
    link = Link(board)
    link.connect()
    for _ in range(2):
        link.run(push(MACHINE, 100 * MACHINE.step_ul))
    assert [steps for _, steps in motors.moves] == [100, 100]


def test_a_missing_thermistor_is_named():
    with pytest.raises(LinkError, match="reads no thermistor"):
        Link(SimFirmware(Recorder(), "marlin1", faults=Faults(no_thermistor=True))).connect()


@pytest.mark.parametrize(
    ("dialect", "event", "cause"),
    [
        ("marlin", "reset", "was reset"),
        ("prusa", "reset", "was reset"),
        ("klipper", "reset", "was reset"),
        ("reprapfirmware", "reset", "not been homed"),
        ("marlin1", "halt", "has halted"),
        ("marlin", "runaway", "temperature fault"),
        ("marlin", "unplug", "connection to the printer was lost"),
        ("marlin", "mute", "has not answered"),
        ("marlin", "cold", "nozzle is cold"),
        ("reprapfirmware", "cold", "nozzle is cold"),
        ("prusa", "rewind", "recover a print by itself"),
    ],
)
def test_a_fault_in_a_print_names_its_cause_and_ends_all_sending(dialect, event, cause):
    bench = Bench(dialect)
    bench.firmware.set_faults(Faults(event=event, event_after_moves=20))
    with pytest.raises(LinkError, match=cause):
        bench.link.run(PROGRAM)
    written = len(bench.tap.lines)
    with pytest.raises(LinkError, match=cause):
        bench.link.run(travel_to(MACHINE, 5, 5))
    assert len(bench.tap.lines) == written
    assert cause in bench.link.take_log()


@pytest.mark.parametrize("dialect", ["marlin", "marlin1", "prusa", "klipper"])
@pytest.mark.parametrize("event", ["reset", "halt", "unplug", "mute"])
def test_a_fault_while_idle_is_noticed_before_the_next_move(dialect, event):
    bench = Bench(dialect)
    bench.tap.freeze(5)
    bench.firmware.inject(event)
    sent = len(bench.tap.commands)
    with pytest.raises(LinkError):
        bench.link.run(PROGRAM)
    assert set(bench.tap.commands[sent:]) <= {"M105"}


@every_dialect
def test_an_abort_ends_after_the_queued_moves_and_leaves_the_link_usable(dialect):
    bench = Bench(dialect)
    report = bench.link.run(PROGRAM, after_lines(30, lambda: True))

    moves = bench.motors.moves
    assert not report.completed
    assert 15 < len(moves) < 30 and moves == planned_moves(PROGRAM)[: len(moves)]
    assert report.ink_ul == pytest.approx(sum(steps for _, steps in moves) * MACHINE.step_ul)
    assert bench.link.run(travel_to(MACHINE, 5, 5)).completed


@every_dialect
def test_an_emergency_stop_halts_the_print_and_holds_until_recovery(dialect):
    bench = Bench(dialect)
    with pytest.raises(EmergencyStop):
        bench.link.run(PROGRAM, after_lines(45, lambda: not bench.link.emergency_stop()))
    assert bench.tap.lines[-2:] == ["", "M112"]
    bench.tap.freeze(1)
    assert bench.firmware.halted
    assert len(bench.motors.moves) < 38
    with pytest.raises(EmergencyStop):
        bench.link.check()
    with pytest.raises(LinkError, match=r"(?i)confirm|reset button"):
        Link(Tap(bench.firmware)).connect()

    if dialect not in ("klipper", "reprapfirmware"):
        bench.firmware.reset()
    link = Link(Tap(bench.firmware))
    link.connect(recover=True)
    link.run(script("G28", MACHINE))
    assert link.run(PROGRAM).completed


def test_klipper_says_which_setting_refused_the_syringe():
    link = Link(SimFirmware(Recorder(), "klipper", max_extrude_cross_section_mm2=0.001))
    link.connect()
    link.run(script("G28", MACHINE))
    with pytest.raises(LinkError, match="Raise max_extrude_cross_section"):
        link.run(PROGRAM)


@every_dialect
def test_a_hook_that_the_firmware_does_not_know_is_an_error(dialect):
    with pytest.raises(LinkError, match="did not run 'M9876'"):
        Bench(dialect).link.run(script("M9876", MACHINE))


def test_line_numbers_are_renewed_between_prints(monkeypatch):
    monkeypatch.setattr("drivers.link.sender._LAST_NUMBER", 10_050)
    bench = Bench("marlin")
    for _ in range(3):
        bench.motors.clear()
        bench.link.run(PROGRAM)
        assert bench.motors.moves[1:] == planned_moves(PROGRAM)[1:]
    assert bench.tap.commands.count("M110 N10000") >= 3
    assert max(int(line.split()[0][1:]) for line in bench.tap.lines) < 10_200


def test_the_log_holds_both_sides_once():
    link = Bench("marlin").link
    link.take_log()
    link.run(script("G4 P10", MACHINE))
    log = link.take_log()
    assert " G4 P10*" in log and log.count(" > ") == log.count(" < ok") == 7
    assert link.take_log() == ""
