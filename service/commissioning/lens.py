"""The lens, from photos of the ChArUco board. This needs no worker."""

from collections.abc import Iterable

import numpy as np

from service.commissioning.calibrations import CalibrationView, calibration_view, store_step
from service.commissioning.findings import board_option
from service.errors import InputError
from service.lab.lab import Lab
from service.lab.printers import stored_profile
from vision import PhotoError, decode_photo
from vision.calibration import Board, CalibrationError, calibrate_lens
from vision.photos import as_grey

MAX_PHOTOS = 40
_MAX_PIXELS = 500_000_000  # of all the photos together


def calibrate_lens_of(
    lab: Lab, name: str, photos: Iterable[tuple[str, bytes]], board: Board, actor: str
) -> CalibrationView:
    """Each photo comes with a name for messages."""
    images = _decoded(photos)
    try:
        lens = calibrate_lens(images, board)
    except CalibrationError as error:
        with lab.db.read() as session:
            option = board_option(stored_profile(lab, session, name), board)
        hint = option and f" So close a camera needs a finer board: give `board` and `lens`{option}."
        raise InputError(f"{error}{hint}") from error
    with lab.db.write() as session:
        size_px = stored_profile(lab, session, name).detected.size_px
        if size_px and size_px != lens.size_px:
            raise InputError(
                "The photos are {} x {} px, and the camera of {} gives {} x {}, so their lens (focal length "
                "{:.1f} x {:.1f} px) was not stored. Take them with that camera, as it is set now.".format(
                    *lens.size_px, name, *size_px, *lens.focal_px
                )
            )
        report = {"photos": len(images), "residual_px": lens.residual_px, "coverage": lens.coverage}
        store_step(session, name, "lens", actor, report, lens=lens)
    return calibration_view(lab, name)


def _decoded(photos: Iterable[tuple[str, bytes]]) -> list[np.ndarray]:
    images: list[np.ndarray] = []
    titles: dict[int, str] = {}
    for title, data in photos:
        if twin := titles.get(hash(data)):
            raise InputError(f"{title} is the same picture as {twin}. Move the board between photos.")
        titles[hash(data)] = title
        try:
            images.append(as_grey(decode_photo(data)))
        except PhotoError as error:
            raise InputError(f"{title}: {error}") from error
        if len(images) > MAX_PHOTOS or sum(image.size for image in images) > _MAX_PIXELS:
            raise InputError(
                f"Give at most {MAX_PHOTOS} photos, of {_MAX_PIXELS // 10**6} megapixels together."
            )
    return images
