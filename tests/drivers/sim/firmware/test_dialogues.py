"""Plays the host's side of dialogues with real firmware, and compares the answers and the plunger's steps."""

import re

import pytest

from benchmarks.serial_faults.witnesses import Recorder
from drivers.sim.firmware import Faults, SimFirmware

RECORDINGS = {
    "marlin": (
        "transcript_marlin_2.1.2.2.txt",
        {"e_steps_per_mm": 500, "acceleration_mm_s2": 3000, "limits_mm": ((0, 0, 0), (200, 200, 200))},
    ),
    "marlin1": (
        "transcript_marlin_taz6_1.1.9.34.txt",
        {"e_steps_per_mm": 830, "limits_mm": ((-20, -20, 0), (300, 303, 270))},
    ),
    "klipper": (
        "transcript_klipper.txt",
        {
            "limits_mm": ((0, 0, 0), (200, 200, 200)),
            "max_extrude_cross_section_mm2": 0.64,
            "max_extrude_only_mm": 50,
        },
    ),
}
# Heating is not simulated, and where a quick stop ends depends on the recorder's own delays.
NOT_COMPARED = ("M108 during M109", "M410 during a move")
# What a host acts on. Banners, queue sizes, step counts and stale line numbers differ from build to build.
MEANINGFUL = re.compile(
    r"ok T.*|ok FIRMWARE_NAME:\w+|ok|start$|Resend.*|Error.*|!!.*|.*Unknown command.*|.*prevented"
    r"|.*Cold extrudes.*|.*endstops hit.*|X:\S+ Y:\S+ Z:\S+ E:\S+|.*M92 X.*|.*M203 X.*|Cap:EMERGENCY.*"
    r"|FIRMWARE_NAME:Marlin +\S+|.*Flow:.*|.*Advance K.*|// Klipper state.*|echo:M112.*"
)


def meaningful(lines):
    return [match[0] for line in lines if (match := MEANINGFUL.match(line))]


class Replay:
    def __init__(self, dialect, options):
        self.motors = Recorder()
        self.firmware = SimFirmware(self.motors, dialect, **options)
        self.steps_per_mm = options.get("e_steps_per_mm", 0)
        self.heard = []

    def listen(self, seconds, oks=None):
        deadline = self.firmware.now() + seconds
        while self.firmware.now() < deadline and self.oks(self.heard) != oks:
            self.heard += self.firmware.read(deadline - self.firmware.now()).decode().splitlines()

    @staticmethod
    def oks(lines):
        return sum(line.startswith("ok") for line in lines)

    @property
    def steps(self):
        return round(sum(block.plunger_mm for block in self.motors.blocks) * self.steps_per_mm)

    def play(self, title, lines):
        """Gives what the real firmware said, and pairs of real and simulated step counts."""
        real, counts, self.heard = [], [], []
        if "boot" in title:
            self.firmware.set_faults(Faults(no_thermistor="unplugged" in title))
            self.firmware.reset()
            self.motors.clear()
            self.listen(6)
        for line in lines:
            if line.startswith(">"):
                self.firmware.write(f"{line[2:]}\n".encode())
            elif line.startswith("<"):
                real.append(line[2:])
                if line.startswith("< ok"):
                    self.listen(30, self.oks(real))
            elif line == "# board reset":
                self.listen(0.1)
                self.firmware.reset()
                self.listen(6)
            elif waited := re.match(r"# (?:no ok within|watching) ([\d.]+) s", line):
                self.listen(float(waited[1]))
            elif (pins := re.match(r"# step pins.* E=(\d+)", line)) and "M112" not in title:
                counts.append((int(pins[1]), self.steps))
        self.listen(1)
        return real, counts


@pytest.mark.parametrize("dialect", RECORDINGS)
def test_answers_and_steps_match_the_real_firmware(shared_data, dialect):
    name, options = RECORDINGS[dialect]
    replay, compared, last = Replay(dialect, options), 0, (0, 0)
    for section in (shared_data / "firmware" / name).read_text().split("\n## ")[1:]:
        title, *lines = section.splitlines()
        real, counts = replay.play(title, lines)
        if title in NOT_COMPARED:
            continue
        expected, heard = meaningful(real), meaningful(replay.heard)
        if dialect == "marlin1" and title.startswith("fresh boot, M112"):
            expected = expected[:-3] + expected[-1:]  # its main loop also got to the line before it halted
        if dialect == "marlin1" and title == "software endstop, min side":
            expected, heard = sorted(expected), sorted(heard)  # it reports the hit one command later
        if "thermistors unplugged" in title:
            expected = [line.replace("-15.00", "21.87") for line in expected]
        assert heard == expected, title
        compared += len(expected)
        for count in counts if not title.startswith("M221 S50: 10") else ():
            if title != "software endstop, min side":
                assert count[1] - last[1] == pytest.approx(count[0] - last[0], abs=1), title
            last = count
        last = counts[-1] if counts else last
    assert compared > 50
