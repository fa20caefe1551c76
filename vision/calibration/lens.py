"""The lens, from photos of a ChArUco board."""

import io
from collections.abc import Sequence
from typing import Self

import cv2
import numpy as np
from PIL import Image, ImageDraw
from pydantic import BaseModel, ConfigDict, Field, model_validator

from vision.calibration.errors import CalibrationError
from vision.camera import Lens
from vision.photos import as_grey, as_image

_MIN_PHOTOS = 3
_MIN_CORNERS = 8
_MAX_RESIDUAL = 0.001  # of the photo's diagonal
_SQUARE_PX = 240  # in the printable file
_MARGIN_MM = 12
_MIN_COVERAGE = 0.3


class Board(BaseModel):
    """The default is small, to fit the view of a camera that is focused on beads."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    columns: int = Field(default=11, ge=3, le=30)
    rows: int = Field(default=9, ge=3, le=30)
    square_mm: float = Field(default=6.0, ge=1, le=100)
    marker_mm: float = Field(default=4.5, gt=0)
    dictionary: str = "DICT_4X4_100"

    @model_validator(mode="after")
    def _can_be_drawn(self) -> Self:
        if not 0.3 <= self.marker_mm / self.square_mm <= 0.9:
            raise ValueError("a marker's side must be 30% to 90% of a square's")
        if not self.dictionary.startswith("DICT_") or not hasattr(cv2.aruco, self.dictionary):
            raise ValueError(f"{self.dictionary!r} is not an ArUco dictionary, such as DICT_4X4_100")
        if len(_dictionary(self).bytesList) < self.columns * self.rows // 2:
            raise ValueError(
                f"{self.dictionary} has too few markers for {self.columns} x {self.rows} squares"
            )
        return self


def _dictionary(board: Board) -> cv2.aruco.Dictionary:
    return cv2.aruco.getPredefinedDictionary(getattr(cv2.aruco, board.dictionary))


def _charuco(board: Board) -> cv2.aruco.CharucoBoard:
    return cv2.aruco.CharucoBoard(
        (board.columns, board.rows), board.square_mm, board.marker_mm, _dictionary(board)
    )


def board_image(board: Board) -> np.ndarray:
    return _charuco(board).generateImage((board.columns * _SQUARE_PX, board.rows * _SQUARE_PX))


def board_file(board: Board) -> bytes:
    """A PDF that is true to size when printed at 100%."""
    px_per_mm = _SQUARE_PX / board.square_mm
    margin = round(_MARGIN_MM * px_per_mm)
    page = Image.fromarray(np.pad(board_image(board), margin, constant_values=255) > 127)
    caption = f"{board.columns} x {board.rows} squares of {board.square_mm:g} mm, {board.dictionary}."
    ImageDraw.Draw(page).text(
        (margin, page.height - 0.6 * margin), f"{caption} Print at 100%.", fill=0, font_size=2.2 * px_per_mm
    )
    file = io.BytesIO()
    page.save(file, "PDF", resolution=25.4 * px_per_mm)
    return file.getvalue()


def calibrate_lens(images: Sequence[np.ndarray], board: Board) -> Lens:
    """The board should reach the picture's corners: beyond `coverage` the distortion is extrapolated."""
    greys = [as_grey(as_image(image)) for image in images]
    if len({grey.shape for grey in greys}) > 1:
        raise CalibrationError(
            "The photos of the board differ in size. Take them all with one camera setting."
        )
    sights = [sight for grey in greys if (sight := _find_corners(grey, board))]
    if len(sights) < _MIN_PHOTOS:
        raise CalibrationError(
            f"The board was found in {len(sights)} of {len(greys)} photos, and {_MIN_PHOTOS} are needed. "
            f"Check that it is the {board.columns} x {board.rows} {board.dictionary} board, and in focus."
        )
    size = greys[0].shape[::-1]
    on_board, in_photo = zip(*sights, strict=True)
    residual, matrix, distortion, turns, shifts = cv2.calibrateCamera(on_board, in_photo, size, None, None)
    if not (residual < max(1.0, _MAX_RESIDUAL * np.hypot(*size)) and np.diag(matrix).min() > 0):
        raise CalibrationError(
            f"The board's corners fit no lens (they are {residual:.1f} px off). Glue the board to "
            "something flat, hold it still at several tilts, and keep the focus fixed."
        )
    lens = Lens(
        size_px=size,
        focal_px=(matrix[0, 0], matrix[1, 1]),
        centre_px=(matrix[0, 2], matrix[1, 2]),
        distortion=distortion.ravel().tolist(),
        residual_px=residual,
    )
    rays = [
        cv2.projectPoints(*pose, np.eye(3), None)[0] for pose in zip(on_board, turns, shifts, strict=True)
    ]
    coverage = float(np.linalg.norm(np.concatenate(rays), axis=-1).max()) / lens.known_radius
    if coverage < _MIN_COVERAGE:
        raise CalibrationError(
            "The board is only in the middle of the photos. Add some with it in the corners."
        )
    return lens.model_copy(update={"coverage": coverage})


def _find_corners(grey: np.ndarray, board: Board) -> tuple[np.ndarray, np.ndarray] | None:
    """The corners on the board and in the photo. Markers cannot be read in a mirror, so that is tried too."""
    charuco = _charuco(board)
    for mirrored in (False, True):
        corners, ids, _, _ = cv2.aruco.CharucoDetector(charuco).detectBoard(
            cv2.flip(grey, 1) if mirrored else grey
        )
        if ids is not None and len(ids) >= _MIN_CORNERS and not charuco.checkCharucoCornersCollinear(ids):
            corners = corners.reshape(-1, 2)
            if mirrored:
                corners[:, 0] = grey.shape[1] - 1 - corners[:, 0]
            return charuco.getChessboardCorners()[ids.ravel()], corners
    return None
