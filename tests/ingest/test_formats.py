"""One small log, saved in every way that people save it, is always the same log."""

import gzip
import io
import json
import zipfile
from datetime import datetime, timedelta

import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from recsys.core.errors import RecsysError
from recsys.ingest import limits
from recsys.ingest.questions import WhichColumn, WhichEncoding
from recsys.ingest.read import read_log

HEADER = ["session", "aid", "ts", "type"]
ROWS = [
    [10, "007", 1659304800026, "carts"],
    [9, "7", 1659304900000, "clicks"],
    [10, "NA", 1659304800025, "clicks"],
    [10, "#가'b'", 1659304800026, "orders"],
    [9, "12345678901234567890", 1659304800000, "clicks"],
]
EVENTS = [
    ("9", "12345678901234567890", 1659304800000000, "click"),
    ("9", "7", 1659304900000000, "click"),
    ("10", "NA", 1659304800025000, "click"),
    ("10", "007", 1659304800026000, "cart"),
    ("10", "#가'b'", 1659304800026000, "order"),
]
FRAME = pd.DataFrame(ROWS, columns=HEADER)
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
NESTED = [
    {"session": s, "events": [{k: r[k] for k in HEADER[1:]} for r in RECORDS if r["session"] == s]}
    for s in (10, 9)
]


def delimited(rows, separator=",", end="\n"):
    return "".join(separator.join(map(str, row)) + end for row in rows)


def zipped(**members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()


def workbook(*sheets):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(saved)
    return saved.getvalue()


def parquet(records):
    saved = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(records), saved)
    return saved.getvalue()


def json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


CLEAN = delimited([HEADER, *ROWS])
HALVES = delimited([HEADER, *ROWS[:2]]), delimited([HEADER, *ROWS[2:]])
DATED = [[s, a, datetime(1970, 1, 1) + timedelta(milliseconds=t), k] for s, a, t, k in ROWS]
SPELLINGS = {
    "clean": CLEAN,
    "semicolons": delimited([HEADER, *ROWS], ";"),
    "tabs": delimited([HEADER, *ROWS], "\t"),
    "bars": delimited([HEADER, *ROWS], "|"),
    "spaced": delimited([HEADER, *ROWS], " , "),
    "windows": delimited([HEADER, *ROWS], end="\r\n"),
    "old mac": delimited([HEADER, *ROWS], end="\r"),
    "no last line end": CLEAN.rstrip(),
    "byte-order mark": "\ufeff" + CLEAN,
    "quoted": delimited([f'"{cell}"' for cell in row] for row in [HEADER, *ROWS]),
    "spaced and quoted": delimited(
        ([f'"{cell}"' for cell in row] for row in [HEADER, *ROWS]), ", "
    ),
    "titles": "Report\nMade on,2024-01-01\n\n" + CLEAN,
    "excel's hint": "sep=;\n" + delimited([HEADER, *ROWS], ";"),
    "blank rows": delimited([[], HEADER, [], *ROWS[:2], [" "], [""] * 4, *ROWS[2:], [""] * 9]),
    "spare separators": delimited([HEADER, *ROWS], end=",\n"),
    "spare separators in rows": delimited([HEADER]) + delimited(ROWS, end=",\n"),
    "spare separator in header": delimited([[*HEADER, ""], *ROWS]),
    "case and spaces": delimited([[" Session ID", "ITEM-ID ", "Time Stamp", "Event Type"], *ROWS])
    .replace("clicks", " View Item")
    .replace("carts", "AddToCart"),
    "korean": delimited([["세션 ID", "상품번호", "일시", "이벤트"], *ROWS]).replace(
        "orders", "구매"
    ),
    "numbered types": CLEAN.replace("clicks", "0").replace("carts", "1").replace("orders", "2"),
    "index column": FRAME.to_csv(),
    "column order": FRAME[HEADER[::-1]].to_csv(index=False),
    "files joined": "\ufeff".join(HALVES),
    "gzip": gzip.compress(CLEAN.encode()),
    "zip": zipped(**{"a.csv": HALVES[0], "b/b.csv": HALVES[1], "__MACOSX/._a.csv": b"\xff"}),
    "parquet": parquet(RECORDS),
    "nested parquet": parquet(NESTED),
    "json lines": json_lines(RECORDS),
    "json with a long number": json_lines(RECORDS).replace(f'"{ROWS[4][1]}"', ROWS[4][1]),
    "nested json lines": json_lines(NESTED),
    "nested json with blank lines": gzip.compress(
        json_lines(NESTED).replace("\n", "\n\n").encode()
    ),
    "workbook": workbook([["Report"], [], HEADER, *ROWS]),
    "workbook with dates, in two sheets": workbook([HEADER, *DATED[:2]], [HEADER, *DATED[2:]]),
    "frame": FRAME,
    "frame with an index": FRAME.set_index("session"),
    "frame of floats and categories": FRAME.astype({"session": float, "type": "category"}),
    "frame of mixed objects": FRAME.assign(aid=["007", 7, "NA", "#가'b'", int(ROWS[4][1])]),
    "frame with dates": pd.DataFrame(DATED, columns=HEADER),
    "polars": pl.DataFrame(RECORDS),
}


@pytest.mark.parametrize("batches", ["one", "many"])
@pytest.mark.parametrize("name", SPELLINGS)
def test_every_spelling_is_the_same_log(name, batches, load, events_of, request):
    if batches == "many":
        request.getfixturevalue("small_batches")
    imported = load(SPELLINGS[name])
    assert events_of(imported.log) == EVENTS
    assert imported.receipt.summary["rows"] == len(EVENTS)
    assert imported.log.column_names == []


def test_files_of_different_formats_are_one_log(load, events_of):
    assert events_of(load(HALVES[0], parquet(RECORDS[2:4]), FRAME[4:]).log) == EVENTS


