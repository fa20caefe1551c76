"""Walks an SVG's tree, draws what a viewer would show, and notes what it cannot print."""

import math
import re
from collections import Counter
from xml.etree.ElementTree import Element

from service.shapes import limits
from service.shapes.options import ReadOptions, no_such_layer
from service.shapes.pen import Pen
from service.shapes.shape import ShapeError
from service.shapes.svg.coordinates import Space, page_space
from service.shapes.svg.document import parse_document
from service.shapes.svg.outlines import OUTLINES, draw
from service.shapes.svg.styles import INITIAL, Style, Styles
from service.tables import MM_PER_UNIT

_CONTAINERS = {"svg", "g", "a", "switch", "use"}
_TEXT = "Left out text; convert it to paths to print it"
_LEFT_OUT = {
    "text": _TEXT,
    "flowRoot": _TEXT,
    "image": "Left out pictures",
    "foreignObject": "Left out embedded content",
}
_SHOWN = _CONTAINERS | OUTLINES | _LEFT_OUT.keys()
_IGNORED_STYLES = {
    "stroke-dasharray": "Dashed lines are printed solid",
    "clip-path": "Clipped objects are printed whole",
    "mask": "Masked objects are printed whole",
    **dict.fromkeys(
        ["marker", "marker-start", "marker-mid", "marker-end"], "Left out arrowheads and markers"
    ),
}
_WHITE = re.compile(r"white|#fff|#ffffff|rgb\(((255|100%)[, ]*){3}\)")
_ZERO = re.compile(r"[0.]+\D*")


def read_svg(data: bytes, options: ReadOptions, notes: list[str]) -> Pen:
    root = parse_document(data)
    try:
        space, page_mm = page_space(root, data, options, notes)
    except ShapeError:
        raise
    except (ValueError, ArithmeticError) as error:
        raise ShapeError(f"Cannot read the size of the page: {error}.") from error
    styles = Styles(root, notes)
    # Scripts often give their lines no colour at all. If nothing shows, they are the drawing.
    for take_unpainted in (False, True):
        tracer = _Tracer(root, styles, options, take_unpainted)
        tracer.visit(root, space, INITIAL, depth=0, chosen=not options.layer)
        if not tracer.pen.is_blank:
            break
    notes += [f"{remark} ({count})." for remark, count in tracer.remarks.items()]
    if page_mm.real and page_mm.imag and not tracer.pen.is_blank:
        offsets = tracer.pen.nodes_mm() - page_mm / 2
        if max(abs(offsets.real).max() / page_mm.real, abs(offsets.imag).max() / page_mm.imag) > 0.501:
            notes.append("Some lines lie outside the page. They are printed too.")
    return tracer.pen


