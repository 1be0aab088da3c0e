"""A program that takes a workbook on its input, and writes each worksheet's cells as text.

It runs in a process of its own, because the parser aborts when it cannot get memory.
"""

import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

import fastexcel
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_KEPT_DIGITS = 15  # Of a number, by a spreadsheet.


def main() -> None:
    content = sys.stdin.buffer.read()
    book, twin = fastexcel.read_excel(content), fastexcel.read_excel(content)
    for name in book.sheet_names:
        with ThreadPoolExecutor(1) as pool:
            numbers = pool.submit(lambda name: _load(twin, name, "float").to_arrow(), name)
            page = _load(book, name, "string")
            cells, about = page.to_arrow(), {"name": name, "visible": page.visible}
            del page
        if len(cells):
            cells = _with_exact_numbers(cells, numbers.result(), book, name)
            with pa.ipc.new_stream(sys.stdout.buffer, cells.schema.with_metadata(about)) as stream:
                stream.write(cells)


def spell(number: float) -> str:
    """A number exactly, and with an exponent if it has every digit that a spreadsheet keeps.

    Such a number may have been longer. The exponent marks it as damaged, should it be an id.

    >>> spell(1.0000000001), spell(0.1 + 0.2), spell(1234567890.12345), spell(1e16)
    ('1.0000000001', '0.30000000000000004', '1.23456789012345E+09', '1.00000000000000E+16')
    """
    is_full = f"{abs(number):.{_KEPT_DIGITS - 1}e}"[_KEPT_DIGITS] != "0" and abs(number) > 1
    if abs(number) >= 10**_KEPT_DIGITS or (is_full and not number.is_integer()):
        return np.format_float_scientific(number, min_digits=_KEPT_DIGITS - 1).upper()
    return np.format_float_positional(number, trim="-")


def _load(
    book: fastexcel.ExcelReader, name: str, kind: Literal["string", "float", "boolean"]
) -> fastexcel.ExcelSheet:
    return book.load_sheet(name, header_row=None, skip_rows=0, dtypes=kind)


def _with_exact_numbers(
    cells: pa.RecordBatch, numbers: pa.RecordBatch, book: fastexcel.ExcelReader, name: str
) -> pa.RecordBatch:
    """As text, the parser cuts a number at nine decimals. As floats, it takes text for numbers."""
    doubts = list(map(_may_be_misspelled, cells.columns, numbers.columns, strict=True))
    if not any(doubt.true_count for doubt in doubts):
        return cells
    truths = _load(book, name, "boolean").to_arrow()  # Null where a cell holds text.
    for at, doubt in enumerate(doubts):
        is_number = pc.and_(doubt, truths[at].is_valid())
        spelled = pa.array(map(spell, numbers[at].filter(is_number).to_pylist()), pa.string())
        column = pc.replace_with_mask(cells[at], is_number, spelled)
        cells = cells.set_column(at, cells.field(at), column)
    return cells


def _may_be_misspelled(texts: pa.Array, numbers: pa.Array) -> pa.Array:
    is_long = pc.greater(pc.binary_length(texts), _KEPT_DIGITS)
    is_fraction = pc.not_equal(numbers, pc.floor(numbers))
    is_cut = pc.and_(is_fraction, pc.not_equal(texts, numbers.cast(pa.string())))
    return pc.and_(pc.or_(is_long, is_cut), pc.is_finite(numbers)).fill_null(False)


if __name__ == "__main__":
    main()
