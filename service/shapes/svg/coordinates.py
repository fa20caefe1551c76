"""Lengths, transforms and viewports, and the size of the page."""

import re
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from svgelements import Matrix, Viewbox

from service.shapes import limits
from service.shapes.options import ReadOptions
from service.shapes.shape import ShapeError
from service.tables import MM_PER_UNIT

_NUMBER = r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
_LENGTH = re.compile(rf"\s*({_NUMBER})\s*(px|pt|pc|mm|cm|in|%|)\s*", re.IGNORECASE)
# svgelements skips what it does not know in a transform, which would move the drawing silently.
_TRANSFORM = re.compile(
    r"(matrix|translate[xy]?|scale[xy]?|rotate|skew[xy])"
    r"\s*\(([-+.\d\s,]|e[-+\d]|px|deg|rad|turn)+\)|[\s,]|none"
)
_PX_PER_UNIT = {unit: mm / MM_PER_UNIT["px"] for unit, mm in MM_PER_UNIT.items()} | {"": 1.0, "pc": 16.0}


@dataclass(frozen=True)
class Space:
    """The user coordinates at some place in the tree."""

    to_mm: Matrix
    viewport: complex  # width + i height, which percentages refer to

    def length(self, text: str, axis: str = "") -> float:
        """`axis` is "x", "y", or "" for a length with no direction."""
        number, unit = _split_length(text)
        if unit != "%":
            return number * _PX_PER_UNIT[unit]
        whole = {"x": self.viewport.real, "y": self.viewport.imag, "": abs(self.viewport) / 2**0.5}[axis]
        if not whole:
            raise ShapeError(f"The length {text!r} is a share of a page that has no size. Give it a viewBox.")
        return number / 100 * whole

    def point(self, element: Element, x: str, y: str, default: str = "0") -> complex:
        return complex(self.length(element.get(x, default), "x"), self.length(element.get(y, default), "y"))

    def transformed(self, transform: str) -> Space:
        if _TRANSFORM.sub("", transform):
            raise ValueError(f"transform {transform[:60]!r}")
        return Space(Matrix(transform) * self.to_mm, self.viewport)

    def shifted(self, offset: complex) -> Space:
        return Space(Matrix.translate(offset.real, offset.imag) * self.to_mm, self.viewport)

    def fitted(self, element: Element, size: complex) -> Space:
        """The space inside an <svg> or <symbol> that is shown at this size."""
        if (box := _view_box(element)) is None:
            return Space(self.to_mm, size)
        fit = Viewbox.viewbox_transform(0, 0, size.real, size.imag, *box, element.get("preserveAspectRatio"))
        return Space(Matrix(fit) * self.to_mm, complex(*box[2:]))


def numbers(text: str) -> list[float]:
    limits.check_count(max(text.count(","), text.count(" ")), 3 * limits.MAX_POINTS, "coordinates")
    if re.sub(_NUMBER, "", text).strip(", \t\r\n"):
        raise ValueError(f"numbers {text[:60]!r}")
    return [float(number) for number in re.findall(_NUMBER, text)]


def page_space(root: Element, data: bytes, options: ReadOptions, notes: list[str]) -> tuple[Space, complex]:
    """The root's space, with the page's lower left at 0, and the page's size in mm (0 if unknown)."""
    box = _view_box(root)
    sides = [_split_length(root.get(name, "").replace("auto", "") or "100%") for name in ("width", "height")]
    width, height = (0.0 if unit == "%" else max(number, 0) * _PX_PER_UNIT[unit] for number, unit in sides)
    if box:
        if options.units or not (width or height):
            width, height = box[2:]
        width, height = width or height * box[2] / box[3], height or width * box[3] / box[2]

    if options.units:
        mm_per_px = MM_PER_UNIT[options.units]
    elif box and any(unit not in ("", "px", "%") for _, unit in sides):
        mm_per_px = MM_PER_UNIT["px"]
    else:
        per_inch, source = _pixels_per_inch(root, data)
        mm_per_px = 25.4 / per_inch
        if options.size_mm is None:
            notes.append(
                f"The drawing has no real units, so it was read at {per_inch} pixels to the inch, as "
                f"{source} does. Check its size, and set the size or the units if it is wrong."
            )
    size = complex(width, height)
    y_up = Matrix(mm_per_px, 0, 0, -mm_per_px, 0, height * mm_per_px)
    return Space(y_up, size).fitted(root, size), size * mm_per_px


def _pixels_per_inch(root: Element, data: bytes) -> tuple[int, str]:
    if re.match(r"0\.([1-8]\d|9[01])", root.get("inkscape:version", "")):
        return 90, "Inkscape before 0.92"
    if "inkscape:version" not in root.attrib and (
        b"Adobe Illustrator" in data[:2000] or root.get("data-name")
    ):
        return 72, "Illustrator"
    return 96, "a browser"


def _split_length(text: str) -> tuple[float, str]:
    if not (match := _LENGTH.fullmatch(text)):
        raise ShapeError(f"Cannot read the length {text[:40]!r}. Use a number with mm, cm, in, pt or px.")
    return float(match[1]), match[2].lower()


def _view_box(element: Element) -> list[float] | None:
    if not (text := element.get("viewBox", element.get("viewbox", "")).strip()):
        return None
    box = numbers(text)
    if len(box) != 4 or min(box[2:]) <= 0:
        raise ShapeError(f"The viewBox {text[:60]!r} is not x, y and a width and height above 0.")
    return box
