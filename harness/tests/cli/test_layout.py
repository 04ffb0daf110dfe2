"""qcoll layout."""

import os
import re
from pathlib import Path

import pytest

EXAMPLES = [
    ("size", "(2,(3,7)):(1,(2,6))", None, "42"),
    ("size", " ( _2 , _3 ) : ( _1 , _2 ) ", None, "6"),
    ("cosize", "(3,5):(10,100)", None, "421"),
    ("cosize", "4294967296:4294967295", None, "18446744065119617026"),
    ("eval", "(3,(2,5)):(100,(1,10))", "22", "131"),
    ("flat_coord", "(3,(2,5)):(10,(1,2))", "17", "(1,7)"),
    ("flat_coord", "7:3", "12", "4"),
    ("coalesce", "(3,(1,7),2):(2,(9,6),5)", None, "(21,2):(2,5)"),
    ("composition", "(6,2):(8,2)", "(4,3):(3,1)", "((2,2),3):((24,2),8)"),
    ("composition", "(4,4):(1,10)", "4:5", "4:11"),
    ("composition", "(6,10):(10,1)", "<3:2,5:1>", "(3,5):(20,1)"),
    ("complement", "(3,2):(2,12)", "50", "(2,2,3):(1,6,24)"),
    ("logical_divide", "10:1", "4:1", "(4,3):(1,4)"),
    ("logical_divide", "(6,10):(10,1)", "<3:1,5:2>", "((3,2),(5,2)):((10,30),(2,1))"),
    ("zipped_divide", "(6,10,7):(10,1,60)", "<3:1,5:2>", "((3,5),(2,2,7)):((10,2),(30,1,60))"),
    ("zipped_divide", "21:2", "7:1", "(7,3):(2,14)"),
    ("logical_product", "7:1", "(2,3):(3,1)", "(7,(2,3)):(1,(21,7))"),
    ("tiled_product", "7:1", "(2,3):(3,1)", "(7,2,3):(1,21,7)"),
    ("right_inverse", "(7,3):(3,1)", None, "(3,7):(7,1)"),
    ("Right-Inverse", "7:2", None, "1:0"),
]


@pytest.mark.parametrize(("operation", "layout", "argument", "expected"), EXAMPLES)
def test_example(qcoll, operation, layout, argument, expected):
    done = qcoll("layout", operation, layout, *([argument] if argument else []))
    assert (done.stdout, done.stderr) == (expected + "\n", "")


def without_idle_strides(text):
    """The stride of a mode of size 1 is arbitrary."""
    shape, colon, stride = text.partition(":")
    sizes = iter(re.findall(r"\d+", shape))
    return shape + colon + re.sub(r"\d+", lambda m: "0" if next(sizes) == "1" else m[0], stride)


def test_table_of_cases(qcoll):
    """Tab-separated lines of operation, layout, argument or -, and result."""
    path = os.environ.get("QCOLL_LAYOUT_CASES")
    if not path:
        pytest.skip("NOT CHECKED against an outside table: QCOLL_LAYOUT_CASES is not set")
    lines = Path(path).read_text().splitlines()
    cases = [line.split("\t") for line in lines if line and not line.startswith("#")]
    assert cases
    wrong = []
    for *words, expected in cases:
        done = qcoll("layout", *(word for word in words if word != "-"), status=None)
        if without_idle_strides(done.stdout.strip()) != without_idle_strides(expected):
            wrong.append((words, expected, done.stdout + done.stderr))
    assert not wrong


@pytest.mark.parametrize(
    ("text", "column", "reason"),
    [
        ("", 1, "expected a number"),
        ("(2,3:(1,2)", 5, "expected ',' or ')'"),
        ("(2,3)", 6, "expected ':'"),
        ("(2,3):(1)", 9, "as in the shape"),
        ("(2,3):(1,(2))", 10, "expected a number"),
        ("(2,0):(1,2)", 4, "at least 1"),
        ("4:-1", 3, "negative"),
        ("4:1 x", 5, "expected the end"),
        ("2:18446744073709551616", 3, "overflows"),
        ("(" * 50000, 17, "nested more than 16"),
        ("(" + "1," * 64 + "1):1", 130, "more than 64 leaves"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_bad_syntax_points_at_the_column(qcoll, text, column, reason):
    done = qcoll("layout", "size", text, status=2)
    message, shown, caret = done.stderr.splitlines()
    assert f"column {column}: " in message
    assert reason in message
    assert text[column - 1 :].startswith(shown[caret.index("^") :])
    assert not done.stdout


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ("size (4294967296,4294967296):(0,0)", "size overflows"),
        ("cosize 3:9223372036854775808", "cosize overflows"),
        ("composition 2:4294967296 2:4294967296", "overflows"),
        ("logical_product 4294967296:1 4294967296:1", "overflows"),
        ("composition (4,3):(1,10) 6:1", "no composition"),
        ("composition (4,3):(1,10) (2,3):(2,1)", "no composition"),
        ("complement (2,2):(2,3) 12", "no complement"),
        ("zipped_divide 8:1 <2:1,2:1>", "the tiler has 2 modes"),
        (
            "logical_product "
            + "(" * 16
            + "2"
            + ")" * 16
            + ":"
            + "(" * 16
            + "1"
            + ")" * 16
            + " 2:1",
            "nested",
        ),
        ("flat_coord (2,2):(1,0) 1", "one offset"),
        ("eval 4:1 4", "not below the size"),
        ("eval 4:1 1.5", "not a whole number"),
        ("eval 4:1", "takes a layout and a number"),
        ("size 4:1 2", "takes a layout"),
        ("size 4:1 --tensor 4:1", "only for get_slice"),
        ("get_slice 4:2 3", "no worker 3"),
        ("get_slice 4:1 3 --tensor 10:1", "does not divide"),
        ("show 1000000:1", "limit"),
        ("colesce 4:1", "coalesce"),
        ("", "name an operation"),
    ],
)
def test_refusal(qcoll, words, reason):
    done = qcoll("layout", *words.split(), status=2)
    assert reason in done.stderr
    assert not done.stdout


def test_show_draws_the_first_mode_down_and_the_rest_across(qcoll):
    lines = qcoll("layout", "show", "(2,(2,2)):(4,(10,1))").stdout.splitlines()
    cells = [[int(cell) for cell in line.split("|")[1:-1]] for line in lines if "|" in line]
    assert cells == [[0, 10, 1, 11], [4, 14, 5, 15]]


def test_get_slice_names_the_parts_of_a_matrix_multiply(qcoll):
    text = qcoll("layout", "get_slice", "(32,2,3,4):(1,32,64,192)", 5 + 32 + 128 + 576).stdout
    assert "coordinate = (5,1,2,3)" in text
    assert "C by (V,(M,N)) = (5,(1,2))" in text
    assert "A by (V,(M,K)) = (5,(1,3))" in text
    assert "B by (V,(N,K)) = (5,(2,3))" in text


def test_get_slice_lists_a_workers_elements(qcoll):
    text = qcoll("layout", "get_slice", "(2,4):(4,1)", 6, "--tensor", "(4,8):(8,1)").stdout
    assert "coordinate = (1,2)" in text
    assert "elements: 10 26 14 30\n" in text
