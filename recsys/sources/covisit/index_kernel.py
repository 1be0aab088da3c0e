"""Index events by item. An entry says where an event is, and how far its window reaches."""

from typing import NamedTuple

import numpy as np

from recsys.core.arrays import Array
from recsys.core.compiled import inline, kernel
from recsys.core.vectors import prefetch
from recsys.data.log import EventArrays
from recsys.data.ties import end_of_tie
from recsys.sources.controls import LONGEST_SESSION

FOREVER = 1 << 62


class Reach(NamedTuple):
    """Which events may pair up. By default, all that ever do."""

    last_events: int = LONGEST_SESSION
    most_events: int = LONGEST_SESSION  # for `last_events`, so as not to part equal times
    before: int = FOREVER  # microseconds
    after: int = FOREVER
    source_types: int = 0b1111  # one bit per type code
    source_items: tuple[int, int] = 0, 1 << 31  # from, and up to


class Index(NamedTuple):
    """Row `a`'s entries are `entries[starts[a]:starts[a + 1]]`, in the order of the log."""

    starts: Array
    entries: Array


@inline
def unpack_entry(entry: int) -> tuple[int, int, int]:
    """An event's position, and the start and end of the events that it may pair with."""
    position = entry >> 29
    return position, position - (entry >> 16 & 0x1FFF), position + (entry >> 3 & 0x1FFF)


@inline
def _entry(position: int, start: int, end: int, kind: int, is_first: bool) -> int:
    """The lowest bit says whether it is the item's first entry in its session."""
    return position << 29 | (position - start) << 16 | (end - position) << 3 | kind << 1 | is_first


@inline
def first_kept(time: Array, start: int, end: int, reach: Reach) -> int:
    """Where a session's last events start."""
    floor, first = max(start, end - reach.most_events), max(start, end - reach.last_events)
    while first > floor and time[first - 1] == time[first]:
        first -= 1
    return int(first)


@inline
def in_time(
    time: Array, reach: Reach, position: int, kept: tuple[int, int], low: int, high: int
) -> tuple[int, int]:
    """The `kept` events within an event's time window, from a guess that does not end too late."""
    (start, end), now = kept, time[np.uint64(position)]
    while now - time[np.uint64(low)] > reach.before:
        low += 1
    while low > start and now - time[np.uint64(low - 1)] <= reach.before:
        low -= 1
    while high < end and time[np.uint64(high)] - now <= reach.after:
        high += 1
    return low, high


@inline
def _is_source(reach: Reach, item: int, kind: int) -> bool:
    first, stop = reach.source_items
    return bool(reach.source_types >> kind & (first <= item) & (item < stop))


@inline
def _source_at(events: EventArrays, reach: Reach, at: int) -> np.uint32:
    """An event's item, or 0 if it gets no entry: that spares a trip to memory, and a branch."""
    item = events.item[np.uint64(at)]
    return np.uint32(item * _is_source(reach, item, events.type[np.uint64(at)]))


@kernel
def count_entries(events: EventArrays, reach: Reach, counts: Array) -> None:
    """Add to each item's count how many entries it will have."""
    offsets, item, time, kind = events
    for session in range(len(offsets) - 1):
        end = offsets[session + 1]
        for at in range(first_kept(time, offsets[session], end, reach), end):
            is_source = _is_source(reach, item[np.uint64(at)], kind[np.uint64(at)])
            counts[_source_at(events, reach, at)] += is_source


@kernel
def write_entries(events: EventArrays, reach: Reach, cursors: Array, entries: Array) -> None:
    """Write each item's entries in the order of the log.

    An item's `cursors` are the place of its next entry, and the end of its last one's session.
    """
    offsets, item, time, kind = events
    last = len(item) - 1
    for session in range(len(offsets) - 1):
        end = offsets[session + 1]
        start = first_kept(time, offsets[session], end, reach)
        low, high = start, start if reach.after < FOREVER else end
        for at in range(start, end):
            prefetch(cursors, 2 * _source_at(events, reach, min(at + 24, last)))
            prefetch(entries, cursors[_source_at(events, reach, min(at + 12, last)), 0])
            if _is_source(reach, item[np.uint64(at)], kind[np.uint64(at)]):
                low, high = in_time(time, reach, at, (start, end), low, high)
                source = np.uint32(item[np.uint64(at)])
                slot, is_first = cursors[source, 0], cursors[source, 1] != end
                entries[np.uint64(slot)] = _entry(at, low, high, kind[np.uint64(at)], is_first)
                cursors[source, 0], cursors[source, 1] = slot + 1, end


@kernel
def entries_within(index: Index, items: Array, time: Array, reach: Reach) -> Index:
    """Some rows of an index of all events, with only the source types and the last events."""
    starts, entries = index
    borders = np.zeros(len(items) + 1, np.int64)
    for row in range(len(items)):
        borders[row + 1] = borders[row] + starts[items[row] + 1] - starts[items[row]]
    kept, count = np.empty(borders[-1], np.int64), 0
    for row in range(len(items)):
        session = 0
        for at in range(starts[items[row]], starts[items[row] + 1]):
            entry = entries[np.uint64(at)]
            position, start, end = unpack_entry(entry)
            first = first_kept(time, start, end, reach)
            kept[np.uint64(count)] = _entry(position, first, end, 0, end != session)
            is_kept = (position >= first) & reach.source_types >> (entry >> 1 & 3)
            count, session = count + is_kept, end if is_kept else session
        borders[row + 1] = count
    return Index(borders, kept[:count])


@kernel
def write_marks(events: EventArrays, marks: Array) -> None:
    """Give each event its step × 4 + its type, as uint16. Only differences of steps matter."""
    offsets, _, time, kind = events
    step = 0
    for at in range(offsets[0], offsets[-1]):
        step += time[np.uint64(at)] != time[np.uint64(max(0, at - 1))]
        marks[np.uint64(at)] = step << 2 | kind[np.uint64(at)]


@kernel
def mark_first_types(events: EventArrays, counted: int, n_items: int, marks: Array) -> None:
    """Mark an item's events that share a time with the first of their `counted` types (as bits).

    Only one of them counts once per session, and then it cannot matter which.
    """
    offsets, item, time, kind = events
    types = np.zeros(n_items, np.uint8)
    for session in range(len(offsets) - 1):
        end = offsets[session + 1]
        start = max(offsets[session], end - LONGEST_SESSION)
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
