"""Drawings in, strokes and segments out."""

from service.shapes.builtin import BUILTIN_SHAPES, builtin_shape
from service.shapes.limits import MAX_FILE_BYTES, MAX_SEGMENTS
from service.shapes.options import ReadOptions, Units
from service.shapes.preview import preview_svg
from service.shapes.reading import load_shape, read_shape
from service.shapes.segments import DEFAULT_SPEED_MM_S, DEFAULT_WIDTH_MM, Segments, segment
from service.shapes.shape import Shape, ShapeError, Stroke

__all__ = [
    "BUILTIN_SHAPES",
    "DEFAULT_SPEED_MM_S",
    "DEFAULT_WIDTH_MM",
    "MAX_FILE_BYTES",
    "MAX_SEGMENTS",
    "ReadOptions",
    "Segments",
    "Shape",
    "ShapeError",
    "Stroke",
    "Units",
    "builtin_shape",
    "load_shape",
    "preview_svg",
    "read_shape",
    "segment",
]
