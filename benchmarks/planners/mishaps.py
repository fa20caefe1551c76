"""What can go wrong in a campaign, as steps of a trial."""

from dataclasses import replace

import numpy as np

from drivers.sim import Paste
from optimizer.printing import Floats, nominal_actions
from service.shapes import Shape
from service.study import SimulatedLab, Step

BUBBLE_UL = 3.0  # the largest that the simulated pastes hold


def bubble(shape: Shape) -> Step:
    """It leaves the tip half-way through the shape."""

    def before(lab: SimulatedLab) -> None:
        path = lab.job.path
        lab.rig.force_bubble(path.purge.volume_ul + nominal_actions(path).volume_ul.sum() / 2, BUBBLE_UL)

    return Step(shape, before=before)


def wild_segment(shape: Shape) -> Step:
    """One segment is read three times too wide."""

    def misread(width_mm: Floats) -> Floats:
        return np.where(np.arange(len(width_mm)) == len(width_mm) // 2, 3 * width_mm, width_mm)

    return Step(shape, misread=misread)


def wrong_scale(shape: Shape) -> Step:
    """The whole photo is read 30% too wide."""
    return Step(shape, misread=lambda width_mm: 1.3 * width_mm)


def changed(paste: Paste) -> Paste:
    """A stiff paste becomes three times thinner, and a thin one three times stiffer."""
    factor = 3.0 if paste.lag_s < 0.7 else 1 / 3
    return replace(paste, lag_s=factor * paste.lag_s, dead_time_s=factor**0.5 * paste.dead_time_s)


def swap(shape: Shape, paste: Paste) -> Step:
    """The syringe holds this paste from now on, and the planner is not told."""
    return Step(shape, before=lambda lab: lab.rig.load(paste))
