import base64
import contextlib
import hashlib
import logging
import socket
import threading
import time
import traceback
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.request import parse_http_list, parse_keqv_list

import pytest

from drivers.cameras import CameraError, http, open_camera
from tests.drivers.cameras.pictures import assert_fresh, clock_jpeg

PASSWORD = "hunter2"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        with contextlib.suppress(ConnectionError):
            self.server.answer(self)

    def reply(self, body=b"", status=200, kind="image/jpeg", **headers):
        self.send_response(status)
        for name, value in {"Content-Type": kind, **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def serve():
    servers = []

    def start(answer, login=""):
        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        server.answer = answer
        servers.append(server)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        return f"http://{login}127.0.0.1:{server.server_port}/picture?key={PASSWORD}"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


def snapshot(request):
    request.reply(clock_jpeg())


def endless(chunk, pause_s=0.0, **reply):
    def answer(request):
        if reply:
            request.reply(**reply)
        while True:
            request.wfile.write(chunk)
            time.sleep(pause_s)

    return answer


def test_a_server_that_hands_out_its_last_frame_still_gives_a_fresh_one(serve):
    sensor = {"published": clock_jpeg(), "exposing": clock_jpeg(), "at": time.monotonic()}

    def last_frame(request):
        if time.monotonic() > sensor["at"] + 0.15:
            sensor.update(published=sensor["exposing"], exposing=clock_jpeg(), at=time.monotonic())
        assert "no-cache" in request.headers["Cache-Control"]
        request.reply(sensor["published"])

    camera = open_camera(serve(last_frame), latency_s=0)
    for _ in range(3):
        assert_fresh(camera)


@pytest.mark.parametrize(
    ("declared", "part"),
    [
        ("frame", b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: 1\r\n\r\n%b\r\n"),
        ("--frame", b"--frame\r\nContent-Type: image/jpeg\r\n\r\n%b\r\n\r\n"),
        ('"--frame"', b"----frame\r\n\r\n%b"),
    ],
)
def test_a_stream_that_starts_with_a_backlog_gives_a_fresh_frame(serve, declared, part):
    backlog = [(time.sleep(0.002), clock_jpeg())[1] for _ in range(10)]

    def stream(request):
        request.reply(
            b"".join(part % old for old in backlog), kind=f"multipart/x-mixed-replace;boundary={declared}"
        )
        while True:
            data = part % clock_jpeg()
            for piece in (data[:4], data[4:]):
                request.wfile.write(piece)
                time.sleep(0.01)

    assert_fresh(open_camera(serve(stream)))


def test_a_camera_that_freezes_is_an_error_but_a_noiseless_one_is_not(serve):
    still, frozen = clock_jpeg(), threading.Event()
    url = serve(lambda request: request.reply(still if frozen.is_set() else clock_jpeg()))
    camera = open_camera(url, timeout_s=2, latency_s=0)
    assert_fresh(camera)
    frozen.set()
    with pytest.raises(CameraError, match="frozen"):
        camera.capture()
    assert open_camera(url, timeout_s=2).capture() == still


def basic(request):
    if request.headers["Authorization"] == "Basic " + base64.b64encode(b"lab:p@ss/word").decode():
        return snapshot(request)
    request.reply(status=401, WWW_Authenticate='Basic realm="camera"')


def digest(request):
    def md5(text):
        return hashlib.md5(text.encode()).hexdigest()

    if request.headers.get("Authorization", "").startswith("Digest "):
        sent = parse_keqv_list(parse_http_list(request.headers["Authorization"][7:]))
        secret, asked = md5("lab:camera:p@ss/word"), md5(f"GET:{request.path}")
        if sent["response"] == md5(f"{secret}:once:{sent['nc']}:{sent['cnonce']}:auth:{asked}"):
            return snapshot(request)
    request.reply(status=401, WWW_Authenticate='Digest realm="camera", nonce="once", qop="auth"')


@pytest.mark.parametrize("scheme", [basic, digest])
def test_credentials_in_the_url_sign_in(serve, scheme):
    assert_fresh(open_camera(serve(scheme, "lab:p%40ss%2Fword@"), latency_s=0))
    with pytest.raises(CameraError, match="asks for a user name"):
        open_camera(serve(scheme))


def test_redirects_are_followed_and_proxies_ignored(serve, monkeypatch):
    proxy = serve(lambda request: request.reply(status=502)).partition("/picture")[0]
    for name in ("HTTP_PROXY", "http_proxy", "ALL_PROXY"):
        monkeypatch.setenv(name, proxy)
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
    target = serve(snapshot)
    assert_fresh(open_camera(serve(endless(b"x" * 4096, status=302, Location=target)), latency_s=0))


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (digest, "refused the user name"),
        (lambda request: request.reply(status=401, WWW_Authenticate="Digest odd"), "unknown kind of sign-in"),
        (lambda request: request.reply(status=404), "404 Not Found"),
        (lambda request: request.reply(b"<html>", kind="text/html"), "not a picture"),
        (lambda request: request.reply(clock_jpeg(), Content_Length="999999"), "broke off"),
        (lambda request: request.reply(status=302, Location=request.path), "redirects without end"),
        (endless(b"x" * 65536, status=200), "over 1 MB"),
        (endless(b"x" * 65536, kind="multipart/x-mixed-replace; boundary=b"), "over 1 MB"),
    ],
)
def test_failures_name_their_cause_and_no_secret(serve, monkeypatch, caplog, answer, cause):
    monkeypatch.setattr(http, "LARGEST_PICTURE_BYTES", 2**20)
    caplog.set_level(logging.INFO)
    url = serve(answer, f"lab:{PASSWORD}@")
    with pytest.raises(CameraError, match=cause) as caught:
        open_camera(url)
    assert PASSWORD not in "".join(traceback.format_exception(caught.value)) + caplog.text


@pytest.mark.parametrize("reply", [{}, {"status": 200}])
def test_a_dripping_server_runs_into_the_time_limit(serve, reply):
    with pytest.raises(CameraError, match=r"within 0\.3 s"):
        open_camera(serve(endless(b"H", 0.05, **reply)), timeout_s=0.3, latency_s=0)


def test_a_missing_or_closed_camera_says_so(serve):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(
            CameraError, match=r"Cannot reach the camera at http://127\.0\.0\.1:\d+: .*refused"
        ):
            open_camera(f"http://127.0.0.1:{deaf.getsockname()[1]}/")
    camera = open_camera(serve(snapshot))
    camera.close()
    with pytest.raises(CameraError, match="closed"):
        camera.capture()


@pytest.mark.parametrize(
    "source",
    [
        "",
        "-1",
        "file:///x.jpg",
        "http://",
        "lab:hunter2@host/x",
        "http://lab:hunter2/x@host",
        "rtsp://lab:1#hunter2@h",
    ],
)
def test_an_unreadable_source_is_refused_without_quoting_it(source):
    with pytest.raises(CameraError, match="device number") as caught:
        open_camera(source)
    assert PASSWORD not in str(caught.value)


def test_settings_that_cannot_apply_are_refused(serve):
    with pytest.raises(CameraError, match="set on the camera"):
        open_camera(serve(snapshot), exposure=100)
    with pytest.raises(CameraError, match="timeout_s"):
        open_camera(serve(snapshot), timeout_s=0)
