"""Shapes that need no file. Each fits in 80 x 40 mm."""

import numpy as np

from service.shapes.shape import Shape, ShapeError, Stroke, as_xy


def _line() -> Stroke:
    return Stroke.through([(0, 0), (80, 0)])


def _square() -> Stroke:
    return Stroke.through([(0, 0), (20, 0), (20, 20), (0, 20), (0, 0)])


def _zigzag() -> Stroke:
    return Stroke.through([(7.2 * corner, 9.6 * (corner % 2)) for corner in range(9)])


def _spiral() -> Stroke:
    turns = np.linspace(0, 2.5, 301)
    points = as_xy(np.multiply(3 + 4 * turns, np.exp(2j * np.pi * turns)))
    return Stroke.through(points - points.min(axis=0))


def _width_steps() -> Stroke:
    return Stroke.through([(x, 0) for x in (0, 14, 28, 42, 54, 68, 80)], [1.0, 1.4, 0.8, 1.2, 0.6, 1.0])


_STROKES = {
    "line": _line,
    "square": _square,
    "zigzag": _zigzag,
    "spiral": _spiral,
    "width-steps": _width_steps,
}
BUILTIN_SHAPES = tuple(_STROKES)


def builtin_shape(name: str) -> Shape:
    if name not in _STROKES:
        raise ShapeError(f"No built-in shape is called {name!r}. There are: {', '.join(BUILTIN_SHAPES)}.")
    return Shape(name, (_STROKES[name](),))
