"""Cameras that serve snapshots or an MJPEG stream."""

import io
import time
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from email.message import Message

import httpx
from PIL import Image, UnidentifiedImageError

from drivers.cameras.base import CameraError, public_name, within

LARGEST_PICTURE_BYTES = 128 * 2**20
MOST_REQUESTS = 8  # for one picture, counting redirects and sign-ins
POLL_S = 0.04
HEADERS = {"Cache-Control": "no-cache, no-store", "Pragma": "no-cache", "Accept-Encoding": "identity"}


class HttpCamera:
    locked: frozenset[str] = frozenset()

    def __init__(self, url: str, timeout_s: float, latency_s: float) -> None:
        self._name = public_name(url)
        self._timeout_s, self._latency_s = timeout_s, latency_s
        try:
            parsed = httpx.URL(url)
        except httpx.InvalidURL:
            raise CameraError(f"The URL of the camera at {self._name} is not valid.") from None
        self._credentials = parsed.username, parsed.password
        self._url = parsed.copy_with(userinfo=b"")
        self._client = httpx.Client(trust_env=False, timeout=timeout_s, headers=HEADERS)
        self._seen_live = False
        try:
            within(timeout_s, self._name, self._first_picture)
        except CameraError:
            self.close()
            raise

    def capture(self) -> bytes:
        if self._client.is_closed:
            raise CameraError(f"The camera at {self._name} has been closed.")
        return within(self._timeout_s, self._name, self._fresh_picture)

    def close(self) -> None:
        self._client.close()

    def _first_picture(self) -> bytes:
        with closing(self._frames()) as frames:
            return self._checked(next(frames))

    def _fresh_picture(self) -> bytes:
        """A server's first answer may be its last frame, and the next may already have been under
        exposure. Only the picture after two changes is surely new."""
        began = changed = time.monotonic()
        changes, last = -1, None
        with closing(self._frames()) as frames:
            while True:
                asked = time.monotonic()
                frame = next(frames)
                if frame != last:
                    changes, last, changed = changes + 1, frame, time.monotonic()
                    if changes >= 2 and asked - began >= self._latency_s:
                        self._seen_live = True
                        return self._checked(frame)
                elif asked - changed > 0.45 * self._timeout_s:
                    # A sensor's noise never repeats, but a renderer may have none.
                    if self._seen_live:
                        raise CameraError(f"The camera at {self._name} is frozen on one picture. Restart it.")
                    return self._checked(frame)

    def _checked(self, frame: bytes) -> bytes:
        try:
            Image.open(io.BytesIO(frame), formats=("JPEG", "PNG", "TIFF", "WEBP", "BMP"))
        except Image.DecompressionBombError:
            raise CameraError(f"The camera at {self._name} sent a picture with too many pixels.") from None
        except UnidentifiedImageError, OSError:
            raise CameraError(
                f"The camera at {self._name} sent something that is not a picture. "
                "Use the URL of its snapshot or its stream, not of its web page."
            ) from None
        return frame

    def _frames(self) -> Generator[bytes]:
        """Each call connects anew, so that no old frames wait in a socket's buffer."""
        deadline = time.monotonic() + self._timeout_s
        try:
            while True:
                with closing(self._response()) as response:
                    kind = Message()
                    kind["content-type"] = response.headers.get("content-type", "")
                    boundary = kind.get_boundary("").lstrip("-").encode()
                    yield from self._parts(response.iter_raw(), boundary, deadline)
                time.sleep(max(POLL_S, self._latency_s / 2))
                if time.monotonic() > deadline:
                    raise TimeoutError
        except httpx.TimeoutException:
            raise TimeoutError from None
        except httpx.ConnectError as error:
            raise CameraError(f"Cannot reach the camera at {self._name}: {error}.") from None
        except (httpx.HTTPError, httpx.InvalidURL) as error:  # their text may quote the URL
            raise CameraError(f"The camera at {self._name} broke off ({type(error).__name__}).") from None

    def _parts(self, chunks: Iterable[bytes], boundary: bytes, deadline: float) -> Iterator[bytes]:
        """The whole body, or each part of a stream. Cameras disagree on the dashes around a boundary."""
        buffer, marker = bytearray(), b"--" + boundary
        for chunk in chunks:
            searched = max(len(buffer) - len(marker), 0)
            buffer += chunk
            if time.monotonic() > deadline:
                raise TimeoutError
            if len(buffer) > LARGEST_PICTURE_BYTES:
                limit = LARGEST_PICTURE_BYTES // 2**20
                raise CameraError(f"The camera at {self._name} sent a picture of over {limit} MB.")
            while boundary and (end := buffer.find(marker, searched)) >= 0:
                if body := buffer[:end].partition(b"\r\n\r\n")[2].rstrip(b"-\r\n"):
                    yield bytes(body)
                del buffer[: end + len(marker)]
                searched = 0
        if not boundary:
            yield bytes(buffer)

    def _response(self) -> httpx.Response:
        """Follows redirects and challenges itself, because httpx would read their bodies without limit."""
        request = self._client.build_request("GET", self._url)
        for _ in range(MOST_REQUESTS):
            response = self._client.send(request, stream=True)
            if response.is_success:
                return response
            response.close()
            if response.next_request:
                request = self._client.build_request("GET", response.next_request.url)
            elif response.status_code == 401:
                request = self._signed(request, response)
            else:
                status = f"{response.status_code} {httpx.codes.get_reason_phrase(response.status_code)}"
                raise CameraError(f"The camera at {self._name} answered {status}. Check its URL.")
        raise CameraError(f"The camera at {self._name} redirects without end.")

    def _signed(self, request: httpx.Request, challenge: httpx.Response) -> httpx.Request:
        if "authorization" in request.headers:
            raise CameraError(f"The camera at {self._name} refused the user name and password.")
        if not any(self._credentials) or request.url.host != self._url.host:
            raise CameraError(
                f"The camera at {public_name(str(request.url))} asks for a user name and password. "
                "Put them in its URL, as in http://user:password@host/snapshot."
            )
        offers = challenge.headers.get_list("www-authenticate")
        if not any(offer.lower().startswith("digest ") for offer in offers):
            return next(httpx.BasicAuth(*self._credentials).auth_flow(request))
        flow = httpx.DigestAuth(*self._credentials).auth_flow(request)
        next(flow)
        try:
            return flow.send(challenge)
        except KeyError, ValueError, NotImplementedError:
            raise CameraError(f"The camera at {self._name} asks for an unknown kind of sign-in.") from None
