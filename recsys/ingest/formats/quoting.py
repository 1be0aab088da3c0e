"""Tell a quoted cell that spans lines from a quote that was never closed.

Parsers take the second for the first, and swallow every row up to the next quote unreported.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recsys.core.arrays import Array, Ints
from recsys.data.cells import matches
from recsys.ingest import limits
from recsys.ingest.formats.input_file import Block
from recsys.ingest.formats.raw_table import Broken
from recsys.ingest.formats.splitting import QUOTED
from recsys.ingest.reasons import OPEN_QUOTE


class Records(NamedTuple):
    """Text in which every quote closes, and the line on which each of its rows starts."""

    data: bytes
    lines: Ints
    done: float
    broken: Sequence[Broken] = ()


def whole_records(source: Iterable[Block], separator: str, width: int) -> Iterator[Records]:
    held = None  # The lines from a quote that may close in the next block.
    for block in source:
        if held:
            n_lines = held.n_lines + block.n_lines
            block = Block(held.data + block.data, held.first_line, n_lines, block.done)
        records, held = _split(block, separator, width, is_last=False)
        yield records
    if held:
        yield _split(held, separator, width, is_last=True)[0]


def _split(block: Block, separator: str, width: int, is_last: bool) -> tuple[Records, Block | None]:
    numbers = block.first_line + np.arange(block.n_lines)
    opened = open_lines(block.data, separator)
    if not len(opened):
        return Records(block.data, numbers, block.done), None

    text = block.data.decode()
    lines = [line + "\n" for line in text.split("\n")[:-1]]
    offsets = [0, *accumulate(map(len, lines))]
    starts_row, broken, held, end = np.ones(len(lines), np.bool_), [], None, 0
    for start in opened.tolist():
        if start < end:
            continue
        past_longest = bisect_right(offsets, offsets[start] + limits.LINE_CHARACTERS + 1) - 1
        stop = min(start + limits.CELL_LINES, past_longest)
        following = lines[start:stop]
        span = _span(following, separator, width)
        if span is None and not is_last and stop == len(lines):
            held = Block("".join(following).encode(), int(numbers[start]), len(following), 1)
            starts_row[start:] = False
            del lines[start:]
            break
        if span:
            end = start + span
            starts_row[start + 1 : end] = False
        else:
            broken.append(Broken(int(numbers[start]), OPEN_QUOTE, lines[start][:-1]))
            lines[start], starts_row[start] = "", False
    return Records("".join(lines).encode(), numbers[starts_row], block.done, broken), held


def open_lines(data: bytes, separator: str) -> Ints:
    """The lines that, read alone, end inside quotes."""
    if b'"' not in data or _are_paired(np.frombuffer(data, np.uint8), ord(separator)):
        return np.arange(0)
    bare = f'(?:[^"{separator}][^{separator}]*)?'
    cell = f'(?:"(?:[^"]|"")*")?{bare}'
    lines = pc.split_pattern(pa.array([data]), "\n").flatten()
    return np.flatnonzero(~matches(lines, f"^{cell}(?:[{separator}]{cell})*$"))


def _are_paired(data: Array, separator: int) -> bool:
    """Whether each line's quotes come in pairs that start a cell, or double a quote in one."""
    marks = np.flatnonzero((data == ord('"')) | (data == ord("\n")))
    quotes = np.flatnonzero(data[marks] == ord('"'))
    if len(quotes) % 2 or (quotes[1::2] - quotes[::2] != 1).any():
        return False
    before = data[marks[quotes[::2]] - 1]  # The last byte is a line feed.
    return bool(((before == separator) | (before == ord("\n")) | (before == ord('"'))).all())


def _span(lines: list[str], separator: str, width: int) -> int | None:
    """How many lines the first row takes: 0 if it is no sound row, None if the lines run out."""
    text, at, n_cells = "".join(lines), 0, 0
    cell = re.compile(f'(?:"{QUOTED}(?:"|\\Z)|(?!")[^{separator}\n]*+)([{separator}\n]|\\Z)')
    while found := cell.match(text, at):
        at, n_cells = found.end(), n_cells + 1
        if not found[1]:
            return None
        if found[1] == "\n":
            n_lines = text.count("\n", 0, at)
            inner = lines[1 : n_lines - 1]
            swallowed_rows = sum(line.count(separator) >= max(1, width - 1) for line in inner)
            return n_lines if n_cells == width and 2 * swallowed_rows <= len(inner) else 0
    return 0
