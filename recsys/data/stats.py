"""Whole-number facts about a log's items. Those of a log's parts add up to the log's own."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, fields
from functools import cached_property, reduce
from itertools import pairwise
from operator import add

import numpy as np

from recsys.core.arrays import Array, Floats, Ints
from recsys.core.compiled import lean_kernel
from recsys.core.threads import mapped_ahead, thread_count
from recsys.core.vectors import prefetch
from recsys.data.log import EventArrays, EventLog
from recsys.data.ties import end_of_tie
from recsys.data.types import EVENT_TYPES, MICROSECONDS

TICKS = 1 << 14
"""The steps into which a log's time span is divided when items' ages are measured."""


@dataclass(frozen=True)
class LogStats:
    time_range: tuple[int, int]
    events: Ints  # per item
    sessions: Ints  # per item: the sessions that hold it
    age_sums: Ints  # per item: the sums of its events' ages in ticks, and of their squares
    n_sessions: int
    type_counts: Ints  # per type
    later: Ints  # per type: events after a session's first; at one time, types come in order
    repeats: Ints  # per type: those of them on an item that the session already holds
    simultaneous: Ints  # per type: those of them at the time of the event before

    def __add__(self, other: LogStats) -> LogStats:
        sums = (getattr(self, f.name) + getattr(other, f.name) for f in fields(self)[1:])
        return LogStats(self.time_range, *sums)

    @cached_property
    def by_popularity(self) -> Ints:
        """Items, from most events to fewest. Ties go to the lower id."""
        return np.argsort(-self.events, kind="stable").astype(np.int32)

    @cached_property
    def popularity_rank(self) -> Ints:
        rank = np.empty_like(self.by_popularity)
        rank[self.by_popularity] = np.arange(len(rank))
        return rank

    @cached_property
    def item_lifetime(self) -> float:
        """Seconds over which the typical event's item draws its attention (a standard deviation).

        About three tenths of the log's span where items never go stale, and hours for news.
        """
        span = (self.time_range[1] - self.time_range[0]) / MICROSECONDS
        is_measurable = self.sessions >= 5
        if not is_measurable.any():
            return max(1.0, 0.3 * span)
        events = self.events[is_measurable]
        mean, mean_square = self.age_sums[is_measurable].T / events
        spread = np.sqrt(np.maximum(mean_square - mean**2, 1))
        typical = np.quantile(spread, 0.5, weights=events, method="inverted_cdf")
        return max(1.0, float(typical) / TICKS * span)

    @property
    def staleness(self) -> float:
        """0 where items draw attention evenly over the log, and near 1 where they soon fade."""
        even_spread = (self.time_range[1] - self.time_range[0]) / MICROSECONDS / 12**0.5
        return max(0.0, 1 - self.item_lifetime / max(1.0, even_spread)) ** 2

    def by_staleness(self, lasting: float, fleeting: float) -> float:
        """A value between the one for a catalogue that lasts and the one for news."""
        return float(lasting ** (1 - self.staleness) * fleeting**self.staleness)

    @property
    def age_half_life(self) -> float:
        """Seconds after which a pair of events is worth half."""
        return max(1, round(self.item_lifetime * self.by_staleness(4, 0.25)))

    @property
    def popularity_half_life(self) -> float:
        return max(1, round(self.item_lifetime * self.by_staleness(0.3, 0.005)))

    @property
    def simultaneous_share(self) -> float:
        """Near 1 for baskets, whose lines share one time, and near 0 for clicks."""
        return float(self.simultaneous.sum() / max(1, int(self.later.sum())))


def events_of(log: EventLog) -> EventArrays:
    return EventArrays(log.offsets, log.item, log.time, log.type)


def shares_of(log: EventLog) -> list[EventArrays]:
    """Consecutive sessions for each thread. Each share's counts per item must be worth merging."""
    count = max(1, min(thread_count(), len(log) // (8 * log.n_items)))
    borders = np.linspace(0, log.n_sessions, count + 1).astype(int)
    return [events_of(log)._replace(offsets=log.offsets[a : b + 1]) for a, b in pairwise(borders)]


def stats_of(log: EventLog, time_range: tuple[int, int] | None = None) -> LogStats:
    """`time_range` is that of the whole log, when this is a part of one."""
    oldest, newest = time_range or log.time_range

    def take(share: EventArrays) -> LogStats:
        per_item = np.zeros((log.n_items, 5), np.int64)
        _count(share, oldest, newest, per_item, per_type := np.zeros((4, _N_TYPES), np.int64))
        events, sessions = per_item[:, 0].copy(), per_item[:, 1].copy()
        return LogStats(
            (oldest, newest), events, sessions, per_item[:, 2:4], len(share.offsets) - 1, *per_type
        )

    return _summed(log, ("stats", oldest, newest), take)


def recent_counts(log: EventLog, half_life: float, newest: int) -> Floats:
    """Events per item, each halved for every `half_life` seconds that it lies before `newest`."""

    def count(share: EventArrays) -> Floats:
        _decay(share, 1 / (half_life * MICROSECONDS), newest, counts := np.zeros(log.n_items))
        return counts

    return _summed(log, ("recent", half_life, newest), count)


def _summed[Result](log: EventLog, key: Hashable, count: Callable[[EventArrays], Result]) -> Result:
    """The sum of each share's count, which the log remembers."""
    return log.memo.get(key, lambda: reduce(add, mapped_ahead(count, shares_of(log))))


@lean_kernel
def _decay(events: EventArrays, decay: float, newest: int, counts: Array) -> None:
    offsets, item, time, _ = events
    unit = 2.0**-20  # Multiples of one unit add up exactly.
    for at in range(offsets[0], offsets[-1]):
        prefetch(counts, item[min(at + 16, len(item) - 1)])
        counts[item[at]] += np.ceil(np.exp2(decay * (time[at] - newest)) / unit) * unit


_N_TYPES = len(EVENT_TYPES)


@lean_kernel
def _count(events: EventArrays, oldest: int, newest: int, per_item: Array, per_type: Array) -> None:
    offsets, item, time, kind = events
    ticks_per_microsecond = TICKS / max(1, newest - oldest)
    for session in range(len(offsets) - 1):
        start, end, is_later = offsets[session], offsets[session + 1], False
        while start < end:
            stop, is_tied = end_of_tie(time, start, end), False
            age = int((newest - time[start]) * ticks_per_microsecond)
            is_alone = stop - start == 1
            for turn in range(1 if is_alone else _N_TYPES):
                for at in range(start, stop):
                    if not is_alone and kind[at] != turn:
                        continue
                    code = item[at]
                    prefetch(per_item, 5 * item[min(at + 16, len(item) - 1)] + 2)
                    is_repeat = per_item[code, 4] == session + 1
                    per_item[code, 0] += 1
                    per_item[code, 1] += not is_repeat
                    per_item[code, 2] += age
                    per_item[code, 3] += age * age
                    per_item[code, 4] = session + 1
                    per_type[0, kind[at]] += 1
                    per_type[1, kind[at]] += is_later
                    per_type[2, kind[at]] += is_repeat
                    per_type[3, kind[at]] += is_tied
                    is_later = is_tied = True
            start = stop
