"""A labelled table as a `Source`."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pyarrow as pa

from recsys.arrays import Ints
from recsys.errors import RecsysError
from recsys.events.formats.columnar import frame_sheet
from recsys.events.log import USER, EventLog
from recsys.events.mapping import Roles, by_alias, find_column, propose_roles
from recsys.events.questions import Question
from recsys.events.settings import DATE_ORDERS, Columns, Reading
from recsys.events.sources import Source as File
from recsys.events.sources import Sources
from recsys.events.tables import read_tables
from recsys.events.time_style import settle_date_column, time_style
from recsys.events.times import UNREADABLE, parse_times
from recsys.fm.columns import Column
from recsys.fm.options import LOGS_ONLY, TIME_OPTIONS, refuse_idle, refuse_rereading
from recsys.fm.roles import TIME_ROLES, side_columns, times_of
from recsys.fm.settings import Task
from recsys.fm.source import ITEM, Source, log_source, readers_of, remembered, respelled

Data = EventLog | Source | Sources
"""An event log, or a table: a DataFrame, an Arrow table, or the paths of files."""

_USUAL_LABEL = "label"  # As in libFM's files.
_NO_ROLES = Columns(**dict.fromkeys(Columns.model_fields, ""))
_YEAR_1980 = 315_532_800_000_000


def labelled(
    data: Data,
    task: Task,
    reading: Reading | None = None,
    products: File | None = None,
    users: File | None = None,
) -> tuple[Source, Task]:
    """The rows to learn from, and the task with what the reading and the table add to it."""
    if isinstance(data, EventLog | Source):
        refuse_rereading(reading, products, users)
        return log_source(data) if isinstance(data, EventLog) else data, task
    reading = reading or Reading()
    table = read_tables(data, reading)
    task = _with_reading(task, reading, table.column_names)
    named = filter(None, (task.label, task.time_column, task.session_column))
    table = table.rename_columns(respelled(table.column_names, named))
    readers, sheet = readers_of(table), frame_sheet(table)
    source = Source(len(table), readers, time_zone=reading.time_zone)
    if task.label is None:
        return source, task  # Whoever needs the label asks for it.
    refuse_idle(reading, LOGS_ONLY, "applies to event logs only. Leave it out for a table.")

    ids = {}
    for role, file in {ITEM: products, USER: users}.items():
        if file is not None:
            ids[role] = getattr(propose_roles(sheet, reading.columns), role)
            for name, full_name, read in side_columns(table, role, ids[role], file, reading):
                readers[full_name if name in readers else name] = read
    idle = [
        f"columns.{role}" for role, _ in _NO_ROLES if role not in (*TIME_ROLES, "session", *ids)
    ]
    refuse_idle(reading, idle, "plays no part in a labelled table, where any column is a feature.")

    roles, time, order = _time_roles(table, task, reading), None, None
    reading = reading.replace(date_order=task.date_order, time_unit=task.time_unit)
    if roles.time:
        time, order = times_of(table, roles, reading)
        if (time == UNREADABLE).all():
            raise RecsysError(
                f"The time column {roles.time!r} holds no times. Choose another, or none."
            )
    else:
        refuse_idle(reading, TIME_OPTIONS, "needs a time column, and this table has none.")
    session = task.session_column
    if session is None and roles.time:  # Without a time, it is a feature like any other id.
        session = by_alias([name for name in table.column_names if name != task.label], "session")
    keys = tuple(filter(None, (roles.time, roles.date, roles.offset, session)))
    source.require(*keys)
    used = vars(replace(roles, session=session or None)) | ids
    return replace(
        source,
        time=time,
        session=_sessions(source.column(session)) if session else None,
        keys=keys,
        reading=remembered(reading.replace(date_order=order), used),
    ), task


def _with_reading(task: Task, reading: Reading, names: list[str]) -> Task:
    """The task holds these, so that a model's settings say all that decides its rows."""
    given = {
        "label": task.label or next((n for n in names if n.lower() == _USUAL_LABEL), None),
        "time_column": reading.columns.time,
        "session_column": reading.columns.session,
        "date_order": reading.date_order,
        "time_unit": reading.time_unit,
        "filters": tuple(dict.fromkeys((*task.filters, *reading.filters))),
    }
    task = task.replace(**{name: value for name, value in given.items() if value is not None})
    places = {name: task.at(name) for name in ("label", "time_column", "session_column")}
    by_position = {k: find_column(names, v) for k, v in places.items() if v and v.isdigit()}
    return task.replace(**{name: found for name, found in by_position.items() if found})


def _time_roles(table: pa.Table, task: Task, reading: Reading) -> Roles:
    """A column that is merely named like a time may hold durations, and is then a feature."""
    chosen = {role: reading.columns.at(role) for role in TIME_ROLES} | {"time": task.time_column}
    if not any(chosen.values()):
        names = [name for name in table.column_names if name != task.label]
        offset = by_alias(names, "offset")
        if not (names := [n for n in names if n == offset or _holds_times(table[n], reading)]):
            return Roles()
        table = table.select(names)
    sheet = frame_sheet(table)
    return settle_date_column(sheet, propose_roles(sheet, _NO_ROLES.replace(**chosen)))


def _holds_times(column: pa.ChunkedArray, reading: Reading) -> bool:
    cells = column.drop_null()[:1000].combine_chunks()
    with suppress(Question):
        times = [parse_times(cells, time_style(cells, reading, order)) for order in DATE_ORDERS]
        return bool(len(cells) and (np.max(times, axis=0) > _YEAR_1980).mean() > 0.9)
    return False


def _sessions(column: Column) -> Ints:
    """A row without a session is one of its own."""
    column = column.spelled(as_ids=True)
    lone_sessions = len(column.values) + np.arange(len(column.codes))
    return np.where(column.codes == column.missing, lone_sessions, column.codes)
