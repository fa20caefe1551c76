"""Small drawings for tests."""

import numpy as np

from service.shapes import ReadOptions, read_shape

PAGE = 'width="100mm" height="100mm" viewBox="0 0 100 100" stroke="black" fill="none"'


def read(text, ending, **options):
    return read_shape(text.encode(), f"drawing.{ending}", ReadOptions(**options))


def svg(body, page=PAGE, **options):
    return read(f'<svg xmlns="http://www.w3.org/2000/svg" {page}>{body}</svg>', "svg", **options)


def noted(shape, words):
    return any(words in note for note in shape.notes)


def travel_mm(shape):
    starts = np.array([stroke.points_mm[0] for stroke in shape.strokes])
    ends = np.array([stroke.points_mm[-1] for stroke in shape.strokes])
    return np.hypot(*(starts[1:] - ends[:-1]).T).sum()
