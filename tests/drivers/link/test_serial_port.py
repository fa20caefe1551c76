"""The link over a real pseudo-terminal, to the simulated firmwares and to a bare one."""

import threading
import time
from contextlib import closing, contextmanager
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.serial_faults.trial import MACHINE, START_MM, planned_moves, program_number
from benchmarks.serial_faults.witnesses import STEPS_PER_MM, Recorder
from drivers.gcode import Bead, compile_print, script, travel_to
from drivers.link import EmergencyStop, Link, LinkError, open_port
from drivers.sim.firmware import PERSONALITIES, SimFirmware
from drivers.sim.virtual import _SerialPort
from tests.drivers.link.plain import PlainFirmware

PROGRAM = program_number(0, segments=12)
PLANNED_MM = [steps / STEPS_PER_MM for _, steps in planned_moves(PROGRAM) if steps]


@contextmanager
def plain_link(**options):
    with PlainFirmware(**options) as peer, closing(Link(open_port(peer.port, 115200))) as link:
        yield peer, link


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


@pytest.mark.parametrize("dialect", PERSONALITIES)
def test_every_dialect_prints_exactly_the_plan(dialect):
    motors = Recorder()
    with (
        closing(_SerialPort(SimFirmware(motors, dialect))) as port,
        closing(Link(open_port(port.path, 250000))) as link,
    ):
        assert link.connect().dialect == dialect
        link.run(script("G28", MACHINE))
        link.run(travel_to(MACHINE, *START_MM[:2]))
        motors.clear()
        assert link.run(PROGRAM).completed
        assert motors.moves == planned_moves(PROGRAM)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"name": "Homebrew", "others": "ok"},
        {"name": None, "counts_from_zero": True, "others": "ok"},
        {"others": "Error:Unknown command: {}\nok"},
        {"refuses_every": 11},
        {"name": "Homebrew", "refuses_every": 11, "refusal": "rs {next}"},
    ],
    ids=str,
)
def test_a_bare_firmware_prints_exactly_the_plan(options):
    with plain_link(**options) as (peer, link):
        firmware = link.connect()
        assert link.run(PROGRAM).completed
    assert peer.pushes_mm == pytest.approx(PLANNED_MM)
    assert (firmware.e_steps_per_mm, firmware.cold_extrusion_allowed) == (None, None)


def test_a_move_in_doubt_is_not_repeated_on_unknown_firmware_that_has_lost_count_of_e():
    with plain_link(name="Homebrew", refusal="Resend: {next}\nok", tracks_e=False) as (peer, link):
        link.connect()

        def refuse_from_the_fifth_push():
            peer.refuses_every = len(peer.received) + 1 if len(peer.pushes_mm) == 4 else 0
            return False

        with pytest.raises(LinkError, match="must not run twice"):
            link.run(PROGRAM, refuse_from_the_fifth_push)
    assert peer.pushes_mm == pytest.approx(PLANNED_MM[:4])


def test_firmware_that_refuses_everything_is_restarted_only_when_confirmed():
    with plain_link(halted=True) as (peer, link):
        with pytest.raises(LinkError, match="reported an error"):
            link.connect()
        assert "M999" not in peer.received
    with plain_link(halted=True) as (peer, link):
        link.connect(recover=True)
        assert link.run(PROGRAM).completed


def test_an_emergency_stop_goes_out_bare_while_a_line_is_unanswered():
    slow = Bead(np.array([[0, 0], [100, 0]]), np.array([0.1]), np.array([50.0]), 0, 0, 0)
    with plain_link(pace="queued") as (peer, link):
        link.connect()

        def stop_during_the_last_wait():
            wait_until(lambda: peer.pushes_mm and any("M400" in line for line in peer.received[-2:]))
            link.emergency_stop()

        stopper = threading.Thread(target=stop_during_the_last_wait)
        stopper.start()
        with pytest.raises(EmergencyStop):
            link.run(compile_print([slow], replace(MACHINE, z_speed_mm_s=100)))
        stopper.join()
        wait_until(lambda: "M112" in peer.received)
        with pytest.raises(EmergencyStop):
            link.run(PROGRAM)
    assert set(peer.received[peer.received.index("M112") :]) == {"M112"}


def test_unplugging_is_noticed_while_idle():
    with plain_link() as (peer, link):
        link.connect()
        peer.unplug()
        with pytest.raises(LinkError, match="connection to the printer was lost"):
            link.check()


def test_a_port_that_is_missing_or_in_use_is_named(tmp_path):
    with pytest.raises(LinkError, match="ttyACM9: it does not exist"):
        open_port(str(tmp_path / "ttyACM9"), 115200)
    with plain_link() as (peer, _), pytest.raises(LinkError, match="it is busy"):
        open_port(peer.port, 115200)
