"""What each query's user had bought or looked at by then, and how regularly."""

from typing import NamedTuple

import numpy as np

from recsys.core.arrays import Array
from recsys.core.compiled import inline, kernel
from recsys.data.log import NEVER
from recsys.data.types import MICROSECONDS
from recsys.sources.customers.histories import HAS_TIME, NEWEST, USUAL_PAUSE, Histories

HABIT_TERMS = (
    "share of recent orders",
    "times bought",
    "orders since",
    "time since",
    "is due",
    "is too soon",
    "item's rebuy rate",
    "never bought",
    "times looked at",
    "customer's orders",
    "customer's items",
    "time since the last visit",
)
USER_TERMS = 3
"""So many of the last terms are alike for all of a query's items."""

SESSION_EVENTS = 3000
"""A session looks back over at most this many of its user's events."""

_N_TERMS = len(HABIT_TERMS)
_DECAY = 0.85  # for each later order
_LOOK = 0.3  # What a look counts for, beside a purchase.
_SPREAD = 0.5  # Gaps whose standard deviation is a larger share of their mean are no habit.
_DAY = 86_400 * MICROSECONDS
_BITS = 14
_MOST = (1 << _BITS) - 1
_TIMES, _LOOKS, _WEIGHT, _FIRST, _LAST, _SQUARES, _ORDERS_SINCE, _BOUGHT_IN, _SEEN_IN = range(9)


class Habits(NamedTuple):
    """Query `q` has the entries `starts[q]:starts[q + 1]`, the weightiest first."""

    starts: Array
    item: Array
    weight: Array  # about the share of the user's recent orders that held the item
    is_bought: Array
    terms: Array  # entries × HABIT_TERMS
    summary: Array  # whole numbers that `in_words` spells


NO_HABITS = Habits(
    np.empty(0, np.int64),
    np.empty(0, np.int32),
    np.empty(0, np.float64),
    np.empty(0, np.bool_),
    np.empty((0, _N_TERMS), np.float32),
    np.empty(0, np.int64),
)


def in_words(summary: int, verb: str) -> str:
    """
    >>> in_words(6 | 30 + 1 << _BITS | 34 + 1 << 2 * _BITS, "Bought")
    'Bought 6 times, usually every 30 days; last 34 days ago'
    """
    times, gap, since = (summary >> _BITS * at & _MOST for at in range(3))
    words = f"{verb} {({1: 'once', 2: 'twice'}).get(times, f'{times:,} times')}"
    words = words if times else "Looked at on an earlier visit"
    if gap > 1:
        words += ", usually every day" if gap == 2 else f", usually every {gap - 1:,} days"
    if not since:
        return words
    ago = {1: "within a day", 2: "one day ago"}.get(since, f"{since - 1:,} days ago")
    return f"{words}; last {ago}" if times > 1 else f"{words}, {ago}"


@kernel
def recall(histories: Histories, users: Array, moments: Array, most: int, place: Array) -> Habits:
    """From the `most` latest events of each user before a moment. `place` is zero for each item."""
    starts, room = np.zeros(len(users) + 1, np.int64), 0
    lengths = np.zeros(len(users), np.int64)
    for query, user in enumerate(users):
        if user >= 0:
            lengths[query] = min(most, histories.starts[user + 1] - histories.starts[user])
            room += min(lengths[query], len(histories.rebuy_rate))
    item, summary = np.empty(room, np.int32), np.empty(room, np.int64)
    weight, is_bought = np.empty(room), np.empty(room, np.bool_)
    terms = np.empty((room, _N_TERMS), np.float32)
    own, tally = np.empty(lengths.max(), np.int32), np.empty((lengths.max(), _SEEN_IN + 1))
    for query, user in enumerate(users):
        at = starts[query + 1] = starts[query]
        if user < 0:
            continue
        before = moments[query] if histories.facts[HAS_TIME] else NEVER
        now = histories.facts[NEWEST] if before == NEVER else before
        count, orders = _tally(histories, user, before, now, most, place, own, tally)
        if not count:
            continue
        weights = tally[:count, _WEIGHT] / (1 + (1 - _DECAY**orders) / (1 - _DECAY))
        away = np.log1p(tally[:count, _LAST].min() / histories.facts[USUAL_PAUSE])
        for slot in _weightiest_first(weights, own[:count]):
            item[at], weight[at], is_bought[at] = own[slot], weights[slot], tally[slot, _TIMES] > 0
            summary[at] = _describe(histories, own[slot], tally[slot], terms[at])
            terms[at, 0], terms[at, -1] = np.log(5 * weights[slot]), away
            terms[at, -3], terms[at, -2] = np.log1p(orders) - 1, np.log(count / 20)
            at += 1
        starts[query + 1] = at
    size = starts[-1]
    return Habits(
        starts, item[:size], weight[:size], is_bought[:size], terms[:size], summary[:size]
    )


