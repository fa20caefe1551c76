"""Prints whose every width is known."""

from dataclasses import replace

import numpy as np

from benchmarks.photos.prints import Print, lay, shape
from benchmarks.photos.render import Conditions, render
from vision import CameraModel, score
from vision.scene import Pose

PLAIN = Conditions()


def even(width_mm):
    return lambda along: np.full_like(along, width_mm)


def printed(track=None, widths=None, conditions=PLAIN, shift_mm=(0, 0), turn_deg=0, others=(), px_per_mm=16):
    """`others` are tracks of other prints, 0.8 mm wide, which are in the empty photo too."""
    track = track or shape("line")
    pose = Pose(track.centre_mm, np.array(shift_mm, float), np.radians(turn_deg))
    beads, true_mm = lay(track, widths or even(0.8), pose)
    earlier = tuple(bead for other in others for bead in lay(other, even(0.8))[0])
    size_mm = np.ptp(np.reshape(track.bounds_mm, (2, 2)), axis=0) + 14
    camera = CameraModel.ideal(px_per_mm, tuple((size_mm * px_per_mm).astype(int).tolist()), track.centre_mm)
    return Print(render(beads, camera, conditions, earlier=earlier), track, true_mm, pose)


def scored(photo, with_empty=False, **changes):
    view = replace(photo.view, **({} if with_empty else {"empty": None}), **changes)
    return score([view], photo.track)


def statuses(scoring):
    return [segment.status for segment in scoring.segments]
