"""Draws paths and the basic shapes with a pen."""

import cmath
import math
import re
from xml.etree.ElementTree import Element

from svgelements import SVGLexicalParser

from service.shapes.pen import Pen
from service.shapes.svg.coordinates import Space, numbers

OUTLINES = {"path", "line", "polyline", "polygon", "rect", "circle", "ellipse"}
Pair = tuple[float, float]


def draw(element: Element, space: Space, pen: Pen) -> None:
    match element.tag:
        case "path":
            _path(element.get("d", ""), pen)
        case "line":
            pen.polyline([space.point(element, "x1", "y1"), space.point(element, "x2", "y2")])
        case "polyline" | "polygon":
            values = numbers(element.get("points", ""))
            if len(values) % 2:
                raise ValueError("an odd count of coordinates")
            pen.polyline(map(complex, values[::2], values[1::2], strict=True))
            if element.tag == "polygon" and values:
                pen.close()
        case "rect":
            _rectangle(element, space, pen)
        case _:
            is_circle = element.tag == "circle"
            rx, ry = [space.length(element.get("r", "0"))] * 2 if is_circle else _radii(element, space)
            if rx > 0 and ry > 0:
                pen.move(space.point(element, "cx", "cy") + rx)
                pen.arc(rx, 1j * ry, math.tau, pen.position)


def _radii(element: Element, space: Space) -> Pair:
    """One that is not given equals the other."""
    rx, ry = (element.get(name, "").replace("auto", "") for name in ("rx", "ry"))
    return space.length(rx or ry or "0", "x" if rx else "y"), space.length(
        ry or rx or "0", "y" if ry else "x"
    )


def _rectangle(element: Element, space: Space, pen: Pen) -> None:
    origin, size = space.point(element, "x", "y"), space.point(element, "width", "height")
    if min(size.real, size.imag) < 0:
        raise ValueError("a negative size")
    if not (size.real and size.imag):
        return
    rx, ry = _radii(element, space)
    rx, ry = (min(rx, size.real / 2), min(ry, size.imag / 2)) if rx > 0 and ry > 0 else (0, 0)
    pen.move(origin + rx)
    for corner, arriving, leaving in (
        (size.real, rx, 1j * ry),
        (size, 1j * ry, -rx),
        (1j * size.imag, -rx, -1j * ry),
        (0, -1j * ry, rx),
    ):
        pen.line(origin + corner - arriving)
        if rx:
            pen.arc(-leaving, arriving, math.pi / 2, origin + corner + leaving)


def _path(data: str, pen: Pen) -> None:
    data = re.sub(r"\.(?<=\d\.)(?!\d)", "", data.strip())  # the lexer stops at the valid number "5."
    if data in ("", "none"):
        return
    if data[0] not in "Mm":
        raise ValueError("its data does not start with M")
    pen.move(0j)
    lexer = SVGLexicalParser()
    try:
        lexer.parse(_PathSink(pen), data)
        is_whole = lexer.pos == len(data)
    except TypeError:  # a command is short of numbers
        is_whole = False
    except ValueError as error:
        if error.args:
            raise
        is_whole = False
    if not is_whole:
        raise ValueError(f"its data breaks off near {data[max(lexer.pos - 20, 0) : lexer.pos + 20]!r}")


class _PathSink:
    """What svgelements' lexer calls. It skips that library's segment objects, which take most of its time."""

    def __init__(self, pen: Pen) -> None:
        self._pen = pen
        self.current_point = self  # the lexer reads .x and .y of this to resolve relative commands
        self.x = self.y = 0.0
        self._mirrored: dict[str, complex] = {}  # the control point that a smooth curve of that kind implies

    def start(self) -> None:
        pass

    end = start

    def move(self, to: Pair, relative: bool) -> None:
        self._pen.move(complex(*to))
        self._arrived()

    def line(self, to: Pair, relative: bool) -> None:
        self._pen.line(complex(*to))
        self._arrived()

    def horizontal(self, x: float, relative: bool) -> None:
        self.line((x + relative * self.x, self.y), relative)

    def vertical(self, y: float, relative: bool) -> None:
        self.line((self.x, y + relative * self.y), relative)

    def closed(self, relative: bool) -> None:
        self._pen.close()
        self._arrived()

    def cubic(self, first: Pair, second: Pair, to: Pair, relative: bool) -> None:
        control, end = complex(*second), complex(*to)
        self._pen.cubic(complex(*first), control, end)
        self._arrived(cubic=2 * end - control)

    def smooth_cubic(self, second: Pair, to: Pair, relative: bool) -> None:
        self.cubic(self._implied("cubic"), second, to, relative)

    def quad(self, control: Pair, to: Pair, relative: bool) -> None:
        self._pen.quadratic(complex(*control), complex(*to))
        self._arrived(quad=2 * complex(*to) - complex(*control))

    def smooth_quad(self, to: Pair, relative: bool) -> None:
        self.quad(self._implied("quad"), to, relative)

    def arc(
        self, rx: float, ry: float, degrees: float, large: bool, sweep: bool, to: Pair, relative: bool
    ) -> None:
        """SVG 1.1, appendix F.6, worked in the plane in which the ellipse is a unit circle."""
        end, tilt = complex(*to), cmath.rect(1, math.radians(degrees))
        half = (self._pen.position - end) / 2 / tilt
        if not (rx and ry and half):
            self.line(to, relative)
            return
        half = complex(half.real / abs(rx), half.imag / abs(ry))
        growth = max(abs(half), 1)  # radii that are too short grow until they reach
        half /= growth
        angle = 2 * math.asin(min(abs(half), 1))
        angle = (math.tau - angle if large else angle) * (1 if sweep else -1)
        start = 2 * half / (1 - cmath.rect(1, angle))
        radial, tangential = (
            complex(unit.real * abs(rx), unit.imag * abs(ry)) * growth * tilt for unit in (start, 1j * start)
        )
        self._pen.arc(radial, tangential, angle, end)
        self._arrived()

    def _implied(self, kind: str) -> Pair:
        control = self._mirrored.get(kind, self._pen.position)
        return control.real, control.imag

    def _arrived(self, **mirrored: complex) -> None:
        self.x, self.y = self._pen.position.real, self._pen.position.imag
        self._mirrored = mirrored
