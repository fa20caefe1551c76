import pytest
from pytest import approx

from service.shapes import ShapeError, segment
from tests.service.shapes.drawings import noted, read


def test_it_keeps_coordinates_order_and_direction():
    shape = read("x,y,width,speed,stroke\n50,5,0.8,4,b\n54,5,0,,\n4,0,1.2,,a\n2,0,,6,a\n0,0,,,a", "csv")
    segments = segment(shape)
    assert segments.start_mm.tolist() == [[50, 5], [52, 5], [4, 0], [2, 0]]
    assert segments.target_mm == approx([0.8, 0.8, 1.2, 1])
    assert segments.speed_mm_s == approx([4, 4, 10, 6])
    assert noted(shape, "no width, such as line 5")


@pytest.mark.parametrize(("options", "length_mm"), [({"units": "in"}, 127), ({"size_mm": 40}, 50)])
def test_scaling_leaves_the_widths(options, length_mm):
    shape = read("x,y,width\n0,0,0.7\n3,4", "csv", **options)
    assert (shape.length_mm, shape.strokes[0].width_mm[0]) == approx((length_mm, 0.7))


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("x,y,widht\n0,0,1\n9,0,1", "'widht'"),
        ("All in inches\nx,y\n0,0\n9,0", "All in inches"),
        ("x,y\n0,0\n9,0\n\n9,9", "across empty rows"),
        ("x,y,stroke\n0,0,1\n9,0,1\n5,5,2", "single point"),
        ("x,y\n0,0\n0.08,0", "only 0.08 mm across"),
    ],
)
def test_doubts_are_said(text, note):
    assert noted(read(text, "csv"), note)


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("x,y,width\n0,0,-1\n9,0,1", {}, "Line 2: width '-1'"),
        ("x,y,width\n0,0,800\n9,0,1", {}, "Line 2: width '800'"),
        ("x,y,stroke\n0,0,1\n5,5,2\n9,0,1", {}, "Line 4: stroke '1' comes back"),
        ("x (cm),y\n0,0\n9,9", {}, "only one of x and y"),
        ("x (cm),y (cm)\n0,0\n9,9", {"units": "in"}, "another unit"),
        ("x,y\n1,1", {}, "no line to print"),
        ("x,y\n0,0\n1e300,0", {}, "coordinate"),
        ("x,y\n0,0\n1e6,0", {}, "1e\\+06 x 0 mm"),
    ],
)
def test_refusals(text, options, cause):
    with pytest.raises(ShapeError, match=f"drawing.csv: .*{cause}"):
        read(text, "csv", **options)
