"""Integer-coded columns in any order become an `EventLog`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from recsys.core.arrays import Ints, offsets_of
from recsys.core.memory import require_memory
from recsys.core.threads import mapped_ahead
from recsys.data.cells import text
from recsys.data.ids import codes_in, united
from recsys.data.log import EventLog, LazyColumn, count_codes, rows_at
lazy from recsys.data.sorting import sort_events

_BLOCK = 1 << 20


def assemble(
    session: Ints,
    item: Ints,
    time: Ints,
    type: Ints,
    session_ids: pa.Array,
    item_ids: pa.Array,
    event_columns: Mapping[str, LazyColumn] | None = None,
    *,
    rows: Callable[[], Ints] | None = None,
    in_place: bool = False,
    **fields: Any,
) -> EventLog:
    """Sort events by session and time; ties keep their order.

    `session` and `item` are positions in ids that are in `id_order`. `event_columns` and `rows`
    are in the order of the input. Sessions without events are dropped. `in_place` saves memory,
    and spoils the arrays that were given.
    """
    session, item = np.asarray(session, np.int32), np.asarray(item, np.int32)
    time, type = np.asarray(time, np.int64), np.asarray(type, np.int8)
    columns = dict(event_columns or {})
    if _is_sorted(session, time):
        lengths = _run_lengths(session, len(session_ids))
    else:
        lengths = count_codes(session, len(session_ids))
        size = len(time) * (4 if in_place else 21)
        require_memory(size, f"Sorting {len(time):,} events", "Use fewer events.")
        if not in_place:
            session, item, time, type = session.copy(), item.copy(), time.copy(), type.copy()
        order = sort_events(session, item, time, type, offsets_of(lengths))
        columns = {name: partial(_take, column, order) for name, column in columns.items()}
        rows = rows and partial(rows_at, rows, order)
    if not lengths.all():
        session_ids, lengths = session_ids.filter(lengths > 0), lengths[lengths > 0]
    offsets = offsets_of(lengths)
    return EventLog(
        offsets, item, time, type, session_ids, item_ids, event_columns=columns, rows=rows, **fields
    )


def reassemble(log: EventLog, session: Ints, session_ids: pa.Array, time: Ints) -> EventLog:
    """The same events, in other sessions or at other times."""
    events = session, log.item, time, log.type
    ordered = assemble(*events, session_ids, log.item_ids, log.event_columns, rows=log.rows)
    moved = ("offsets", "item", "time", "type", "session_ids", "event_columns", "rows")
    return replace(log, **{name: getattr(ordered, name) for name in moved})


def concat(logs: Sequence[EventLog], columns: Sequence[str] = ()) -> EventLog:
    """One log of all the events, and some of their `columns`. Equal ids are one session or item."""
    session_ids, sessions = united([log.session_ids for log in logs])
    item_ids, items = united([log.item_ids for log in logs])

    def joined(column: Callable[[int, EventLog], Ints]) -> Ints:
        return np.concatenate([column(index, log) for index, log in enumerate(logs)])

    return assemble(
        joined(lambda index, log: np.repeat(sessions[index], log.lengths)),
        joined(lambda index, log: items[index][log.item]),
        joined(lambda _, log: log.time),
        joined(lambda _, log: log.type),
        session_ids,
        item_ids,
        {
            name: partial(pa.concat_arrays, [text(log.column(name)) for log in logs])
            for name in columns
        },
        in_place=True,
        item_names=_names(logs, item_ids),
        has_time=all(log.has_time for log in logs),
        time_zone=logs[0].time_zone,
    )


def _is_sorted(session: Ints, time: Ints) -> bool:
    def is_block_sorted(start: int) -> bool:
        sessions, times = session[start : start + _BLOCK + 1], time[start : start + _BLOCK + 1]
        goes_back = (sessions[1:] == sessions[:-1]) & (times[1:] < times[:-1])
        return not (goes_back.any() or (sessions[1:] < sessions[:-1]).any())

    return all(mapped_ahead(is_block_sorted, range(0, len(session), _BLOCK)))


def _run_lengths(codes: Ints, size: int) -> Ints:
    """`count_codes` for sorted codes."""
    ends = np.append(np.flatnonzero(codes[1:] != codes[:-1]) + 1, len(codes))[: len(codes)]
    lengths = np.zeros(size, np.int64)
    lengths[codes[ends - 1]] = np.diff(ends, prepend=0)
    return lengths


def _names(logs: Sequence[EventLog], item_ids: pa.Array) -> pa.Array | None:
    """Each item's name in the first log that has one."""
    named = [(log.item_ids, log.item_names) for log in logs if log.item_names is not None]
    if not named:
        return None
    owners = pa.concat_arrays([ids.filter(names.is_valid()) for ids, names in named])
    codes = codes_in(owners, item_ids)
    every_name = pa.concat_arrays([names.drop_null() for _, names in named])
    return every_name.take(pa.array(codes, mask=codes < 0))


def _take(column: LazyColumn, rows: Ints) -> pa.Array:
    return column().take(rows)
