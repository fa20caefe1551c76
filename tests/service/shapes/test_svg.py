import math

import numpy as np
import pytest
import shapely
import svgelements
from pytest import approx

from service.shapes import ShapeError
from tests.service.shapes.drawings import noted, read, svg

LINE = '<path d="M10 10H30"/>'


def test_it_prints_as_it_looks():
    shape = svg('<path d="M10 10V30H15"/>')
    assert shape.strokes[0].points_mm.tolist() == [[10, 90], [10, 70], [15, 70]]
    assert shape.notes == ()


@pytest.mark.parametrize(
    ("page", "options", "length_mm", "is_assumed"),
    [
        ('width="10cm" height="5cm" viewBox="0 0 200 100"', {}, 10, False),
        ('width="2in" viewBox="0,0,40,40"', {}, 25.4, False),
        ('width="72pt" height="144pt" viewBox="0 0 40 40"', {}, 12.7, False),
        ('width="80mm" height="40mm" viewBox="0 0 40 40" preserveAspectRatio="none"', {}, 40, False),
        ('width="100mm" height="100mm"', {}, 20 * 25.4 / 96, True),
        ('width="100%" height="100%" viewBox="0 0 40 40"', {}, 20 * 25.4 / 96, True),
        ('data-name="Layer 1" viewBox="0 0 40 40"', {}, 20 * 25.4 / 72, True),
        ('inkscape:version="0.48.4" width="40" height="40"', {}, 20 * 25.4 / 90, True),
        ('width="400" height="400" viewBox="0 0 40 40"', {"units": "mm"}, 20, False),
        ("", {"size_mm": 55}, 55, False),
    ],
)
def test_units(page, options, length_mm, is_assumed):
    shape = svg(LINE, page + ' stroke="red"', **options)
    assert shape.length_mm == approx(length_mm)
    assert noted(shape, "no real units") == is_assumed


@pytest.mark.parametrize(
    ("body", "length_mm", "bounds_mm"),
    [
        ('<circle cx="50" cy="40" r="10"/>', 20 * math.pi, (40, 50, 60, 70)),
        ('<rect x="1cm" width="20%" height="10" rx="2"/>', 44 + 4 * math.pi, (37.795, 90, 57.795, 100)),
        ('<polygon points="0,0 3,0 3,4"/>', 12, (0, 96, 3, 100)),
        ('<path d="M10 50a1 1 0 0120 0"/>', 10 * math.pi, (10, 50, 30, 60)),
        ('<path d="M5. 5.l010 0z m0 10h1e1"/>', 30, (5, 85, 15, 95)),
        (
            f'<g transform="translate(50) rotate(90)"><g transform="scale(2)">{LINE}</g></g>',
            40,
            (30, 40, 30, 80),
        ),
        (
            '<defs><path id="a" d="M0 0h5"/></defs><use href="#a" x="3" transform="scale(2)"/>',
            10,
            (6, 100, 16, 100),
        ),
        (
            '<symbol id="a" viewBox="0 0 1 1"><path d="M0 0V1"/></symbol>'
            '<use xlink:href="#a" y="5" width="40" height="20"/>',
            20,
            (10, 75, 10, 95),
        ),
        (f'<svg x="5" width="50" height="50" viewBox="0 0 100 100">{LINE}</svg>', 10, (10, 95, 20, 95)),
        (
            f'<switch><foreignObject requiredExtensions="x"/>{LINE}<circle r="9"/></switch>',
            20,
            (10, 90, 30, 90),
        ),
    ],
)
def test_geometry(body, length_mm, bounds_mm):
    shape = svg(body)
    assert shape.length_mm == approx(length_mm, rel=2e-4)
    assert shape.bounds_mm == approx(bounds_mm, abs=0.003)


@pytest.mark.parametrize("seed", range(12))
def test_random_paths_agree_with_the_geometry_of_svgelements(seed):
    random = np.random.default_rng(seed)
    data = "M40 40"
    for letter in random.choice(list("LlHhVvCcSsAaAa" if seed % 2 else "LlQqTtAa"), 6):
        count = {"l": 2, "h": 1, "v": 1, "c": 6, "s": 4, "q": 4, "t": 2, "a": 7}[letter.lower()]
        values = random.uniform(2, 30, count).round(2).tolist()
        if letter in "Aa":
            values[3:5] = random.integers(2, size=2).tolist()
        data += letter + " ".join(map(str, values))
    expected = np.vstack([piece.npoint(np.linspace(0, 1, 400)) for piece in svgelements.Path(data)[1:]])
    found = svg(f'<path d="{data}"/>').strokes[0].points_mm * (1, -1) + (0, 100)
    assert shapely.hausdorff_distance(shapely.LineString(expected), shapely.LineString(found)) < 0.02


