"""The printed marks, and the search for them in a photo of unknown scale, turn and handedness."""

from dataclasses import dataclass

import cv2
import numpy as np

from vision.calibration.errors import CalibrationError
from vision.camera import project
from vision.scene import Track
from vision.stations import Stations, place_stations, spread

# Long straight lines, because a late start or a blob does not move a line's middle. No turn or mirror image
# of the figure covers much more than half of it.
_PATTERN = (
    ((0.0, 0.0), (0.0, 1.0), (1.0, 1.0), (0.85, 0.62), (0.3, 0.72)),
    ((0.22, 0.45), (0.72, 0.0), (1.0, 0.0), (1.0, 0.38), (0.68, 0.38)),
)
_SCALES = np.geomspace(1 / 2.3, 2.3, 19)
_TURNS = np.radians(np.arange(0, 360, 6))
_COARSE_CELLS, _FINE_CELLS = 28, 96  # across the marks
_SHORTLIST = 40


def mark_pattern(size_mm: float) -> list[np.ndarray]:
    """Polylines that fill the square from (0, 0) to (size, size). The larger, the better the fit."""
    if not 5 <= size_mm <= 1000:
        raise CalibrationError(f"The marks must be 5 to 1000 mm in size, not {size_mm:g}.")
    return [size_mm * np.array(stroke) for stroke in _PATTERN]


@dataclass(frozen=True, eq=False)
class Match:
    homography: np.ndarray  # from the marks' mm to pixels
    cover: float  # the fraction of the marks that lies on a line
    fit: float  # the same, counting less what is off the line's middle


def find_marks(picture: np.ndarray, marks: Track, rough_px_per_mm: float) -> list[Match]:
    """The places where the marks might be, best first. `picture` is float32 colour, free of distortion."""
    stations = place_stations(marks)
    stations = stations[spread(len(stations), 160)]
    size_mm = float(np.ptp(np.reshape(marks.bounds_mm, (2, 2)), axis=0).max())
    few_mm = stations.point_mm[spread(len(stations), 48)] - marks.centre_mm
    centring = np.array([[1, 0, -marks.centre_mm[0]], [0, 1, -marks.centre_mm[1]], [0, 0, 1]])
    pyramid = [picture]
    while min(pyramid[-1].shape[:2]) > 64:
        pyramid.append(cv2.resize(pyramid[-1], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))

    guesses = []
    for size_px in rough_px_per_mm * size_mm * _SCALES:
        if not max(picture.shape) / 16 < size_px < 1.3 * min(picture.shape[:2]):
            continue
        lines, to_px = _line_map(pyramid, size_px / _COARSE_CELLS, 5)
        for votes, placing in _best_placings(lines, few_mm * _COARSE_CELLS / size_mm):
            zoom = np.diag([_COARSE_CELLS / size_mm, _COARSE_CELLS / size_mm, 1])
            guesses.append((votes, size_px, to_px @ placing @ zoom @ centring))
    guesses = sorted(guesses, key=lambda guess: -guess[0])[:_SHORTLIST]
    fine = {
        size_px: _line_map(pyramid, size_px / _FINE_CELLS, 21) for size_px in {guess[1] for guess in guesses}
    }
    matches = [_snap(homography, stations, size_mm, *fine[size_px]) for _, size_px, homography in guesses]
    return sorted(matches, key=lambda match: -match.fit)


def _line_map(pyramid: list[np.ndarray], cell_px: float, window: int) -> tuple[np.ndarray, np.ndarray]:
    """How much each cell stands out from those around it, and the matrix from cells to pixels."""
    height, width = pyramid[0].shape[:2]
    size = (max(round(width / cell_px), 2), max(round(height / cell_px), 2))
    level = int(np.clip(np.log2(cell_px) - 1, 0, len(pyramid) - 1))
    small = cv2.resize(pyramid[level], size, interpolation=cv2.INTER_AREA)
    around = cv2.medianBlur(np.clip(small / 2 + 64, 0, 255).astype(np.uint8), window) * 2.0 - 127
    x, y = width / size[0], height / size[1]
    standing_out = np.linalg.norm(small - around, axis=2).astype(np.float32)
    return standing_out, np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])


