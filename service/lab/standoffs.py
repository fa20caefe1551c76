"""Printing at another standoff than the one in the printer's settings."""

import math
from dataclasses import replace

from drivers.gcode.machine import CLEARANCE_MM
from service.errors import InputError
from service.printer.profile import Profile

LEAST_STANDOFF_MM = 0.05  # zeroing by hand is no better than this


def standoff_limits_mm(profile: Profile) -> tuple[float, float]:
    """The standoffs that keep the tip above its lowest Z and below its travels, all over the print area."""
    settings, machine = profile.settings, profile.machine
    x0, y0, x1, y1 = profile.area_mm
    dip_mm = min(machine.bed_z_mm(x, y) for x in (x0, x1) for y in (y0, y1))
    lowest_mm = max(machine.min_z_mm - dip_mm - settings.substrate_z_mm, LEAST_STANDOFF_MM)
    highest_mm = machine.travel_z_mm - CLEARANCE_MM - settings.substrate_z_mm
    return math.ceil(round(1000 * lowest_mm, 3)) / 1000, math.floor(round(1000 * highest_mm, 3)) / 1000


def check_standoff(profile: Profile, standoff_mm: float) -> None:
    lowest_mm, highest_mm = standoff_limits_mm(profile)
    if standoff_mm < lowest_mm:
        raise InputError(
            f"A standoff of {standoff_mm:g} mm would take the tip below its lowest Z, or too near the "
            f"substrate. The least is {lowest_mm:g} mm."
        )
    if standoff_mm > highest_mm:
        raise InputError(
            f"After a bead at a standoff of {standoff_mm:g} mm, the travelling tip would drag through it. "
            f"The most is {highest_mm:g} mm, unless travel_z_mm is raised."
        )


def at_standoff(profile: Profile, standoff_mm: float | None) -> Profile:
    """The same printer with its tip raised or lowered. Its limits stay where they were."""
    settings = profile.settings
    if standoff_mm is None or standoff_mm == settings.standoff_mm:
        return profile
    check_standoff(profile, standoff_mm)
    changes = {"standoff_mm": standoff_mm, "print_z_mm": settings.substrate_z_mm + standoff_mm}
    return replace(profile, settings=settings.model_copy(update=changes))