class _Tracer:
    def __init__(self, root: Element, styles: Styles, options: ReadOptions, take_unpainted: bool) -> None:
        self.pen = Pen()
        self.remarks: Counter[str] = Counter()
        self._styles, self._options, self._take_unpainted = styles, options, take_unpainted
        self._by_id = {element.get("id"): element for element in reversed(list(root.iter()))}
        self._visits = self._characters = 0
        self._layers = {group for group in root.iter("g") if options.layer in _names(group)}
        if options.layer and not self._layers:
            layers = [g for g in root.iter("g") if g.get("inkscape:groupmode") == "layer"] or root.findall(
                "g"
            )
            raise no_such_layer(options.layer, [name for layer in layers for name in _names(layer)[:1]])

    def visit(
        self,
        element: Element,
        space: Space,
        parent: Style,
        depth: int,
        chosen: bool,
        use: Element | None = None,
    ) -> None:
        """`chosen` says that the element is in the wanted layer, and `use` is what refers to it."""
        self._count(element, depth)
        if element.tag not in _SHOWN and not (element.tag == "symbol" and use is not None):
            return
        style = self._styles.of(element, parent)
        if element in self._layers:
            chosen = True
        elif style.get("display") == "none" or _ZERO.fullmatch(style.get("opacity", "1")):
            if chosen:
                self.remarks["Left out hidden layers and objects"] += 1
            return
        if element.tag in _LEFT_OUT:
            if chosen:
                self.remarks[_LEFT_OUT[element.tag]] += 1
            return
        try:
            space = _own_space(element, style, space, use) if depth else _transformed(space, style)
            if chosen and element.tag in OUTLINES:
                self._draw(element, space, style)
        except ShapeError:
            raise
        except (ValueError, TypeError, IndexError, ArithmeticError) as error:
            name = f' id="{element.get("id", "")[:40]}"' if element.get("id") else ""
            raise ShapeError(f"Cannot read <{element.tag}{name}>: {error}.") from error
        if chosen and element.tag not in OUTLINES:
            self._note_ignored(style, "clip-path", "mask")
        for child in self._children(element):
            self.visit(child, space, style, depth + 1, chosen, element if element.tag == "use" else None)

    def _count(self, element: Element, depth: int) -> None:
        self._visits += 1
        self._characters += sum(map(len, element.attrib.values()))
        limits.check_count(depth, limits.MAX_NESTING, "levels of nesting and reuse")
        limits.check_count(self._visits, limits.MAX_ELEMENTS, "elements, counting reuse")
        limits.check_count(self._characters, 2 * limits.MAX_FILE_BYTES, "characters, counting reuse")

    def _children(self, element: Element) -> list[Element]:
        if element.tag == "use":
            link = next((value for name, value in element.items() if name.rpartition(":")[2] == "href"), "")
            if link.startswith("#") and link[1:] in self._by_id:
                return [self._by_id[link[1:]]]
            self.remarks["Left out links to objects that are not in the file"] += 1
            return []
        if element.tag == "switch":
            return [c for c in element if c.tag in _SHOWN and "requiredExtensions" not in c.attrib][:1]
        return [] if element.tag in OUTLINES else list(element)

    def _draw(self, element: Element, space: Space, style: Style) -> None:
        if style["visibility"] != "visible":
            self.remarks["Left out hidden layers and objects"] += 1
            return
        stroked = _paints(style, "stroke") and not _ZERO.fullmatch(style["stroke-width"])
        filled = _paints(style, "fill") and element.tag != "line"
        if not stroked and not self._take_unpainted:
            if not filled:
                self.remarks["Left out objects with neither stroke nor fill"] += 1
                return
            if self.pen.is_blank and _WHITE.fullmatch(style["fill"]):
                self.remarks["Left out a white background"] += 1
                return
        if filled and (not stroked or style["fill"] != INITIAL["fill"]):
            self.remarks["Filled shapes are printed as outlines"] += 1
        self._note_ignored(style, *_IGNORED_STYLES)

        to_mm = space.to_mm
        self.pen.place(complex(to_mm.a, to_mm.b), complex(to_mm.c, to_mm.d), complex(to_mm.e, to_mm.f))
        self.pen.width_mm = math.nan
        if self._options.stroke_widths and stroked:
            scales = style.get("vector-effect") != "non-scaling-stroke"
            mm_per_unit = math.sqrt(abs(to_mm.determinant)) if scales else MM_PER_UNIT["px"]
            self.pen.width_mm = space.length(style["stroke-width"]) * mm_per_unit
        elif self._options.stroke_widths:
            self.remarks["Objects with no stroke take the campaign's width"] += 1
        draw(element, space, self.pen)

    def _note_ignored(self, style: Style, *names: str) -> None:
        self.remarks.update({_IGNORED_STYLES[name]: 1 for name in names if style.get(name, "none") != "none"})


def _own_space(element: Element, style: Style, space: Space, use: Element | None) -> Space:
    space = _transformed(space, style)
    if element.tag in ("use", "svg"):
        space = space.shifted(space.point(element, "x", "y"))
    if element.tag in ("svg", "symbol") and (space.viewport or "viewBox" in element.attrib):
        sized = Element("", element.attrib | (use.attrib if use is not None else {}))
        space = space.fitted(element, space.point(sized, "width", "height", default="100%"))
    return space


def _transformed(space: Space, style: Style) -> Space:
    if "transform" not in style:
        return space
    if not all(map(_ZERO.fullmatch, style.get("transform-origin", "0").split())):
        raise ValueError("transform-origin is not supported; apply the transform in the editor")
    return space.transformed(style["transform"])


def _paints(style: Style, paint: str) -> bool:
    return style[paint] not in ("none", "transparent") and not _ZERO.fullmatch(style[f"{paint}-opacity"])


def _names(group: Element) -> list[str]:
    """As Inkscape and Illustrator show it, and as the file has it."""
    return [group.attrib[key] for key in ("inkscape:label", "data-name", "id") if key in group.attrib]
