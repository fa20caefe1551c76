"""Finds a camera's lens distortion, its view of the bed and its bias, from photos."""

from vision.calibration.bed import BedFit, calibrate_bed, measure_bias
from vision.calibration.errors import CalibrationError
from vision.calibration.lens import Board, board_file, calibrate_lens
from vision.calibration.marks import mark_pattern
from vision.camera import Lens

__all__ = [
    "BedFit",
    "Board",
    "CalibrationError",
    "Lens",
    "board_file",
    "calibrate_bed",
    "calibrate_lens",
    "mark_pattern",
    "measure_bias",
]
