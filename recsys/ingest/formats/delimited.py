"""CSV and its kin, with any usual separator."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from recsys.ingest import limits
from recsys.ingest.formats.baskets import basket_table, is_ragged, item_rows
from recsys.ingest.formats.header import SEARCHED_ROWS, filled, find_header, is_data, position_names
from recsys.ingest.formats.input_file import Block, InputFile, blocks
from recsys.ingest.formats.quoting import Records, open_lines, whole_records
from recsys.ingest.formats.raw_table import Broken, Piece, RawTable, RowBatch, column_names
from recsys.ingest.formats.splitting import split_rows, with_tabs
from recsys.ingest.reasons import CELL_COUNT, OPEN_QUOTE
from recsys.ingest.settings import Reading

_SEPARATORS = ",;\t|"
_RARE_SEPARATORS = ("::", " ")  # Cells often hold these, so they need every row's evidence.

_Read = Callable[[], Iterator[Block]]


@dataclass(frozen=True)
class Layout:
    separator: str
    header: list[str]
    has_header: bool
    title_lines: int
    lines_above_data: int
    evidence: tuple[int, int, int]  # That this is the file's separator.
    agreement: float = 0  # The share of rows that it splits alike.
    is_ragged: bool = False

    def columns(self, source: str) -> list[str]:
        return column_names(self.header, source)

    @cached_property
    def spaced_quote(self) -> re.Pattern[bytes]:
        """Arrow takes a quote after a space for part of the text."""
        return re.compile(f'(?<=[{self.separator}]) (?="[^"])'.encode())

    def has_spaced_quotes(self, start: bytes) -> bool:
        lines = start.split(b"\n", SEARCHED_ROWS)[:SEARCHED_ROWS] if b' "' in start else ()
        return any(map(self.spaced_quote.search, lines))

    def fits(self, text: bytes) -> bool:
        """Whether another file has this header on the same line, above rows of the same width."""
        *above, rest = text.split(b"\n", self.lines_above_data)
        if len(above) < self.lines_above_data or self.has_spaced_quotes(text):
            return False
        first = _cells(rest.partition(b"\n")[0], self.separator)
        if not self.has_header:
            return not above and len(first) == len(self.header) and is_data(first)
        is_as_wide = not rest or len(first) == len(self.header)
        return is_as_wide and _cells(above[-1], self.separator) == self.header


@lru_cache(8)  # The header comes again and again.
def _cells(line: bytes, separator: str) -> list[str]:
    return next(split_rows(line.decode() + "\n", separator))[0]


def layout_of(first: bytes, reading: Reading) -> Layout:
    absent = [each for each in _SEPARATORS if each.encode() not in first]
    present = [each for each in _SEPARATORS if each not in absent[1:]]  # Those split alike.
    layouts = (_layout(first, separator, reading) for separator in present)
    return max(layouts, key=lambda layout: layout.evidence)


def delimited_table(file: InputFile, reading: Reading) -> RawTable:
    read: _Read = partial(blocks, file, reading.encoding_of(file.name), limits.LINE_CHARACTERS)
    first = next(read()).data
    if reading.layout == "baskets":
        return _basket_table(file.name, read, first, reading)
    usual = layout = layout_of(first, reading)
    ragged = layout.is_ragged or _has_spaced_baskets(first, reading)
    if layout.agreement < 1 and b"\t" not in first:
        for rare in _RARE_SEPARATORS:
            other = _layout(with_tabs(first, rare), "\t", reading)
            is_sound = other.agreement == 1 and not other.title_lines
            if is_sound and (rare != " " or not layout.agreement):
                layout, read, ragged = other, partial(_tabbed, read, rare), False
                break
    columns, has_spaced_quotes = layout.columns(file.name), layout.has_spaced_quotes(first)

    def pieces() -> Iterator[Piece]:
        rest = read()
        data: Iterator[Block] = chain([below(next(rest), layout.lines_above_data)], rest)
        if has_spaced_quotes:
            data = (block._replace(data=layout.spaced_quote.sub(b"", block.data)) for block in data)
        for records in whole_records(data, layout.separator, len(columns)):
            yield partial(parse, records, layout.separator, columns)

    return RawTable(
        file.name, columns, pieces, layout.has_header, layout.title_lines,
        is_ragged=ragged, is_plain=layout is usual and not ragged and len(columns) > 1,
    )  # fmt: skip


def _tabbed(read: _Read, separator: str) -> Iterator[Block]:
    return (block._replace(data=with_tabs(block.data, separator)) for block in read())


def _layout(first: bytes, separator: str, reading: Reading) -> Layout:
    rows = list(islice(split_rows(first.decode(), separator), SEARCHED_ROWS))
    grid, ends = [row for row, _ in rows], [0, *(end for _, end in rows)]
    if not any(map(filled, grid)):
        return Layout(separator, [""], False, 0, 0, (-1, 0, 0))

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
    agreement = evidence[1] / (found.is_present + len(data))
    return Layout(
        separator, header, found.is_present, titles, ends[first_data], evidence,
        agreement, is_ragged(grid, found),
    )  # fmt: skip


def _basket_separator(first: bytes) -> str:
    """The one that most lines have. Items may hold spaces, unless they are all numbers."""
    lines = first.decode().split("\n", SEARCHED_ROWS)[:SEARCHED_ROWS]
    if re.fullmatch(r"[\d ]*", "".join(lines)):
        return " "
    return max([*_SEPARATORS, "::"], key=lambda mark: sum(mark in line for line in lines))


def _has_spaced_baskets(first: bytes, reading: Reading) -> bool:
    return (
        _basket_separator(first) == " " and _layout(with_tabs(first, " "), "\t", reading).is_ragged
    )


def _basket_table(name: str, read: _Read, first: bytes, reading: Reading) -> RawTable:
    if (separator := _basket_separator(first)) in _RARE_SEPARATORS:
        read, first = partial(_tabbed, read, separator), with_tabs(first, separator)
        separator = "\t"
    grid = [row for row, _ in islice(split_rows(first.decode(), separator), SEARCHED_ROWS)]
    return basket_table(
        name, grid, reading, lambda: (partial(_items, block, separator) for block in read())
    )


def _items(block: Block, separator: str) -> RowBatch:
    lines, broken = block.data.decode().split("\n"), []
    for at in open_lines(block.data, separator).tolist():
        broken.append(Broken(block.first_line + at, OPEN_QUOTE, lines[at]))
        lines[at] = ""
    if b'"' in block.data:
        baskets = pa.array([next(split_rows(line + "\n", separator))[0] for line in lines])
    else:
        baskets = pc.split_pattern(pa.array(lines), separator)
    numbers = block.first_line + np.asarray(baskets.value_parent_indices())
    return replace(item_rows(baskets.flatten(), numbers, block.done), broken=broken)


def below(first: Block, n_lines: int) -> Block:
    """A file's first block without its first lines."""
    data = first.data.split(b"\n", n_lines)[-1]
    return Block(data, 1 + n_lines, first.n_lines - n_lines, first.done)


def parse(records: Records, separator: str, columns: list[str]) -> RowBatch:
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
    return RowBatch(cells, lines, records.done, broken)


def _whole(column: pa.ChunkedArray) -> pa.Array:
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
