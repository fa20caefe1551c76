import re
from xml.etree import ElementTree

import numpy as np
import pytest

from service.report.chart import BLUE, Chart, Panel, Series
from service.report.drawing import chart_svg


def drawn(x, y):
    series = Series("beads", np.array(x, float), np.array(y, float), BLUE, "solid")
    return ElementTree.fromstring(chart_svg(Chart("name", "title", "x", [Panel("y", [series])], [], [])))


def line_of(drawing):
    return drawing.findall("{*}path[@fill='none']")[-1].get("d")


def values_of(drawing):
    """The line's points, read off the y axis."""
    ticks = [
        (float(tick.get("y")) - 4.5, float(tick.text)) for tick in drawing.findall("*[@text-anchor='end']")
    ]
    levels = np.array(re.findall(r" ([\d.]+)", line_of(drawing)), float)
    return np.interp(levels, *np.transpose(sorted(ticks)))


@pytest.mark.parametrize("y", [[3, 250, 40], [-0.002, 0.001, 0.0005], [7, 7, 7], [0, 0, 0]])
def test_values_can_be_read_off_the_axis(y):
    assert values_of(drawn([1, 2, 3], y)) == pytest.approx(y, abs=0.002 * np.abs(y).max())


def test_what_was_not_measured_leaves_a_gap():
    assert re.findall("[ML]", line_of(drawn(range(5), [1, 2, np.nan, 2, 1]))) == ["M", "L", "M", "L"]


def test_a_long_series_is_thinned_but_keeps_its_one_bad_print():
    y = np.random.default_rng(0).uniform(10, 20, 100_000)
    y[54_321] = 400
    values = values_of(drawn(np.arange(len(y)), y))
    assert len(values) < 1500
    assert values.max() == pytest.approx(400, abs=1)
