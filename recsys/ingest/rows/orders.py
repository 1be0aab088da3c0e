"""Keep an order's lines together, where some cells are filled only on its first line."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recsys.core.arrays import Flags, Ints, last_flagged
from recsys.data.cells import flags, missing, text
from recsys.data.log import SENT_BACK_AT
from recsys.ingest.formats.raw_table import RawTable, RowBatch
from recsys.ingest.planning.mapping import Roles


def whole_orders(table: RawTable, roles: Roles) -> Iterator[RowBatch]:
    """The table's batches, with each order's own cells copied to all its lines."""
    heads = [name for name in (roles.order, roles.time, roles.date, roles.user) if name]
    names = list(dict.fromkeys(heads + _order_columns(table.sample, heads, roles)))
    above = {name: pa.nulls(1, pa.string()) for name in names}  # The last batch's last line.
    for rows in table.batches():
        columns = {name: pa.concat_arrays([above[name], text(rows.cells[name])]) for name in names}
        first = _first_lines([columns[name] for name in heads], np.append(False, _is_cut_off(rows)))
        cells = rows.cells
        for name, column in columns.items():
            whole = pc.coalesce(column, column.take(first))
            cells = cells.set_column(table.columns.index(name), name, whole[1:])
            above[name] = whole[-1:]
        yield replace(rows, cells=cells)


def _order_columns(sample: RowBatch, heads: list[str], roles: Roles) -> list[str]:
    """The columns that no later line of an order fills: those describe the whole order."""
    first = _first_lines([text(sample.cells[name]) for name in heads], _is_cut_off(sample))
    later = sample.cells.filter(first != np.arange(len(first)))
    of_lines = roles.item, roles.item_name, SENT_BACK_AT
    others = [name for name in later.column_names if name not in of_lines]
    return [name for name in others if text(later[name]).null_count == len(later)]


def _first_lines(heads: list[pa.Array], is_cut_off: Flags) -> Ints:
    """For each row, the first line of its order. `heads` are the order number, time and user."""
    # A row without a number goes on from the one above only if it has no time or user either.
    goes_on = np.logical_and.reduce([missing(column) for column in heads]) & ~is_cut_off
    number = heads[0].take(last_flagged(~goes_on))
    is_first = np.ones(len(number), np.bool_)
    is_first[1:] = ~flags(pc.equal(number[1:], number[:-1]))
    return last_flagged(is_first)


def _is_cut_off(rows: RowBatch) -> Flags:
    """The rows just below a broken line, which may have been their order's first."""
    return np.isin(rows.lines - 1, [broken.line for broken in rows.broken])
