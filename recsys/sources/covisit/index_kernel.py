"""Index events by item. An entry says where an event is, and how far its window reaches."""

from typing import NamedTuple

import numpy as np

from recsys.core.arrays import Array
from recsys.core.compiled import inline, kernel
from recsys.core.vectors import prefetch
from recsys.data.log import EventArrays
from recsys.data.ties import end_of_tie


class Reach(NamedTuple):
    """Which events may pair up."""

    last_events: int
    most_events: int  # what `last_events` may grow to, so as not to part events that share a time
    before: int  # microseconds
    after: int
    max_gap: int
    source_types: int  # one bit per type code


class Index(NamedTuple):
    """Item `a`'s entries are `entries[starts[a]:starts[a + 1]]`, in the order of the log."""

    starts: Array
    entries: Array
    marks: Array  # uint16 per event: its step in the session × 4 + its type; or empty


@inline
def unpack_entry(entry: int) -> tuple[int, int, int, int]:
    """An event's position, its window's start and end, and whether it is its item's first."""
    position = entry >> 27
    return position, position - (entry >> 14 & 0x1FFF), position + (entry >> 1 & 0x1FFF), entry & 1


@inline
def first_kept(events: EventArrays, session: int, reach: Reach) -> int:
    """Where a session's last events start."""
    offsets, _, time, _ = events
    end = offsets[session + 1]
    start = max(offsets[session], end - reach.last_events)
    floor = max(offsets[session], end - reach.most_events)
    while start > floor and time[start - 1] == time[start]:
        start -= 1
    return int(start)


@kernel
def count_sources(events: EventArrays, reach: Reach, n_items: int) -> Array:
    """How many entries each item will have."""
    offsets, item, _, kind = events
    counts = np.zeros(n_items, np.int32)
    for session in range(len(offsets) - 1):
        for at in range(first_kept(events, session, reach), offsets[session + 1]):
            counts[np.uint32(item[np.uint64(at)])] += reach.source_types >> kind[np.uint64(at)] & 1
    return counts


@kernel
def write_entries(events: EventArrays, reach: Reach, cursor: Array, index: Index) -> None:
    """Write each item's entries in the order of the log, from its `cursor` on."""
    offsets, item, time, kind = events
    _, entries, marks = index
    last_session = np.full(len(cursor), -1, np.int32)
    step = np.zeros(reach.most_events + 1, np.int64)
    for session in range(len(offsets) - 1):
        start, end = first_kept(events, session, reach), offsets[session + 1]
        for at in range(start + 1, end):
            step[at - start] = step[at - start - 1] + (time[at] != time[at - 1])
        low = high = start
        for at in range(start, end):
            coming = item[min(at + 16, len(item) - 1)]
            prefetch(cursor, coming)
            prefetch(last_session, coming)
            if len(marks):
                marks[at] = step[at - start] << 2 | kind[at]
            if not reach.source_types >> kind[at] & 1:
                continue
            now, here = time[at], step[at - start]
            while now - time[low] > reach.before or here - step[low - start] > reach.max_gap:
                low += 1
            while (
                high < end
                and time[high] - now <= reach.after
                and step[high - start] - here <= reach.max_gap
            ):
                high += 1
            source = np.uint32(item[at])
            is_first = last_session[source] != session
            last_session[source] = session
            entries[cursor[source]] = at << 27 | (at - low) << 14 | (high - at) << 1 | is_first
            cursor[source] += 1


@kernel
def mark_first_types(
    events: EventArrays, reach: Reach, counted: int, n_items: int, marks: Array
) -> None:
    """Mark an item's events that share a time with the first of their `counted` types (as bits).

    Only one of them counts once per session, and then it cannot matter which.
    """
    offsets, item, time, kind = events
    types = np.zeros(n_items, np.uint8)
    for session in range(len(offsets) - 1):
        start, end = first_kept(events, session, reach), offsets[session + 1]
        while start < end:
            stop = end_of_tie(time, start, end)
            if stop - start > 1:
                for at in range(start, stop):
                    types[item[at]] |= counted & 1 << kind[at]
                for at in range(start, stop):
                    for first in range(kind[at]):
                        if types[item[at]] >> first & 1:
                            marks[at] += first - kind[at]
                            break
                for at in range(start, stop):
                    types[item[at]] = 0
            start = stop
