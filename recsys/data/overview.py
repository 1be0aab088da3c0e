"""What is in a log, in tables that stay small however large the log is."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from recsys.core.arrays import Array, Ints
from recsys.core.progress import Progress, Step, silent
from recsys.data.cells import matches
from recsys.data.log import EventLog
from recsys.data.ties import in_tie_order
from recsys.data.types import EVENT_TYPES, MICROSECONDS

SPARSE_BELOW = 0.05
"""With fewer recurring steps than this share, neighbours are mostly one session's accidents."""

_N_TYPES = len(EVENT_TYPES)
_PART = 1 << 21  # Events.
_MINUTE = 60 * MICROSECONDS
_BANDS = 6
_HASH = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Overview:
    activity: pd.DataFrame  # Events of each type, by the minute or quarter hour in UTC.
    sessions_with: Ints  # Per type: the sessions that hold one.
    lengths: pd.Series  # Sessions, by their number of events.
    popularity: Ints  # Events per item, from the most popular down.
    top_items: Ints  # The codes of the most popular.
    recurring_steps: float  # The share of steps between two items that another session takes too.

    @property
    def is_sparse(self) -> bool:
        return self.recurring_steps < SPARSE_BELOW


def overview_of(log: EventLog, progress: Progress = silent) -> Overview:
    first, last = log.time_range
    tick = _MINUTE if last - first < 3 * 1440 * _MINUTE else 15 * _MINUTE  # As zones' offsets do.
    activity = np.zeros((last // tick - first // tick + 1) * _N_TYPES, np.int64)
    sessions_with, steps = np.zeros(_N_TYPES, np.int64), []
    for part in _parts(log, progress):
        slots = (part.time // tick - first // tick) * _N_TYPES + part.type
        activity += np.bincount(slots, minlength=len(activity))
        held = np.bitwise_or.reduceat(1 << part.type, part.offsets[:-1])
        sessions_with += [np.count_nonzero(held & (1 << code)) for code in range(_N_TYPES)]
        steps.append(_steps(in_tie_order(part), one_in=1 + len(log) // _PART))

    by_tick = activity.reshape(-1, _N_TYPES)
    busy = np.flatnonzero(by_tick.any(axis=1))
    moments = pd.to_datetime((first // tick + busy) * tick, unit="us", utc=True)
    _, takers = np.unique(np.concatenate(steps), return_counts=True)
    ranked = np.argsort(-log.item_counts, kind="stable")[: np.count_nonzero(log.item_counts)]
    return Overview(
        activity=pd.DataFrame(by_tick[busy], moments, list(EVENT_TYPES)),
        sessions_with=sessions_with,
        lengths=pd.Series(log.lengths).value_counts().sort_index(),
        popularity=log.item_counts[ranked],
        top_items=ranked[:100].copy(),
        recurring_steps=float(takers[takers > 1].sum() / max(1, takers.sum())),
    )


def conversion(
    log: EventLog, column: pa.DictionaryArray, goal: int | None, progress: Progress = silent
) -> pa.Table:
    """For each value of a column: the sessions that have it, and those that reach `goal` with it.

    The events without a value come last. Values that no event has are left out.
    """
    values, start = pa.concat_arrays([column.dictionary, pa.array(["(missing)"])]), 0
    sessions, converted = np.zeros((2, len(values)), np.int64)
    for part in _parts(log, progress):
        codes = np.asarray(column.indices.slice(start, len(part)).fill_null(len(values) - 1))
        visits = part.session.astype(np.int64) * len(values) + codes
        for counts, keys in ((sessions, visits), (converted, visits[part.type == goal])):
            counts += np.bincount(_distinct(keys) % len(values), minlength=len(values))
        start += len(part)
    columns = {"value": values, "sessions": sessions}
    if goal is not None:
        columns |= {"converted": converted, "rate": converted / np.maximum(sessions, 1)}
    return pa.table(columns).filter(sessions > 0)


def in_bands(column: pa.DictionaryArray) -> pa.DictionaryArray | None:
    """A column of many different amounts, such as prices, as rising bands of similar size."""
    spelled = column.dictionary
    if len(spelled) <= 4 * _BANDS or not matches(spelled, r"^-?\d{1,9}(?:\.\d+)?$").all():
        return None
    amounts = np.asarray(spelled.cast(pa.float64()))
    sample = amounts[column.indices.slice(0, _PART).drop_null()]
    shares = np.arange(1, _BANDS) / _BANDS
    edges = np.unique(np.quantile(sample if len(sample) else amounts, shares, method="lower"))
    bounds = [f"{edge:,.10g}" for edge in edges]
    names = [f"up to {bounds[0]}", *map("over {} to {}".format, bounds, bounds[1:], strict=False)]
    bands = pc.take(np.searchsorted(edges, amounts).astype(np.int32), column.indices)
    return pa.DictionaryArray.from_arrays(bands, [*names, f"over {bounds[-1]}"])


def _parts(log: EventLog, progress: Progress) -> Iterator[EventLog]:
    starts = np.searchsorted(log.offsets, np.arange(0, len(log), _PART))
    borders = np.unique(np.append(starts, log.n_sessions)).tolist()
    for start, stop in pairwise(borders):
        progress(Step("Counting the events", start, log.n_sessions))
        yield log.session_range(start, stop)


def _steps(log: EventLog, one_in: int) -> Ints:
    """A key for the two items of each step from one to another, once a session.

    Sampling by key keeps every taker of a step, and so keeps the share that recur.
    """
    session, before, after = log.session, log.item[:-1], log.item[1:]
    keys = np.minimum(before, after).astype(np.int64) * log.n_items + np.maximum(before, after)
    is_sampled = ((keys.view(np.uint64) * _HASH) >> np.uint64(40)) % np.uint64(one_in) == 0
    is_step = (session[1:] == session[:-1]) & (before != after) & is_sampled
    steps = pa.table({"key": keys[is_step], "session": session[1:][is_step]})
    return np.asarray(steps.group_by(["key", "session"]).aggregate([])["key"], np.int64)


def _distinct(keys: Array) -> Array:
    keys = np.sort(keys)
    return keys.compress(np.diff(keys, prepend=-1) != 0)
