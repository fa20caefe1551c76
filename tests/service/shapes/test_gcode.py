import math

import pytest
from pytest import approx

from service.shapes import ShapeError
from tests.service.shapes.drawings import noted, read


def gcode(lines, **options):
    return read(lines.replace("|", "\n"), "gcode", **options)


@pytest.mark.parametrize(
    "lines",
    [
        "G0 X10 Y10|G1 X20 E1|G1 Y15 E2|G1 X0 E1.5",
        "M83|G90|G1 X10 Y10 E0|G1 X20 E1|G1 E-1|G1 E1|G1 Y15 E1",
        "G1 X10 Y10|G91|G1 X10 E1|G1 Y5 E1",
        "G1 X10 Y10|G1 X20 E5|G92 X0 E0|G1 X0 Y15 E1",
        "g1x10y10|g1x20e1|g1y15e2",
        "G90 M83|  G1 Z5G1 X1e+01 Y 10|G1 X20 E3.5e-05|T0 G1 Y15 E3.5E-05",
        "N1 G01 X10 Y10*33|M117 G1 X99 E9|PRINT_START X=3|G1 X20 (side) E1 ; G1 X0|Y15 E2",
        "G0 X10 Y10|M3|G1 X20|Y15|M5|G0 X0 Y0",
        "G1 X60 E9|G92 E0|;LAYER:0|;TYPE:SKIRT|G1 Y60 E1|;TYPE:WALL-OUTER|G0 X10 Y10|G1 X20 E2|G1 Y15 E3",
    ],
)
def test_dialects_give_the_same_path(lines):
    (stroke,) = gcode(lines).strokes
    assert stroke.points_mm.tolist() == [[10, 10], [20, 10], [20, 15]]


@pytest.mark.parametrize(
    ("arc", "turns", "bounds_mm"),
    [
        ("G3 X0 Y10 I-10", 0.25, (0, 0, 10, 10)),
        ("G2 X0 Y10 I-10 J0", 0.75, (-10, -10, 10, 10)),
        ("G2 X0 Y10 R10", 0.25, (0, 0, 10, 10)),
        ("G3 X0 Y10 R-10", 0.75, (0, 0, 20, 20)),
        ("G2 I10", 1, (10, -10, 30, 10)),
    ],
)
def test_arcs(arc, turns, bounds_mm):
    shape = gcode(f"G0 X10|{arc} E1")
    assert shape.length_mm == approx(turns * 20 * math.pi, rel=2e-4)
    assert shape.bounds_mm == approx(bounds_mm, abs=0.003)


def test_inches():
    assert gcode("G20|G1 X2 E1").length_mm == approx(50.8)


def test_one_layer_is_read_and_a_hop_is_no_layer():
    lines = "G1 Z.2|G1 X10 E1|G1 Z.9|G0 Y5|G1 Z.2|G1 X0 E2|G1 Z.4|G1 X7 E3"
    first = gcode(lines)
    assert (len(first.strokes), first.length_mm) == (2, approx(20))
    assert noted(first, "layer 1 of 2")
    assert gcode(lines, layer=2).length_mm == approx(7)
    with pytest.raises(ShapeError, match="from 1 to 2"):
        gcode(lines, layer=0)


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("G21|G1 X10,5 E1", "Line 2.*','"),
        ("G1 X{depth} E1", "Line 1"),
        ("G1 X1.5E-05 Y3 E1", "E is given twice"),
        ("G1 X9 Z1 E1|G1 Y9 Z2 E2", "changes Z"),
        ("G2 X9 E1", "no centre"),
        ("G2 X9 I1 E1", "equally far"),
        ("G5 X9 I1 J1 P1 Q1 E1", "not supported"),
        ("G28|M84", "no line to print"),
    ],
)
def test_what_cannot_be_followed_is_refused(lines, cause):
    with pytest.raises(ShapeError, match=cause):
        gcode(lines)