def test_a_folder_is_its_files_and_a_file_named_twice_counts_once(write, tmp_path, events_of):
    first, second = map(write, HALVES)
    assert events_of(read_log(tmp_path)) == EVENTS
    assert events_of(read_log([first, second, str(first)])) == EVENTS


def test_other_tables_in_a_zip_are_named_and_passed_over(load, events_of):
    imported = load(zipped(**{"log.csv": CLEAN, "stores.csv": "store,town\n7,Busan\n"}))
    assert events_of(imported.log) == EVENTS
    assert "stores.csv was passed over" in imported.receipt.summary["notes"][-1]


@pytest.mark.parametrize(
    ("encoding", "item"),
    [("cp949", "텐트"), ("utf-16", "텐트"), ("utf-16-le", "tent"), ("windows-1252", "café €")],
)
def test_another_encoding_is_asked_for_and_then_read(encoding, item, load, events_of):
    text = f"session,aid\n1,{item}\n"
    with pytest.raises(WhichEncoding, match="not UTF-8"):
        load(text.encode(encoding))
    assert events_of(load(text.encode(encoding), encoding=encoding).log) == [
        ("1", item, 0, "click")
    ]


def test_a_late_stray_byte_is_asked_about_too(load, small_batches):
    with pytest.raises(WhichEncoding):
        load(b"session,aid\n" + b"1,a\n" * 5000 + b"1,caf\xe9\n")


def test_a_file_without_a_header_is_mapped_by_position(load, events_of):
    with pytest.raises(WhichColumn, match=r"no header.*position.*column 2 \(007"):
        load(delimited(ROWS))
    columns = {"session": 1, "item": 2, "time": 3, "type": 4}
    assert events_of(load(delimited(ROWS), columns=columns).log) == EVENTS
    assert events_of(load(workbook(ROWS), columns=columns).log) == EVENTS


def test_a_first_row_of_words_is_data_if_mapped_by_position_unless_said_otherwise(load):
    text, columns = "ann,tea\nann,jam\nbob,tea\n", {"session": 1, "item": 2}
    assert len(load(text, columns=columns).log) == 3
    assert len(load(text, columns=columns, header=True).log) == 2


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("\ufeff\n \n", "empty"),
        ("session,aid,ts,type\n", "a header and no rows"),
        ("session,aid,ts,type", "a header and no rows"),
        (pd.DataFrame(), "no columns"),
        (FRAME[:0], "no rows"),
        ("session,ts\n1,2\n", "no item column.*columns are: session, ts"),
        ("aid,ts\n1,2\n", "no session or user column"),
        (gzip.compress(CLEAN.encode())[:-20], "damaged or cut off"),
        (parquet(RECORDS)[:-20], "damaged or cut off"),
        (zipped(a=CLEAN)[:-20], "damaged or cut off"),
        (zipped(**{"xl/workbook.xml": "<"}), "damaged or cut off"),
        (zipped(inner=zipped(a=CLEAN)), "zip inside a zip"),
        (zipped(), "empty"),
        (json.dumps(RECORDS), "one JSON array"),
        (json.dumps(RECORDS[0], indent=1), "not JSON Lines"),
        (b"\xd0\xcf\x11\xe0" + bytes(99), "old or password-protected Excel"),
        ("<!DOCTYPE html><p>Please sign in", "web page"),
        (7, "Cannot read a int"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_what_cannot_be_read_names_the_cause(content, cause, load):
    with pytest.raises(RecsysError, match=cause):
        load(content)


def test_a_workbook_has_rounded_a_long_number_but_not_a_long_text(load):
    long, micros = 12345678901234567890, 1659304800025000
    log = load(workbook([["Title"], HEADER[:3], [1, str(long), micros]])).log
    assert (log.item_ids.to_pylist(), log.time.tolist()) == ([str(long)], [micros])
    with pytest.raises(RecsysError, match=r"id damaged by a spreadsheet, as on line 3: '1\.234"):
        load(workbook([["Title"], HEADER[:3], [1, long, micros]]))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(RecsysError, match=r"absent\.csv: No such file"):
        read_log(tmp_path / "absent.csv")


def test_too_many_columns_are_refused(load):
    header = ["session", "aid", *(f"c{n}" for n in range(limits.COLUMNS))]
    with pytest.raises(RecsysError, match="2,002 columns, and the limit is 2,000"):
        load(delimited([header, [1] * len(header)]))


def test_a_line_at_the_limit_is_read_and_a_longer_one_is_refused(load):
    def with_line_of(length):
        return "session,aid,note\n1,1,a\n1,2," + "x" * (length - 4) + "\n1,3,b\n"

    assert len(load(with_line_of(limits.LINE_CHARACTERS)).log) == 3
    with pytest.raises(RecsysError, match=r"Line 3 .* limit of 1,000,000 characters"):
        load(with_line_of(limits.LINE_CHARACTERS + 1))


@pytest.mark.parametrize("pack", [gzip.compress, lambda content: zipped(log=content)])
def test_padding_that_unpacks_hugely_is_refused(pack, load, monkeypatch):
    monkeypatch.setattr(limits, "PACKING_GRACE_BYTES", 100_000)
    with pytest.raises(RecsysError, match="200 times its size"):
        load(pack(b"session,aid\n" + b"1,1\n" * 2_000_000))


def test_the_unpacked_size_is_limited(load, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 100)
    with pytest.raises(RecsysError, match="unpacks to more than the limit"):
        load(gzip.compress(CLEAN.encode()))


def test_a_workbook_with_one_far_cell_is_refused(load):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(saved)
    with pytest.raises(RecsysError, match="Delete the cells beyond the table"):
        load(saved.getvalue())
