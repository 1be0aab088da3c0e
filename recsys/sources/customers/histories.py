"""Each known user's events, and how each item is bought again."""

from typing import NamedTuple

import numpy as np

from recsys.core.arrays import Array, frozen, joined_ranges, offsets_of
from recsys.core.compiled import kernel
from recsys.core.files import expect, expect_array, expect_offsets
from recsys.data.log import NEVER, EventLog
from recsys.data.types import EVENT_TYPES, bought_type

NEWEST, USUAL_PAUSE, HAS_TIME, BOUGHT_TYPE = range(4)
_DOUBT = 10  # So many purchases of an item count as much as the whole shop's figure.


class Histories(NamedTuple):
    """User `u` has the events `starts[u]:starts[u + 1]`, session after session."""

    starts: Array
    item: Array
    time: Array
    session: Array  # a number that differs between sessions
    is_bought: Array
    returned: Array  # as in an EventLog; empty where nothing was sent back
    rebuy_rate: Array  # per item, as a multiple of the shop's
    usual_gap: Array  # per item: the time between one user's purchases of it
    facts: Array  # by NEWEST, USUAL_PAUSE (between a user's sessions), HAS_TIME and BOUGHT_TYPE

    @property
    def n_users(self) -> int:
        return len(self.starts) - 1

    def checked(self, n_users: int, n_items: int) -> Histories:
        """The same, if it is safe for the kernels."""
        size = len(self.item)
        expect_offsets(self.starts, n_users, size)
        expect_array(self.item, np.int32, [size], 0, n_items)
        expect_array(self.time, np.int64, [size])
        expect_array(self.session, np.int32, [size], 0)
        expect_array(self.is_bought, np.bool_, [size])
        expect_array(self.returned, np.int64, [size if len(self.returned) else 0])
        for by_item in (self.rebuy_rate, self.usual_gap):
            expect_array(by_item, np.float64, [n_items], 1e-30)
        expect_array(self.facts, np.int64, [BOUGHT_TYPE + 1])
        expect(self.facts[USUAL_PAUSE] > 0, 0 <= self.facts[BOUGHT_TYPE] < len(EVENT_TYPES))
        return Histories(*map(frozen, self))


def histories_of(log: EventLog) -> Histories | None:
    """None for a log without users."""
    if log.users is None:
        return None
    return log.memo.get("histories", lambda: _histories(log, len(log.users or ())))


def _histories(log: EventLog, n_users: int) -> Histories:
    known = np.flatnonzero(log.session_users >= 0)
    known = known[np.lexsort((log.time[log.offsets[known]], log.session_users[known]))]
    user, first, lengths = log.session_users[known], log.offsets[known], log.lengths[known]
    pauses = np.diff(log.time[first])[np.diff(user) == 0]
    pause = max(1, int(np.median(pauses[pauses > 0]))) if pauses.any() else 1

    events, bought = joined_ranges(first, lengths), bought_type(log.type_counts)
    starts = offsets_of(np.bincount(user, lengths, n_users).astype(np.int64))
    session = np.repeat(known.astype(np.int32), lengths)
    item, time, is_bought = log.item[events], log.time[events], log.type[events] == bought
    returned = np.empty(0, np.int64) if log.returned is None else log.returned[events]
    is_kept = is_bought & (returned == NEVER) if len(returned) else is_bought
    purchases, repeats, gaps = _count_repeats(starts, item, time, session, is_kept, log.n_items)

    shop_rate = (repeats.sum() + 1) / (purchases.sum() + 2)
    rate = (repeats / shop_rate + _DOUBT) / (purchases + _DOUBT)
    gap = np.exp((gaps + (gaps.sum() + np.log(pause)) / (repeats.sum() + 1)) / (repeats + 1))
    facts = np.array([log.time_range[1], pause, log.has_time, bought], np.int64)
    arrays = starts, item, time, session, is_bought, returned, rate, gap, facts
    return Histories(*map(frozen, arrays))


@kernel
def _count_repeats(
    starts: Array, item: Array, time: Array, session: Array, is_kept: Array, n_items: int
) -> tuple[Array, Array, Array]:
    """Per item: its purchases, those by a user who had it before, and their gaps' logarithms."""
    purchases, repeats, gaps = np.zeros(n_items), np.zeros(n_items), np.zeros(n_items)
    latest = np.full(n_items, -1)
    for user in range(len(starts) - 1):
        for at in range(starts[user], starts[user + 1]):
            before = latest[item[at]]
            if not is_kept[at] or (before >= 0 and session[before] == session[at]):
                continue
            latest[item[at]] = at
            purchases[item[at]] += 1
            if before >= starts[user]:
                repeats[item[at]] += 1
                gaps[item[at]] += np.log(max(1, time[at] - time[before]))
    return purchases, repeats, gaps
