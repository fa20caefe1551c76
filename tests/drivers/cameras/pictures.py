"""Pictures that show the time at which they were taken."""

import time

import cv2
import numpy as np

BITS = 40


def clock_frame():
    bits = (int(1000 * time.monotonic()) >> np.arange(BITS)) & 1
    return np.tile(np.repeat(255 * bits, 8).astype(np.uint8), (32, 1))


def clock_jpeg():
    return cv2.imencode(".jpg", clock_frame())[1].tobytes()


def taken_at(encoded):
    bits = cv2.imdecode(np.frombuffer(encoded, np.uint8), cv2.IMREAD_GRAYSCALE)[16, 4::8] > 127
    return int((bits.astype(np.int64) << np.arange(BITS)).sum()) / 1000


def assert_fresh(camera):
    began = time.monotonic()
    assert began - 0.001 <= taken_at(camera.capture()) <= time.monotonic()
