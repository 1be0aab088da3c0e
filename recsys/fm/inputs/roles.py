"""A table's times, sessions and joins, found and read as a log's are."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import pyarrow as pa

from recsys.core.arrays import Ints
from recsys.fm.inputs.columns import Column
from recsys.ingest.aliases import USUAL, role_fit, time_fit
from recsys.ingest.formats.columnar import frame_table
from recsys.ingest.formats.raw_table import RawTable
from recsys.ingest.inputs import TableLike
from recsys.ingest.planning.joins import read_side_table
from recsys.ingest.planning.mapping import Roles, first_rows, propose, propose_roles, refuse_doubts
from recsys.ingest.planning.placeholders import is_zero_nobody, without_placeholders
from recsys.ingest.planning.proposal import is_aftermath
from recsys.ingest.planning.samples import Sample
from recsys.ingest.planning.time_style import (
    find_date_order,
    row_times,
    settle_date_column,
    time_cells,
    time_style,
)
from recsys.ingest.questions import WhichDateOrder
from recsys.ingest.settings import Columns, DateOrder, Reading

TIME_ROLES = ("time", "date", "offset")
_NO_ROLES = Columns(**dict.fromkeys(Columns.model_fields, ""))


def split_roles(table: pa.Table, chosen: Columns) -> Roles:
    """The time and session of a table's rows. Without a time, a session is a feature."""
    raw = replace(frame_table(table), name="The table")
    times = {role: chosen.at(role) for role in TIME_ROLES}
    offered = raw if any(times.values()) else _with_times_only(raw)
    roles = Roles()
    if offered:
        proposal = propose([offered], _NO_ROLES.replace(**times))
        refuse_doubts(offered, proposal)
        roles = settle_date_column(offered, Roles(**proposal.roles))
    if chosen.session or roles.time:
        session = propose_roles(raw, _NO_ROLES.replace(session=chosen.session)).session
        return roles.replace(session=session)
    return roles


def _with_times_only(raw: RawTable) -> RawTable | None:
    """A log nearly always has a time. A table need not, so a duration must not stand in for one."""
    cells = first_rows([raw])
    columns = [Sample(name, cells[name]) for name in raw.columns]
    if not (dates := [each.name for each in columns if _dates_the_rows(each)]):
        return None
    parts = [each.name for each in columns if each.is_clock or role_fit(each.name, "offset")]
    names = [name for name in raw.columns if name in dates + parts]
    return replace(frame_table(pa.table(cells.select(names))), name=raw.name)


def _dates_the_rows(column: Sample) -> bool:
    """Not an amount as large as a count of seconds, nor a date such as a customer's last order."""
    best_fit = time_fit(column.name)
    is_likely = not is_aftermath(column.name) and (best_fit or not column.mostly(r"^[\d.]+$"))
    return bool(best_fit >= USUAL or is_likely) and (column.is_time or column.may_count_days)


def ids_of_people(cells: Column) -> Column:
    """Users or sessions, blank where an id such as "guest" stands for nobody."""
    column = cells.spelled(as_ids=True)
    zero = ["0"] if is_zero_nobody(column.text().drop_null()) else []
    return column.relabelled(without_placeholders(column.values, zero))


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
    return row_times(batch, roles, time_style(cells, reading, order), reading), order


def side_columns(
    table: pa.Table, role: str, key: str | None, file: TableLike, reading: Reading
) -> Iterator[tuple[str, str, Callable[[], Column]]]:
    """Each column of a product or user table: its name, that with the table's, and its reader."""
    side = read_side_table(file, role, key, reading)
    ids = Column.of(table[key]).spelled(as_ids=True)
    rows = side.rows_of(ids.values).take(ids.codes)
    for name, column in side.columns.items():
        yield name, f"{name} ({side.title})", partial(_of_rows, column, rows)


def _of_rows(column: pa.Array, rows: pa.Array) -> Column:
    return Column.of(column.take(rows))