def _best_placings(lines: np.ndarray, points: np.ndarray) -> list[tuple[float, np.ndarray]]:
    """For each turn and handedness, the shift that puts the points on the most line."""
    lines = np.sqrt(lines)
    lines = cv2.GaussianBlur(lines, (0, 0), 0.9) - cv2.blur(lines, (9, 9))  # clutter as such earns nothing
    height, width = lines.shape
    padded = np.pad(lines, _COARSE_CELLS)
    placings = []
    for hand in (1, -1):
        for turn in _TURNS:
            linear = np.array([[np.cos(turn), -hand * np.sin(turn)], [np.sin(turn), hand * np.cos(turn)]])
            votes = np.zeros_like(lines)
            for x, y in (np.rint(points @ linear.T).astype(int) + _COARSE_CELLS).tolist():
                votes += padded[y : y + height, x : x + width]
            _, most, _, place = cv2.minMaxLoc(votes)
            placings.append((most, np.vstack([np.column_stack([linear, place]), [0, 0, 1]])))
    return placings


def _snap(
    homography: np.ndarray, stations: Stations, size_mm: float, lines: np.ndarray, to_px: np.ndarray
) -> Match:
    """Pulls a rough placing onto the nearest lines, reaching less far each time."""
    soft, cell_mm = cv2.GaussianBlur(lines, (0, 0), 1.2), size_mm / _FINE_CELLS

    def across(homography: np.ndarray, offsets_mm: np.ndarray) -> np.ndarray:
        points = stations.point_mm[:, None] + stations.normal[:, None] * offsets_mm[:, None]
        cells = project(np.linalg.inv(to_px) @ homography, points).reshape(points.shape)
        return cv2.remap(soft, cells.astype(np.float32), None, cv2.INTER_LINEAR)

    def middles(homography: np.ndarray, reach: int) -> tuple[np.ndarray, np.ndarray]:
        offsets_mm = np.linspace(-reach, reach, 4 * reach + 1) * cell_mm
        profiles = across(homography, offsets_mm)
        peak = profiles.max(axis=1)
        crest = np.maximum(profiles - 0.7 * peak[:, None], 1e-9)
        weight = np.minimum(np.ptp(profiles, axis=1) / (np.quantile(peak, 0.6) + 1e-6), 1) ** 2
        return crest @ offsets_mm / crest.sum(axis=1), weight

    for reach, stiffness in ((9, 30.0), (7, 3.0), (6, 0.3), (5, 0.03), (5, 0.01), (5, 0.01)):
        middle_mm, weight = middles(homography, reach)
        found_mm = stations.point_mm + stations.normal * middle_mm[:, None]
        change = fit_to_lines(
            stations.point_mm, stations.normal, found_mm, weight, reach * cell_mm / 5, stiffness
        )
        homography = homography @ change
    left, middle, right = across(homography, np.array([-8, 0, 8]) * cell_mm).T
    ridge = middle - np.maximum(left, right)
    faintest = max(0.25 * np.quantile(ridge, 0.75), 1.5 * np.median(np.minimum(left, right)), 1.0)
    on_line, centred = ridge > faintest, 1 / (1 + (2 * middles(homography, 6)[0] / cell_mm) ** 2)
    return Match(homography, float(on_line.mean()), float(np.mean(on_line * centred)))


def fit_to_lines(
    points: np.ndarray,
    normals: np.ndarray,
    found: np.ndarray,
    weight: np.ndarray,
    tolerance: float,
    stiffness: float,
) -> np.ndarray:
    """The small homography that moves each point onto its line. `stiffness` resists perspective."""
    centre, radius = points.mean(axis=0), float(np.ptp(points, axis=0).max()) / 2
    unit = np.array([[1, 0, -centre[0]], [0, 1, -centre[1]], [0, 0, radius]]) / radius
    p, q = np.column_stack([(points - centre) / radius, np.ones(len(points))]), (found - centre) / radius
    line = np.column_stack([normals, -(normals * q).sum(axis=1)])
    design, miss = (line[:, :, None] * p[:, None]).reshape(-1, 9)[:, :8], -(line * p).sum(axis=1)
    trust = weight
    for _ in range(5):
        weighted = design.T * trust
        change = np.linalg.solve(weighted @ design + np.diag([1e-3] * 6 + [stiffness] * 2), weighted @ miss)
        trust = weight / (1 + ((miss - design @ change) * radius / tolerance) ** 2)
    return np.linalg.inv(unit) @ (np.eye(3) + np.append(change, 0).reshape(3, 3)) @ unit
