"""A table as an Excel sheet. What a cell cannot hold exactly is written as text, or refused."""

import math
from collections.abc import Iterator
from datetime import date, datetime
from decimal import Decimal
from typing import IO, Any

import pyarrow as pa
lazy import xlsxwriter

from recsys.core.errors import RecsysError

XLSX_ROWS = 1_048_575
_COLUMNS = 16_384
_CHARACTERS = 32_767
_DIGITS = 15
_FIRST_DAY = date(1900, 3, 1).toordinal()  # Excel and LibreOffice count earlier days differently.
_MEND = "Write CSV or Parquet."
_OPTIONS = frozendict(
    constant_memory=True,
    use_zip64=True,
    remove_timezone=True,
    default_date_format="yyyy-mm-dd hh:mm:ss",
)


def write_xlsx(schema: pa.Schema, parts: Iterator[pa.Table], file: IO[bytes]) -> None:
    if len(schema) > _COLUMNS:
        raise RecsysError(f"A sheet holds {_COLUMNS:,} columns. {_MEND}")
    with xlsxwriter.Workbook(file, _OPTIONS) as book:
        book.set_properties({"created": datetime(2000, 1, 1)})  # The same table, the same bytes.
        sheet, row = book.add_worksheet(), 0
        sheet.add_write_handler(str, type(sheet).write_string)  # Never a formula or a link.
        sheet.freeze_panes(1, 0)
        every_digit = book.add_format({"num_format": "0"})  # Or a barcode shows as 8.80E+12.
        for at, field in enumerate(schema):
            sheet.set_column(at, at, 18, every_digit if pa.types.is_integer(field.type) else None)
        if sheet.write_row(0, 0, schema.names, book.add_format({"bold": True})):
            raise _too_long("A column's name")
        for part in parts:
            if row + len(part) > XLSX_ROWS:
                raise RecsysError(f"A sheet holds {XLSX_ROWS:,} rows. {_MEND}")
            for values in zip(*map(_cells, part.columns), strict=True):
                row += 1
                for at, value in enumerate(values):
                    if sheet.write(row, at, value):  # Its return value alone tells of a cut.
                        raise _too_long(f"'{schema.names[at]}' in row {row:,}")


def _too_long(what: str) -> RecsysError:
    return RecsysError(f"{what} is longer than a cell's {_CHARACTERS:,} characters. {_MEND}")


def _cells(column: pa.ChunkedArray) -> list[Any]:
    try:
        return list(map(_cell, column.to_pylist()))
    except OverflowError:  # A year past 9999.
        return list(column.cast(pa.string()).to_pylist())


def _cell(value: Any) -> Any:
    match value:
        case str() | None:
            return value
        case float() if math.isnan(value):
            return None
        case float() if math.isfinite(value):
            return value
        case int() if abs(value) < 10**_DIGITS:
            return value
        case Decimal():
            is_exact = abs(value) < 10**_DIGITS and Decimal(f"{value:.{_DIGITS}g}") == value
            return value if is_exact else f"{value:f}"
        case date() if value.toordinal() >= _FIRST_DAY:
            return value
        case bytes():
            return value.decode(errors="backslashreplace")
    return str(value)
