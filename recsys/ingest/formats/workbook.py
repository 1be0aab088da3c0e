"""Excel workbooks. Each worksheet that has cells is a table."""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO
from zipfile import ZipFile

import numpy as np
import psutil
import pyarrow as pa

from recsys.core.errors import RecsysError
from recsys.core.memory import available_memory, format_bytes, require_memory
from recsys.ingest import limits
from recsys.ingest.formats.baskets import basket_table, is_ragged, items_across
from recsys.ingest.formats.header import SEARCHED_ROWS, filled, find_header, position_names
from recsys.ingest.formats.input_file import InputFile, check_unpacked, damaged
from recsys.ingest.formats.raw_table import Piece, RawTable, RowBatch, column_names
from recsys.ingest.settings import Reading

_READER = Path(__file__).with_name("worksheet_reader.py")
_USUAL_GROWTH = 4  # Bytes of memory for each unpacked byte.
_WATCH_SECONDS = 0.01


def workbook_tables(file: InputFile, archive: ZipFile, reading: Reading) -> list[RawTable]:
    unpacked = sum(member.file_size for member in archive.infolist())
    check_unpacked(file.name, file.size, unpacked, limits.WORKBOOK_BYTES)
    require_memory(_USUAL_GROWTH * unpacked, f"Reading {file.name}", "Save it as CSV.")
    room = min(limits.WORKBOOK_GRACE_BYTES + limits.WORKBOOK_GROWTH * unpacked, available_memory())
    pages, tables = _worksheets(file, room), []
    for about, cells in pages:
        name = f"{file.name}/{about[b'name'].decode()}" if len(pages) > 1 else file.name
        is_hidden = about[b"visible"] != b"visible"
        tables.append(replace(_table(name, cells, reading), is_hidden=is_hidden))
    return tables


def _worksheets(file: InputFile, room: int) -> list[tuple[dict[bytes, bytes], pa.RecordBatch]]:
    with TemporaryFile() as content, TemporaryFile() as output:
        with file.open() as stream:
            shutil.copyfileobj(stream, content)
        content.seek(0)
        status = _run_reader(content, output, room)
        if status == 1:  # Python's, after an exception.
            raise damaged(file.name)
        if status:  # The parser makes room for every cell up to the farthest one, filled or not.
            raise RecsysError(
                f"{file.name} needs more than the {format_bytes(room)} of memory that it may "
                "take. Delete the cells beyond the table, or save it as CSV."
            )
        pages, end = [], output.seek(0, 2)
        output.seek(0)
        while output.tell() < end:
            with pa.ipc.open_stream(output) as page:
                pages += [(page.schema.metadata, cells) for cells in page]
        return pages


def _run_reader(content: IO[bytes], output: IO[bytes], room: int) -> int:
    """The reader's exit status. It is stopped once it has taken more than `room` bytes."""
    command = [sys.executable, "-P", str(_READER)]
    with subprocess.Popen(command, stdin=content, stdout=output, stderr=subprocess.DEVNULL) as run:
        try:
            while run.poll() is None:
                with suppress(psutil.NoSuchProcess, subprocess.TimeoutExpired):
                    reader = psutil.Process(run.pid)  # On Windows, a launcher of the real one.
                    if sum(each.memory_info().rss for each in [reader, *reader.children()]) > room:
                        return -1
                    run.wait(_WATCH_SECONDS)
            return run.returncode
        finally:
            run.kill()


def _table(name: str, cells: pa.RecordBatch, reading: Reading) -> RawTable:
    if reading.layout != "baskets":
        column_names(cells.column_names, name)  # Refuses too many, before they are searched.
    grid = [[cell or "" for cell in row.values()] for row in cells[:SEARCHED_ROWS].to_pylist()]
    if reading.layout == "baskets":
        items = items_across(RowBatch(cells, 1 + np.arange(len(cells)), 1))
        return basket_table(name, grid, reading, partial(_only, items))
    found = find_header(grid, reading)
    header = grid[found.row] if found.is_present else position_names(cells.num_columns)
    columns = column_names(header, name)
    first = found.row + found.is_present
    rows = RowBatch(cells[first:].rename_columns(columns), 1 + np.arange(first, len(cells)), 1)
    titles = sum(bool(filled(row)) for row in grid[: found.row])
    pieces = partial(_only, rows)
    return RawTable(
        name, columns, pieces, found.is_present, titles, is_ragged=is_ragged(grid, found)
    )


def _only(rows: RowBatch) -> Iterator[Piece]:
    yield lambda: rows
