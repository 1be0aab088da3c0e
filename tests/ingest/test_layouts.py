"""Text that is not a usual CSV: other separators, huge cells, baskets and libFM."""

import csv
import io
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_svmlight_file

from recsys.core.errors import RecsysError
from recsys.ingest.formats.splitting import split_rows
from recsys.ingest.reasons import NOT_LIBFM, OPEN_QUOTE
from tests.ingest.raw_tables import broken_in, only_table, parquet, rows_in, workbook

EXPORTS = Path(__file__).parents[1] / "exports"
BASKETS = [line.split(",") for line in (EXPORTS / "baskets_per_line.csv").read_text().split()]


def cells_in(source, **settings):
    return [list(row.values()) for row in rows_in(source, **settings)]


def baskets_in(source, **settings):
    baskets = {}
    for row in rows_in(source, layout="baskets", **settings):
        baskets.setdefault(row["order"], []).append(row["item"])
    return baskets


@pytest.mark.parametrize(
    ("name", "has_header", "first"),
    [
        ("ratings.dat", False, ["1", "10", "5", "978300000"]),
        ("recbole.inter", True, ["A1", "0001", "5.0", "1387670400"]),
        ("no_header.csv", False, ["7", "101", "55", "pv", "1511658000"]),
    ],
)
def test_headers_and_separators_of_known_exports(name, has_header, first):
    raw_table = only_table(EXPORTS / name)
    assert (raw_table.has_header, raw_table.is_ragged) == (has_header, False)
    assert (cells_in(raw_table)[0], len(cells_in(raw_table))) == (first, 4)


@pytest.mark.parametrize(
    ("content", "cells"),
    [
        ("1::A, The::x|y\n2::B::z\n", [["1", "A, The", "x|y"], ["2", "B", "z"]]),
        ('user item\n 1   "a  b"\n22 c \n', [["1", "a  b"], ["22", "c"]]),
        ("1,a::b::c\n2,d::e::f\n", [["1", "a::b::c"], ["2", "d::e::f"]]),
        ("1,a b c\n2,d e f\n", [["1", "a b c"], ["2", "d e f"]]),
        ("title\nred hat\nblue hat\n", [["red hat"], ["blue hat"]]),
    ],
)
def test_colons_and_spaces_separate_only_when_every_row_says_so(content, cells, write):
    assert cells_in(write(content)) == cells


@given(st.lists(st.lists(st.text('a,"\n', max_size=4), min_size=1, max_size=3), max_size=4))
def test_rows_are_split_as_the_csv_module_joined_them(rows):
    saved = io.StringIO()
    csv.writer(saved, lineterminator="\n").writerows(rows)
    assert [row for row, _ in split_rows(saved.getvalue(), ",")] == rows


@pytest.mark.parametrize("piece", ["x" * 1000, "x" * 999 + "\n", 'x,"' * 333])
def test_a_huge_cell_is_read(piece, write):
    rows, saved = [["1", "a", piece * 200 + "."], ["2", "b", "c"]], io.StringIO()
    csv.writer(saved).writerows([["session", "aid", "note"], *rows])
    assert cells_in(write(saved.getvalue())) == rows
    assert csv.field_size_limit() == 131_072


@pytest.mark.parametrize(
    "content",
    [
        "".join(",".join(basket) + "\n" for basket in BASKETS),
        "".join(";".join([*basket, "", "", ""][:4]) + "\r\n" for basket in BASKETS),
        "".join(", ".join(f'"{item}"' for item in basket) + "\n\n" for basket in BASKETS),
        "Item 1,Item 2,Item 3,Item 4\n" + "\n".join(map(",".join, BASKETS)),
        workbook(BASKETS),
    ],
    ids=["plain", "padded", "quoted", "headed", "workbook"],
)
def test_a_row_may_be_a_basket(content, write):
    path = write(content)
    assert only_table(path).is_ragged
    assert list(baskets_in(path).values()) == BASKETS


