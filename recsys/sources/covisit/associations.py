"""Association measures, from the matrix C of how many sessions hold both of two items."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np
import pyarrow as pa

from recsys.core.arrays import Array, Floats, Ints, joined_ranges
from recsys.core.progress import Progress, silent
from recsys.data.log import EventLog
from recsys.data.stats import stats_of
from recsys.data.types import CART, ORDER
from recsys.sources.covisit.matrix import all_pairs
from recsys.sources.covisit.settings import Matrix

Measure = Literal["count", "confidence", "lift", "surprise"]
MEASURES: tuple[Measure, ...] = get_args(Measure)
_TOGETHER = Matrix(direction="both", once_per_session=True)
_ENOUGH_RULES = 20


@dataclass(frozen=True)
class Purchases:
    """The events that say most about what is bought: orders, else carts, else every event."""

    log: EventLog
    kind: Literal["orders", "carts", "views"]


def purchases_of(log: EventLog) -> Purchases:
    if not log.type_counts[[ORDER, CART]].any():
        return Purchases(log, "views")
    code = ORDER if log.type_counts[ORDER] else CART
    kind: Literal["orders", "carts"] = "orders" if code == ORDER else "carts"
    if log.type_counts[code] == len(log):
        return Purchases(log, kind)
    return log.memo.get("purchases", lambda: Purchases(log.keep_events(log.type == code), kind))


@dataclass(frozen=True)
class CoOccurrence:
    """One item's row of C, without its zeros."""

    sessions: Ints  # those that hold the item
    items: Ints
    counts: Ints


def co_occurrence_of(log: EventLog, item: int) -> CoOccurrence:
    def count() -> CoOccurrence:
        events = np.flatnonzero(log.item == item)
        sessions = _distinct(np.searchsorted(log.offsets, events, side="right") - 1)
        lengths = log.offsets[sessions + 1] - log.offsets[sessions]
        rows = joined_ranges(log.offsets[sessions], lengths)
        held = np.repeat(sessions << 31, lengths) | log.item[rows]
        counts = np.bincount(_distinct(np.sort(held)) & (1 << 31) - 1)
        return CoOccurrence(sessions, np.flatnonzero(counts), counts[counts > 0])

    return log.memo.get(("co-occurrence", item), count)


def sessions_behind(log: EventLog, item: int, neighbour: int) -> Ints:
    """The sessions that hold both items."""
    return np.intersect1d(
        co_occurrence_of(log, item).sessions, co_occurrence_of(log, neighbour).sessions
    )


def together(log: EventLog, items: Ints, others: Ints) -> Ints:
    """C[items, others]."""
    counts = np.zeros((len(items), len(others)), np.int64)
    for row, item in zip(counts, items, strict=True):
        found = co_occurrence_of(log, int(item))
        is_held = np.isin(others, found.items)
        row[is_held] = found.counts[np.searchsorted(found.items, others[is_held])]
    return counts


def associates(
    log: EventLog, item: int, by: Measure = "lift", min_sessions: int = 1, top: int = 20
) -> pa.Table:
    """An item's strongest rules, among the pairs that at least `min_sessions` sessions hold."""
    together = co_occurrence_of(log, item)
    kept = (together.items != item) & (together.counts >= min_sessions)
    pairs = np.array([np.full(kept.sum(), item), together.items[kept], together.counts[kept]])
    return _table(log, _strongest(log, pairs, by, top))


def strongest_rules(
    log: EventLog,
    by: Measure = "lift",
    min_sessions: int = 5,
    top: int = 1000,
    progress: Progress = silent,
) -> pa.Table:
    """The catalogue's strongest rules 'item → neighbour', each held by `min_sessions` or more."""
    pairs = np.empty((3, 0), np.int64)
    is_frequent = (stats_of(log).sessions >= min_sessions)[log.item]
    if is_frequent.any():
        frequent = replace(log, event_columns={}).keep_events(is_frequent)
        for part in all_pairs(frequent, _TOGETHER, min_sessions, progress):
            pairs = _strongest(log, np.hstack([pairs, np.array(part, np.int64)]), by, top)
    return _table(log, pairs)


def default_support(log: EventLog, progress: Progress = silent) -> int:
    """A thousandth of the sessions, or as much less as it takes to have some rules.

    A pair that only one session holds counts only where no pair recurs.
    """
    least = int(np.clip(log.n_sessions // 1000, 2, 100))
    while True:
        found = len(strongest_rules(log, "count", least, _ENOUGH_RULES, progress))
        if least == 2 or found == _ENOUGH_RULES:
            return least if found else 1
        least = max(2, least // 2)


@dataclass(frozen=True)
class Basket:
    """R = C·p for the best items that are not in p."""

    chosen: Ints
    preferences: Floats
    best: Ints
    counts: Ints  # C[best, chosen]

    @property
    def totals(self) -> Floats:
        return self.counts @ self.preferences


def basket(log: EventLog, preferences: Mapping[int, float], top: int = 10) -> Basket:
    chosen, weights = np.array(list(preferences), int), np.array(list(preferences.values()), float)
    totals = np.zeros(log.n_items)
    for item, weight in preferences.items():
        totals[co_occurrence_of(log, item).items] += weight * co_occurrence_of(log, item).counts
    totals[chosen] = 0
    liked = np.flatnonzero(totals > 0)
    best = liked[np.lexsort((stats_of(log).popularity_rank[liked], -totals[liked]))[:top]]
    return Basket(chosen, weights, best, together(log, chosen, best).T)


def measures(both: Array, first: Array, second: Array, sessions: int) -> dict[str, Array]:
    """From the sessions that hold both items, the first and the second, out of all.

    Surprise is Dunning's log-likelihood ratio. It is negative for items that avoid each other.
    """
    confidence = both / first
    lift = confidence / (second / sessions)
    cells = (both, first - both, second - both, sessions - first - second + both)
    margins = (first, sessions - first, second, sessions - second)
    ratio = 2 * (sum(map(_x_log_x, cells)) - sum(map(_x_log_x, margins)) + _x_log_x(sessions))
    return {
        "count": both,
        "support": both / sessions,
        "confidence": confidence,
        "lift": lift,
        "surprise": np.maximum(ratio, 0) * np.sign(lift - 1),
    }


def _x_log_x(count: Array | int) -> Floats:
    return np.asarray(count * np.log(np.maximum(count, 1)))


def _distinct(ordered: Ints) -> Ints:
    return ordered[np.diff(ordered, prepend=-1) > 0]


def _measured(log: EventLog, pairs: Ints) -> dict[str, Array]:
    """`pairs` has three rows: item, neighbour and count."""
    held = stats_of(log).sessions
    return measures(pairs[2], held[pairs[0]], held[pairs[1]], log.n_sessions)


def _strongest(log: EventLog, pairs: Ints, by: Measure, top: int) -> Ints:
    strength, rank = _measured(log, pairs)[by].round(9), stats_of(log).popularity_rank
    if len(strength) > top:
        kept = strength >= np.partition(strength, -top)[-top]
        pairs, strength = pairs[:, kept], strength[kept]
    return pairs[:, np.lexsort((rank[pairs[0]], rank[pairs[1]], -strength))[:top]]


def _table(log: EventLog, pairs: Ints) -> pa.Table:
    catalogue = log.catalogue
    items = catalogue.labelled("item", pairs[0]) | catalogue.labelled("neighbour", pairs[1])
    return pa.table(items | _measured(log, pairs))
