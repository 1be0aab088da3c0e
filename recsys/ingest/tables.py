"""Any supported files as one table of text."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from operator import call

import numpy as np
import pyarrow as pa

from recsys.core.arrays import Flags, Ints
from recsys.core.errors import RecsysError
from recsys.core.memory import require_memory
from recsys.data.cells import text
from recsys.data.ids import nullable
from recsys.ingest.aliases import name_key
from recsys.ingest.formats.nested.open_ended import with_late_columns
from recsys.ingest.formats.raw_table import LINES_PER_FILE, UNNAMED, RawTable, RowBatch
from recsys.ingest.inputs import TablesLike, listed, open_tables
from recsys.ingest.reasons import MENDS
from recsys.ingest.settings import Reading


@dataclass(frozen=True)
class TextRows:
    """Text columns with one row per data row, in order. An empty cell is null."""

    cells: pa.Table
    is_broken: Flags  # Such a line keeps its place, with every cell null.
    damage: str | None  # What is wrong with the first of them.


def read_table(sources: TablesLike, reading: Reading = Reading()) -> pa.Table:
    """`read_rows`, where a broken line is an error."""
    rows = read_rows(sources, reading)
    if rows.damage:
        raise RecsysError(rows.damage)
    return rows.cells


@with_late_columns
def read_rows(sources: TablesLike, reading: Reading) -> TextRows:
    """One file after another, without title rows, blank lines or an unnamed index column."""
    tables = [(s, table) for s in listed(sources) for table in _shown(open_tables(s, reading))]
    if not tables:
        raise RecsysError("There is no file to read. Give at least one.")
    first = tables[0][1]
    batches, broken, damage = [], [], None
    for source, table in tables:
        own_names = _names_in(table, first)
        for rows in _batches(table, is_frame=not isinstance(source, str | os.PathLike)):
            cells = pa.record_batch([text(rows.cells[name]) for name in own_names], first.columns)
            places = _places(rows)
            batches.append(cells.take(nullable(places)) if rows.broken else cells)
            broken.append(places < 0)
            damage = damage or _damage(table, rows)
    if not sum(map(len, batches)):
        raise RecsysError(f"{first.name} is empty: it has a header and no rows.")
    whole = pa.Table.from_batches(batches)
    whole = whole.select([name for name in whole.column_names if not _is_spare(whole, name)])
    return TextRows(whole, np.concatenate(broken), damage)


def _shown(tables: list[RawTable]) -> list[RawTable]:
    """A hidden worksheet counts if it goes on with a visible one's table, or none is visible."""
    visible = [table.columns for table in tables if not table.is_hidden]
    return [table for table in tables if not visible or table.columns in visible]


def _names_in(table: RawTable, first: RawTable) -> list[str]:
    """A table's own names for the first table's columns, which it may have in another order."""
    spellings = {name_key(name): name for name in table.columns}
    names = [n if n in table.columns else spellings.get(name_key(n), n) for n in first.columns]
    if odd := set(names) ^ set(table.columns):
        raise RecsysError(
            f"{first.name} and {table.name} have different columns: only one has '{min(odd):.60}'. "
            "Give the table that you want as a file of its own."
        )
    return names


def _batches(table: RawTable, is_frame: bool) -> Iterator[RowBatch]:
    """A frame keeps even its blank rows, so that a result can be assigned to it."""
    size = 0
    for rows in map(call, table.pieces()) if is_frame else table.batches():
        size += rows.cells.nbytes
        to_come = size * (1 / rows.done - 1) if rows.done else 0
        require_memory(
            to_come + 2 * rows.cells.nbytes,
            f"The rest of {table.name}",
            "Use fewer rows or columns.",
        )
        yield rows


def _places(rows: RowBatch) -> Ints:
    """For each line in turn, its row of cells; below zero if it is broken."""
    lines = np.concatenate([[each.line for each in rows.broken], rows.lines])
    return np.argsort(lines, stable=True) - len(rows.broken)


def _damage(table: RawTable, rows: RowBatch) -> str | None:
    if not rows.broken:
        return None
    line, reason, content = min(rows.broken)
    file, line = divmod(line, LINES_PER_FILE)
    name = table.names[file]
    return f"Line {line:,} of {name} is broken ({reason}): {content!r:.80}. {MENDS[reason]}"


def _is_spare(table: pa.Table, name: str) -> bool:
    is_empty = table[name].null_count == len(table)
    return name in (f"{UNNAMED}0", "__index_level_0__") or (name.startswith(UNNAMED) and is_empty)
