import csv
import io

import numpy as np
import pytest
from pytest import approx

from service.errors import InputError
from service.tables import Column, read_table, write_csv

COLUMNS = [Column("x", "mm"), "speed_mm_s"]


@pytest.mark.parametrize(
    "text",
    [
        "x,speed_mm_s\n1.5,2\n-30,1250",
        "X;Speed\r\n1,5;2\r\n-30;1250\r\n",
        "speed\tx\r2\t1,5\r1250\t−30",
        'x,speed\n"1,5",2\n-30,"1.250,0"',
        "sep=;\nRun 7: x, speed\n;;\n;x;speed;\n\n;1.5;2;\n;;\n;-30;1 250;",
        "x, speed\nx [cm],Speed (mm/min)\n0.15,120\n-3,75000",
        "x_µm,speed in m/s\n1500,0.002\n-3e4,1.25",
        "x,speed\ncm,[mm/s]\n.15,2\n-3,1250",
        "# x,speed\n1.5,2\n# a remark\n-30,1250",
        "x   speed\n1.5  2\n-30  1250",
        ",x,x_error,speed\n0,1.5,9,2\n1,-30,9,1250",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_table_reads_the_same_however_it_was_saved(text, encoding):
    table = read_table(text.encode(encoding), COLUMNS)
    assert table.numbers("x") == approx([1.5, -30])
    assert table.numbers("speed_mm_s") == approx([2, 1250])


def test_any_names_with_empty_cells():
    text = "Prime Delay;k;K;Score (a.u.);Remark\n1,250;1;2;;a − b\n2;3;4;NaN;\n3;5;6;0,5"
    table = read_table(text.encode(), ["prime_delay", "k", "K", "Score (a.u.)"], ["remark", "absent"])
    assert table.numbers("prime_delay") == approx([1.25, 2, 3])
    assert table.numbers("K") == approx([2, 4, 6])
    assert table.numbers("Score (a.u.)", allow_empty=True) == approx([np.nan, np.nan, 0.5], nan_ok=True)
    assert table.text("remark") == ["a − b", "", ""]
    assert (len(table), table.lines, "absent" in table) == (3, (2, 3, 4), False)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,2\n3,4", "no column called 'x' or 'speed_mm_s'"),
        ("x,sped\n3,4", "no column called 'speed_mm_s'.*'x,sped'"),
        ("x,speed\n\n3,4\n5,fast", "Line 4: speed_mm_s 'fast' is not a number"),
        ("x,speed\n,4", "Line 2: x is empty"),
        ("x,speed\nnan,4", "'nan' is not a number"),
        ("x,speed\n1e999,4", "too large"),
        ("x,speed\n1,5,2,5", "Line 2 has more values.*decimal commas"),
        ("x,speed,\n1,5,2", "Line 2 has more values"),
        ('x,speed\n"1,234",4', "'1,234' is ambiguous"),
        ("x;speed\n1.234;4,5", "'1.234' is ambiguous"),
        ("x (px),speed\n3,4", r"'x \(px\)' is in a unit"),
        ("x (s),speed\n3,4", "Give it in mm"),
        ("x,speed [furlongs]\n3,4", "Give it in mm/s"),
        ("x,X (mm),speed\n1,2,3", "both 'x' and"),
        ('x,speed,remark\n1,2,"wet\n3,4,dry', "Line 2 opens a quotation mark"),
        ("x,speed\n", "no rows"),
        (" \n", "empty"),
        ("PK\x03\x04", "Save the sheet as CSV"),
    ],
)
def test_the_message_names_the_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        table = read_table(text.encode(), COLUMNS)
        table.numbers("x"), table.numbers("speed_mm_s")


def test_a_unit_on_a_column_that_has_none_is_not_ignored():
    with pytest.raises(InputError, match="Call it 'delay'"):
        read_table(b"delay (ms)\n3", ["delay"])


def test_written_text_stays_text_and_numbers_stay_numbers():
    row = ["=1+1", " @SUM(A1)", "-2+3", "a;=1", 'say "a,b"', -1.5, np.float32(-2), "-3e-05", None, np.nan]
    assert list(csv.reader(io.StringIO(write_csv(["+name"], [row])))) == [
        ["'+name"],
        ["'=1+1", "' @SUM(A1)", "'-2+3", "a;'=1", 'say "a,b"', "-1.5", "-2.0", "-3e-05", "", ""],
    ]
