"""Find the training sessions that are most like a given one."""

from typing import NamedTuple

import numpy as np

from recsys.core.arrays import Array, Ints, joined_ranges, offsets_of
from recsys.core.compiled import lean_kernel
from recsys.core.files import expect, expect_array, expect_offsets, is_within
from recsys.core.ranking import rank_key, select_top
from recsys.core.vectors import prefetch
from recsys.data.log import EventLog
from recsys.data.ties import in_tie_order

_INDEXED_EVENTS = 5_000_000


class SessionIndex(NamedTuple):
    """A log's latest sessions, newest first."""

    offsets: Array  # as in an EventLog
    item: Array
    item_starts: Array  # per item: where its entries in `holders` and `positions` start
    holders: Array  # the sessions that hold the item, newest first
    positions: Array  # where in `item` each of those last has it


class PeerBuffers(NamedTuple):
    """One thread's working memory. `likeness` is all zero between sessions."""

    likeness: Array  # per indexed session
    anchor: Array  # likewise: the position of the query's latest item that it holds
    peers: Array
    best: Array  # rank keys of the nearest sessions


def new_peer_buffers(index: SessionIndex, n_nearest: int) -> PeerBuffers:
    size = len(index.offsets)
    return PeerBuffers(np.zeros(size), *(np.empty(n, np.int64) for n in (size, size, n_nearest)))


def latest_sessions(log: EventLog, events: int = _INDEXED_EVENTS) -> Ints:
    """Those that hold about so many events, newest first."""
    starts = log.time[log.offsets[:-1]]
    too_old = max(0, len(starts) - events - 1)  # Each session has an event at least.
    late = np.flatnonzero(starts >= np.partition(starts, too_old)[too_old])
    newest_first = late[np.argsort(-starts[late], kind="stable")]
    return newest_first[: 1 + np.searchsorted(np.cumsum(log.lengths[newest_first]), events)]


def latest_part(log: EventLog, events: int) -> EventLog:
    """The same sessions as a log."""
    if len(log) <= events:
        return log
    is_latest = np.zeros(log.n_sessions, bool)
    is_latest[latest_sessions(log, events)] = True
    return log.keep_sessions(is_latest)


def index_sessions(log: EventLog) -> SessionIndex:
    return log.memo.get("session index", lambda: _index(log))


def _index(log: EventLog) -> SessionIndex:
    latest = latest_sessions(log)
    lengths = log.lengths[latest]
    offsets, session = offsets_of(lengths), np.repeat(np.arange(len(lengths)), lengths)
    rows = joined_ranges(log.offsets[latest], lengths)
    events = log.item[rows], log.time[rows], log.type[rows]
    peers = EventLog(offsets, *events, log.session_ids.take(latest), log.item_ids)
    item = in_tie_order(peers).item.copy()  # Writable, as a loaded model's is.
    order = np.sort(item.astype(np.int64) << 32 | np.arange(len(item))).astype(np.int32)
    is_last = np.append((np.diff(item[order]) != 0) | (np.diff(session[order]) != 0), True)
    positions = order[is_last]
    item_starts = offsets_of(np.bincount(item[positions], minlength=log.n_items))
    return SessionIndex(offsets, item, item_starts, session[positions].astype(np.int32), positions)


def check_index(index: SessionIndex, n_items: int) -> None:
    n_sessions, n_events = len(index.offsets) - 1, len(index.item)
    expect_array(index.item, np.int32, [None], 0, n_items)
    expect_offsets(index.offsets, n_sessions, n_events)
    expect_array(index.holders, np.int32, [None], 0, n_sessions)
    expect_array(index.positions, np.int32, [len(index.holders)], 0, n_events)
    expect_offsets(index.item_starts, n_items, len(index.holders))
    expect(np.diff(index.offsets).all(), is_within(np.diff(index.item_starts), 0, n_sessions + 1))


@lean_kernel
def nearest_sessions(
    index: SessionIndex,
    own: Array,
    weights: Array,
    per_item: int,
    freshness: Array,
    buffers: PeerBuffers,
) -> int:
    """Put in `buffers.best` the sessions nearest to the items `own`, newest first. Return how many.

    Each item brings its `per_item` latest sessions. Likeness is a cosine in which rare items count
    more, times the session's `freshness` unless that is empty.
    """
    offsets, _, starts, holders, positions = index
    likeness, anchor, peers, best = buffers
    count = 0
    for at in range(len(own)):
        if own[at] >= len(starts) - 1 or not weights[at]:
            continue
        first, stop = starts[own[at]], starts[own[at] + 1]
        weight = weights[at] * np.log(1 + len(offsets) / (1 + stop - first))
        for entry in range(first, min(stop, first + per_item)):
            peer = np.uint32(holders[np.uint64(entry)])
            prefetch(offsets, peer)
            peers[np.uint64(count)], is_new = peer, not likeness[peer]
            anchor[peer] = positions[np.uint64(entry)] if is_new else anchor[peer]
            likeness[peer] += weight
            count += is_new
    for at in range(count):
        peer = np.uint32(peers[at])
        cosine = likeness[peer] / np.sqrt(offsets[peer + 1] - offsets[peer])
        peers[at] = rank_key(cosine * (freshness[peer] if len(freshness) else 1), int(peer))
        likeness[peer] = 0
    return select_top(peers, count, best)
