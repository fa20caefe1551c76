"""A plate is one print: parallel test lines, and a control line that tells a clog from a broken bead."""

from dataclasses import dataclass

import numpy as np

from optimizer.printing import Actions, Floats
from service.explore.lag import Lag
from service.explore.space import SPEED, STANDOFF, Space, area_mm2
from service.lab.job import Job, plunger_of
from service.printer.profile import Profile
from service.shapes import Shape, Stroke, segment
from vision import MIN_BEAD_PX

_CONTROL_WIDTH = 2.5  # standoffs: as far from breaking up as from ploughing
_CONTROL_SPEED_MM_S = 10.0
_ROUNDING = 1.01
# From a line's middle to the edge of its lane. A ploughed pool is nearly twice as wide as a clean bead.
_LANE_WIDTHS, _LANE_MARGIN_MM = 0.9, 1.0
# Of the modelled store, which is least sure at the highest flow and shrinks as the syringe empties.
# Too little retract oozes a drop. Too much draws in air, and the next print starts dry.
_LAST_RETRACT = 0.7


@dataclass(frozen=True)
class Plate:
    job: Job
    actions: Actions
    settings: Floats  # (S, 3) in the order of printing; the first is the control line's


def lay_out(space: Space, tests: Floats, line_mm: float, lag: Lag, profile: Profile) -> Plate:
    """The control line goes first, and takes up whatever the last plate left in the tip. The others go in
    order of rising flow, since pressure that is left over from a lower flow hardly shows."""
    settings = np.vstack([_control(space), tests[np.argsort(space.flow_ul_s(tests), kind="stable")]])
    # The target only tells the camera what to look for.
    thinnest_mm = _ROUNDING * MIN_BEAD_PX / profile.camera.px_per_mm
    targets_mm = np.maximum(space.ideal_width_mm(settings), thinnest_mm)
    lanes_mm = 2 * (_LANE_WIDTHS * targets_mm + _LANE_MARGIN_MM)
    heights_mm = (np.cumsum(lanes_mm) - lanes_mm / 2).round(1)
    strokes = tuple(
        Stroke.through([(0, y), (line_mm, y)], target_mm, speed_mm_s)
        for y, target_mm, speed_mm_s in zip(heights_mm, targets_mm, settings[:, SPEED], strict=True)
    )
    lifts_mm = settings[:, STANDOFF] - profile.settings.standoff_mm
    job = Job(segment(Shape("test lines", strokes)), profile, lifts_mm)
    return Plate(job, _actions(space, settings, job, lag), settings)


def _control(space: Space) -> Floats:
    standoff_mm = np.array(space.own_standoff_mm)
    wanted_mm2 = area_mm2(_CONTROL_WIDTH * standoff_mm, standoff_mm)
    # No faster than the test lines, in travel or in flow, which are known to be within the printer's limits.
    speed_mm_s = min(
        _CONTROL_SPEED_MM_S, space.speed_mm_s[1], space.flow_ul_s(space.corners).max() / wanted_mm2
    )
    return np.array([speed_mm_s, wanted_mm2 / area_mm2(space.width_mm, standoff_mm), standoff_mm])


def _actions(space: Space, settings: Floats, job: Job, lag: Lag) -> Actions:
    """Steady flow, after a prime that builds that flow's pressure. The retract undoes it."""
    path, most_ul = job.path, plunger_of(job.profile.machine).max_prime_ul
    retracts_ul = np.minimum(lag.stored_ul(space.flow_ul_s(settings)), most_ul)
    primes_ul = retracts_ul.copy()
    retracts_ul[-1] *= _LAST_RETRACT
    primes_ul[0] -= lag.after(lag.after_purge(path), 0, path.travel_s[0])
    return Actions(
        volume_ul=space.area_mm2(settings)[path.stroke] * path.length_mm,
        prime_ul=primes_ul.clip(-most_ul, most_ul),
        dwell_s=np.zeros(len(settings)),
        retract_ul=retracts_ul,
    )
