"""Tables in which a row is a whole basket, with an item in each cell."""

import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc

from recsys.arrays import Ints
from recsys.events.formats.header import SEARCHED_ROWS, Header, filled
from recsys.events.formats.sheet import Piece, Rows, Sheet
from recsys.events.settings import Reading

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


def basket_sheet(
    name: str, grid: Sequence[Sequence[str]], reading: Reading, items: Callable[[], Iterator[Piece]]
) -> Sheet:
    """`grid` is the first rows, a line each, and `items` gives what `item_rows` makes of them all.

    An order's id is its line, after a checksum that tells files apart and is alike for a copy.
    """
    first = next((number for number, row in enumerate(grid) if filled(row)), 0)
    has_header = reading.header
    if has_header is None:
        has_header = _is_heading(grid[first])
    cells = filter(None, map(str.strip, chain.from_iterable(grid[:SEARCHED_ROWS])))
    tag = f"{zlib.crc32('\n'.join(cells).encode()):08x}"

    def parse(piece: Piece) -> Rows:
        rows = piece()
        is_kept = rows.lines > (first + 1 if has_header else 0)
        lines = rows.lines[is_kept]
        orders = pc.binary_join_element_wise(tag, pa.array(lines).cast(pa.string()), "-")
        cells = pa.record_batch([orders, rows.cells["item"].filter(is_kept)], _COLUMNS)
        return replace(rows, cells=cells, lines=lines)

    return Sheet(name, _COLUMNS, lambda: (partial(parse, piece) for piece in items()))


def item_rows(cells: pa.Array, lines: Ints, done: float) -> Rows:
    """A row for each cell that is filled."""
    items = pc.utf8_trim_whitespace(cells).fill_null("")
    is_filled = pc.not_equal(items, "").to_numpy(zero_copy_only=False)
    return Rows(pa.record_batch({"item": items.filter(is_filled)}), lines[is_filled], done)


def _is_heading(row: Sequence[str]) -> bool:
    return all(_HEADING.fullmatch(cell.strip()) for cell in row)
