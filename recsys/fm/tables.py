"""A table as a `Source`: labelled rows to learn from, or rows to score."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

import numpy as np
import pyarrow as pa

from recsys.arrays import Ints
from recsys.errors import RecsysError
from recsys.events import sources
from recsys.events.formats.columnar import frame_sheet
from recsys.events.joins import read_side_table
from recsys.events.log import USER, EventLog
from recsys.events.mapping import Roles, by_alias, propose_roles
from recsys.events.questions import Question
from recsys.events.settings import DATE_ORDERS, Reading
from recsys.events.tables import read_table
from recsys.events.time_style import find_date_order, settle_date_column, time_cells, time_style
from recsys.events.times import UNREADABLE, parse_times
from recsys.fm.columns import Column
from recsys.fm.settings import Task
from recsys.fm.source import ITEM, Source, log_source, respelled

Data = EventLog | Source | sources.Source
"""An event log, or a table: a DataFrame, an Arrow table or the path of a file."""

_YEAR_1980 = 315_532_800_000_000
_READABLE_SHARE = 0.9


def source_of(data: Data, task: Task, zone: str = "UTC") -> Source:
    """`zone` is that of a table's times."""
    if isinstance(data, Source):
        return data
    if isinstance(data, EventLog):
        return log_source(data)
    return table_source(read_table(data), task, Reading(time_zone=zone))


def table_source(
    table: pa.Table,
    task: Task,
    reading: Reading,
    products: sources.Source | None = None,
    users: sources.Source | None = None,
) -> Source:
    """The rows of a table of text, in order.

    A task without a label column is a log's. Then the rows are events to score, and their item,
    user and time are found and named as they are in a log.
    """
    named = filter(None, (task.label, task.time_column, task.session_column))
    table = table.rename_columns(respelled(table.column_names, named))
    readers: dict[str, Callable[[], Column]] = {
        name: partial(Column.of, table[name]) for name in table.column_names
    }
    sheet = frame_sheet(table)
    roles = propose_roles(sheet, reading.columns)
    for role, key, joined in ((ITEM, roles.item, products), (USER, roles.user, users)):
        if key and task.label is None:
            readers[role] = readers[key]
        if joined is not None:
            side = read_side_table(joined, role, key, reading.encoding)
            rows = side.rows_of(table[key].combine_chunks())
            for name, column in side.columns.items():
                free_name = f"{name} ({side.title})" if name in readers else name
                readers[free_name] = partial(Column.of, column.take(rows))
    if task.label is not None:
        return _with_split_keys(table, readers, task, reading)
    roles = settle_date_column(sheet, roles)
    time = _times(table, roles, reading) if roles.time else None
    return Source(len(table), readers, time, time_zone=reading.time_zone)


def _with_split_keys(
    table: pa.Table, readers: dict[str, Callable[[], Column]], task: Task, reading: Reading
) -> Source:
    """A labelled table. Without a time, a column of sessions is a feature like any other id."""
    names = [name for name in table.column_names if name != task.label]
    time_name, session_name = task.time_column, task.session_column
    if time_name is None:
        time_name = _dating_column(table.select(names), reading)
    if session_name is None and time_name:
        session_name = by_alias(names, "session")
    time = _times(table, Roles(time=time_name), reading) if time_name in names else None
    if time is not None and len(time) and (time == UNREADABLE).all():
        raise RecsysError(f"The time column {time_name!r} holds no times. Choose another, or none.")
    session = None
    if session_name in names:
        column = readers[str(session_name)]()
        lone_sessions = len(column.values) + np.arange(len(table))
        session = np.where(column.is_in([""]), lone_sessions, column.codes)
    keys = tuple(name for name in (time_name, session_name) if name)
    return Source(len(table), readers, time, session, reading.time_zone, keys)


def _dating_column(table: pa.Table, reading: Reading) -> str | None:
    """A column that is named like a time and holds dates, rather than, say, durations."""
    for name in filter(None, (by_alias(table.column_names, role) for role in ("time", "date"))):
        cells = table[name].drop_null()[:1000].combine_chunks()
        with suppress(Question):
            times = [parse_times(cells, time_style(cells, reading, order)) for order in DATE_ORDERS]
            if len(cells) and (np.max(times, axis=0) > _YEAR_1980).mean() > _READABLE_SHARE:
                return name
    return None


def _times(table: pa.Table, roles: Roles, reading: Reading) -> Ints:
    columns = {name: table[name].combine_chunks() for name in (roles.time, roles.date) if name}
    cells = time_cells(pa.record_batch(columns), roles)
    style = time_style(cells, reading, reading.date_order or find_date_order([cells]))
    return parse_times(cells, style)
