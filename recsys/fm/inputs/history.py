"""What had happened by some moment: in a session, and to a customer."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recsys.core.arrays import Array, Flags, Floats, Ints, joined_ranges, offsets_of
from recsys.data.log import EventLog
from recsys.data.ties import tie_order
from recsys.fm.inputs.columns import Column

EARLIER_ITEMS, PREVIOUS_ITEM, LATEST_ITEMS = "earlier items", "previous item", "latest items"
ITEM_LISTS = (EARLIER_ITEMS, LATEST_ITEMS)
"""The columns whose cells are item ids with "|" between them."""

SESSION_HISTORY = {PREVIOUS_ITEM: 1, EARLIER_ITEMS: 10}
"""The columns that hold a session's items before an event, and how many."""


class Timeline:
    """Some of a log's events, by user and time. Guests' are left out."""

    def __init__(self, log: EventLog, chosen: Flags, once_a_session: bool = False) -> None:
        user = np.full(len(log), -1) if log.user is None else log.user
        order = tie_order(log)
        events = order[(chosen & (user >= 0))[order]]
        if once_a_session:
            events = events[np.diff(log.session[events], prepend=-1) != 0]
        self.events = events[np.lexsort((log.time[events], user[events]))]
        self._times, ranks = np.unique(log.time[self.events], return_inverse=True)
        self._keys = user[self.events].astype(np.int64) * (len(self._times) + 1) + ranks
        self._event_times = np.append(log.time[self.events], 0)

    def before(self, users: Ints, times: Ints) -> tuple[Ints, Ints]:
        """Where in `events` each user's events before a time start and end."""
        firsts = users.astype(np.int64) * (len(self._times) + 1)
        ends = firsts + self._times.searchsorted(times)
        return self._keys.searchsorted(firsts), self._keys.searchsorted(ends)

    def count(self, users: Ints, times: Ints) -> Ints:
        starts, ends = self.before(users, times)
        return ends - starts

    def ages(self, users: Ints, times: Ints) -> tuple[Floats, Floats]:
        """How long before each time the user's first event was, and their last; NaN for none."""
        starts, ends = self.before(users, times)
        first, last = (times - self._event_times[at] for at in (starts, ends - 1))
        return np.where(ends > starts, first, np.nan), np.where(ends > starts, last, np.nan)


def session_history(log: EventLog, name: str) -> Column:
    """One of `SESSION_HISTORY`, for each event."""
    order = tie_order(log)
    return _history(log, order, log.offsets[log.session], np.argsort(order), name)


def final_history(log: EventLog, name: str) -> Column:
    """One of `SESSION_HISTORY`, for the event that would follow each session."""
    return _history(log, tie_order(log), log.offsets[:-1], log.offsets[1:], name)


def _history(log: EventLog, order: Ints, starts: Ints, ends: Ints, name: str) -> Column:
    """Events that share a time are a set, so none of them is the previous one."""
    if name == PREVIOUS_ITEM:
        is_tie = (np.diff(log.time) == 0) & (np.diff(log.session) == 0)
        is_in_set = np.append(is_tie, False) | np.append(False, is_tie)
        starts = np.where(is_in_set[ends - 1], ends, starts)
    return listed_items(log, order, starts, ends, SESSION_HISTORY[name])


def listed_items(log: EventLog, events: Ints, starts: Ints, ends: Ints, most: int) -> Column:
    """For each range of `events`, the ids of its last few items."""
    lengths = np.minimum(ends - starts, most)
    ids = pc.replace_substring(log.item_ids, "|", "¦").cast(pa.large_string())
    items = ids.take(log.item[events[joined_ranges(ends - lengths, lengths)]])
    lists = pa.LargeListArray.from_arrays(offsets_of(lengths), items)
    return Column.of(pc.binary_join(lists, pa.scalar("|", pa.large_string())))


def counted_so_far(log: EventLog, counted: Array) -> Ints:
    """For each event, the sum of `counted` over its session up to and including its time."""
    is_last = np.append(np.diff(log.time) != 0, True)
    is_last[log.offsets[1:] - 1] = True
    ends = np.flatnonzero(is_last) + 1
    running = offsets_of(counted)
    return running[np.repeat(ends, np.diff(ends, prepend=0))] - running[log.offsets[log.session]]
