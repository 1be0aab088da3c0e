"""A table's times and joins, found and read as a log's are."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pyarrow as pa

from recsys.arrays import Ints
from recsys.events.joins import read_side_table
from recsys.events.mapping import Roles
from recsys.events.questions import WhichDateOrder
from recsys.events.settings import DateOrder, Reading
from recsys.events.sources import Source as File
from recsys.events.time_style import find_date_order, time_cells, time_style
from recsys.events.times import UNREADABLE, parse_offsets, parse_times
from recsys.fm.columns import Column

TIME_ROLES = ("time", "date", "offset")


def times_of(
    table: pa.Table, roles: Roles, reading: Reading, usual_order: DateOrder | None = None
) -> tuple[Ints, DateOrder | None]:
    """Each row's time, and the order of its dates. `usual_order` answers if the dates do not."""
    names = {name for role in TIME_ROLES if (name := getattr(roles, role))}
    batch = pa.record_batch({name: table[name].combine_chunks() for name in names})
    cells = time_cells(batch, roles)
    try:
        order = reading.date_order or find_date_order([cells])
    except WhichDateOrder as question:
        if usual_order not in question.orders:
            raise
        order = usual_order
    time = parse_times(cells, time_style(cells, reading, order))
    if roles.offset:
        offsets = parse_offsets(batch[roles.offset])
        time = np.where((time == UNREADABLE) | (offsets == UNREADABLE), UNREADABLE, time + offsets)
    return time, order


def side_columns(
    table: pa.Table, role: str, key: str | None, file: File, reading: Reading
) -> Iterator[tuple[str, str, Callable[[], Column]]]:
    """Each column of a product or user table: its name, that with the table's, and its reader."""
    side = read_side_table(file, role, key, reading)
    ids = Column.of(table[key]).spelled(as_ids=True)
    rows = side.rows_of(ids.values).take(ids.codes)
    for name, column in side.columns.items():
        yield name, f"{name} ({side.title})", partial(_of_rows, column, rows)


def _of_rows(column: pa.Array, rows: pa.Array) -> Column:
    return Column.of(column.take(rows))
