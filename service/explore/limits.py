"""Fits an exploration's ranges to a printer, or refuses them."""

import math
from dataclasses import replace

import numpy as np

from service.errors import InputError
from service.explore.space import Space, area_mm2
from service.lab.requests import CampaignRequest, Ranges
from service.lab.standoffs import check_standoff, standoff_limits_mm
from service.printer.profile import Profile
from service.shapes.segments import DEFAULT_WIDTH_MM
from vision import ResolutionError, check_resolution

_SPEED_MM_S = (4.0, 40.0)
_FLOW = (0.25, 3.0)
_STANDOFF = (0.5, 2.5)  # times the printer's own
_FAINTEST_PX = 4  # a thinner bead could be taken for a gap
_RAMP_SHARE = 0.15  # of a line, for speeding up and again for slowing down


def space_for(request: CampaignRequest, profile: Profile) -> Space:
    """Ranges that were given are never changed. The others are cut to what the printer can do."""
    given, width_mm = request.explore or Ranges(), request.width_mm or DEFAULT_WIDTH_MM
    try:
        check_resolution(profile.camera, width_mm)
    except ResolutionError as error:
        raise InputError(str(error)) from error
    standoff_mm = given.standoff_mm or _usual_standoffs_mm(profile)
    for end_mm in standoff_mm:
        check_standoff(profile, end_mm)

    faintest_mm, lowest = _FAINTEST_PX / profile.camera.px_per_mm, np.array(standoff_mm[0])
    least_flow = math.ceil(100 * area_mm2(faintest_mm, lowest) / area_mm2(width_mm, lowest)) / 100
    flow = given.flow or (max(_FLOW[0], least_flow), _FLOW[1])
    if flow[0] < least_flow:
        raise InputError(
            f"At a flow of {flow[0]:g} the bead would be under {_FAINTEST_PX} px wide in the photo. "
            f"Start the range at {least_flow:g}, or move the camera closer."
        )

    space = Space(width_mm, given.speed_mm_s or _SPEED_MM_S, flow, standoff_mm, profile.settings.standoff_mm)
    top_mm_s, cause = _top_speed_mm_s(space, given.line_mm, profile)
    if space.speed_mm_s[1] <= top_mm_s:
        return space
    if given.speed_mm_s:
        raise InputError(f"The speeds may reach {top_mm_s:g} mm/s, not {space.speed_mm_s[1]:g}: {cause}.")
    return replace(space, speed_mm_s=(top_mm_s * _SPEED_MM_S[0] / _SPEED_MM_S[1], top_mm_s))


def _usual_standoffs_mm(profile: Profile) -> tuple[float, float]:
    settings = profile.settings
    lowest_mm, highest_mm = standoff_limits_mm(profile)
    low_mm, high_mm = (round(share * settings.standoff_mm, 3) for share in _STANDOFF)
    return max(low_mm, lowest_mm), min(high_mm, highest_mm)


def _top_speed_mm_s(space: Space, line_mm: float, profile: Profile) -> tuple[float, str]:
    machine = profile.machine
    plunger_ul_s = machine.max_plunger_mm_s * machine.ul_per_mm
    speed_mm_s, cause = min(
        (machine.max_speed_mm_s, "that is the printer's top speed"),
        (
            plunger_ul_s / float(space.area_mm2(space.corners).max()),
            f"at the highest flow and standoff the plunger is then at its {machine.max_plunger_mm_s:g} mm/s",
        ),
        (
            math.sqrt(2 * machine.acceleration_mm_s2 * _RAMP_SHARE * line_mm),
            f"a line of {line_mm:g} mm is too short to reach more",
        ),
    )
    return math.floor(100 * speed_mm_s) / 100, cause
