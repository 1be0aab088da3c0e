"""Workbooks, Parquet and frames: ids stay apart, and no file takes the process down."""

import io
import random
import zipfile
from contextlib import suppress
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from recsys.core import memory
from recsys.core.errors import RecsysError
from recsys.ingest import limits
from recsys.ingest.formats import columnar
from recsys.ingest.inputs import open_tables
from recsys.ingest.read import import_log
from recsys.ingest.reasons import DAMAGED_ID
from recsys.ingest.settings import Reading
from tests.ingest.raw_tables import json_lines, only_table, parquet, rows_in, workbook, zipped

PAGE = "xl/worksheets/sheet2.xml"


def ids_in(source):
    return [row["aid"] for row in rows_in(source)]


def edited(book, name, old, new):
    with zipfile.ZipFile(io.BytesIO(book)) as archive:
        members = {member: archive.read(member).decode() for member in archive.namelist()}
    assert old in members[name]
    return zipped(members | {name: members[name].replace(old, new)})


@pytest.mark.parametrize("kind", [pa.decimal128(38, 9), pa.decimal256(60, 20)])
def test_decimals_are_spelled_plainly(kind, write):
    ids = ["12", "0", "100", "2.5", "0.000000001", "-12345678901234567890123"]
    table = pa.table({"aid": pa.array(map(Decimal, ids), kind)})
    for source in (table, table.to_pandas(), write(parquet(table))):
        assert ids_in(source) == ids


@pytest.mark.parametrize(("kind", "large"), [(np.float32, 2**24 + 1), (np.float64, 2**53 + 1)])
def test_floats_too_large_to_tell_ids_apart_are_rejected(kind, large, load):
    frame = pd.DataFrame({"session": 1, "aid": np.array([1, 2, large - 2, large], kind)})
    sources = [frame, pl.from_pandas(frame), parquet(frame), json_lines(frame.to_dict("records"))]
    if kind is np.float32:
        del sources[-1]  # JSON does not say how wide its floats were.
    else:
        sources.append(frame.assign(aid=["1", *frame.aid[1:]]))
    for source in sources:
        imported = load(source)
        assert imported.receipt.summary["rejected_by_reason"] == {DAMAGED_ID: 1}
        assert len(imported.log.item_ids) == 3


def test_a_workbook_keeps_numbers_exact_beside_text(write, load):
    exact = ["A1", 1.0000000001, 1.0000000002, 1e-12, 123456.789, "1.50", "12345678901234567890"]
    exact += [999999999999999, "007"]
    rounded = [12345678901234567890, 1234567890.12345]
    book = workbook([["session", "aid"], *([1, aid] for aid in exact + rounded)])
    spelled = [str(aid) for aid in exact]
    spelled[3] = "0.000000000001"
    assert ids_in(write(book))[: len(exact)] == spelled
    assert load(book).receipt.summary["rejected_by_reason"] == {DAMAGED_ID: 2}


def test_hidden_worksheets_are_tables(write):
    path = write(workbook([["aid"], [1]], [["aid"], [2]], hidden=[1]), "a.xlsx")
    sheets = open_tables(path, Reading())
    assert [(sheet.name, sheet.is_hidden, ids_in(sheet)) for sheet in sheets] == [
        ("a.xlsx/Page0", False, ["1"]),
        ("a.xlsx/Page1", True, ["2"]),
    ]


@pytest.mark.parametrize("far", ["XFD1048576", "GA1000000"])
@pytest.mark.parametrize("tag", ["", '<dimension ref="A1:A2" />'])
def test_a_far_cell_is_refused_whatever_the_workbook_declares(far, tag, write):
    book = edited(workbook([["aid"], [1]]), PAGE, 'r="A2"', f'r="{far}"')
    with pytest.raises(RecsysError, match="Delete the cells beyond the table"):
        rows_in(write(edited(book, PAGE, '<dimension ref="A1:A2" />', tag)))


def test_a_workbook_that_only_declares_a_far_cell_is_read(write):
    assert ids_in(write(edited(workbook([["aid"], [1]]), PAGE, "A1:A2", "A1:XFD1048576"))) == ["1"]


def test_a_shared_string_is_not_repeated_without_bound(write):
    saved = io.BytesIO()
    pd.DataFrame({"aid": ["long"] * 3_000}).to_excel(saved, index=False, engine="xlsxwriter")
    with pytest.raises(RecsysError, match="memory that it may take"):
        rows_in(write(edited(saved.getvalue(), "xl/sharedStrings.xml", "long", "x" * 10**6)))


def test_a_workbook_needs_free_memory(write, monkeypatch):
    monkeypatch.setattr(memory, "available_memory", lambda: 1_000)
    with pytest.raises(RecsysError, match=r"is free\. Save it as CSV"):
        rows_in(write(workbook([["aid"], [1]])))


def test_long_texts_come_in_small_batches(write, monkeypatch):
    monkeypatch.setattr(columnar, "_BATCH_BYTES", 100_000)
    notes = pa.DictionaryArray.from_arrays([0] + [1] * 499, ["a", "x" * 10_000])
    flat, plain = pa.table({"note": notes}), pa.table({"note": notes.dictionary_decode()})
    nested = pa.table({"a": pa.StructArray.from_arrays([notes.dictionary_decode()], ["b"])})
    files = [write(parquet(table)) for table in (flat, plain, nested)]
    for source in (flat, plain, pl.from_arrow(plain), *files):
        sizes = [rows.cells.nbytes for rows in only_table(source).batches()]
        assert max(sizes) < 110_000 < 499 * 10_000 < sum(sizes)
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 10**6)
    with pytest.raises(RecsysError, match="unpacks to more than the limit"):
        rows_in(files[1])


def test_damaged_parquet_gives_only_our_errors(write):
    records = [
        {"s": "é", "events": [{"aid": n, "p": [{"key": "k", "value": 1}]}]} for n in range(9)
    ]
    content, rng = parquet(records, compression="none", store_schema=False), random.Random(0)
    assert len(rows_in(write(content))) == 9
    for at in rng.sample(range(len(content)), 300):
        with suppress(RecsysError):
            rows_in(write(content[:at] + rng.randbytes(1) + content[at + 1 :], "damaged"))


def test_endless_nesting_in_parquet_is_refused(write):
    column = pa.array([1])
    for _ in range(300):
        column = pa.StructArray.from_arrays([column], ["a"])
    with pytest.raises(RecsysError, match="damaged"):
        rows_in(write(parquet({"a": column}, store_schema=False)))


def test_few_words_in_parquet_are_read_as_in_csv(write):
    rows = [
        ["clicks", "1", "paid", " a "],
        ["orders", "2", "cancelled", None],
        ["orders", "3", "paid", "a"],
        [None, "4", None, ""],
        [" ", None, None, None],
        ["type", "aid", "status", "page"],
    ]
    frame = pd.DataFrame(rows * 500, columns=rows[-1])
    frame.insert(1, "session", frame["aid"].replace("aid", "session"))
    reading = Reading(filters=[{"column": "page", "values": ["a"]}])
    typed, plain = write(frame.to_parquet()), write(frame.to_csv(index=False))
    assert pa.types.is_dictionary(only_table(typed).sample.cells["type"].type)
    for each in (Reading(), reading):
        found, expected = import_log(typed, each), import_log(plain, each)
        assert found.log.to_frame().equals(expected.log.to_frame())
        for name in ("rows", "ignored_by_reason", "rejected_by_reason"):
            assert found.receipt.summary[name] == expected.receipt.summary[name]
