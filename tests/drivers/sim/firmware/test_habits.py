"""Habits of real firmware that the recorded dialogues do not show, or that need no recording to check."""

import pytest

from benchmarks.serial_faults.witnesses import Recorder
from drivers.link.sender import frame
from drivers.sim.firmware import Faults, SimFirmware


class Terminal:
    def __init__(self, dialect, *set_up):
        self.motors = Recorder()
        self.firmware = SimFirmware(self.motors, dialect)
        self.listen(6)
        for line in set_up:
            self.type(line)
        self.motors.clear()

    def type(self, line, end="\n", seconds=15):
        self.firmware.write(f"{line}{end}".encode())
        return self.listen(seconds)

    def listen(self, seconds):
        until, heard = self.firmware.now() + seconds, b""
        while self.firmware.now() < until - 1e-9:
            heard += self.firmware.read(until - self.firmware.now())
        return heard.decode().splitlines()

    @property
    def steps(self):
        return [steps for _, steps in self.motors.moves]


@pytest.mark.parametrize(
    ("dialect", "first_reply", "runs"),
    [
        ("marlin1", ["Error:Line Number is not Last Line Number+1, Last Line: 1"], 1),
        ("marlin", [], 1),
        ("klipper", ["ok"], 2),
    ],
)
def test_a_repeated_line(dialect, first_reply, runs):
    terminal = Terminal(dialect, "M302 P1", "M83", frame(0, "M110 N0"))
    terminal.type(frame(1, "G1 E0.1 F60"))
    assert terminal.type(frame(1, "G1 E0.1 F60"))[:1] == first_reply
    assert terminal.steps == [160] * runs


def test_marlin_reads_an_exponent_as_a_whole_millimetre():
    terminal = Terminal("marlin", "M302 P1", "M83")
    terminal.type("G1 E1e-05 F60")
    assert terminal.steps == [1600]


def test_a_move_of_under_six_steps_joins_the_next_unless_g92_discards_it():
    terminal = Terminal("marlin", "M302 P1", "M83")
    for line in ("G1 E0.0025 F60", "G1 E0.0025", "G1 E0.0025", "G92 E0", "G1 E0.005"):
        terminal.type(line)
    assert terminal.steps == [8, 8]


def test_an_avr_board_makes_at_least_32_steps_a_second():
    terminal = Terminal("marlin1", "M302 P1", "M83")
    terminal.type("G1 E0.025 F0.15")
    assert terminal.motors.blocks[0].duration_s == pytest.approx(1.25, abs=0.01)


@pytest.mark.parametrize(("dialect", "seconds"), [("marlin", 120), ("prusa", 60), ("klipper", 600)])
def test_idle_motors_are_released_without_a_word(dialect, seconds):
    terminal = Terminal(dialect, "G28")
    terminal.listen(seconds - 20)
    assert terminal.firmware.motors_held
    assert terminal.listen(20) == [] and not terminal.firmware.motors_held


def test_prusa_takes_a_bare_m302_as_a_setting_and_drops_an_unfinished_line():
    terminal = Terminal("prusa", "M83")
    assert terminal.type("M302") == ["ok"]
    assert terminal.type("G1 E5", end="") == ["RX timeout"]
    assert terminal.type("M9876") == ["Unknown M code: M9876", "ok"]
    terminal.type("G1 E0.1 F60")
    assert terminal.steps == [160]


def test_reprapfirmware_drops_a_bad_checksum_silently_and_needs_a_tool():
    terminal = Terminal("reprapfirmware", "M302 P1", "M83")
    assert terminal.type("N1 G90*1") == []
    assert "no tool selected" in terminal.type("G1 E0.1 F60")[0]
    terminal.type("T0")
    assert terminal.type(frame(77, "G1 E0.1")) == ["ok"]
    assert terminal.steps == [160]


@pytest.mark.parametrize(("dialect", "overrun_mm"), [("marlin", 6.5), ("marlin1", 0)])
def test_without_the_emergency_parser_motion_outlasts_m112(dialect, overrun_mm):
    terminal = Terminal(dialect)
    terminal.type("G1 X100 F600", seconds=1.1)
    terminal.type("M112")
    assert terminal.firmware.position_mm[0] == pytest.approx(10 + overrun_mm, abs=0.2)


def test_faults_that_cannot_be_are_refused():
    with pytest.raises(ValueError, match="lost_oks is a chance"):
        Faults(lost_oks=2)
    with pytest.raises(ValueError, match="no fault 'fire'"):
        Faults(event="fire")
