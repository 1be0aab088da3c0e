"""The rule 'votes': a session's own items, then neighbours by votes, then popular items."""

from typing import NamedTuple

import numpy as np

from recsys.arrays import Array
from recsys.compiled import kernel
from recsys.covisit.index_kernel import Events
from recsys.ranking import key_score, key_tie, rank_key, select_top
from recsys.recommend.history_kernel import HISTORY, Matrices, Output, Scratch, note_spread
from recsys.vectors import prefetch

LONG_SESSION = 20
_SEEN = 1 << 20  # Marks an item in the tally as taken; its votes no longer matter.


class Voting(NamedTuple):
    strengths: Array  # per matrix: any above 0 votes
    type_weights: Array
    popular: Array  # items that fill a list, best first; or none
    hide_seen: bool


@kernel
def vote(
    events: Events, matrices: Matrices, rule: Voting, barred: Array, scratch: Scratch, out: Output
) -> None:
    """Fill `out` with each session's list."""
    offsets, item, _, kind = events
    own_weight, votes, touched, keys, spreads = scratch
    n_items, size = len(matrices.starts[0]) - 1, out.item.shape[1]
    best, types = np.empty(size, np.int64), np.empty(len(touched), np.uint8)
    has_barred = len(barred) > 0
    for session in range(len(offsets) - 1):
        start, end = offsets[session], offsets[session + 1]
        is_long, own = end - start >= LONG_SESSION, 0
        for back in range(end - start):
            at = start + back if is_long else end - 1 - back
            if not votes[item[at]]:
                touched[own], types[own], own = item[at], 0, own + 1
                votes[item[at]] = _SEEN + own
            types[votes[item[at]] - _SEEN - 1] |= 1 << kind[at]
            if is_long:
                recency = 2 ** (0.1 + 0.9 * back / (end - start - 1)) - 1
                own_weight[item[at]] += recency * rule.type_weights[kind[at]]
        for at in range(end, min(end + 4, len(item))):
            prefetch(matrices.starts[0], item[at])

        listed = 0
        if not rule.hide_seen:
            for place in range(own):
                if not (has_barred and barred[touched[place]]):
                    listed = _insert(out.item[session], listed, touched[place], own_weight)
        seen, count, n_spreads = listed, own, 0
        spreads[0, 0] = -1
        if listed < size and (not is_long or len(rule.popular) or rule.hide_seen):
            for matrix in range(len(rule.strengths)):
                starts, neighbour = matrices.starts[matrix], matrices.neighbour[matrix]
                for place in range(max(0, own - HISTORY), own if rule.strengths[matrix] else 0):
                    source = touched[place]
                    if source < n_items and types[place] & matrices.source_types[matrix]:
                        n_spreads = note_spread(spreads, n_spreads, matrix, source, 1.0, 0)
                        prefetch(neighbour, starts[source])
                        prefetch(neighbour, starts[source + 1] - 1)
            for spread in range(n_spreads):
                matrix, source = int(spreads[spread, 0]), int(spreads[spread, 1])
                starts, neighbour = matrices.starts[matrix], matrices.neighbour[matrix]
                for at in range(starts[source], starts[source + 1]):
                    target = np.uint32(neighbour[np.uint64(at)])
                    touched[np.uint64(count)] = target
                    count += votes[target] == 0
                    votes[target] += 1
            n_keys = 0
            for place in range(own, count):
                keys[n_keys] = rank_key(votes[np.uint32(touched[place])], place)
                n_keys += not (has_barred and barred[touched[place]])
            for at in range(select_top(keys, n_keys, best[: size - listed])):
                out.item[session, listed] = touched[key_tie(best[at])]
                out.score[session, listed] = key_score(best[at])
                listed += 1
            for rank, filler in enumerate(rule.popular):
                if listed == size:
                    break
                if not votes[filler] and not (has_barred and barred[filler]):
                    out.item[session, listed], out.score[session, listed] = filler, 1 / (rank + 2)
                    listed += 1
        for at in range(seen):  # Own items score above any number of votes.
            weight = own_weight[out.item[session, at]] if is_long else seen - at
            out.score[session, at] = 1 + n_spreads + weight
        for place in range(own if is_long else 0):
            own_weight[touched[place]] = 0
        for place in range(count):
            votes[np.uint32(touched[place])] = 0


@kernel
def _insert(ranked: Array, length: int, item: int, weight: Array) -> int:
    """Put an item behind those of at least its weight, if there is room. Return the length."""
    at = length
    while at and weight[ranked[at - 1]] < weight[item]:
        if at < len(ranked):
            ranked[at] = ranked[at - 1]
        at -= 1
    if at < len(ranked):
        ranked[at] = item
    return min(length + 1, len(ranked))
