"""Reads SVG. svgelements parses paths, transforms and viewports; tinycss2 and cssselect2 the styles."""

from service.shapes.svg.tracing import read_svg

__all__ = ["read_svg"]
