"""Integer-coded columns in any order become an `EventLog`."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from recsys.arrays import Ints, offsets_of
from recsys.events.ids import codes_in, united
from recsys.events.log import EventLog, LazyColumn, count_codes
from recsys.events.sorting import sort_rows
from recsys.memory import require_memory

_BLOCK = 1 << 22


def assemble(
    session: Ints,
    item: Ints,
    time: Ints,
    type: Ints,
    session_ids: pa.Array,
    item_ids: pa.Array,
    event_columns: Mapping[str, LazyColumn] | None = None,
    **fields: Any,
) -> EventLog:
    """Sort events by session and time; ties keep their order.

    `session` and `item` are positions in ids that are in `id_order`. `event_columns` are in the
    order of the input. Sessions without events are dropped.
    """
    session, item = np.asarray(session, np.int32), np.asarray(item, np.int32)
    time, type = np.asarray(time, np.int64), np.asarray(type, np.int8)
    lengths = count_codes(session, len(session_ids))
    columns = dict(event_columns or {})
    if not _is_sorted(session, time):
        require_memory(17 * len(time), f"Sorting {len(time):,} events", "Use fewer events.")
        rows, time = _sorted(session, time, offsets_of(lengths))
        item, type = item[rows], type[rows]
        columns = {name: partial(_take, column, rows) for name, column in columns.items()}
    if not lengths.all():
        session_ids, lengths = session_ids.filter(lengths > 0), lengths[lengths > 0]
    offsets = offsets_of(lengths)
    return EventLog(
        offsets, item, time, type, session_ids, item_ids, event_columns=columns, **fields
    )


def concat(logs: Sequence[EventLog]) -> EventLog:
    """One log of all the events. Equal ids are one session or item; extra columns are dropped."""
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
        item_names=_names(logs, item_ids),
        has_time=all(log.has_time for log in logs),
        time_zone=logs[0].time_zone,
    )


def _names(logs: Sequence[EventLog], item_ids: pa.Array) -> pa.Array | None:
    """Each item's name in the first log that has one."""
    named = [(log.item_ids, log.item_names) for log in logs if log.item_names is not None]
    if not named:
        return None
    owners = pa.concat_arrays([ids.filter(names.is_valid()) for ids, names in named])
    codes = codes_in(owners, item_ids)
    every_name = pa.concat_arrays([names.drop_null() for _, names in named])
    return every_name.take(pa.array(codes, mask=codes < 0))


def _is_sorted(session: Ints, time: Ints) -> bool:
    for start in range(0, len(session), _BLOCK):
        sessions, times = session[start : start + _BLOCK + 1], time[start : start + _BLOCK + 1]
        goes_back = (sessions[1:] == sessions[:-1]) & (times[1:] < times[:-1])
        if goes_back.any() or (sessions[1:] < sessions[:-1]).any():
            return False
    return True


def _sorted(session: Ints, time: Ints, offsets: Ints) -> tuple[Ints, Ints]:
    rows, times = np.empty(len(time), np.int32), np.empty_like(time)
    # Always writable and contiguous, so that the kernel compiles once.
    session, time = (np.require(column, requirements=["C", "W"]) for column in (session, time))
    sort_rows(session, time, offsets, rows, times)
    return rows, times


def _take(column: LazyColumn, rows: Ints) -> pa.Array:
    return column().take(rows)
