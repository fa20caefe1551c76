"""A picture of a shape for the console."""

from html import escape
from itertools import pairwise

import numpy as np

from service.shapes.segments import DEFAULT_WIDTH_MM
from service.shapes.shape import Floats, Shape


def preview_svg(shape: Shape, width_mm: float = DEFAULT_WIDTH_MM) -> str:
    """An inline SVG at true size: beads in the text's colour, travel dashed."""
    widths = [np.nan_to_num(stroke.width_mm, nan=width_mm).round(2) for stroke in shape.strokes]
    margin = max(float(edges.max()) for edges in widths) / 2 + 1
    x0, _, _, y1 = shape.bounds_mm
    across, up = (side + 2 * margin for side in shape.size_mm)

    def line(points_mm: Floats) -> str:
        on_page = (points_mm - (x0, y1)) * (1, -1) + margin
        return "M" + " ".join(f"{x:.3f},{y:.3f}" for x, y in on_page.tolist())

    beads = []
    for stroke, edges in zip(shape.strokes, widths, strict=True):
        for start, end in pairwise([0, *(np.flatnonzero(np.diff(edges)) + 1), len(edges)]):
            beads.append(
                f'<path stroke-width="{edges[start]:g}" d="{line(stroke.points_mm[start : end + 1])}"/>'
            )
    travel = "".join(line(np.array([a.points_mm[-1], b.points_mm[0]])) for a, b in pairwise(shape.strokes))
    label = escape(f"{shape.name}, {shape.size_mm[0]:.1f} by {shape.size_mm[1]:.1f} mm")
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" role="img" aria-label="{label}" width="{across:.3f}mm" '
        f'height="{up:.3f}mm" viewBox="0 0 {across:.3f} {up:.3f}" fill="none" stroke="currentColor" '
        f'stroke-linecap="round" stroke-linejoin="round">{"".join(beads)}'
        f'<path stroke-width="0.15" stroke-dasharray="0.6" opacity="0.5" d="{travel}"/></svg>'
    )
