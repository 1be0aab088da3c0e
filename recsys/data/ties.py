"""Events that share a time are a set. Where one must come first, a hash decides, never the row.

The hash is of ids and not of codes, so that any part of a log is ordered as the whole is.
"""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from recsys.core.arrays import Array, Ints, frozen
from recsys.core.compiled import inline, kernel
from recsys.data.cells import bytes_of
from recsys.data.log import EventLog


def tie_order(log: EventLog, seed: int = 0) -> Ints:
    """The events' positions, by session, time, a hash of session id and item id, and type."""
    ids = _spelling(log.session_ids), _spelling(log.item_ids)
    return _order(log.offsets, log.item, log.time, log.type, *ids, seed)


def in_tie_order(log: EventLog, seed: int = 0) -> EventLog:
    """The log in `tie_order`, without its events' extra columns."""
    if not (log.time[1:] == log.time[:-1]).any():
        return log
    order = tie_order(log, seed)
    item, kind = log.item.take(order), log.type.take(order)
    user = None if log.user is None else log.user.take(order)
    returned = None if log.returned is None else log.returned.take(order)
    return replace(log, item=item, type=kind, user=user, returned=returned, event_columns={})


@inline
def end_of_tie(time: Array, at: int, end: int) -> int:
    """The first position after `at` that has another time, or else `end`."""
    stop = at + 1
    while stop < end and time[stop] == time[at]:
        stop += 1
    return stop


def _spelling(ids: pa.Array) -> tuple[Array, Array]:
    starts, letters = bytes_of(ids)
    return frozen(starts), frozen(letters)


@kernel
def _order(
    offsets: Array,
    item: Array,
    time: Array,
    kind: Array,
    session_ids: tuple[Array, Array],
    item_ids: tuple[Array, Array],
    seed: int,
) -> Array:
    order = np.arange(len(item))
    for session in range(len(offsets) - 1):
        start, end = offsets[session], offsets[session + 1]
        while start < end:
            stop = end_of_tie(time, start, end)
            if stop - start > 1:
                salt = _hash(session_ids, session, np.uint64(seed))
                keys = np.empty(stop - start, np.uint64)
                for at in range(start, stop):
                    key = _hash(item_ids, item[at], salt)
                    keys[at - start] = key << np.uint64(2) | np.uint64(kind[at])
                for place, at in enumerate(np.argsort(keys)):
                    order[start + place] = start + at
            start = stop
    return order


@kernel
def _hash(ids: tuple[Array, Array], code: int, state: np.uint64) -> np.uint64:
    """SplitMix64, stirred once for each byte of an id."""
    starts, letters = ids
    for at in range(starts[code], starts[code + 1]):
        state = (state + np.uint64(0x9E3779B97F4A7C15)) ^ np.uint64(letters[at])
        state = (state ^ state >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
        state = (state ^ state >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
        state ^= state >> np.uint64(31)
    return state
