"""The test line that is printed after a long idle, before anything is learned again."""

import numpy as np

from service.kinds.kind import Trial
from service.lab.job import Job
from service.printer.profile import Profile
from service.shapes import Segments, Shape, Stroke, segment
from service.storage.states import Role
from vision import Scoring

_LENGTH_MM = 40.0
_LEAST_WIDTH = 0.5  # of the target; stiff paste at nominal flow gets there by the line's second half


def check_trial(like: Segments, profile: Profile) -> Trial:
    """A line as wide and as fast as the print that is to follow."""
    width_mm, speed_mm_s = np.median(like.target_mm), np.median(like.speed_mm_s)
    room_mm = profile.area_mm[2] - profile.area_mm[0] - 2 * (profile.settings.cell_margin_mm + width_mm)
    line = Stroke(
        np.array([[0, 0], [min(_LENGTH_MM, room_mm), 0]]), np.array([width_mm]), np.array([speed_mm_s])
    )
    return Trial(Job(segment(Shape("test line", (line,), ())), profile), Role.CHECK)


def flows_freely(scoring: Scoring) -> bool:
    second_half = scoring.segments[len(scoring.segments) // 2 :]
    shares = [part.width_mm / part.target_mm for part in second_half if part.width_mm is not None]
    return bool(shares) and float(np.median(shares)) >= _LEAST_WIDTH
