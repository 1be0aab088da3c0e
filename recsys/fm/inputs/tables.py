"""A labelled table as a `LazyTable`."""

from dataclasses import replace

import numpy as np

from recsys.core.arrays import Ints
from recsys.core.errors import RecsysError
from recsys.data.log import USER, EventLog
from recsys.fm.inputs.columns import Column
from recsys.fm.inputs.lazy_table import (
    ITEM,
    LazyTable,
    log_source,
    readers_of,
    remembered,
    respelled,
    texts_of,
)
from recsys.fm.inputs.options import LOGS_ONLY, TIME_OPTIONS, refuse_idle_settings, refuse_rereading
from recsys.fm.inputs.questions import asked, outcome_name
from recsys.fm.inputs.roles import TIME_ROLES, ids_of_people, side_columns, split_roles, times_of
from recsys.fm.settings import Task
from recsys.ingest.formats.columnar import frame_table
from recsys.ingest.inputs import TableLike, TablesLike
from recsys.ingest.planning.mapping import find_column, propose_roles
from recsys.ingest.read import read_log
from recsys.ingest.settings import Columns, Reading
from recsys.ingest.tables import read_table
from recsys.ingest.times import UNREADABLE

FmData = EventLog | LazyTable | TablesLike
"""An event log, or a table: a DataFrame, an Arrow table, or the paths of files."""

_USUAL_LABEL = "label"  # As in libFM's files.


def labelled(
    data: FmData,
    task: Task,
    reading: Reading | None = None,
    products: TableLike | None = None,
    users: TableLike | None = None,
) -> tuple[LazyTable, Task]:
    """The rows to learn from, and the task with what the reading and the table add to it."""
    if isinstance(data, EventLog | LazyTable):
        refuse_rereading(reading, products, users)
        source = log_source(data) if isinstance(data, EventLog) else data
        is_due = task.question != "event" and outcome_name(task) not in source.readers
        return asked(source, task).source if is_due else source, task
    if task.question != "event" or task.objective == "ranking":
        if task.label is not None:
            raise RecsysError("That question is one of an event log. Give no label column.")
        return labelled(read_log(data, reading, products=products, users=users), task)
    reading = reading or Reading()
    table = read_table(data, reading)
    task = _with_reading(task, reading, table.column_names)
    named = filter(None, (task.label, task.weight, task.time_column, task.session_column))
    table = table.rename_columns(respelled(table.column_names, named))
    readers, raw = readers_of(table), frame_table(table)
    source = LazyTable(len(table), readers, time_zone=reading.time_zone, texts=texts_of(table))
    if task.label is None:
        return source, task  # Whoever needs the label asks for it.
    refuse_idle_settings(
        reading, LOGS_ONLY, "applies to event logs only. Leave it out for a table."
    )

    ids = {}
    for role, file in {ITEM: products, USER: users}.items():
        if file is not None:
            ids[role] = getattr(propose_roles(raw, reading.columns), role)
            for name, full_name, read in side_columns(table, role, ids[role], file, reading):
                readers[full_name if name in readers else name] = read
    used_roles = (*TIME_ROLES, "session", *ids)
    idle = [f"columns.{role}" for role in Columns.model_fields if role not in used_roles]
    refuse_idle_settings(
        reading, idle, "plays no part in a labelled table, where any column is a feature."
    )

    chosen = reading.columns.replace(time=task.time_column, session=task.session_column)
    source.require(*filter(None, (task.label, task.time_column, task.session_column)))
    roles, time, order = split_roles(table.drop_columns(task.label), chosen), None, None
    reading = reading.replace(date_order=task.date_order, time_unit=task.time_unit)
    if roles.time:
        time, order = times_of(table, roles, reading)
        if (time == UNREADABLE).all():
            raise RecsysError(
                f"The time column {roles.time!r} holds no times. Choose another, or none."
            )
    else:
        refuse_idle_settings(reading, TIME_OPTIONS, "needs a time column, and this table has none.")
    return replace(
        source,
        time=time,
        session=session_codes(Column.of(table[roles.session])) if roles.session else None,
        keys=tuple(roles.columns.values()),
        reading=remembered(reading.replace(date_order=order), roles.columns | ids),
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


def session_codes(cells: Column) -> Ints:
    """A row without a session is one of its own."""
    column = ids_of_people(cells)
    lone_sessions = len(column.values) + np.arange(len(column.codes))
    return np.where(column.codes == column.missing, lone_sessions, column.codes)
