"""CSV and its kin, with any usual separator."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.csv

from recsys.events import limits
from recsys.events.formats.blob import Blob, Block, blocks
from recsys.events.formats.header import SEARCHED_ROWS, filled, find_header, position_names
from recsys.events.formats.quoting import Records, whole_records
from recsys.events.formats.sheet import Broken, Piece, Rows, Sheet, column_names
from recsys.events.reasons import CELL_COUNT
from recsys.events.settings import Reading

_SEPARATORS = ",;\t|"


@dataclass(frozen=True)
class _Layout:
    separator: str
    header: list[str]
    has_header: bool
    title_lines: int
    lines_above_data: int
    evidence: tuple[int, int, int]  # That this is the file's separator.


def delimited_sheet(blob: Blob, reading: Reading) -> Sheet:
    read = partial(blocks, blob, reading.encoding, limits.LINE_CHARACTERS)
    lines = [line.decode() for line in next(read()).data.splitlines(keepends=True)]
    layouts = (_layout(lines, separator, reading) for separator in _SEPARATORS)
    layout = max(layouts, key=lambda layout: layout.evidence)
    columns = column_names(layout.header, blob.name)

    # Arrow takes a quote after a space for part of the text.
    spaced_quote = re.compile(f'(?<=[{layout.separator}]) (?="[^"])'.encode())
    has_spaced_quotes = any(spaced_quote.search(line.encode()) for line in lines[:SEARCHED_ROWS])

    def pieces() -> Iterator[Piece]:
        data = _below(read(), layout.lines_above_data)
        if has_spaced_quotes:
            data = (block._replace(data=spaced_quote.sub(b"", block.data)) for block in data)
        for records in whole_records(data, layout.separator, len(columns)):
            yield partial(_parse, records, layout.separator, columns)

    return Sheet(blob.name, columns, pieces, layout.has_header, layout.title_lines)


def _layout(lines: list[str], separator: str, reading: Reading) -> _Layout:
    grid, ends = [], [0]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    with suppress(csv.Error):  # A huge cell only ends the search early.
        for row in islice(reader, SEARCHED_ROWS):
            grid.append(row)
            ends.append(reader.line_num)
    if not any(map(filled, grid)):
        return _Layout(separator, [""], False, 0, 0, (-1, 0, 0))

    found = find_header(grid, reading)
    first_data = found.row + found.is_present
    header, data = grid[found.row], [row for row in grid[first_data:] if filled(row)]
    width = Counter(map(len, data or [header])).most_common(1)[0][0]
    # Only the header, or only the rows, may end in spare separators.
    if not found.is_present:
        header = position_names(width)
    elif not filled(header[width:]) and not any(
        filled(row[len(header) :]) for row in data if len(row) == width
    ):
        header = (header + [""] * width)[:width]
    agreeing = found.is_present + sum(len(row) == len(header) for row in data)
    evidence = (found.known_names, agreeing * (len(header) > 1), len(header))
    titles = sum(bool(filled(row)) for row in grid[: found.row])
    return _Layout(separator, header, found.is_present, titles, ends[first_data], evidence)


def _below(source: Iterator[Block], n_lines: int) -> Iterator[Block]:
    """The blocks without their first lines, which all lie in the first block."""
    first = next(source)
    data = first.data.split(b"\n", n_lines)[-1]
    yield Block(data, 1 + n_lines, first.n_lines - n_lines, first.done)
    yield from source


def _parse(records: Records, separator: str, columns: list[str]) -> Rows:
    broken, skipped = list(records.broken), []

    def skip(row: pa.csv.InvalidRow) -> str:
        skipped.append(row.number - 1)
        if row.text.replace(separator, "").strip():
            broken.append(Broken(int(records.lines[row.number - 1]), CELL_COUNT, row.text))
        return "skip"

    schema = pa.schema(dict.fromkeys(columns, pa.string()))
    table = schema.empty_table()
    if records.data:
        table = pa.csv.read_csv(
            pa.py_buffer(records.data),
            # One thread and every line kept, so that Arrow's row numbers are exact.
            pa.csv.ReadOptions(
                use_threads=False, block_size=len(records.data) + 1, column_names=columns
            ),
            pa.csv.ParseOptions(
                delimiter=separator,
                quote_char=b'"' in records.data and '"',  # Parsing is quicker without one.
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=skip,
            ),
            pa.csv.ConvertOptions(column_types=schema, check_utf8=False),
        )
    cells = pa.record_batch([_whole(column) for column in table.columns], schema)
    lines = np.delete(records.lines, skipped) if skipped else records.lines
    return Rows(cells, lines, records.done, broken)


def _whole(column: pa.ChunkedArray) -> pa.Array:
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
