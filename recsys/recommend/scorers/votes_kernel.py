"""The scorer 'votes': a session's own items, then neighbours by votes, then popular items."""

from typing import NamedTuple

import numpy as np

from recsys.core.arrays import Array
from recsys.core.compiled import inline, lean_kernel
from recsys.core.ranking import key_score, key_tie, rank_key, select_top
from recsys.core.vectors import prefetch
from recsys.data.log import EventArrays
from recsys.recommend.scorers.history_kernel import (
    HISTORY,
    ListBuffers,
    Matrices,
    TopItems,
)

LONG_SESSION = 20
_SEEN = 1 << 20  # Marks an item in the tally as taken; its votes no longer matter.


class Voting(NamedTuple):
    strengths: Array  # per matrix: any above 0 votes
    type_weights: Array
    popular: Array  # items that fill a list, best first; or none
    hide_seen: bool


@lean_kernel
def vote(
    events: EventArrays,
    matrices: Matrices,
    voting: Voting,
    excluded: Array,
    buffers: ListBuffers,
    out: TopItems,
) -> None:
    """Fill `out` with each session's list."""
    offsets, item, _, _ = events
    _, votes, touched, keys, _, history_weight, types, best = buffers[:8]
    strengths, type_weights, popular, hide_seen = voting
    lists, scores = out
    size, has_excluded, source_types = lists.shape[1], len(excluded) > 0, matrices.source_types
    best = best[:size]
    matrix = 0
    starts, neighbour = matrices.starts[matrix], matrices.neighbour[matrix]
    n_items = len(starts) - 1
    for session in range(len(offsets) - 1):
        _fetch_ahead(offsets, item, session, starts, neighbour)
        is_long = offsets[session + 1] - offsets[session] >= LONG_SESSION
        own = note_own(events, session, type_weights, buffers)
        listed = 0 if hide_seen else _rank_own(own, is_long, excluded, buffers, best)
        for slot in range(listed):
            lists[session, slot] = touched[best[slot]]
        seen, count, n_voters = listed, own, 0
        if listed < size and (not is_long or len(popular) or hide_seen):
            for voter in range(len(strengths)):
                if strengths[voter] and voter != matrix:
                    matrix = voter
                    starts, neighbour = matrices.starts[matrix], matrices.neighbour[matrix]
                for place in range(max(0, own - HISTORY), own if strengths[voter] else 0):
                    source = np.uint32(touched[place])
                    if source < n_items and types[place] & source_types[voter]:
                        n_voters += 1
                        for entry in range(starts[source], starts[source + 1]):
                            target = np.uint32(neighbour[np.uint64(entry)])
                            touched[np.uint64(count)] = target
                            count += votes[target] == 0
                            votes[target] += 1
            # Most have one vote, and those are in order already.
            n_keys = 0
            for place in range(own, count):
                code = np.uint32(touched[np.uint64(place)])
                if has_excluded and excluded[code]:
                    votes[code] = -1
                keys[np.uint64(n_keys)] = rank_key(votes[code], place)
                n_keys += votes[code] > 1
            for _ in range(select_top(keys, n_keys, best[seen:]) if n_keys else 0):
                lists[session, listed] = touched[key_tie(best[listed])]
                scores[session, listed] = key_score(best[listed])
                listed += 1
            for place in range(own, count):
                if listed == size:
                    break
                code = np.uint32(touched[np.uint64(place)])
                if votes[code] == 1:
                    lists[session, listed], scores[session, listed] = code, 1
                    listed += 1
            for rank in range(len(popular)):
                if listed == size:
                    break
                filler = popular[rank]
                if not votes[filler]:
                    lists[session, listed], scores[session, listed] = filler, 1 / (rank + 2)
                    listed += 1
        for slot in range(seen):  # Own items score above any number of votes.
            scores[session, slot] = (
                1 + n_voters + (history_weight[best[slot]] if is_long else seen - slot)
            )
        for place in range(count):
            votes[np.uint32(touched[place])] = 0


@inline
def note_own(events: EventArrays, session: int, type_weights: Array, buffers: ListBuffers) -> int:
    """List a session's items in `touched`: newest first, or if it is long, weighed and in order."""
    offsets, item, _, kind = events
    _, votes, touched, _, _, history_weight, types = buffers[:7]
    start, end, own = offsets[session], offsets[session + 1], 0
    is_long = end - start >= LONG_SESSION
    for back in range(end - start):
        at = np.uint64(start + back if is_long else end - 1 - back)
        code = np.uint32(item[at])
        is_new = votes[code] == 0
        touched[np.uint64(own)], types[np.uint64(own)], history_weight[np.uint64(own)] = code, 0, 0
        own += is_new
        votes[code] += (_SEEN + own) * is_new
        place = np.uint64(votes[code] - _SEEN - 1)
        types[place] |= 1 << kind[at]
        if is_long:
            recency = 2 ** (0.1 + 0.9 * back / (end - start - 1)) - 1
            history_weight[place] += recency * type_weights[np.uint8(kind[at])]
    return own


@inline
def _rank_own(own: int, is_long: bool, excluded: Array, buffers: ListBuffers, best: Array) -> int:
    """Fill `best` with the places of own items, by weight and then in order. Return how many."""
    touched, history_weight, listed = buffers.touched, buffers.history_weight, 0
    # The heaviest tend to come last, so going backwards moves few of them.
    for step in range(own):
        place, slot = own - 1 - step if is_long else step, listed
        if len(excluded) and excluded[touched[place]]:
            continue
        while (
            is_long
            and slot
            and history_weight[np.uint64(best[np.uint64(slot - 1)])] <= history_weight[place]
        ):
            if slot < len(best):
                best[np.uint64(slot)] = best[np.uint64(slot - 1)]
            slot -= 1
        if slot < len(best):
            best[np.uint64(slot)] = place
        listed = min(listed + 1, len(best))
    return listed


@inline
def _fetch_ahead(
    offsets: Array, item: Array, session: int, starts: Array, neighbour: Array
) -> None:
    """Start loading the next session's rows, and where those of the one after it begin."""
    last = len(offsets) - 1
    near, far = offsets[session + 1], offsets[min(session + 2, last)]
    beyond = offsets[min(session + 3, last)]
    for at in range(far, beyond if beyond - far < LONG_SESSION else far):
        prefetch(starts, item[np.uint64(at)])
    for at in range(near, far if far - near < LONG_SESSION else near):
        first = starts[np.uint32(min(item[np.uint64(at)], len(starts) - 1))]
        prefetch(neighbour, first)
        prefetch(neighbour, first + 19)
