"""Tables whose rows name their own columns, so that any row may bring a new one.

A survey of the first batches finds the columns of nearly every file. If a later batch has one more,
the work starts again with a survey of the whole file.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial, wraps
from itertools import islice
from operator import call
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from recsys.core.arrays import Ints
from recsys.core.errors import RecsysError
from recsys.core.threads import mapped_ahead
from recsys.data.cells import missing, text
from recsys.ingest.aliases import name_key
from recsys.ingest.formats.raw_table import Broken, RawTable, RowBatch, column_names
from recsys.ingest.settings import Reading

_SURVEYED_BATCHES = 5
_EXAMPLES = 500  # Rows that join the sample, from a batch that is the first to fill a column.
_SURVEYS_ALL = ContextVar("surveys_all", default=False)


class LateColumn(RecsysError):
    """A key that the survey did not reach."""


class Found(NamedTuple):
    """A batch of rows, with the keys that it happens to have."""

    columns: dict[str, pa.Array]
    lines: Ints
    done: float
    broken: Sequence[Broken] = ()

    def filled(self) -> list[str]:
        return [key for key, cells in self.columns.items() if cells.null_count < len(cells)]


type Finder = Callable[[], Found]


@dataclass(frozen=True)
class Survey:
    name: str
    keys: list[str]
    sample: RowBatch | None = None

    def table(self, finders: Callable[[], Iterator[Finder]]) -> RawTable:
        columns, known = column_names(self.keys, self.name), set(self.keys)

        def parse(finder: Finder) -> RowBatch:
            found = finder()
            for key in found.filled():
                if key not in known:
                    line = found.lines[np.argmin(missing(found.columns[key]))]
                    raise LateColumn(
                        f"The key '{key:.60}' first appears on line {line:,} of {self.name}, too "
                        "late to become a column. Move that line to the top of the file."
                    )
            cells = pa.record_batch(_cells(found, self.keys), columns)
            return RowBatch(cells, found.lines, found.done, found.broken)

        return RawTable(
            self.name,
            columns,
            lambda: (partial(parse, finder) for finder in finders()),
            first_rows=self.sample,
        )


def survey(
    name: str, finders: Callable[[], Iterator[Finder]], reading: Reading, known: Sequence[str] = ()
) -> Survey:
    """The keys, and a sample that shows each. It reads on for any that `reading` names."""
    keys, filled, shown = dict.fromkeys(known), set[str](), list[Found]()
    named = [name for _, name in reading.columns if name] + [f.column for f in reading.filters]
    wanted = {name_key(name) for name in named if not name.isdecimal()}

    def look_at(found: Found) -> None:
        keys.update(dict.fromkeys(found.columns))
        column_names(list(keys), name)  # Refuses too many.
        new = [key for key in found.filled() if key not in filled]
        filled.update(new)
        wanted.difference_update(map(name_key, new))
        if new:
            shown.append(_examples(found, new) if shown else found)

    with closing(finders()) as rest:  # type: ignore[type-var]
        for found in mapped_ahead(call, islice(rest, _SURVEYED_BATCHES)):
            look_at(found)
        if wanted or _SURVEYS_ALL.get():
            for found in mapped_ahead(call, rest):
                look_at(found)
                if not (wanted or _SURVEYS_ALL.get()):
                    break
    # An object that is null on some lines is no column of its own.
    parents = {key[:at] for key in keys for at, mark in enumerate(key) if mark == "."}
    kept = [key for key in keys if key in filled or key not in parents]
    if not kept:
        raise RecsysError(f"{name} is empty: it has no columns.")
    return Survey(name, kept, _joined(shown, kept, name) if shown else None)


def with_late_columns[**Arguments, Result](
    read: Callable[Arguments, Result],
) -> Callable[Arguments, Result]:
    """Wraps a function that opens tables and reads them to their end."""

    @wraps(read)
    def read_all(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        try:
            return read(*args, **kwargs)
        except LateColumn:
            pass  # Left first, so that the rows read so far are freed.
        with _SURVEYS_ALL.set(True):
            return read(*args, **kwargs)

    return read_all


def _cells(found: Found, keys: list[str]) -> list[pa.Array]:
    absent = pa.nulls(len(found.lines), pa.string())
    return [found.columns.get(key, absent) for key in keys]


def _examples(found: Found, keys: list[str]) -> Found:
    each = max(1, _EXAMPLES // len(keys))
    firsts = [np.flatnonzero(~missing(found.columns[key]))[:each] for key in keys]
    rows = np.unique(np.concatenate(firsts))
    columns = {key: cells.take(rows) for key, cells in found.columns.items()}
    return Found(columns, found.lines[rows], found.done)


def _joined(batches: list[Found], keys: list[str], name: str) -> RowBatch:
    columns = []
    for parts in zip(*(_cells(found, keys) for found in batches), strict=True):
        is_alike = len({part.type for part in parts}) == 1
        columns.append(pa.concat_arrays(list(parts if is_alike else map(text, parts))))
    cells, first = pa.record_batch(columns, column_names(keys, name)), batches[0]
    return RowBatch(
        cells, np.concatenate([found.lines for found in batches]), first.done, first.broken
    )
