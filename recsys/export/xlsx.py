"""A table as an Excel sheet. What a cell cannot hold exactly is written as text, or refused.

Arrow spells the sheet's XML a column at a time. The libraries do so cell by cell, in Python.
"""

import re
from collections.abc import Iterator
from contextlib import closing
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import IO, Any
from zipfile import ZIP64_LIMIT, ZIP_DEFLATED, ZipFile, ZipInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recsys.core.errors import RecsysError
from recsys.core.threads import mapped_ahead
from recsys.data.cells import bytes_of, matches
from recsys.export import xlsx_parts as xml

XLSX_ROWS = 1_048_575
_COLUMNS = 16_384
_CHARACTERS = 32_767
_DIGITS = 15
_CELLS_AT_ONCE = 100_000
_DAY_ZERO = datetime(1899, 12, 30)
_FIRST_DAY = date(1900, 3, 1).toordinal()  # Excel and LibreOffice count earlier days differently.
_MEND = "Write CSV or Parquet."
_NOT_XML = "[\x00-\x08\x0b-\x1f\ufffe\uffff]"
_ESCAPE = "x[0-9a-fA-F]{4}"


def write_xlsx(schema: pa.Schema, parts: Iterator[pa.Table], file: IO[bytes]) -> None:
    if len(schema) > _COLUMNS:
        raise RecsysError(f"A sheet holds {_COLUMNS:,} columns. {_MEND}")
    names = pa.array(schema.names, pa.string())
    if _too_long(names):
        raise _cut("A column's name")
    header = "".join(_texts(names, xml.BOLD).to_pylist())
    with ZipFile(file, "w") as book:
        for name, content in xml.FIXED_PARTS.items():
            book.writestr(_member(name), content)
        with (
            book.open(_member(xml.SHEET), "w") as sheet,
            closing(mapped_ahead(_rows, _numbered(parts))) as every_row,
        ):
            size = sheet.write(xml.sheet_start(len(schema), header).encode())
            for rows in every_row:
                if (size := size + len(rows)) > 0.95 * ZIP64_LIMIT:
                    raise RecsysError(f"The table is too large for a sheet. {_MEND}")
                sheet.write(rows)
            sheet.write(xml.SHEET_END.encode())


def _member(name: str) -> ZipInfo:
    member = ZipInfo(name)  # Without a date, so that the same table has the same bytes.
    member.compress_type, member.compress_level = ZIP_DEFLATED, 2
    return member


def _numbered(parts: Iterator[pa.Table]) -> Iterator[tuple[int, pa.RecordBatch]]:
    """Batches, each after the count of rows above it."""
    above = 0
    for part in parts:
        if above + len(part) > XLSX_ROWS:
            raise RecsysError(f"A sheet holds {XLSX_ROWS:,} rows. {_MEND}")
        for batch in part.to_batches(_CELLS_AT_ONCE // max(1, part.num_columns)):
            yield above, batch
            above += len(batch)


def _rows(numbered: tuple[int, pa.RecordBatch]) -> memoryview:
    above, batch = numbered
    cells = []
    for name, column in zip(batch.column_names, batch.columns, strict=True):
        values, texts = _split(column)
        if texts.null_count < len(texts):
            if rows := _too_long(texts):
                raise _cut(f"'{name}' in row {above + 1 + rows[0]:,}")
            values = pc.coalesce(values, _texts(texts))
        cells.append(values.fill_null("<c/>"))
    numbers = pa.array(np.arange(len(batch)) + above + 2).cast(pa.string())
    return bytes_of(_joined('<row r="', numbers, '">', *cells, "</row>"))[1].data


def _split(column: pa.Array) -> tuple[pa.Array, pa.Array]:
    """The cells of the values that a sheet can hold, and the text of the others."""
    column = column.dictionary_decode() if pa.types.is_dictionary(column.type) else column
    kind = column.type
    if kind in (pa.string(), pa.large_string(), pa.string_view(), pa.null()):
        return pa.nulls(len(column), pa.string()), column.cast(pa.string())
    if pa.types.is_integer(kind) or pa.types.is_floating(kind):
        is_whole, numbers = pa.types.is_integer(kind), column.cast(pa.float64(), safe=False)
        spelled = (column if is_whole else numbers).cast(pa.string())
        size, limit = pc.abs(numbers), 10.0**_DIGITS if is_whole else np.inf
        start = f'<c s="{xml.EVERY_DIGIT}"><v>' if is_whole else "<c><v>"
        cells = _joined(start, pc.if_else(pc.less(size, limit), spelled, None), "</v></c>")
        return cells, pc.if_else(pc.greater_equal(size, limit), spelled, None)
    try:
        pairs = list(map(_cell_or_text, column.to_pylist()))
    except OverflowError:  # A year past 9999.
        return _split(column.cast(pa.string()))
    cells, texts = ([pair[side] for pair in pairs] for side in (0, 1))
    return pa.array(cells, pa.string()), pa.array(texts, pa.string())


def _cell_or_text(value: Any) -> tuple[str | None, str | None]:
    match value:
        case None:
            return None, None
        case bool():
            return f'<c t="b"><v>{value:d}</v></c>', None
        case Decimal():
            is_exact = abs(value) < 10**_DIGITS and Decimal(f"{value:.{_DIGITS}g}") == value
            return (f"<c><v>{float(value)}</v></c>", None) if is_exact else (None, f"{value:f}")
        case date() if value.toordinal() >= _FIRST_DAY:
            clock = value.time() if isinstance(value, datetime) else time()
            days = (datetime.combine(value, clock) - _DAY_ZERO) / timedelta(days=1)
            return f'<c s="{xml.DATE}"><v>{days}</v></c>', None
        case bytes():
            return None, value.decode(errors="backslashreplace")
    return None, str(value)


def _texts(texts: pa.Array, style: int = 0) -> pa.Array:
    """Cells of text, which a sheet never takes for a formula or a link."""
    if (is_odd := matches(texts, f"{_NOT_XML}|_{_ESCAPE}")).any():
        odd = re.compile(f"{_NOT_XML}|_(?={_ESCAPE})")
        escaped = [
            odd.sub(lambda found: f"_x{ord(found[0]):04X}_", each)
            for each in texts.filter(is_odd).to_pylist()
        ]
        texts = pc.replace_with_mask(texts, is_odd, pa.array(escaped, pa.string()))
    for mark, entity in (("&", "&amp;"), ("<", "&lt;"), (">", "&gt;")):
        if (bytes_of(texts)[1] == ord(mark)).any():
            texts = pc.replace_substring(texts, mark, entity)
    start = f'<c s="{style}" t="inlineStr"><is><t xml:space="preserve">'
    return _joined(start, texts, "</t></is></c>")


def _joined(*pieces: pa.Array | str) -> pa.Array:
    return pc.binary_join_element_wise(*pieces, "")


def _too_long(texts: pa.Array) -> list[int]:
    """The rows of more characters than a cell holds. Excel counts those of UTF-16."""
    rows = np.flatnonzero(np.diff(bytes_of(texts)[0]) > _CHARACTERS).tolist()
    sizes = (len((texts[row].as_py() or "").encode("utf-16-le")) // 2 for row in rows)
    return [row for row, size in zip(rows, sizes, strict=True) if size > _CHARACTERS]


def _cut(what: str) -> RecsysError:
    return RecsysError(f"{what} is longer than a cell's {_CHARACTERS:,} characters. {_MEND}")
