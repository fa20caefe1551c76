"""Reads the model space of a DXF file, as seen from above."""

import io
import struct
from collections import Counter
from collections.abc import Iterable

from ezdxf import path as paths
from ezdxf.document import Drawing
from ezdxf.entities import DXFGraphic, Insert, Polyline, Spline
from ezdxf.filemanagement import dxf_stream_info
from ezdxf.lldxf.const import VTX_SPLINE_FRAME_CONTROL_POINT, DXFError
from ezdxf.lldxf.tagger import binary_tags_loader
from ezdxf.math import BoundingBox, Matrix44
from ezdxf.units import unit_name

from service.shapes import limits
from service.shapes.options import ReadOptions, no_such_layer
from service.shapes.pen import Pen
from service.shapes.shape import ShapeError
from service.tables import MM_PER_UNIT

_OUTLINES = {"LINE", "LWPOLYLINE", "POLYLINE", "ARC", "CIRCLE", "ELLIPSE", "SPLINE"}
_MM_PER_INSUNIT = {
    1: 25.4,
    2: 304.8,
    4: 1.0,
    5: 10.0,
    6: 1e3,
    8: 25.4e-6,
    9: 0.0254,
    12: 1e-6,
    13: 1e-3,
    14: 100.0,
}
_SPLINE_FLATNESS = 1e-5  # of its size
_ARC_PIECES = 8
# ezdxf meets a damaged file with any of these.
_DAMAGE = (DXFError, ValueError, LookupError, TypeError, AttributeError, ArithmeticError, StopIteration)


def read_dxf(data: bytes, options: ReadOptions, notes: list[str]) -> Pen:
    try:
        document = _load(data)
        tracer = _Tracer(document, options.layer)
        tracer.visit(
            document.modelspace(), Matrix44.scale(_mm_per_unit(document, data, options, notes)), "0", 0
        )
    except ShapeError:
        raise
    except (*_DAMAGE, AssertionError, RecursionError, struct.error) as error:
        cause = " ".join(str(error).split())[:200].rstrip(".") or "it breaks off"
        raise ShapeError(f"It is not a readable DXF file: {cause}.") from error
    if options.layer and options.layer.casefold() not in map(str.casefold, tracer.layers):
        raise no_such_layer(options.layer, sorted(tracer.layers))
    if tracer.pen.is_blank and any(
        len(layout) > 1 for layout in document.layouts if not layout.is_modelspace
    ):
        notes.append("Only the model space is read, not the paper layouts.")
    notes += [f"{remark} ({count})." for remark, count in tracer.remarks.items()]
    return tracer.pen


def _load(data: bytes) -> Drawing:
    # Not ezdxf's `recover`, which mends a damaged file by dropping or guessing coordinates.
    if data.startswith(b"AutoCAD Binary DXF"):
        tags = list(binary_tags_loader(data))
        _check_size([b"%d" % tag.code for tag in tags], data)
        return Drawing.load(iter(tags))
    lines = [line.strip() for line in data.removeprefix(b"\xef\xbb\xbf").lstrip().splitlines()]
    _check_size(lines[::2], data)
    data = b"\n".join(lines)
    encoding = dxf_stream_info(io.TextIOWrapper(io.BytesIO(data), "latin-1")).encoding
    return Drawing.read(io.TextIOWrapper(io.BytesIO(data), encoding, errors="replace"))


def _check_size(group_codes: list[bytes], data: bytes) -> None:
    """Before ezdxf spends many seconds on building the entities. Code 0 begins one, and 10 a point."""
    limits.check_count(group_codes.count(b"0") - data.count(b"VERTEX"), limits.MAX_ELEMENTS, "entities")
    limits.check_count(group_codes.count(b"10"), limits.MAX_POINTS, "points")


def _mm_per_unit(document: Drawing, data: bytes, options: ReadOptions, notes: list[str]) -> float:
    if options.units:
        return MM_PER_UNIT[options.units]
    code = document.units if b"$INSUNITS" in data else 0  # ezdxf makes up a missing header, in metres
    if options.size_mm is None:
        if not code:
            notes.append("The drawing has no units, so it was read in mm. Check its size.")
        elif code not in _MM_PER_INSUNIT:
            raise ShapeError(
                f"It says that it is drawn in {unit_name(code).lower()}. Set its size or its units."
            )
        elif _MM_PER_INSUNIT[code] != 1:
            notes.append(f"Converted from the drawing's units, {unit_name(code).lower()}.")
    return _MM_PER_INSUNIT.get(code, 1.0)


