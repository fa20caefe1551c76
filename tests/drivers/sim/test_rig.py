"""The rig behind the real driver: directly, and as a serial port and a URL."""

import os
import select
import socket
import time

import cv2
import httpx
import numpy as np
import pytest

from drivers.cameras import open_camera
from drivers.gcode import Bead, Machine, compile_print, script, travel_to
from drivers.link import Link, LinkError, open_port
from drivers.sim import Moves, RigSettings, SimCameraSettings, SimRig, SimulatorError
from tests.drivers.sim.strokes import area_mm2, line, quiet, widths

MACHINE = Machine((0, 0, 250, 250), print_z_mm=0.4, travel_z_mm=3, min_z_mm=0, syringe_bore_mm=12)
POINTS = line(20, (80, 100))
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")


def small_rig(**settings):
    camera = SimCameraSettings(size_px=(320, 240))
    return SimRig(RigSettings(quiet("lotion"), unevenness_mm=0, camera=camera, **settings))


def offered(rig, **options):
    from drivers.sim.virtual import VirtualPrinter

    return VirtualPrinter(rig, **options)


def connected(transport):
    link = Link(transport)
    link.connect(recover=True)
    return link


def print_line(link):
    bead = Bead(POINTS, np.full(20, 10.0), np.full(20, 2 * area_mm2(1.0)), 1.5, 0.0, 1.5)
    for program in (script("G28", MACHINE), compile_print([bead], MACHINE), travel_to(MACHINE, 70, 100)):
        assert link.run(program).completed


def seen_width_mm(camera):
    column = cv2.imdecode(np.frombuffer(camera.capture(), np.uint8), cv2.IMREAD_GRAYSCALE)[:, 160]
    return (column > 115).sum() / 20


@pytest.mark.parametrize("dialect", ["marlin", "klipper"])
def test_g_code_becomes_a_bead_that_the_camera_sees_and_a_twin_repeats(dialect):
    rig = small_rig(dialect=dialect)
    link, twin = connected(rig.firmware), rig.twin()
    with rig.recording() as moves:
        print_line(link)
    assert widths(rig, POINTS)[8:-1] == pytest.approx(1, abs=0.04)
    assert seen_width_mm(rig.camera) == pytest.approx(1, abs=0.08)
    twin.replay(Moves.of(moves))
    assert widths(twin, POINTS) == pytest.approx(widths(rig, POINTS), abs=1e-9)


@posix_only
def test_a_host_prints_and_photographs_and_the_operator_tidies_up():
    rig = small_rig()
    with offered(rig) as printer, httpx.Client(base_url=printer.url, trust_env=False) as operator:
        link, camera = connected(open_port(printer.port, 115200)), open_camera(printer.snapshot_url)
        print_line(link)
        link.close()
        assert seen_width_mm(camera) == pytest.approx(1, abs=0.08)
        assert rig.ink.barrel_ul < 9990
        assert operator.get("/clear-bed").status_code == 404
        assert operator.post("/clear-bed").is_success
        assert operator.post("/refill").is_success
        assert seen_width_mm(camera) == 0
        assert rig.ink.barrel_ul == 10_000
        rig.camera.fail("unplugged")
        assert operator.get("/snapshot").status_code == 503


@posix_only
@pytest.mark.parametrize("realtime", [False, True])
def test_reopening_the_port_ends_an_emergency_stop(realtime):
    with offered(small_rig(realtime=realtime)) as printer:
        for _ in range(2 if realtime else 8):
            link = connected(port := open_port(printer.port, 115200))
            assert link.run(script("G90", MACHINE)).completed
            assert link.emergency_stop()
            heard = b""
            while b"halted" not in heard:
                heard += port.read(1)
            with pytest.raises(LinkError):
                link.check()
            link.close()


@posix_only
def test_a_taken_http_port_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(SimulatorError, match=f"port {port}"), offered(small_rig(), http_port=port):
            pass


@posix_only
@pytest.mark.parametrize("flushes", [True, False])
def test_a_host_that_is_slow_to_flush_the_port_or_never_does_gets_the_greeting(flushes):
    import termios

    with offered(small_rig()) as printer:
        descriptor = os.open(printer.port, os.O_RDWR | os.O_NOCTTY)
        with os.fdopen(descriptor, "rb", buffering=0) as port:
            if flushes:
                time.sleep(0.05)
                termios.tcflush(port, termios.TCIFLUSH)
            assert select.select([port], [], [], 10)[0]
            assert b"start" in port.readline()
