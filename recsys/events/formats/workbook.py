"""Excel workbooks. Each visible worksheet that has cells is a sheet."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any
from zipfile import ZipFile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
lazy import fastexcel

from recsys.errors import RecsysError
from recsys.events import limits
from recsys.events.cells import matches
from recsys.events.formats.blob import Blob, check_unpacked, damaged
from recsys.events.formats.header import SEARCHED_ROWS, filled, find_header, position_names
from recsys.events.formats.sheet import Piece, Rows, Sheet, column_names
from recsys.events.settings import Reading

_EXTENT = re.compile(rb'<dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d{1,9})"')


def workbook_sheets(blob: Blob, archive: ZipFile, reading: Reading) -> list[Sheet]:
    _check_size(blob, archive)
    with blob.open() as stream:
        content = stream.read()
    try:
        book = fastexcel.read_excel(content)
        pages = [
            book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            for name in book.sheet_names
        ]
        tables = {page.name: page.to_arrow() for page in pages if page.visible == "visible"}
        tables = {name: cells for name, cells in tables.items() if len(cells)}
        return [
            _sheet(
                f"{blob.name}/{name}" if len(tables) > 1 else blob.name,
                cells,
                reading,
                partial(book.load_sheet, name, header_row=None),
            )
            for name, cells in tables.items()
        ]
    except fastexcel.FastExcelError:
        raise damaged(blob.name) from None


def _check_size(blob: Blob, archive: ZipFile) -> None:
    unpacked = sum(member.file_size for member in archive.infolist())
    check_unpacked(blob.name, blob.size, unpacked, limits.WORKBOOK_BYTES)
    # The parser makes room for every cell up to the farthest one, filled or not.
    for name in archive.namelist():
        with archive.open(name) as member:
            extent = _EXTENT.search(member.read(4096))
        if extent:
            width = sum(26**i * (letter - 64) for i, letter in enumerate(extent[1][::-1]))
            if width * int(extent[2]) > limits.WORKBOOK_CELLS:
                raise RecsysError(
                    f"{blob.name} spans more than the limit of {limits.WORKBOOK_CELLS:,} cells. "
                    "Delete the cells beyond the table, or save it as CSV."
                )


def _sheet(name: str, cells: pa.RecordBatch, reading: Reading, load: Callable[..., Any]) -> Sheet:
    grid = [[cell or "" for cell in row.values()] for row in cells[:SEARCHED_ROWS].to_pylist()]
    found = find_header(grid, reading)
    header = grid[found.row] if found.is_present else position_names(cells.num_columns)
    columns = column_names(header, name)
    first = found.row + found.is_present
    data = _show_rounding(cells[first:], lambda: load(skip_rows=first).to_arrow())
    rows = Rows(pa.record_batch(data, columns), 1 + np.arange(first, len(cells)), 1)

    def pieces() -> Iterator[Piece]:
        yield lambda: rows

    titles = sum(bool(filled(row)) for row in grid[: found.row])
    return Sheet(name, columns, pieces, found.is_present, titles)


def _show_rounding(cells: pa.RecordBatch, typed: Callable[[], pa.RecordBatch]) -> list[pa.Array]:
    """A cell keeps 15 digits of a number. Longer ones get an exponent, to be seen as damaged."""
    columns = list(cells.columns)
    is_long = [matches(column, r"^\d{16,}$") for column in columns]
    if any(flags.any() for flags in is_long):
        for at, kind in enumerate(typed().schema.types):
            if pa.types.is_floating(kind) or pa.types.is_integer(kind):
                long = columns[at].filter(is_long[at]).to_pylist()
                spelled = pa.array([f"{float(number):.14E}" for number in long], pa.string())
                columns[at] = pc.replace_with_mask(columns[at], is_long[at], spelled)
    return columns