class _Tracer:
    def __init__(self, document: Drawing, layer: str | None) -> None:
        self.pen = Pen()
        self.remarks: Counter[str] = Counter()
        self.layers: set[str] = set()
        self._wanted = layer.casefold() if layer else None
        self._hidden = {"defpoints"} | {
            entry.dxf.name.casefold()
            for entry in document.layers
            if entry.is_off() or entry.is_frozen() or not entry.dxf.plot
        }
        self._hidden.discard(self._wanted or "")
        self._line_types = {entry.dxf.name.casefold(): entry.dxf.linetype for entry in document.layers}
        self._visits = 0

    def visit(self, entities: Iterable[DXFGraphic], to_mm: Matrix44, block_layer: str, depth: int) -> None:
        limits.check_count(depth, limits.MAX_NESTING, "levels of blocks within blocks")
        for entity in entities:
            self._count(1)
            kind, layer = entity.dxftype(), entity.dxf.get("layer", "0")
            layer = block_layer if layer == "0" else layer  # in a block, layer 0 means "wherever I am put"
            self.layers.add(layer)
            chosen = self._wanted in (None, layer.casefold())
            if layer.casefold() in self._hidden or entity.dxf.get("invisible"):
                if chosen:
                    self.remarks["Left out entities that are hidden, frozen or not plotted"] += 1
            elif isinstance(entity, Insert):
                self._insert(entity, to_mm, layer, depth)
            elif chosen and kind in _OUTLINES and not _is_mesh(entity):
                self._draw(_outline(entity), to_mm)
                self._note_dashes(entity.dxf.linetype, layer)
            elif chosen:
                self.remarks[f"Left out {kind[:40]} entities"] += 1

    def _count(self, entities: int) -> None:
        self._visits += entities
        limits.check_count(self._visits, limits.MAX_ELEMENTS, "entities, counting reuse")

    def _note_dashes(self, line_type: str, layer: str) -> None:
        if line_type.upper() == "BYLAYER":
            line_type = self._line_types.get(layer.casefold(), "")
        if line_type.upper() not in ("", "CONTINUOUS", "BYBLOCK"):
            self.remarks[f"Lines of type {line_type[:40]!r} are printed solid"] += 1

    def _insert(self, insert: Insert, to_mm: Matrix44, layer: str, depth: int) -> None:
        block = insert.block()
        if block is None or block.block_record.is_xref:
            self.remarks["Left out blocks that are not in the file"] += 1
            return
        if insert.has_extension_dict and "ACAD_FILTER" in insert.get_extension_dict():
            self.remarks["Clipped blocks are printed whole"] += 1
        self._count(insert.mcount - 1)
        for copy in insert.multi_insert() if insert.mcount > 1 else [insert]:
            self.visit(block, copy.matrix44() @ to_mm, layer, depth + 1)

    def _draw(self, outline: paths.Path, to_mm: Matrix44) -> None:
        outline = outline.transform(to_mm)
        heights = [vertex.z for vertex in outline.control_vertices()]
        if heights and max(heights) - min(heights) > 1e-3:
            self.remarks["Flattened lines that rise in Z"] += 1
        self.pen.move(complex(outline.start.x, outline.start.y))
        steps = {
            paths.Command.LINE_TO: self.pen.line,
            paths.Command.CURVE3_TO: self.pen.quadratic,
            paths.Command.CURVE4_TO: self.pen.cubic,
            paths.Command.MOVE_TO: self.pen.move,
        }
        for command in outline:
            end, *controls = (complex(vertex.x, vertex.y) for vertex in command)
            steps[command.type](*controls, end)  # type: ignore[operator]


def _is_mesh(entity: DXFGraphic) -> bool:
    return isinstance(entity, Polyline) and (entity.is_polygon_mesh or entity.is_poly_face_mesh)


def _outline(entity: DXFGraphic) -> paths.Path:
    if isinstance(entity, Polyline):  # a smoothed polyline also lists its frame, which is not drawn
        entity.vertices[:] = [v for v in entity.vertices if not v.dxf.flags & VTX_SPLINE_FRAME_CONTROL_POINT]
    if isinstance(entity, Spline):
        spline = entity.construction_tool()
        if spline.degree != 3 or spline.is_rational or not spline.is_clamped:  # no exact Béziers exist
            size = BoundingBox(spline.control_points).size.magnitude
            return paths.from_vertices(spline.flattening(size * _SPLINE_FLATNESS, segments=8) if size else [])
    return paths.make_path(entity, segments=_ARC_PIECES)