@pytest.mark.parametrize(
    ("extra", "note"),
    [
        ('<g style="display:none"><circle r="9" display="inline"/></g>', "hidden"),
        ('<g visibility="hidden"><circle r="9"/></g>', "hidden"),
        ('<circle r="9" opacity="0.0"/>', "hidden"),
        ('<g class="b a"><circle r="9"/></g><style>.a > circle {display: none}</style>', "hidden"),
        ('<style>#a{display:none}.b{display:inline}</style><circle id="a" class="b" r="9"/>', "hidden"),
        ('<rect width="100" height="100" stroke="none"/>', "neither stroke nor fill"),
        ('<rect width="100" height="100" stroke="none" fill="#FFF"/>', "white background"),
        ("<text>Sample <tspan>7</tspan></text>", "Left out text"),
        ('<image href="photo.png" width="9" height="9"/>', "pictures"),
        ('<use href="other.svg#a"/>', "not in the file"),
        ('<marker id="m"><circle r="9"/></marker><path d="M0 0" marker-end="url(#m)"/>', "arrowheads"),
        ('<clipPath id="c"><circle r="9"/></clipPath><g clip-path="url(#c)"/>', "Clipped"),
    ],
)
def test_what_is_left_out_is_said(extra, note):
    shape = svg(extra + LINE)
    assert shape.length_mm == approx(20)
    assert noted(shape, note)


def test_lines_with_no_colour_are_the_drawing_when_nothing_else_shows():
    assert svg('<line x2="9"/>', page="", units="mm").length_mm == approx(9)


def test_one_layer_can_be_chosen_even_if_hidden():
    layers = (
        f'<g inkscape:groupmode="layer" inkscape:label="Guide">{LINE}</g>'
        '<g inkscape:groupmode="layer" inkscape:label="Ink" display="none"><path d="M0 0V7"/></g>'
    )
    assert svg(layers, layer="Ink").length_mm == approx(7)
    with pytest.raises(ShapeError, match="'Guide', 'Ink'"):
        svg(layers, layer="Gel")


def test_stroke_widths_are_the_target_on_request_and_scale_with_the_drawing():
    body = '<g transform="scale(2)" stroke-width=".3"><path d="M0 0H5"/>'
    body += '<path d="M9 0H5" style="stroke-width:.5"/></g>'
    assert np.isnan(svg(body).strokes[0].width_mm).all()
    assert svg(body, stroke_widths=True).strokes[0].width_mm == approx([0.6, 1])
    assert svg(body, stroke_widths=True, size_mm=36).strokes[0].width_mm == approx([1.2, 2])


def test_a_tiny_curve_is_smooth_at_the_size_asked_for():
    assert svg('<circle r=".001"/>', size_mm=100).length_mm == approx(100 * math.pi, rel=1e-4)


def test_illustrators_entities():
    text = """<!-- Generator: Adobe Illustrator 10 -->
    <!DOCTYPE svg [<!ENTITY ns_svg "http://www.w3.org/2000/svg"><!ENTITY st0 "display:none;">]>
    <svg xmlns="&ns_svg;" width="72" height="72"><path d="M0 0H72"/><circle r="9" style="&st0;"/></svg>"""
    assert read(text, "svg").length_mm == approx(25.4)


def test_it_opens_no_other_file(tmp_path):
    other = tmp_path / "other.svg"
    other.write_text('<svg><circle id="a" r="9"/></svg>')
    styles = tmp_path / "styles.dtd"
    styles.write_text("<!ENTITY more \"<circle r='9'/>\">")
    uri = other.as_uri()
    links = f'<use href="{uri}#a"/><xi:include href="{uri}"/><image href="{uri}"/>&more;'
    shape = read(f'<!DOCTYPE svg SYSTEM "{styles.as_uri()}"><svg>{links}{LINE}</svg>', "svg", units="mm")
    assert shape.length_mm == approx(20)
    with pytest.raises(ShapeError, match="entity 'other'"):
        read(f'<!DOCTYPE svg [<!ENTITY other SYSTEM "{uri}">]><svg>&other;</svg>', "svg")
    with pytest.raises(ShapeError, match="entity 'b'"):
        read('<!DOCTYPE svg [<!ENTITY a "x"><!ENTITY b "&a;&a;">]><svg>&b;</svg>', "svg")


REUSE = "".join(f'<g id="g{n + 1}">' + f'<use href="#g{n}"/>' * 10 + "</g>" for n in range(9))


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ('<path id="p" d="M0 0L5 5 L9 oops L3 3"/>', 'path id="p".*oops'),
        ('<path d="M0 0L5 5 NaN 3"/>', "breaks off"),
        ('<path d="M0 0C1 1 2 2"/>', "breaks off"),
        ('<path d="M0 0h9v"/>', "breaks off"),
        ('<path d="M0 0L1e999 0"/>', "coordinate"),
        ('<polyline points="0 0 5 5 9"/>', "odd count"),
        ('<circle r="3em"/>', "'3em'"),
        (f'<g transform="spin(3)">{LINE}</g>', "spin"),
        (f'<g transform="translate(5, ten)">{LINE}</g>', "ten"),
        ("<text>only</text>", "no line to print.*text"),
        ("<g>", "not well-formed.*line 1"),
        ("<g>" * 200 + "</g>" * 200, "nesting"),
        ('<g id="a"><use href="#a"/></g>', "nesting"),
        pytest.param('<g id="g0"/>' + REUSE, "100,000 elements", id="reuse"),
        ('<circle r="1e8"/>', "points at this size"),
    ],
)
def test_bad_drawings_are_refused_with_the_cause(body, cause):
    with pytest.raises(ShapeError, match=cause):
        svg(body)
