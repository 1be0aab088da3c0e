"""Index events by item. An entry says where an event is, and how far its window reaches."""

from typing import NamedTuple

import numpy as np

from recsys.arrays import Array
from recsys.compiled import inline, kernel
from recsys.vectors import prefetch


class Events(NamedTuple):
    offsets: Array
    item: Array
    time: Array
    type: Array


class Reach(NamedTuple):
    """Which events may pair up."""

    last_events: int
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


@kernel
def count_sources(events: Events, reach: Reach, n_items: int) -> Array:
    """How many entries each item will have."""
    offsets, item, _, kind = events
    counts = np.zeros(n_items, np.int32)
    for session in range(len(offsets) - 1):
        end = offsets[session + 1]
        for at in range(max(offsets[session], end - reach.last_events), end):
            counts[np.uint32(item[np.uint64(at)])] += reach.source_types >> kind[np.uint64(at)] & 1
    return counts


@kernel
def write_entries(events: Events, reach: Reach, cursor: Array, index: Index) -> None:
    """Write each item's entries in the order of the log, from its `cursor` on."""
    offsets, item, time, kind = events
    _, entries, marks = index
    last_session = np.full(len(cursor), -1, np.int32)
    step = np.zeros(reach.last_events + 1, np.int64)
    for session in range(len(offsets) - 1):
        end = offsets[session + 1]
        start = max(offsets[session], end - reach.last_events)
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
