"""Tables in which a row is a whole basket, with an item in each cell."""

import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recsys.core.arrays import Ints
from recsys.core.errors import RecsysError
from recsys.data.cells import flags, missing, text
from recsys.ingest.aliases import COLUMN_NAMES, name_key
from recsys.ingest.formats.header import SEARCHED_ROWS, Header, filled
from recsys.ingest.formats.raw_table import Piece, RawTable, RowBatch
from recsys.ingest.settings import Reading

_COLUMNS = ["order", "item"]
_HEADING = re.compile(r"(?i)((item|product|column)(s|\(s\))?[\W_]*\d*)?")


def is_ragged(grid: Sequence[Sequence[str]], header: Header) -> bool:
    """Whether a table's first rows look like baskets, and not like events with optional cells."""
    rows = [[cell.strip() for cell in row] for row in grid if filled(row)]
    if header.known_names >= 2 or not all(all(row[: filled(row)]) for row in rows):
        return False
    lengths = Counter(map(filled, rows))
    if len(lengths) < 2:
        return False
    if _is_heading(rows[0]):
        return True
    places = {(cell, place) for row in rows for place, cell in enumerate(row) if cell}
    words = Counter(cell for cell, _ in places if not cell.isdecimal())
    do_words_move = 5 * sum(count > 1 for count in words.values()) > len(words)
    has_usual_length = 2 * max(lengths.values()) > len(rows)
    may_be_header = header.is_present and filled(rows[0]) == max(lengths)
    return do_words_move or not (has_usual_length or may_be_header)


def basket_table(
    name: str, grid: Sequence[Sequence[str]], reading: Reading, items: Callable[[], Iterator[Piece]]
) -> RawTable:
    """`grid` is the first rows, a line each, and `items` gives what `item_rows` makes of them all.

    An order's id is its line, after a checksum that tells files apart and is alike for a copy.
    """
    first = next((number for number, row in enumerate(grid) if filled(row)), 0)
    has_header = reading.header
    if has_header is None:
        top = grid[first] if grid else []
        _refuse_role_names(name, top, ", or say that it has no header (--no-header)")
        has_header = _is_heading(top)
    cells = filter(None, map(str.strip, chain.from_iterable(grid[:SEARCHED_ROWS])))
    tag = f"{zlib.crc32('\n'.join(cells).encode()):08x}"

    def parse(piece: Piece) -> RowBatch:
        rows = piece()
        is_kept = rows.lines > (first + 1 if has_header else 0)
        lines = rows.lines[is_kept]
        orders = pc.binary_join_element_wise(tag, pa.array(lines).cast(pa.string()), "-")
        cells = pa.record_batch([orders, rows.cells["item"].filter(is_kept)], _COLUMNS)
        return replace(rows, cells=cells, lines=lines)

    return RawTable(name, _COLUMNS, lambda: (partial(parse, piece) for piece in items()))


def rows_as_baskets(table: RawTable, reading: Reading) -> RawTable:
    """A table that keeps its column names apart from its rows, such as a frame."""
    first = table.sample.cells[:SEARCHED_ROWS]
    grid = list(zip(*(text(each).fill_null("").to_pylist() for each in first.columns), strict=True))
    _refuse_role_names(table.name, table.columns)

    def items() -> Iterator[Piece]:
        return (partial(items_across, rows) for rows in table.batches())

    return basket_table(table.name, grid, reading.replace(header=False), items)


def items_across(rows: RowBatch) -> RowBatch:
    """`item_rows`, for baskets that have a column for each place."""
    columns = list(map(text, rows.cells.columns))
    lines = np.concatenate([rows.lines[~missing(column)] for column in columns])
    items = pa.concat_arrays([column.drop_null() for column in columns])
    by_line = np.argsort(lines, kind="stable")
    return replace(item_rows(items.take(by_line), lines[by_line], rows.done), broken=rows.broken)


def item_rows(cells: pa.Array, lines: Ints, done: float) -> RowBatch:
    """A row for each cell that is filled."""
    items = pc.utf8_trim_whitespace(cells)
    is_filled = flags(pc.not_equal(items, ""))
    return RowBatch(pa.record_batch({"item": items.filter(is_filled)}), lines[is_filled], done)


def _is_heading(row: Sequence[str]) -> bool:
    return all(_HEADING.fullmatch(cell.strip()) for cell in row)


def _refuse_role_names(name: str, row: Sequence[str], other_mend: str = "") -> None:
    """Read as baskets, a log or a product table would make items of its other columns."""
    named = [cell for cell in row if name_key(cell) in COLUMN_NAMES]
    if named and not _is_heading(row):
        raise RecsysError(
            f"{name} has a column '{named[0]}', so its rows are not baskets of items alone. "
            f"Read it as events (--layout events){other_mend}."
        )
