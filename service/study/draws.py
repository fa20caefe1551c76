"""The random pastes and shapes that planners are judged on. Changing them changes every published figure."""

import re
from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.random import Generator

from drivers.sim import PASTES, Paste, random_paste
from optimizer.printing import Floats
from service.errors import InputError
from service.shapes import Shape, Stroke, load_shape

WIDTH_MM = (0.6, 1.4)
SPEED_MM_S = (7.0, 15.0)
HOLD_MM = (6.0, 16.0)  # how long a width or a speed lasts
LANE_MM = (36.0, 9.0)
LANE_GAP_MM = 4.0

_DRAWN = re.compile(r"random-([0-9]{1,9})")


def paste_named(name: str) -> Paste:
    if drawn := _DRAWN.fullmatch(name):
        return drawn_paste(int(drawn[1]))
    if name not in PASTES:
        raise InputError(f"There is no simulated paste {name!r}. There are: {', '.join(PASTES)}, random-N.")
    return PASTES[name]


def shape_named(name: str) -> Shape:
    """A file, a built-in shape or a random one."""
    drawn = _DRAWN.fullmatch(name)
    return drawn_shape(int(drawn[1])) if drawn else replace(load_shape(name), name=name)


def drawn_paste(number: int) -> Paste:
    return replace(random_paste(np.random.default_rng([1, number])), name=f"random-{number}")


def drawn_shape(number: int) -> Shape:
    """Two lanes, each a curve, a run of sharp corners or short strokes, with changing width and speed."""
    rng = np.random.default_rng([2, number])
    strokes = []
    for lane, kind in enumerate(rng.permutation(3)[:2]):
        lines = (_curve, _corners, _dashes)[kind](rng)
        offset_mm = (0, lane * (LANE_MM[1] + LANE_GAP_MM))
        strokes += [_stroke(rng, line + offset_mm) for line in lines]
    return Shape(f"random-{number}", tuple(strokes))


def _curve(rng: Generator) -> list[Floats]:
    x = np.linspace(0, LANE_MM[0], 145)
    amplitude_mm, period_mm = rng.uniform(0.25, 0.5) * LANE_MM[1], rng.uniform(18, 36)
    y = LANE_MM[1] / 2 + amplitude_mm * np.sin(2 * np.pi * (x / period_mm + rng.uniform()))
    return [np.column_stack([x, y])]


def _corners(rng: Generator) -> list[Floats]:
    x = np.append(0, np.cumsum(rng.uniform(4, 10, 9)))
    x = x[x <= LANE_MM[0]]
    y = LANE_MM[1] * (0.5 + (-1.0) ** np.arange(len(x)) * rng.uniform(0.25, 0.5, len(x)))
    return [np.column_stack([x, y])]


def _dashes(rng: Generator) -> list[Floats]:
    lines = []
    for middle_mm in (np.arange(3) + 0.5) * LANE_MM[0] / 3:
        angle = rng.uniform(0, 2 * np.pi)
        half_mm = rng.uniform(2, 4.5) * np.array([np.cos(angle), np.sin(angle)])
        lines.append(np.array([-half_mm, half_mm]) + np.array([middle_mm, LANE_MM[1] / 2]))
    return lines


def _stroke(rng: Generator, corners_mm: Floats) -> Stroke:
    """Long edges are cut, so that width and speed can change part of the way along them."""
    pieces = [
        np.linspace(start, end, int(np.ceil(np.linalg.norm(end - start) / 3)), endpoint=False)
        for start, end in pairwise(corners_mm)
    ]
    points_mm = np.vstack([*pieces, corners_mm[-1:]])
    lengths_mm = np.linalg.norm(np.diff(points_mm, axis=0), axis=1)
    along_mm = np.cumsum(lengths_mm) - lengths_mm

    def changing(low: float, high: float, slowness: float) -> Floats:
        changes_mm = np.cumsum(slowness * rng.uniform(*HOLD_MM, 20))
        return rng.uniform(low, high, 21).round(2)[np.searchsorted(changes_mm, along_mm)]

    return Stroke.through(points_mm, changing(*WIDTH_MM, 1), changing(*SPEED_MM_S, 2))
