import json
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
import typer
from pytest import approx
from typer.testing import CliRunner

from service.cli.shape import shape as shape_command
from service.errors import InputError
from service.shapes import (
    MAX_FILE_BYTES,
    ReadOptions,
    Shape,
    ShapeError,
    builtin_shape,
    load_shape,
    preview_svg,
    read_shape,
    segment,
)
from tests.service.shapes.drawings import read

REAL_FILES = {
    "all_shapes.svg": (7, (495 * 25.4 / 96, 430 * 25.4 / 96)),
    "gel_spiral.gcode": (60, (5.502, 5.264)),
    "gel_spiral.svg": (60, (5.502 * 25.4 / 72, 5.264 * 25.4 / 72)),
    "lwpolylines.dxf": (2, (80, 120)),
    "openscad_export.dxf": (10, (40, 40)),
    "percent_size_viewbox.svg": (1, (80 * 25.4 / 96, 80 * 25.4 / 96)),
    "splines.dxf": (2, (80, 84.14)),
}


@pytest.mark.parametrize("name", REAL_FILES)
def test_real_files(shared_data, name):
    shape = load_shape(shared_data / "shapes" / name)
    strokes, size_mm = REAL_FILES[name]
    assert (len(shape.strokes), shape.size_mm) == (strokes, approx(size_mm, abs=0.01))
    assert segment(shape).length_mm.sum() == approx(shape.length_mm, rel=0.005)


def test_a_labs_drawing_agrees_with_the_gcode_made_from_it(shared_data):
    drawn = load_shape(shared_data / "shapes/gel_spiral.svg", ReadOptions(units="mm"))
    sliced = load_shape(shared_data / "shapes/gel_spiral.gcode", ReadOptions(layer="15"))
    assert drawn.length_mm == approx(sliced.length_mm)


SAMPLES = {
    "svg": '<svg width="9cm" viewBox="0 0 90 90"><style>g>*{stroke:red}</style><g transform="rotate(9 1 2)">'
    '<path id="a" d="M1 2c1 2 3 4 5 6a9 8 7 1 0 5 5t4 4z"/><rect width="9" height="8" rx="2"/></g>'
    '<use href="#a" x="20" transform="matrix(1 0 0 2 3 4)"/></svg>',
    "gcode": "G21\nM83\nG0 X1 Y2 Z.2\nG1 X9 E1\nG2 X19 I5 E1\nG3 X9 R5 E1\nG92 E0\n",
    "csv": 'Title\nx (mm);y;width;stroke\n0;0;"0,5";a\n9,5;0;1;a\n9;9;;a\n',
    "dxf": "0 SECTION 2 ENTITIES 0 ARC 10 1 20 2 40 9 50 0 51 90 "
    "0 LINE 10 0 20 0 11 3 21 4 0 ENDSEC 0 EOF ".replace(" ", "\n"),
}


@pytest.mark.parametrize("ending", SAMPLES)
def test_a_damaged_file_is_read_or_refused_but_never_crashes(ending):
    random = np.random.default_rng(0)
    for _ in range(100):
        text = SAMPLES[ending]
        at = random.integers(len(text))
        text = (
            text[:at]
            + random.choice(["", "0", "-", "e99", '"', "\n", "\0", "z"])
            + text[at + random.integers(3) :]
        )
        try:
            assert np.isfinite(segment(read(text, ending)).end_mm).all()
        except ShapeError as error:
            assert "\n" not in str(error)


@pytest.mark.parametrize(
    ("size", "name", "cause"),
    [
        (9, "a.png", "must be an .svg"),
        (0, "a.svg", "empty"),
        (MAX_FILE_BYTES + 1, "a.csv", "larger than 20 MB"),
    ],
)
def test_refused_files(size, name, cause):
    with pytest.raises(ShapeError, match=cause):
        read_shape(b"x" * size, name)


def test_a_misspelt_name_lists_the_built_in_shapes():
    with pytest.raises(ShapeError, match=r"sqare.*line, square"):
        load_shape("sqare")


def test_the_preview_is_true_to_size_and_keeps_the_name_as_text():
    name = '"><script>alert(1)</script>'
    picture = preview_svg(Shape(name, builtin_shape("width-steps").strokes))
    root = ElementTree.fromstring(picture)
    assert root.get("aria-label").startswith(name)
    assert {child.tag.rpartition("}")[2] for child in root} == {"path"}
    again = read(picture, "svg", stroke_widths=True)
    assert segment(again).target_mm == approx(segment(builtin_shape("width-steps")).target_mm)


def test_the_command():
    app = typer.Typer()
    app.command()(shape_command)
    summary = json.loads(CliRunner().invoke(app, ["square", "--size", "30", "--json"]).stdout)
    assert (summary["strokes"], summary["length_mm"], summary["size_mm"]) == (1, 120, [30, 30])
    assert "20.00 x 20.00 mm" in CliRunner().invoke(app, ["square"]).stdout
    with pytest.raises(InputError, match=r"--units furlong.*'mm'"):
        CliRunner().invoke(app, ["square", "--units", "furlong"], catch_exceptions=False)


def test_importing_loads_no_parser():
    code = (
        "import sys, service.shapes; print({'svgelements', 'ezdxf', 'scipy', 'shapely'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize(
    ("name", "start", "repeated", "times", "cause"),
    [
        ("a.dxf", b"0\nSECTION\n2\nENTITIES\n", b"0\nLINE\n", 100_001, "100,000 entities"),
        ("a.dxf", b"0\nSECTION\n2\nENTITIES\n0\nLWPOLYLINE\n", b"10\n1\n", 500_001, "500,000 points"),
        ("a.gcode", b"G1 X1 X2\n", b"G1\n", 1_000_000, "1,000,000 lines"),
    ],
    ids=["entities", "points", "lines"],
)
def test_a_limit_is_checked_before_the_slow_parsing(name, start, repeated, times, cause):
    """Each file is also broken, which the parser would have said."""
    with pytest.raises(ShapeError, match=cause):
        read_shape(start + repeated * times, name)
