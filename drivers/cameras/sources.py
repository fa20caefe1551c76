"""Picks the kind of camera that a source names."""

import math
from pathlib import Path
from urllib.parse import urlsplit

from drivers.cameras.base import Camera, CameraError
lazy from drivers.cameras.http import HttpCamera
lazy from drivers.cameras.video import DeviceCamera, RtspCamera

LATENCY_S = 0.25
RTSP_LATENCY_S = 1.0  # video encoders hold frames back
V4L = Path("/dev/v4l")


def open_camera(
    source: str | int,
    *,
    exposure: float | None = None,
    focus: float | None = None,
    size_px: tuple[int, int] | None = None,
    lock: bool = True,
    timeout_s: float = 10,
    latency_s: float | None = None,
) -> Camera:
    """Opens a device index, a device path, or an http, https, rtsp or rtsps URL, and checks that it answers.

    `exposure` and `focus` are in the device's own units; with `lock`, those not given are held where the
    device's automatic control left them. `size_px` defaults to the device's largest. `latency_s` is the
    longest that a frame takes from the sensor to the point where it is read.
    """
    if not (0 < timeout_s < math.inf and 0 <= (latency_s or 0) < timeout_s):
        raise CameraError("A camera's timeout_s must be above 0, and its latency_s from 0 to below that.")
    text = str(source).strip()
    scheme = _scheme(text)
    if latency_s is None:
        latency_s = RTSP_LATENCY_S if scheme.startswith("rtsp") else LATENCY_S
    if scheme and any(setting is not None for setting in (exposure, focus, size_px)):
        raise CameraError("A network camera's exposure, focus and size are set on the camera or its server.")

    if scheme.startswith("http"):
        return HttpCamera(text, timeout_s, latency_s)
    if scheme:
        return RtspCamera(text, timeout_s, latency_s)
    values = {name: value for name, value in (("exposure", exposure), ("focus", focus)) if value is not None}
    return DeviceCamera(
        int(text) if text.isdecimal() else Path(text), values, size_px, lock, timeout_s, latency_s
    )


def list_cameras() -> list[str]:
    """The paths that Linux keeps for each camera across restarts. Other systems have only numbers."""
    # A camera's further nodes carry metadata. Two of one model may share an id, but never a socket.
    return [str(path) for kind in ("by-id", "by-path") for path in sorted(V4L.glob(f"{kind}/*-index0"))]


def _scheme(source: str) -> str:
    """Empty for a device. A source that cannot be read is never quoted, as any part may be a password."""
    if source.startswith("/") or (source.isdecimal() and len(source) < 5):
        return ""
    try:
        parts = urlsplit(source)
        # An @ after the host means that a /, ? or # in the password has cut the URL in the wrong place.
        cut = "@" in parts.path + parts.fragment + parts.query.partition("=")[0] and ":" in parts.netloc
        if (
            parts.scheme in ("http", "https", "rtsp", "rtsps")
            and parts.hostname
            and parts.port != 0
            and not cut
        ):
            return parts.scheme
    except ValueError:
        pass
    raise CameraError(
        "A camera's source is a device number, a path such as /dev/video0, or a URL that starts with "
        "http://, https:// or rtsp://. In a password, write / ? # and @ as %2F %3F %23 and %40."
    )
