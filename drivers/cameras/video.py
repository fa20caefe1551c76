"""Cameras that OpenCV reads: RTSP streams, and devices on this computer."""

import sys
import threading
import time
from collections.abc import Mapping
from pathlib import Path

import cv2

from drivers.cameras.base import CameraError, public_name, within

QUEUED_FRAMES = 5  # drivers hold up to four, and one more may be under exposure
ADAPT_S = 1.5  # for automatic exposure and focus to settle before they are locked
LINUX = sys.platform == "linux"

# Each control's automatic switch, the switch's value for "manual", and the control itself.
CONTROLS = {
    "exposure": (cv2.CAP_PROP_AUTO_EXPOSURE, 1 if LINUX else 0, cv2.CAP_PROP_EXPOSURE),
    "focus": (cv2.CAP_PROP_AUTOFOCUS, 0, cv2.CAP_PROP_FOCUS),
    "white_balance": (cv2.CAP_PROP_AUTO_WB, 0, cv2.CAP_PROP_WB_TEMPERATURE),
}


def _fresh_picture(video: cv2.VideoCapture, name: str, latency_s: float) -> bytes:
    """Waits out the latency, reading all the while, and then empties the queue."""
    until, queued = time.monotonic() + latency_s, QUEUED_FRAMES
    while queued and video.grab():
        queued -= time.monotonic() >= until
    delivered, frame = (False, None) if queued else video.read()
    if not delivered:
        raise CameraError(
            f"The camera at {name} sends no pictures. Check its cable, and that it is not in use."
        )
    return cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, 97])[1].tobytes()


class RtspCamera:
    """Connects for each picture, because a stream that is left unread falls minutes behind."""

    locked: frozenset[str] = frozenset()

    def __init__(self, url: str, timeout_s: float, latency_s: float) -> None:
        self._url, self._name = url, public_name(url)
        self._timeout_s, self._latency_s = timeout_s, latency_s
        within(timeout_s, self._name, lambda: self._connect().release())

    def _connect(self) -> cv2.VideoCapture:
        timeout_ms = round(1000 * self._timeout_s)
        limits = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, timeout_ms, cv2.CAP_PROP_READ_TIMEOUT_MSEC, timeout_ms]
        video = cv2.VideoCapture(self._url, cv2.CAP_FFMPEG, limits)
        if not video.isOpened():
            raise CameraError(
                f"Cannot open the stream at {self._name}. Check its URL, user name and password."
            )
        return video

    def capture(self) -> bytes:
        return within(self._timeout_s, self._name, self._picture)

    def _picture(self) -> bytes:
        video = self._connect()
        try:
            return _fresh_picture(video, self._name, self._latency_s)
        finally:
            video.release()

    def close(self) -> None:
        """Nothing stays open between pictures."""


class DeviceCamera:
    """Stays open. After a failure it opens the device again, with the size and the values that it had."""

    def __init__(
        self,
        source: int | Path,
        values: Mapping[str, float],
        size_px: tuple[int, int] | None,
        lock: bool,
        timeout_s: float,
        latency_s: float,
    ) -> None:
        self.locked: frozenset[str] = frozenset()
        self._source, self._name = source, f"device {source}"
        self._values, self._size_px, self._lock_all = dict(values), size_px, lock
        self._timeout_s, self._latency_s = timeout_s, latency_s
        self._video: cv2.VideoCapture | None = None
        self._in_use = threading.Lock()  # releasing a device during a read crashes OpenCV
        self._closed = False
        try:
            self.capture()
        except CameraError:
            self.close()
            raise

    def capture(self) -> bytes:
        if self._closed:
            raise CameraError(f"The camera at {self._name} has been closed.")
        return within(self._timeout_s, self._name, self._picture)

    def close(self) -> None:
        self._closed = True
        if self._in_use.acquire(blocking=False):  # otherwise the reader releases it, if it ever returns
            self._release()
            self._in_use.release()

    def _release(self) -> None:
        if self._video is not None:
            self._video.release()
            self._video = None

    def _picture(self) -> bytes:
        if not self._in_use.acquire(timeout=self._timeout_s):
            raise TimeoutError
        try:
            if self._video is None:
                self._open()
            return _fresh_picture(self._video, self._name, self._latency_s)
        except CameraError:
            self._release()
            raise
        finally:
            if self._closed:
                self._release()
            self._in_use.release()

    def _open(self) -> None:
        if isinstance(self._source, Path) and not self._source.is_char_device():
            raise CameraError(f"There is no camera at {self._source}. Linux lists them in /dev/v4l/by-id/.")
        backend = {"linux": cv2.CAP_V4L2, "win32": cv2.CAP_DSHOW}.get(sys.platform, cv2.CAP_ANY)
        source = self._source if isinstance(self._source, int) else str(self._source.resolve())
        video = self._video = cv2.VideoCapture(source, backend)
        if not video.isOpened():
            raise CameraError(f"Cannot open the camera at {self._name}. Is it plugged in, and not in use?")
        self._set_size(video)
        _fresh_picture(video, self._name, ADAPT_S if self._lock_all else 0)
        wanted = [control for control in CONTROLS if self._lock_all or control in self._values]
        self.locked = frozenset(control for control in wanted if self._hold(video, control))

    def _set_size(self, video: cv2.VideoCapture) -> None:
        video.set(
            cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG")
        )  # USB 2 is too slow for large raw frames
        sides = cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT
        for side, pixels in zip(sides, self._size_px or (10_000, 10_000), strict=True):
            video.set(side, pixels)  # drivers take the nearest size that they have
        width, height = (round(video.get(side)) for side in sides)
        if self._size_px and tuple(self._size_px) != (width, height):
            raise CameraError(
                f"The camera at {self._name} cannot take {self._size_px[0]} x {self._size_px[1]} pixels. "
                f"The nearest that it offers is {width} x {height}."
            )
        self._size_px = width, height

    def _hold(self, video: cv2.VideoCapture, control: str) -> bool:
        switch, manual, setting = CONTROLS[control]
        value = self._values.get(control, video.get(setting))
        # Only Linux can read the switch back.
        manual_now = video.set(switch, manual) and (not LINUX or video.get(switch) == manual)
        if video.set(setting, value) and manual_now:
            self._values[control] = value
        elif control in self._values:
            raise CameraError(f"The camera at {self._name} does not let its {control} be set to {value:g}.")
        return bool(manual_now)