def test_numbered_baskets_may_be_spaced_and_named_items_may_hold_spaces(write):
    numbers = write("0 1 2 \n3 4 \n1 \n2 5 6 7 \n")
    assert only_table(numbers).is_ragged
    assert list(baskets_in(numbers).values()) == [[*"012"], [*"34"], ["1"], [*"2567"]]
    assert list(baskets_in(write("red hat\nblue hat\n")).values()) == [["red hat"], ["blue hat"]]


def test_baskets_of_other_files_are_other_orders_but_those_of_a_copy_are_not(write):
    first, copy, other = (baskets_in(write(text)) for text in ("a,b\nc\n", "a;b\nc", "a,b\nd\n"))
    assert first == copy
    assert not first.keys() & other.keys()


def test_a_frame_of_baskets_is_the_same_orders_as_its_file(write):
    expected, frame = (
        baskets_in(EXPORTS / "baskets_per_line.csv"),
        pd.DataFrame(map(pd.Series, BASKETS)),
    )
    assert baskets_in(frame) == baskets_in(write(parquet(frame))) == expected


def test_a_table_with_other_columns_is_not_read_as_baskets(write):
    for source in (write("date,tea\njam\n"), pd.DataFrame({"date": [1], "a": ["tea"]})):
        with pytest.raises(RecsysError, match="has a column 'date'"):
            baskets_in(source)
    baskets = baskets_in(write("date,tea\njam\n"), header=False)
    assert list(baskets.values()) == [["date", "tea"], ["jam"]]


def test_an_open_quote_costs_only_its_basket(write):
    path = write('a,b\n"c,d\ne\n')
    assert list(baskets_in(path).values()) == [["a", "b"], ["e"]]
    assert broken_in(path, layout="baskets") == [(2, OPEN_QUOTE)]


@pytest.mark.parametrize(
    "content", ["who,what,note\nann,tea,\nbob,jam,x\ncy,tea,\n", "1,7,pv\n1,8,pv\n2,7,pv\n2,9\n"]
)
def test_optional_cells_and_a_cut_line_are_not_baskets(content, write):
    assert not only_table(write(content)).is_ragged


def test_libfm_features_are_categories_by_field(write):
    rows = rows_in(EXPORTS / "tiny.libfm")
    assert (len(rows), rows[1]) == (12, {"label": "-1", "field 1": "f1", "field 2": "f11"})
    assert rows_in(write("# Note\n+1 9:1 2:1.0 5:0 # a, b\n0 qid:4 3:1\n")) == [
        {"label": "1", "field 1": "f2", "field 2": "f9"},
        {"label": "0", "qid": "4", "field 1": "f3"},
    ]
    assert rows_in(write("1 0:3:1 2:8:1 2:9:1\n")) == [
        {"label": "1", "field 0": "f3", "field 2": "f8", "field 2 (2)": "f9"}
    ]


def test_libsvm_values_are_those_that_scikit_learn_reads(write, small_batches):
    path = write("1 0:1 2:1\n" * 40 + "0 1:-2.5e-1 3:7\n1\n")
    features, labels = load_svmlight_file(path)
    expected = [[label, *row] for label, row in zip(labels, features.toarray(), strict=True)]
    assert [list(map(float, row)) for row in cells_in(path)] == expected


def test_libfm_names_a_broken_line_and_lists_what_fits_no_columns(write):
    assert broken_in(write("1 0:1\n0 1:1\n1 2:x\n0 1:1 1:1\n")) == [(3, NOT_LIBFM), (4, NOT_LIBFM)]
    wide = rows_in(write("".join(f"1 {n}:0.5\n" for n in range(2_001))))
    assert wide[7] == {"label": "1", "features": "7:0.5"}
    assert rows_in(write("1 2:1 5:1\n0 5:1\n"))[0] == {"label": "1", "features": "2:1 5:1"}