@kernel
def _weightiest_first(weights: Array, items: Array) -> Array:
    """Equal weights go to the lower code, so the order of an order's lines never matters."""
    by_item = np.argsort(items)
    return by_item[np.argsort(-weights[by_item], kind="mergesort")]


@kernel
def _tally(
    histories: Histories,
    user: int,
    before: int,
    now: int,
    most: int,
    place: Array,
    own: Array,
    tally: Array,
) -> tuple[int, int]:
    """List a user's items in `own`, each with a row of `tally`. Count them, and the orders."""
    starts, item, time, session, is_bought, returned = histories[:6]
    count = orders = visits = 0
    last_order = last_visit = -1
    for at in _latest(time, starts[user], starts[user + 1], before, most):
        if time[at] >= before or (len(returned) and returned[at] < before):
            continue
        visits, last_visit = visits + (session[at] != last_visit), session[at]
        if is_bought[at]:
            orders, last_order = orders + (session[at] != last_order), session[at]
        if not place[item[at]]:
            own[count], tally[count], place[item[at]] = item[at], 0, count + 1
            tally[count, _LAST], tally[count, _ORDERS_SINCE] = now - time[at], visits - 1
            count += 1
        row = tally[place[item[at]] - 1]
        if is_bought[at] and row[_BOUGHT_IN] != visits:
            if not row[_TIMES]:
                row[_LAST], row[_ORDERS_SINCE] = now - time[at], orders - 1
            else:
                row[_SQUARES] += (now - time[at] - row[_FIRST]) ** 2
            row[_TIMES] += 1
            row[_WEIGHT] += max(_DECAY ** (orders - 1), 1e-9)
            row[_FIRST], row[_BOUGHT_IN] = now - time[at], visits
        elif not is_bought[at] and row[_SEEN_IN] != visits:
            row[_LOOKS] += 1
            row[_WEIGHT] += max(_LOOK * _DECAY ** (visits - 1), 1e-9)
            row[_SEEN_IN] = visits
    place[own[:count]] = 0
    return count, orders


@inline
def _latest(time: Array, start: int, stop: int, before: int, most: int) -> range:
    """At most `most` positions, backwards from the last event before a moment. No tie is split."""
    while stop > start and time[stop - 1] >= before:
        stop -= 1
    first = max(start, stop - most)
    while start < first < stop and time[first] == time[first - 1]:
        first += 1
    return range(stop - 1, first - 1, -1)


@inline
def _describe(histories: Histories, item: int, row: Array, terms: Array) -> int:
    """Fill the terms that a tally's row decides, and return its summary."""
    times, since = row[_TIMES], row[_LAST]
    span = max(0, row[_FIRST] - since)
    lateness = since * max(1, times) / (span + histories.usual_gap[item]) + 1e-9
    terms[1], terms[2] = np.log(max(1, times)), np.log1p(row[_ORDERS_SINCE])
    terms[3] = np.log1p(since / histories.facts[USUAL_PAUSE])
    terms[4] = np.exp(-(np.log(lateness) ** 2)) * (times > 0)
    terms[5] = max(0, 1 - 2 * lateness) * (times > 0)
    terms[6] = np.log(histories.rebuy_rate[item])
    terms[7], terms[8] = times == 0, np.log1p(row[_LOOKS])
    if not histories.facts[HAS_TIME]:
        return min(int(times), _MOST)
    is_regular = times > 2 and row[_SQUARES] * (times - 1) <= (1 + _SPREAD**2) * span**2
    gap = 1 + round(span / (times - 1) / _DAY) if is_regular else 0
    days = min(gap, _MOST) << _BITS | min(1 + int(since / _DAY), _MOST) << 2 * _BITS
    return min(int(times), _MOST) | days
