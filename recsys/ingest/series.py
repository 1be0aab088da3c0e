"""Small text files that are laid out alike are read as one table.

To settle a table's layout and plan takes milliseconds, which is far more than its few rows take.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial

import numpy as np

from recsys.core.errors import RecsysError
from recsys.ingest import limits
from recsys.ingest.aliases import is_called_test
from recsys.ingest.formats.bundles import partition_cells
from recsys.ingest.formats.delimited import Layout, below, layout_of, parse
from recsys.ingest.formats.input_file import Block, InputFile, blocks
from recsys.ingest.formats.quoting import Records, whole_records
from recsys.ingest.formats.raw_table import LINES_PER_FILE, RawTable, RowBatch
from recsys.ingest.settings import Reading

_LEAST_FILES, _MOST_FILES = 8, 1000
_SMALL_BYTES, _MOST_BYTES = 1 << 19, 1 << 22
_SAMPLED_LINES, _LEAST_LINES = 10_000, 20

type Opener = Callable[[InputFile], list[RawTable]]


def in_series(
    files: Sequence[InputFile], reading: Reading, open_one: Opener
) -> Iterator[list[RawTable]]:
    """A series' one table, or what `open_one` finds in a file that stands alone, in turn."""
    start = 0
    while start < len(files):
        tables = open_one(files[start])
        may_lead = len(tables) == 1 and tables[0].is_plain and tables[0].name == files[start].name
        following = files[start : start + _MOST_FILES] if may_lead else ()
        series = _led_by(following, reading) if len(following) >= _LEAST_FILES else None
        if series and len(series.files) >= _LEAST_FILES:
            yield [series.table(tables[0], open_one)]
            start += len(series.files)
        else:
            yield tables
            start += 1


@dataclass(frozen=True)
class _Series:
    layout: Layout
    files: list[InputFile]
    data: list[Block]  # Each file's lines below its header.

    def table(self, first: RawTable, open_one: Opener) -> RawTable:
        lines = max(_LEAST_LINES, _SAMPLED_LINES // len(self.files))
        table = RawTable(
            first.name,
            self.layout.columns(first.name),
            lambda: iter([partial(self._rows, self.data)]),
            first.has_header,
            first.title_lines,
            first_rows=self._rows([_start(block, lines) for block in self.data]),
            path=first.path,
            files=self.files,
            apart=lambda: [table for file in self.files for table in open_one(file)],
        )
        return table.with_cells(partition_cells(first.name))

    def _rows(self, data: list[Block]) -> RowBatch:
        separator, columns = self.layout.separator, self.layout.columns("")
        numbered = (
            block._replace(first_line=block.first_line + at * LINES_PER_FILE)
            for at, block in enumerate(data)
        )
        # File by file, so that a quote left open in one takes no line of the next.
        parts = [
            part for each in numbered for part in whole_records([each], separator, len(columns))
        ]
        records = Records(
            b"".join(part.data for part in parts),
            np.concatenate([part.lines for part in parts]),
            1,
            [line for part in parts for line in part.broken],
        )
        return parse(records, separator, columns)


def _led_by(files: Sequence[InputFile], reading: Reading) -> _Series | None:
    """The first file, and those that follow it and are like it."""
    if not (first := _whole(files[0], reading)):
        return None
    series, size = _Series(layout_of(first.data, reading), [], []), 0
    place = _place(files[0])
    for file in files:
        block = _whole(file, reading) if _place(file) == place and size < _MOST_BYTES else None
        if not block or not series.layout.fits(block.data):
            break
        series.files.append(file)
        series.data.append(below(block, series.layout.lines_above_data))
        size += len(block.data)
    return series


def _place(file: InputFile) -> object:
    """What a file's name says about its rows."""
    return partition_cells(file.name), is_called_test(file.name.partition("/")[2])


def _whole(file: InputFile, reading: Reading) -> Block | None:
    """A small file's text. What is wrong with any other is told when it is opened alone."""
    if file.size <= _SMALL_BYTES:
        read = blocks(file, reading.encoding_of(file.name), limits.LINE_CHARACTERS)
        with suppress(RecsysError), closing(read):
            first = next(read, None)
            return None if next(read, None) else first
    return None


def _start(block: Block, n_lines: int) -> Block:
    if block.n_lines <= n_lines:
        return block
    rest = block.data.split(b"\n", n_lines)[-1]
    return block._replace(data=block.data[: len(block.data) - len(rest)], n_lines=n_lines)
