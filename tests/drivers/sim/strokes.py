"""Prints made straight from blocks, so that the physics is tested without the firmware."""

import dataclasses
import itertools
import math

import numpy as np

from drivers.sim import PASTES, Block, RigSettings, SimRig

BORE_MM2 = math.pi * 6**2
ACCELERATION = 500.0


def area_mm2(width_mm, standoff_mm=0.4):
    return standoff_mm * (width_mm - standoff_mm * (1 - math.pi / 4))


def quiet(name="caulk", **changes):
    return dataclasses.replace(PASTES[name], **{"noise": 0, "drift": 0, "bubbles_per_ml": 0} | changes)


def instant(**changes):
    """A paste that follows the plunger at once."""
    return quiet("syrup", lag_s=0.01, dead_time_s=0, creep_share=0, **changes)


def flat_rig(paste, **settings):
    return SimRig(RigSettings(paste, **{"unevenness_mm": 0} | settings))


def block(start, end, volume_ul, speed, entry=None, exit=None):
    entry, exit = (speed if value is None else value for value in (entry, exit))
    length = math.dist(start, end) or abs(volume_ul) / BORE_MM2
    duration = (length + ((speed - entry) ** 2 + (speed - exit) ** 2) / (2 * ACCELERATION)) / speed
    return Block(tuple(start), tuple(end), volume_ul / BORE_MM2, entry, speed, exit, ACCELERATION, duration)


def push(point, volume_ul, z=0.4):
    return block((*point, z), (*point, z), volume_ul, 0.5)


def lift(point, z=0.4):
    return block((*point, z), (*point, 3), 0, 10)


def line(segments, start=(10, 50), heading_deg=0):
    heading = np.array([math.cos(math.radians(heading_deg)), math.sin(math.radians(heading_deg))])
    return start + 2.0 * np.arange(segments + 1)[:, None] * heading


def stroke(points, area=None, speed=10, z=0.4):
    areas = np.broadcast_to(area_mm2(1.0) if area is None else area, len(points) - 1)
    pairs = zip(itertools.pairwise(points), areas, strict=True)
    return [block((*a, z), (*b, z), each * math.dist(a, b), speed) for (a, b), each in pairs]


def widths(rig, points):
    return rig.true_widths(points[:-1], points[1:])


def fine_widths(rig, start, end):
    """Every 0.1 mm along a straight stretch."""
    return widths(rig, np.linspace(start, end, round(10 * math.dist(start, end)) + 1))
