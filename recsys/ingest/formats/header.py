"""Find the header among a table's first rows."""

import re
from collections.abc import Sequence
from statistics import median_high
from typing import NamedTuple

from recsys.ingest.aliases import COLUMN_NAMES, name_key
from recsys.ingest.settings import Reading

SEARCHED_ROWS = 100
_NUMBER_OR_TIME = re.compile(r"\s*[-+]?\d[-+\d.,:/TZ ]*(UTC|[AP]M)?\s*")


class Header(NamedTuple):
    row: int  # Of the header or, when there is none, of the first data.
    is_present: bool
    known_names: int


def filled(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def find_header(grid: Sequence[Sequence[str]], reading: Reading) -> Header:
    """The row that names most roles; failing that, the fullest row of words above the data.

    >>> find_header([["March"], [], ["a", "b"], ["1", "2"], ["3", "4"]], Reading()).row
    2
    """
    sizes = {number: size for number, row in enumerate(grid) if (size := filled(row))}
    if not sizes:
        return Header(0, False, 0)
    chosen = {name_key(name) for _, name in reading.columns if name}
    positions = {name for name in chosen if name.removeprefix("column").isdecimal()}
    names = COLUMN_NAMES | (chosen - positions)
    usual = median_high(sizes.values())
    wide = [number for number, size in sizes.items() if 2 * size > usual]
    if reading.header is False:
        return Header(wide[0], False, 0)

    words = [number for number in sizes if not is_data(grid[number])]
    known = {number: len(names.intersection(map(name_key, grid[number]))) for number in words}
    if known and known[best := max(known, key=known.__getitem__)] >= 2:
        return Header(best, True, known[best])

    data = [number for number in wide if number not in known and sizes[number] >= usual]
    above = [number for number in wide if number in known and (not data or number < data[0])]
    if not above:
        return Header(wide[0], bool(reading.header), 0)
    # An index column's name is blank, which must not let a row of data seem fuller.
    best = max(above, key=lambda number: min(usual, 1 + filled(grid[number][1:])))
    is_row = bool(positions) and not data and not known[best] and not reading.header
    return Header(wide[0] if is_row else best, not is_row, known[best])


def position_names(width: int) -> list[str]:
    return [f"column {position + 1}" for position in range(width)]


def is_data(row: Sequence[str]) -> bool:
    return 4 * sum(bool(_NUMBER_OR_TIME.fullmatch(cell)) for cell in row) >= filled(row)
