"""The usual way to measure a bead with scikit-image: a profile for each segment, cut at half height.

It is told where the print lies, and it reads the green channel in place, so it pays for neither a search
nor a conversion to grey.
"""

import numpy as np
from skimage.measure import profile_line

from vision import Track, View
from vision.appearance import profile_grid
from vision.sampling import lines_per_station
from vision.scene import Pose
from vision.stations import SPACING_MM


def profile_line_widths(view: View, track: Track, pose: Pose) -> np.ndarray:
    """In mm. Each profile is as long as beadloop's, and averages as many lines along the segment."""
    pitch_mm, half = profile_grid(view.camera.px_per_mm, track.target_mm.max())
    start, end = pose.place(track.start_mm), pose.place(track.end_mm)
    length_mm = np.hypot(*(end - start).T)
    across = (end - start)[:, ::-1] * (-1, 1) * (half * pitch_mm / length_mm)[:, None]
    sources, targets = (view.to_px((start + end) / 2 + side * across)[:, ::-1] for side in (-1, 1))
    lines = np.rint(length_mm / SPACING_MM).astype(int) * lines_per_station(SPACING_MM, pitch_mm)
    green, widths = view.image[..., 1], []
    for source, target, count in zip(sources, targets, lines.tolist(), strict=True):
        profile = profile_line(green, source, target, linewidth=count, order=1)
        widths.append(_half_height_width(profile) * 2 * half * pitch_mm / (len(profile) - 1))
    return np.array(widths)


def _half_height_width(profile: np.ndarray) -> float:
    middle = len(profile) // 2
    bed = np.median(profile)
    level = (profile - bed) / (profile[middle - 1 : middle + 2].mean() - bed + 1e-9)
    width = 0.0
    for outwards in (level[middle:], level[middle::-1]):
        past = int(np.argmax(outwards < 0.5))
        if past:
            width += past - (0.5 - outwards[past]) / (outwards[past - 1] - outwards[past])
    return width
