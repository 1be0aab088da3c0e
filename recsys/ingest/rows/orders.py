"""Keep an order's lines together, where some cells are filled only on its first line."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recsys.core.arrays import Ints, last_flagged
from recsys.data.cells import flags, missing, text
from recsys.data.log import SENT_BACK_AT
from recsys.ingest.formats.raw_table import LINES_PER_FILE, RawTable, RowBatch
from recsys.ingest.planning.mapping import Roles


def whole_orders(table: RawTable, roles: Roles) -> Iterator[RowBatch]:
    """The table's batches, with each order's own cells copied to all its lines."""
    heads = [name for name in (roles.order, roles.time, roles.date, roles.user) if name]
    names = list(dict.fromkeys(heads + _order_columns(table.sample, heads, roles)))
    above = {name: pa.nulls(1, pa.string()) for name in names}  # The last batch's last line.
    for rows in table.batches():
        columns = {name: pa.concat_arrays([above[name], text(rows.cells[name])]) for name in names}
        first = _first_lines([columns[name] for name in heads], rows)
        cells = rows.cells
        for name, column in columns.items():
            whole = pc.coalesce(column, column.take(first))
            cells = cells.set_column(table.columns.index(name), name, whole[1:])
            above[name] = whole[-1:]
        yield replace(rows, cells=cells)


def _order_columns(sample: RowBatch, heads: list[str], roles: Roles) -> list[str]:
    """The columns that no later line of an order fills: those describe the whole order."""
    above = pa.nulls(1, pa.string())
    first = _first_lines([pa.concat_arrays([above, text(sample.cells[n])]) for n in heads], sample)
    later = sample.cells.filter((first != np.arange(len(first)))[1:])
    of_lines = roles.item, roles.item_name, SENT_BACK_AT
    others = [name for name in later.column_names if name not in of_lines]
    return [name for name in others if text(later[name]).null_count == len(later)]


def _first_lines(heads: list[pa.Array], rows: RowBatch) -> Ints:
    """For the line above a batch and for each of its rows, the first line of its order.

    `heads` are their order number, time and user.
    """
    starts_file = np.append(False, np.diff(rows.lines // LINES_PER_FILE, prepend=0) > 0)
    # A broken line may have been the first of the order below it.
    is_cut_off = np.append(False, np.isin(rows.lines - 1, [each.line for each in rows.broken]))
    # A row without a number goes on from the one above only if it has no time or user either.
    goes_on = np.logical_and.reduce([*map(missing, heads), ~is_cut_off, ~starts_file])
    number = heads[0].take(last_flagged(~goes_on))
    is_first = np.ones(len(number), np.bool_)
    is_first[1:] = ~flags(pc.equal(number[1:], number[:-1]))
    return last_flagged(is_first | starts_file)
