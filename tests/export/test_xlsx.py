"""A sheet holds each value exactly, or is refused."""

import io
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import fastexcel
import openpyxl
import pyarrow as pa
import pytest

import recsys
from recsys.core.errors import RecsysError
from recsys.export.tables import table_bytes


def rows_of(table):
    book = openpyxl.load_workbook(io.BytesIO(table_bytes(table, "xlsx")))
    return list(book.active.values)[1:]


@pytest.mark.parametrize(
    ("value", "cell"),
    [
        (10**15 - 1, 10**15 - 1),
        (10**15 + 1, "1000000000000001"),
        (-(2**63), "-9223372036854775808"),
        (pa.scalar(2**64 - 1, pa.uint64()), "18446744073709551615"),
        (Decimal("12.500000000000000000"), 12.5),
        (Decimal("1234567890123456789"), "1234567890123456789"),
        (Decimal("0.1234567890123456789"), "0.1234567890123456789"),
        (float("nan"), None),
        (float("-inf"), "-inf"),
        (True, True),
        (datetime(2024, 2, 29, 1, 2, 3), datetime(2024, 2, 29, 1, 2, 3)),
        (date(1900, 3, 1), datetime(1900, 3, 1)),
        (date(1899, 12, 30), "1899-12-30"),
        (datetime(1, 1, 1), "0001-01-01 00:00:00"),
        (pa.scalar(253402300800, pa.timestamp("s")), "10000-01-01 00:00:00"),
        (time(1, 2, 3), "01:02:03"),
        (timedelta(hours=5), "5:00:00"),
        (b"bytes", "bytes"),
        ("<r><t>a</t></r>", "<r><t>a</t></r>"),
        pytest.param("가" * 32_767, "가" * 32_767, id="longest"),
    ],
)
def test_a_value_and_the_rest_of_its_row_survive(value, cell):
    assert rows_of(pa.table({"value": [value], "next": ["kept"]})) == [(cell, "kept")]


def test_control_characters_survive():
    texts = [f"a{chr(code)}b" for code in range(32)] + ["_x0041_", " padded "]
    sheet = fastexcel.read_excel(table_bytes(pa.table({"text": texts}), "xlsx")).load_sheet(0)
    assert sheet.to_arrow()["text"].to_pylist() == texts


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"note": ["a", "x" * 32_768], "next": [1, 2]}, "'note' in row 2 is longer than"),
        ({"note": ["🛒" * 16_384]}, "'note' in row 1 is longer than"),  # Excel counts each twice.
        ({"x" * 32_768: [1]}, "name is longer than"),
        ({str(number): [1] for number in range(16_385)}, "16,384 columns"),
        ({"row": pa.nulls(1_048_576)}, "1,048,575 rows"),
        ({"ids": [[1, 2]]}, "'ids' holds lists"),
    ],
)
def test_what_does_not_fit_is_refused_with_advice_that_works(tmp_path, columns, message):
    with pytest.raises(RecsysError, match=message) as refused:
        recsys.write_table(pa.table(columns), tmp_path / "a.xlsx")
    assert not list(tmp_path.iterdir())
    recsys.write_table(
        pa.table(columns), tmp_path / f"a.{'csv' if 'CSV' in str(refused.value) else 'parquet'}"
    )
