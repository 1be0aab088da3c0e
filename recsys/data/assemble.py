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
from recsys.data.catalogue import Catalogue, merged_users
from recsys.data.cells import is_digits, text
from recsys.data.ids import codes_in, recoded, united
from recsys.data.log import NEVER, ChosenCells, EventLog, LazyColumn, count_codes, rows_at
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
    user: Ints | None = None,
    returned: Ints | None = None,
    rows: Callable[[], Ints] | None = None,
    in_place: bool = False,
    **fields: Any,
) -> EventLog:
    """Sort events by session and time; ties keep their order.

    `session` and `item` are positions in ids that are in `id_order`. `event_columns`, `user`,
    `returned` and `rows` are in the order of the input. Sessions without events are dropped.
    `in_place` saves memory, and spoils the arrays that were given.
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
        order = sort_events(session, time, offsets_of(lengths), item, type)
        user = None if user is None else user[order]
        returned = None if returned is None else returned[order]
        columns = {name: ChosenCells(column, order) for name, column in columns.items()}
        rows = rows and partial(rows_at, rows, order)
    if not lengths.all():
        session_ids, lengths = session_ids.filter(lengths > 0), lengths[lengths > 0]
    events = offsets_of(lengths), item, time, type
    fields |= {"event_columns": columns, "user": user, "returned": returned, "rows": rows}
    return EventLog(*events, session_ids, item_ids, **fields)


def concat(logs: Sequence[EventLog], columns: Sequence[str] = ()) -> EventLog:
    """One log of all the events, and some of their `columns`. Equal ids are one and the same."""
    item_ids, items = united([log.item_ids for log in logs])
    catalogue = Catalogue.described(item_ids, [log.catalogue for log in logs])
    users = merged_users(log.users for log in logs)
    user = None if users is None else np.concatenate([user_codes(log, users.ids) for log in logs])
    lengths = np.concatenate([log.lengths for log in logs])
    events = (
        _items_as(items, logs),
        np.concatenate([log.time for log in logs]),
        np.concatenate([log.type for log in logs]),
    )
    fields: dict[str, Any] = {
        "event_columns": {
            name: partial(pa.concat_arrays, [text(log.column(name)) for log in logs])
            for name in columns
        },
        "user": user,
        "users": users,
        "returned": _returned(logs),
        "item_names": catalogue.names,
        "item_columns": catalogue.columns,
        "item_prices": catalogue.prices,
        "has_time": all(log.has_time for log in logs),
        "time_zone": logs[0].time_zone,
    }
    spaces = [log.session_ids for log in logs]
    if are_consecutive(logs):
        return EventLog(offsets_of(lengths), *events, pa.concat_arrays(spaces), item_ids, **fields)
    session_ids, sessions = united(spaces)
    session = np.repeat(np.concatenate(sessions), lengths)
    return assemble(session, *events, session_ids, item_ids, in_place=True, **fields)


def are_consecutive(logs: Sequence[EventLog]) -> bool:
    """Whether sessions are numbered on from each log to the next, as in OTTO's files."""
    ids = pa.concat_arrays([log.session_ids for log in logs])
    return is_digits(ids) and bool((np.diff(ids.cast(pa.float64())) > 0).all())


def with_items(log: EventLog, items: Catalogue) -> EventLog:
    """The log with another catalogue, which holds the item of every event."""
    item = log.item if items.ids is log.item_ids else codes_in(items.ids, log.item_ids)[log.item]
    return replace(
        log,
        item=item,
        item_ids=items.ids,
        item_names=items.names,
        item_columns=items.columns,
        item_prices=items.prices,
    )


def user_codes(log: EventLog, user_ids: pa.Array) -> Ints:
    """Each event's position in other ids of users, or -1."""
    if log.user is None or log.users is None:
        return np.full(len(log), -1, np.int32)
    return recoded(log.user, codes_in(user_ids, log.users.ids))


def _items_as(codes: Sequence[Ints], logs: Sequence[EventLog]) -> Ints:
    """Every log's items in its new codes. Recoding in place takes no second copy."""
    item, start = np.concatenate([log.item for log in logs]), 0
    for new, log in zip(codes, logs, strict=True):
        for part in np.array_split(
            item[start : (start := start + len(log))], 1 + len(log) // _BLOCK
        ):
            part[:] = new[part]
    return item


def _returned(logs: Sequence[EventLog]) -> Ints | None:
    if all(log.returned is None for log in logs):
        return None
    each = [np.full(len(log), NEVER) if log.returned is None else log.returned for log in logs]
    return np.concatenate(each)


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
