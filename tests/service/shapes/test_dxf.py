import io
import math

import ezdxf
import pytest
from ezdxf.math import rational_bspline_from_arc
from pytest import approx

from service.shapes import ShapeError, read_shape
from tests.service.shapes.drawings import noted, read


@pytest.fixture
def document():
    return ezdxf.new(units=ezdxf.units.MM)


def text_of(document):
    stream = io.StringIO()
    document.write(stream)
    return stream.getvalue()


@pytest.mark.parametrize(
    ("draw", "length_mm", "bounds_mm"),
    [
        (
            lambda m: m.add_lwpolyline([(0, 0, 1), (10, 0, 0)], "xyb", close=True),
            10 + 5 * math.pi,
            (0, -5, 10, 0),
        ),
        (lambda m: m.add_polyline2d([(0, 0, -1), (10, 0, 0)], "xyb"), 5 * math.pi, (0, 0, 10, 5)),
        (lambda m: m.add_arc((5, 0), 4, 270, 90), 4 * math.pi, (5, -4, 9, 4)),
        (
            lambda m: m.add_arc((5, 0), 4, 270, 90, dxfattribs={"extrusion": (0, 0, -1)}),
            4 * math.pi,
            (-9, -4, -5, 4),
        ),
        (lambda m: m.add_circle((0, 0), 90), 180 * math.pi, (-90, -90, 90, 90)),
        (lambda m: m.add_ellipse((0, 0), (0, 10), 0.5), 48.4422, (-5, -10, 5, 10)),
        (
            lambda m: m.add_spline().apply_construction_tool(rational_bspline_from_arc((0, 0), 30, 0, 180)),
            30 * math.pi,
            (-30, 0, 30, 30),
        ),
    ],
)
def test_geometry(document, draw, length_mm, bounds_mm):
    draw(document.modelspace())
    shape = read(text_of(document), "dxf")
    assert shape.length_mm == approx(length_mm, rel=3e-4)
    assert shape.bounds_mm == approx(bounds_mm, abs=0.004)
    assert shape.notes == ()


def test_nested_scaled_and_repeated_blocks(document):
    document.blocks.new("dash", base_point=(1, 0)).add_line((1, 0), (3, 0))
    document.blocks.new("upright").add_blockref("dash", (0, 1), {"rotation": 90, "xscale": 2})
    document.modelspace().add_blockref("upright", (10, 10), {"yscale": -1}).grid((1, 3), (0, 5))
    shape = read(text_of(document), "dxf")
    assert (len(shape.strokes), shape.length_mm) == (3, approx(12))
    assert shape.bounds_mm == approx((10, 5, 20, 9))


@pytest.mark.parametrize(
    ("code", "options", "length_mm"), [(1, {}, 127), (0, {}, 5), (6, {"units": "cm"}, 50)]
)
def test_units(document, code, options, length_mm):
    document.units = code
    document.modelspace().add_line((0, 0), (3, 4))
    shape = read(text_of(document), "dxf", **options)
    assert shape.length_mm == approx(length_mm)
    assert noted(shape, "units") == (not options)


def test_a_file_with_no_header_is_in_mm_even_with_trailing_spaces():
    text = "0 SECTION 2 ENTITIES 0 LINE 8 0 10 0 20 0 11 3 21 4 0 ENDSEC 0 EOF ".replace(" ", " \r\n")
    assert read(text, "dxf").length_mm == approx(5)


def test_binary(document):
    document.modelspace().add_line((0, 0), (3, 4))
    stream = io.BytesIO()
    document.write(stream, fmt="bin")
    assert read_shape(stream.getvalue(), "a.dxf").length_mm == approx(5)


def test_layers_and_what_is_left_out(document):
    document.layers.add("Guide").freeze()
    document.layers.add("Ink", linetype="DASHED")
    model = document.modelspace()
    model.add_line((0, 0), (9, 0), {"layer": "Ink"})
    model.add_line((0, 5), (4, 5), {"layer": "Guide"})
    model.add_text("Sample 7")
    text = text_of(document)
    shape = read(text, "dxf")
    assert shape.length_mm == approx(9)
    assert noted(shape, "frozen") and noted(shape, "TEXT") and noted(shape, "'DASHED' are printed solid")
    assert read(text, "dxf", layer="guide").length_mm == approx(4)
    with pytest.raises(ShapeError, match="'Guide', 'Ink'"):
        read(text, "dxf", layer="Gel")


def test_damage_is_refused(document):
    document.modelspace().add_line((0, 0), (3.25, 4))
    text = text_of(document)
    for damaged in (text[: text.index("3.25")], text.replace("3.25", "3,25"), "not a drawing"):
        with pytest.raises(ShapeError, match="not a readable DXF"):
            read(damaged, "dxf")


def test_endless_blocks_are_refused(document):
    document.blocks.new("loop").add_blockref("loop", (0, 0))
    insert = document.modelspace().add_blockref("loop", (0, 0))
    with pytest.raises(ShapeError, match="blocks within blocks"):
        read(text_of(document), "dxf")
    insert.grid((30_000, 30_000), (1, 1))
    with pytest.raises(ShapeError, match="100,000 entities"):
        read(text_of(document), "dxf")
