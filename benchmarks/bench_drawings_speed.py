"""Time from a file's bytes to polylines, against the usual Python libraries for each format.

vpype does the whole job for SVG, as we do: it reads, joins and orders. The other rivals only parse and
flatten (to the same flatness), while our side still joins, orders and checks.
"""

import io
import tempfile
from collections.abc import Callable, Iterable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import ezdxf
import numpy as np
import svgelements
import svgpathtools
from ezdxf.path import make_path
from gcodeparser import parse_gcode_lines
lazy import vpype_cli

from benchmarks.reporting import median_seconds, print_table, print_target
from service.shapes import read_shape
from service.shapes.shape import Points, as_complex

FLATNESS_MM = 0.002
Rival = Callable[[bytes], list[Points]]


def run(full: bool) -> None:
    random = np.random.default_rng(0)
    count = 1000 if full else 200
    # Wandering strokes of ten points each, scattered over a bed.
    steps = random.normal(0, 1.5, (count, 10, 2))
    strokes = (random.uniform(20, 180, (count, 1, 2)) + steps.cumsum(axis=1)).round(3)
    svg_rivals: dict[str, Rival] = {"svgpathtools": _svgpathtools, "svgelements": _svgelements}
    cases: list[tuple[str, str, bytes, dict[str, Rival]]] = [
        ("SVG, curves, whole job", "svg", _svg(strokes, "C"), {"vpype": _vpype}),
        ("SVG, polylines, whole job", "svg", _svg(strokes, "L"), {"vpype": _vpype}),
        ("SVG, curves", "svg", _svg(strokes, "C"), svg_rivals),
        ("SVG, polylines", "svg", _svg(strokes, "L"), svg_rivals),
        ("DXF, splines and polylines", "dxf", _dxf(strokes), {"ezdxf": _ezdxf}),
        ("G-code", "gcode", _gcode(strokes), {"gcodeparser": _gcodeparser}),
        ("CSV", "csv", _csv(strokes), {"numpy.loadtxt": _loadtxt}),
    ]
    if not find_spec("vpype_cli"):
        print("vpype is absent, so it is skipped. To add it: pip install --ignore-requires-python vpype\n")
        cases = [case for case in cases if "vpype" not in case[-1]]
    rows, ratios = [], {}
    for label, ending, data, rivals in cases:
        ours = partial(read_shape, data, f"drawing.{ending}")
        length_mm, seconds = ours().length_mm, median_seconds(ours, 5)
        times = {}
        for name, rival in rivals.items():
            rival_mm = sum(np.abs(np.diff(line)).sum() for line in rival(data))
            if abs(rival_mm / length_mm - 1) > 0.01:
                raise RuntimeError(
                    f"{label}: we read {length_mm:.1f} mm of line, and {name} {rival_mm:.1f} mm"
                )
            times[name] = median_seconds(partial(rival, data), 5)
        best = min(times, key=times.__getitem__)
        ratios[label] = times[best] / seconds
        rows.append((label, len(data) // 1000, 1000 * seconds, best, 1000 * times[best], ratios[label]))
    print_table(["drawing", "kB", "ours, ms", "fastest rival", "rival, ms", "rival / ours"], rows)
    for label, ratio in ratios.items():
        print_target(f"{label}, rival's time over ours", ratio, at_least=2)


def _svg(strokes: np.ndarray, command: str) -> bytes:
    style = "fill:none;stroke:#000000;stroke-width:0.26;stroke-linecap:butt;stroke-opacity:1"
    paths = (
        f'<path style="{style}" d="M {x},{y} {command} {" ".join(f"{x},{y}" for x, y in rest)}"/>'
        for (x, y), *rest in strokes.tolist()
    )
    return (
        '<svg xmlns="http://www.w3.org/2000/svg" width="200mm" height="200mm" viewBox="0 0 200 200">'
        f'<g transform="translate(1.5,-2)">{"".join(paths)}</g></svg>'
    ).encode()


def _dxf(strokes: np.ndarray) -> bytes:
    document, stream = ezdxf.new(units=4), io.StringIO()
    for spline, polyline in zip(strokes[::2].tolist(), strokes[1::2].tolist(), strict=True):
        document.modelspace().add_open_spline(spline)
        document.modelspace().add_lwpolyline(polyline)
    document.write(stream)
    return stream.getvalue().encode()


def _gcode(strokes: np.ndarray) -> bytes:
    lines = ["G21", "G90", "M83"]
    for (x, y), *rest in strokes.tolist():
        lines += [f"G0 X{x} Y{y} F6000", *(f"G1 X{x} Y{y} E0.0521" for x, y in rest)]
    return "\n".join(lines).encode()


def _csv(strokes: np.ndarray) -> bytes:
    rows = (f"{x},{y},{index}" for index, stroke in enumerate(strokes.tolist()) for x, y in stroke)
    return "\n".join(["x,y,stroke", *rows]).encode()


def _flatten(curves: Iterable[Any]) -> Points:
    """Lines and cubics, as their control points, with the same bound on the steps as ours."""
    points: list[complex] = []
    for curve in curves:
        if len(curve) == 2:
            points += curve
            continue
        a, b, c, d = curve
        bend = max(abs(a - 2 * b + c), abs(b - 2 * c + d))
        t = np.linspace(0, 1, int((0.75 * bend / FLATNESS_MM) ** 0.5) + 2)
        points += (a + t * (3 * (b - a) + t * (3 * (a - 2 * b + c) + t * (d - a + 3 * (b - c))))).tolist()
    return np.array(points)


def _vpype(data: bytes) -> list[Points]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "drawing.svg"
        path.write_bytes(data)
        document = vpype_cli.execute(f"read --no-crop '{path.as_posix()}' linemerge linesort")
    return [line * 25.4 / 96 for layer in document.layers.values() for line in layer]


def _svgpathtools(data: bytes) -> list[Points]:
    paths = svgpathtools.Document.from_svg_string(data.decode()).paths()
    return [_flatten(piece.bpoints() for piece in path) for path in paths]


def _svgelements(data: bytes) -> list[Points]:
    elements = svgelements.SVG.parse(io.BytesIO(data)).elements()
    return [
        _flatten([complex(point) * 25.4 / 96 for point in piece] for piece in path[1:])
        for path in elements
        if isinstance(path, svgelements.Path)
    ]


def _ezdxf(data: bytes) -> list[Points]:
    entities = ezdxf.read(io.StringIO(data.decode())).modelspace()
    return [np.array([complex(v.x, v.y) for v in make_path(e).flattening(FLATNESS_MM)]) for e in entities]


def _gcodeparser(data: bytes) -> list[Points]:
    lines: list[list[complex]] = []
    for command in parse_gcode_lines(data.decode()):
        if command.command == ("G", 0):
            lines.append([])
        if "X" in command.params:
            lines[-1].append(complex(float(command.params["X"]), float(command.params["Y"])))
    return [np.array(line) for line in lines]


def _loadtxt(data: bytes) -> list[Points]:
    table = np.loadtxt(io.BytesIO(data), delimiter=",", skiprows=1)
    return np.split(as_complex(table), np.flatnonzero(np.diff(table[:, 2])) + 1)
