"""Photos of the ChArUco board through the simulated camera's lens."""

from dataclasses import replace

import cv2
import numpy as np

from drivers.sim.optics import Optics
from vision.calibration.lens import Board, board_image

# The board's tilt, its turn, and its shift from the picture's centre in mm
TILTED = (
    ((20, 0), 0, (0, 0)),
    ((-20, 10), 40, (6, 4)),
    ((0, 22), 90, (-6, 4)),
    ((12, -20), 200, (6, -4)),
    ((-15, -15), 290, (-6, -4)),
)


def board_photo(camera, tilt_deg, turn_deg, shift_mm):
    board = Board()
    picture = cv2.resize(board_image(board), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    px_per_mm = picture.shape[1] / (board.columns * board.square_mm)
    seen_mm = Optics(replace(camera, perspective_deg=tilt_deg, rotation_deg=turn_deg)).points_mm - shift_mm
    places = seen_mm * (px_per_mm, -px_per_mm) + np.divide(picture.shape[::-1], 2)
    soft = cv2.GaussianBlur(picture, (0, 0), 1.2)
    photo = cv2.remap(soft, places.astype(np.float32), None, cv2.INTER_LINEAR, borderValue=255)
    return cv2.imencode(".jpg", cv2.convertScaleAbs(photo, alpha=0.7, beta=30))[1].tobytes()
