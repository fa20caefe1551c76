import json
import shutil
import socket
import subprocess
import threading
import time

import cv2
import pytest

from drivers.cameras import CameraError, open_camera, video
from tests.drivers.cameras.pictures import assert_fresh, clock_frame

SWITCHES = {cv2.CAP_PROP_AUTO_EXPOSURE: 3, cv2.CAP_PROP_AUTO_WB: 1}
VALUES = {cv2.CAP_PROP_EXPOSURE: 156, cv2.CAP_PROP_WB_TEMPERATURE: 4600}
SIZE = {cv2.CAP_PROP_FRAME_WIDTH: 320, cv2.CAP_PROP_FRAME_HEIGHT: 32}


class Webcam:
    """Stands in for cv2.VideoCapture: a fixed-focus webcam whose driver keeps four old frames."""

    def __init__(self):
        self.plug_in()
        self.awake = threading.Event()
        self.awake.set()

    def plug_in(self):
        self.plugged, self.properties = True, SWITCHES | VALUES

    def __call__(self, source, backend):
        self.queue, self.released = [clock_frame()] * 4, False
        return self

    def isOpened(self):
        return self.plugged

    def get(self, name):
        return (self.properties | SIZE).get(name, -1)

    def set(self, name, value):
        if name in self.properties:
            self.properties[name] = value
        return name in self.properties

    def grab(self):
        self.awake.wait()
        time.sleep(0.002)
        self.frame, *self.queue = [*self.queue, clock_frame()]
        return self.plugged

    def read(self):
        return self.grab(), self.frame

    def release(self):
        self.released = True


@pytest.fixture
def webcam(monkeypatch):
    monkeypatch.setattr(cv2, "VideoCapture", device := Webcam())
    monkeypatch.setattr(video, "ADAPT_S", 0)
    return device


def test_a_device_gives_no_queued_frame_and_tells_what_it_locked(webcam):
    camera = open_camera("0", latency_s=0)
    time.sleep(0.05)
    assert_fresh(camera)
    assert camera.locked == {"exposure", "white_balance"}
    camera.close()
    assert webcam.released
    assert open_camera(0, lock=False, exposure=50, latency_s=0).locked == {"exposure"}
    assert webcam.get(cv2.CAP_PROP_EXPOSURE) == 50


def test_a_replugged_device_gets_its_exposure_back(webcam):
    webcam.set(cv2.CAP_PROP_EXPOSURE, 77)
    camera = open_camera(0, latency_s=0)
    webcam.plugged = False
    for cause in ("sends no pictures", "plugged in"):
        with pytest.raises(CameraError, match=cause):
            camera.capture()
    webcam.plug_in()
    assert_fresh(camera)
    assert webcam.get(cv2.CAP_PROP_EXPOSURE) == 77


@pytest.mark.parametrize(("wish", "cause"), [({"focus": 30}, "focus"), ({"size_px": (800, 600)}, "320 x 32")])
def test_a_setting_that_the_device_lacks_is_an_error(webcam, wish, cause):
    with pytest.raises(CameraError, match=cause):
        open_camera(0, **wish)
    assert webcam.released


def test_a_hung_device_times_out_and_is_not_released_under_its_reader(webcam):
    camera = open_camera(0, timeout_s=1, latency_s=0)
    webcam.awake.clear()
    with pytest.raises(CameraError, match="within 1 s"):
        camera.capture()
    camera.close()
    assert not webcam.released
    webcam.awake.set()


def test_a_path_that_is_no_device_is_refused(tmp_path):
    (tmp_path / "photo.jpg").touch()
    for name in ("photo.jpg", "absent"):
        with pytest.raises(CameraError, match="no camera at"):
            open_camera(str(tmp_path / name))


def retried(attempt):
    deadline = time.monotonic() + 30
    while True:
        try:
            return attempt()
        except OSError, CameraError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.2)


@pytest.fixture
def rtsp_address(tmp_path):
    """MediaMTX, relaying a clock that ffmpeg encodes as H.264."""
    if not (shutil.which("mediamtx") and shutil.which("ffmpeg")):
        pytest.skip("mediamtx and ffmpeg are not both on the PATH")
    with socket.create_server(("127.0.0.1", 0)) as spare:
        host, port = spare.getsockname()
    user = {"user": "lab", "pass": "hunter2", "permissions": [{"action": "publish"}, {"action": "read"}]}
    settings = {"rtspAddress": f"{host}:{port}", "rtspTransports": ["tcp"], "authInternalUsers": [user]}
    settings |= {"paths": {"bed": {}}} | dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False)
    (tmp_path / "server.yml").write_text(json.dumps(settings))
    encode = "ffmpeg -v quiet -f rawvideo -pix_fmt gray -s 320x32 -r 20 -probesize 32 -i - -pix_fmt yuv420p"
    encode += f" -c:v libx264 -tune zerolatency -g 10 -f rtsp -rtsp_transport tcp rtsp://lab:hunter2@{host}:{port}/bed"
    stopping = threading.Event()

    def film():
        with subprocess.Popen(encode.split(), stdin=subprocess.PIPE, bufsize=0) as encoder:
            while not stopping.wait(0.05):
                encoder.stdin.write(clock_frame().tobytes())

    filming = threading.Thread(target=film)
    with subprocess.Popen(["mediamtx", "server.yml"], cwd=tmp_path, stdout=subprocess.DEVNULL) as server:
        try:
            retried(lambda: socket.create_connection((host, port)).close())
            filming.start()
            yield f"{host}:{port}"
            stopping.set()
            filming.join()
        finally:
            server.terminate()


def test_an_rtsp_stream_gives_fresh_frames_and_keeps_its_password(rtsp_address, capfd):
    camera = retried(lambda: open_camera(f"rtsp://lab:hunter2@{rtsp_address}/bed", timeout_s=30))
    assert_fresh(camera)
    with pytest.raises(CameraError, match="Cannot open the stream") as caught:
        open_camera(f"rtsp://lab:hunter22@{rtsp_address}/bed")
    assert "hunter2" not in str(caught.value) + "".join(capfd.readouterr())
