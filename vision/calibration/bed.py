"""The camera's view of the bed, from printed marks, and its bias, from a line of known width."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from pydantic import BaseModel, ConfigDict

from vision.calibration.errors import CalibrationError
from vision.calibration.marks import Match, find_marks, fit_to_lines
from vision.camera import CameraModel, Lens, project
from vision.photos import as_image
from vision.scene import Pose, Track, View
from vision.scoring import score

_MIN_COVER = 0.65
_MAX_RESIDUAL_MM = 0.1
_MAX_BIAS = 0.3  # of the known width
_NOT_FOUND = (
    "The marks were not found in the photo. Check that they were printed whole and are in view and in focus, "
    "and that px_per_mm is right to within a factor of 2."
)


class BedFit(BaseModel):
    model_config = ConfigDict(frozen=True)

    camera: CameraModel
    residual_mm: float  # the RMS distance of the marks' middle lines from where the camera model puts them


def calibrate_bed(
    image: np.ndarray,
    empty: np.ndarray | None,
    marks_mm: Sequence[np.ndarray],
    anchor_mm: tuple[float, float],
    lens: Lens | None,
    rough_px_per_mm: float,
    *,
    width_mm: float = 0.8,
) -> BedFit:
    """Finds the marks, polylines in bed coordinates about `width_mm` wide, anywhere in the view."""
    size = as_image(image).shape[1::-1]
    if lens and lens.size_px != size:
        raise CalibrationError(
            "The lens was calibrated at {} x {} px, but the photo is {} x {} px.".format(*lens.size_px, *size)
        )
    view = View(image, CameraModel.ideal(rough_px_per_mm, size), empty=empty)
    marks = Track.from_polylines([np.subtract(line, anchor_mm) for line in marks_mm], width_mm, step_mm=1.0)
    matches = find_marks(_new_ink(view, lens), marks, rough_px_per_mm)
    if not matches or matches[0].cover < _MIN_COVER:
        raise CalibrationError(_NOT_FOUND)
    if any(_is_rival(match, matches[0], marks) for match in matches[1:]):
        raise CalibrationError("The marks fit the photo in two ways. Clear the bed and print them again.")

    homography = matches[0].homography
    for _ in range(3):
        camera = CameraModel(size_px=size, homography=(homography / homography[2, 2]).tolist(), lens=lens)
        points, normals, found = _middle_lines(replace(view, camera=camera), marks)
        change = fit_to_lines(points, normals, found, np.ones(len(points)), 0.05 * width_mm, 1e-3)
        homography = homography @ change
    residual_mm = float(np.sqrt(np.mean(((found - project(change, points)) * normals).sum(axis=1) ** 2)))
    if residual_mm > _MAX_RESIDUAL_MM:
        raise CalibrationError(
            f"The marks lie {residual_mm:.2f} mm from any flat view of them. Calibrate the lens first, "
            "and check that the tip is not dragging the bead."
        )
    camera = CameraModel(size_px=size, homography=(homography / homography[2, 2]).tolist(), lens=lens)
    return BedFit(camera=camera, residual_mm=residual_mm)


def _new_ink(view: View, lens: Lens | None) -> np.ndarray:
    """The photo without its distortion, and without what was on the bed before."""
    picture = view.image.astype(np.float32)
    if view.empty is not None:
        gain = (np.median(view.image[::8, ::8]) + 2) / (np.median(view.empty[::8, ::8]) + 2)
        picture += 128 - np.float32(gain) * view.empty
    if lens is None:
        return picture
    straight = CameraModel(size_px=lens.size_px, homography=((1, 0, 0), (0, 1, 0), (0, 0, 1)), lens=lens)
    maps = straight.pixel_maps(np.eye(3), lens.size_px)
    return cv2.remap(picture, *maps, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _is_rival(other: Match, best: Match, marks: Track) -> bool:
    here, there = project(best.homography, marks.start_mm), project(other.homography, marks.start_mm)
    elsewhere = np.median(np.hypot(*(here - there).T)) > 0.2 * np.ptp(here, axis=0).max()
    return bool(elsewhere and other.fit > 0.85 * best.fit)


def _middle_lines(view: View, marks: Track) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The middles and normals of the segments that have ink, and where the view shows those middles."""
    scoring = score([view], marks, search_mm=0.5)
    offset_mm = np.array([segment.offset_mm for segment in scoring.segments], float)
    inked = np.isfinite(offset_mm)
    if inked.mean() < 0.7 * _MIN_COVER:
        raise CalibrationError(_NOT_FOUND)
    step = (marks.end_mm - marks.start_mm)[inked]
    normals = step[:, ::-1] * (-1, 1) / np.hypot(*step.T)[:, None]
    points = marks.start_mm[inked] + step / 2
    pose = Pose(marks.centre_mm, np.array(scoring.shift_mm), np.radians(scoring.rotation_deg))
    return points, normals, pose.place(points + normals * offset_mm[inked, None])


def measure_bias(view: View, track: Track, known_width_mm: float) -> CameraModel:
    """The view's camera, corrected so that the line along `track` reads as `known_width_mm`."""
    if not 0 < known_width_mm < np.inf:
        raise CalibrationError(f"The line's width must be a positive number of mm, not {known_width_mm}.")
    unbiased = view.camera.model_copy(update={"width_bias_mm": 0.0})
    line = replace(track, target_mm=np.full(len(track.target_mm), known_width_mm))
    segments = score([replace(view, camera=unbiased)], line).segments
    errors = [s.error_mm for s in segments if s.error_mm is not None and s.status == "ok"]
    if len(errors) < len(segments) / 2:
        raise CalibrationError(
            "Less than half of the line was found. Check that it is in view, whole and even."
        )
    bias_mm = float(np.median(errors))
    if abs(bias_mm) > _MAX_BIAS * known_width_mm:
        raise CalibrationError(
            f"The line reads {known_width_mm + bias_mm:.2f} mm, too far from {known_width_mm:g} mm to be the "
            "camera's bias. Check that width, and calibrate the bed first."
        )
    return unbiased.model_copy(update={"width_bias_mm": bias_mm})
