"""What every format gives the reader."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recsys.core.arrays import Ints
from recsys.core.errors import RecsysError
from recsys.core.threads import mapped_ahead
from recsys.data.cells import flags, is_digits, missing, text
from recsys.ingest import limits
from recsys.ingest.formats.input_file import InputFile

UNNAMED = "Unnamed: "
INDEX_COLUMNS = (f"{UNNAMED}0", "index", "__index_level_0__")
LINES_PER_FILE = 1 << 32
"""In a table of several files, each one's lines are numbered on from a multiple of this."""


class Broken(NamedTuple):
    """A line that could not be split into the table's cells."""

    line: int
    reason: str
    text: str


@dataclass(frozen=True)
class RowBatch:
    """A batch of a table's rows."""

    cells: pa.RecordBatch
    lines: Ints  # Where each row starts in its file, from 1.
    done: float  # The share of the table that has been read.
    broken: Sequence[Broken] = ()


Piece = Callable[[], RowBatch]
"""A batch that has been fetched in order, and that any thread can now parse."""


@dataclass(frozen=True)
class RawTable:
    """One table: a file, a member of a zip, a worksheet or a frame. It can be read many times."""

    name: str
    columns: list[str]
    pieces: Callable[[], Iterator[Piece]]
    has_header: bool = True
    title_lines: int = 0  # Rows of text above the header.
    is_hidden: bool = False  # A worksheet that its workbook does not show.
    is_ragged: bool = False  # Its rows look like baskets: no header, and of many lengths.
    first_rows: RowBatch | None = None  # The sample, where the format has a better one.
    path: Path | None = None  # The file on disk that holds it, with links resolved.
    roles: Sequence[str] = ()  # The columns that are known to play the role of their name.
    parts: Callable[[], list[RawTable]] = list  # A Parquet file's row groups, for other machines.
    is_plain: bool = False  # Text with a usual separator, which like files may join.
    files: Sequence[InputFile] = ()  # Those that it joins, in one batch. It has the first's name.
    apart: Callable[[], list[RawTable]] = list  # A table for each of those.

    @property
    def names(self) -> list[str]:
        """Of each file that it stands for."""
        return [file.name for file in self.files] or [self.name]

    def batches(self) -> Iterator[RowBatch]:
        return mapped_ahead(self._parse, self.pieces())

    @cached_property
    def sample(self) -> RowBatch:
        """The first batch that has any rows, if there is one."""
        if (rows := self.first_rows) is not None:
            return self._parse(lambda: rows)
        with closing(self.pieces()) as pieces:  # type: ignore[type-var]
            nothing = pa.record_batch({name: pa.array([], pa.string()) for name in self.columns})
            batches = (rows for rows in map(self._parse, pieces) if len(rows.lines) or rows.broken)
            return next(chain(batches, [RowBatch(nothing, np.arange(0), 1)]))

    def with_cells(self, cells: Mapping[str, str | None]) -> RawTable:
        """With more columns, each alike in every row. A column of its own keeps its cells."""
        added = {name: cell for name, cell in cells.items() if name not in self.columns}
        if not added:
            return self
        columns = column_names([*self.columns, *added], self.name)

        def widened(rows: RowBatch) -> RowBatch:
            alike = [pa.repeat(pa.scalar(c, pa.string()), len(rows.lines)) for c in added.values()]
            return replace(rows, cells=pa.record_batch([*rows.cells.columns, *alike], columns))

        def parse(piece: Piece) -> RowBatch:
            return widened(self._parse(piece))

        return replace(
            self,
            columns=columns,
            pieces=lambda: (partial(parse, piece) for piece in self.pieces()),
            first_rows=self.first_rows and widened(self.first_rows),
            parts=lambda: [part.with_cells(cells) for part in self.parts()],
        )

    def _parse(self, piece: Piece) -> RowBatch:
        """A batch without blank rows, or the header again as in files that were joined."""
        rows = piece()
        spare = _blank_rows(rows.cells)
        if self.has_header:
            spare = np.concatenate([spare, _header_rows(rows.cells)])
        if not len(spare):
            return rows
        kept = np.delete(np.arange(len(rows.lines)), spare)
        return replace(rows, cells=rows.cells.take(kept), lines=rows.lines[kept])


def column_names(header: Sequence[object], source: str) -> list[str]:
    """Names that are distinct and never empty.

    >>> column_names(["", " sku ", "sku"], "a.csv")
    ['Unnamed: 0', 'sku', 'sku (2)']
    """
    if len(header) > limits.COLUMNS:
        raise RecsysError(
            f"{source} has {len(header):,} columns, and the limit is {limits.COLUMNS:,}. "
            "Export only the columns that you need."
        )
    names: dict[str, None] = {}
    repeats: Counter[str] = Counter()
    for position, cell in enumerate(header):
        name = stem = " ".join(str(cell).split()) or f"{UNNAMED}{position}"
        while name in names:
            repeats[stem] += 1
            name = f"{stem} ({repeats[stem] + 1})"
        names[name] = None
    return list(names)


def _blank_rows(cells: pa.RecordBatch) -> Ints:
    first = cells.column(0)
    if is_digits(first):
        return np.arange(0)
    if pa.types.is_string(first.type):  # Quicker than trimming, and most rows fail here.
        may_be_blank = pc.or_(pc.equal(pc.binary_length(first), 0), pc.utf8_is_space(first))
        rows = np.flatnonzero(flags(may_be_blank) | missing(first))
    elif pa.types.is_dictionary(first.type):
        rows = np.flatnonzero(missing(text(first)))
    else:
        rows = np.flatnonzero(flags(first.is_null(nan_is_null=True)))
    for column in cells.columns[1:]:
        if len(rows):
            rows = rows[missing(text(column.take(rows)))]
    return rows


def _header_rows(cells: pa.RecordBatch) -> Ints:
    named = [name for name in cells.column_names if not name.startswith(UNNAMED)]
    if len(named) < 2:
        return np.arange(0)
    last = cells[named[-1]]
    values = last.dictionary if pa.types.is_dictionary(last.type) else last
    if not pa.types.is_string(values.type) or pc.index(values, named[-1]).as_py() < 0:
        return np.arange(0)
    rows = np.flatnonzero(flags(pc.equal(last, named[-1])))
    for name in named[:-1]:
        if len(rows):
            rows = rows[flags(pc.ends_with(text(cells[name].take(rows)), name))]  # After a BOM.
    return rows
