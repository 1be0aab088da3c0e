"""The scorer 'sum': neighbours' weights, summed over a history weighted by recency and type."""

from typing import NamedTuple

import numpy as np

from recsys.core.arrays import Array
from recsys.core.compiled import inline, lean_kernel
from recsys.core.ranking import key_score, key_tie, rank_key, select_top
from recsys.core.vectors import prefetch
from recsys.data.log import EventArrays
from recsys.recommend.scorers.history_kernel import (
    HISTORY,
    PER_QUERY,
    ListBuffers,
    Matrices,
    TopItems,
    note_contribution,
)

HOP_WIDTH = 20
"""A hop starts from this many of the best candidates, and reaches this many neighbours of each."""

BOOST, FILL, LOW_SUPPORT, RANK = range(4)
_TOUCHED = 1e-30
_ENOUGH_CANDIDATES = 100


class Summing(NamedTuple):
    strengths: Array  # per source
    type_weights: Array
    by_step: Array  # the weight of an event so many steps back
    seen: float  # what the session's own items share between them
    return_rate: float  # scales what neighbours add to the session's own items
    hide_seen: bool
    hop_matrix: int
    two_hop: float
    priors: Array  # items × (BOOST, FILL, LOW_SUPPORT, RANK)
    by_popularity: Array
    popular: Array  # items that fill a list, best first; or none


@lean_kernel
def sum_up(
    events: EventArrays,
    matrices: Matrices,
    summing: Summing,
    excluded: Array,
    buffers: ListBuffers,
    out: TopItems,
) -> None:
    """Fill `out` with each session's list."""
    for session in range(len(events.offsets) - 1):
        own, recent, count = propose(events, matrices, summing, buffers, session)
        count = _fill(summing.popular, buffers, out.item.shape[1], count)
        _cut(summing, excluded, buffers, own, recent, count, out, session)


@lean_kernel
def propose(
    events: EventArrays, matrices: Matrices, summing: Summing, buffers: ListBuffers, session: int
) -> tuple[int, int, int]:
    """Add up a session's candidates. Return how many items are its own, recent, and touched."""
    own, recent = weigh_history(events, session, summing, buffers)
    n_noted, low_support = _gather(matrices, summing, buffers, session, recent)
    count = _add_rows(matrices, summing.priors, buffers, 0, n_noted, own)
    return own, recent, _hop(matrices, summing, buffers, low_support, n_noted, own, count)


@inline
def share_of(summing: Summing, item: int | np.uint32, is_own: bool) -> tuple[float, float]:
    """What the sources' sum for an item is multiplied by, and what its popularity adds."""
    if item >= len(summing.priors):
        return 0.0, 0.0
    scale = summing.priors[item, BOOST] * (summing.return_rate if is_own else 1)
    return scale, summing.priors[item, FILL]


@lean_kernel
def _gather(
    matrices: Matrices, summing: Summing, buffers: ListBuffers, session: int, recent: int
) -> tuple[int, float]:
    """Note the rows to add up. Return how many, and how little evidence their items have."""
    _, _, touched, _, contributions, history_weight, types, _ = buffers
    n_noted, low_support = 0, 0.0
    contributions[0, 0] = -1
    for at in range(recent):
        item = touched[at]
        if item >= len(summing.priors) or not history_weight[at]:
            continue
        low_support += history_weight[at] * summing.priors[item, LOW_SUPPORT]
        for matrix in range(len(summing.strengths)):
            if summing.strengths[matrix] and types[at] & matrices.source_types[matrix]:
                weight = history_weight[at] * summing.strengths[matrix]
                n_noted = note_contribution(contributions, n_noted, matrix, item, weight, 0)
    for matrix, strength in enumerate(summing.strengths):
        if strength and matrices.source_types[matrix] == PER_QUERY:
            n_noted = note_contribution(contributions, n_noted, matrix, session, strength, 0)
    return n_noted, low_support


@lean_kernel
def _hop(
    matrices: Matrices,
    summing: Summing,
    buffers: ListBuffers,
    low_support: float,
    n_noted: int,
    fresh: int,
    count: int,
) -> int:
    """Add the neighbours of the best candidates from `fresh` on. Return the new count."""
    score, _, touched, keys, contributions, _, _, best = buffers
    matrix = summing.hop_matrix
    for hop in range(1, 3 if summing.two_hop else 0):
        if hop == 2 and count >= _ENOUGH_CANDIDATES:
            break
        for at in range(fresh, count):
            keys[at - fresh] = rank_key(score[np.uint32(touched[at])], touched[at])
        first = n_noted
        for at in range(select_top(keys, count - fresh, best[:HOP_WIDTH])):
            if key_score(best[at]) < 0:  # Two weights below zero would make one above.
                break
            weight, item = summing.two_hop * low_support * key_score(best[at]), key_tie(best[at])
            n_noted = note_contribution(contributions, n_noted, matrix, item, weight, hop)
        fresh, count = count, _add_rows(matrices, summing.priors, buffers, first, n_noted, count)
    return count


@lean_kernel
def _fill(popular: Array, buffers: ListBuffers, wanted: int, count: int) -> int:
    """Add enough popular items for a whole list. Return the new count."""
    for filler in popular:
        if not wanted:
            break
        # One that the sources count against may lose its place to a less popular one.
        wanted -= not buffers.place[filler] and buffers.score[filler] >= 0
        buffers.touched[count] = filler
        count += buffers.score[filler] == 0
        buffers.score[filler] = buffers.score[filler] + _TOUCHED or _TOUCHED
    return count


@lean_kernel
def _cut(
    summing: Summing,
    excluded: Array,
    buffers: ListBuffers,
    own: int,
    recent: int,
    count: int,
    out: TopItems,
    session: int,
) -> None:
    """List the best of the touched items, and clear the buffers."""
    score, place, touched, keys, _, history_weight, _, best = buffers
    n_items, n_keys = len(summing.priors), 0
    for at in range(count):
        item = np.uint32(touched[at])
        scale, popularity = share_of(summing, item, at < own)
        total = score[item] * scale + (summing.seen * history_weight[at] if at < recent else 0)
        tie = int(summing.priors[item, RANK]) if item < n_items else int(item)
        keys[n_keys] = rank_key(total + popularity, tie)
        n_keys += not ((at < own and summing.hide_seen) or (len(excluded) and excluded[item]))
        score[item] = 0
    for at in range(own):
        place[touched[at]] = 0
    for at in range(select_top(keys, n_keys, best[: out.item.shape[1]])):
        tie = key_tie(best[at])
        out.item[session, at] = summing.by_popularity[tie] if tie < n_items else tie
        out.score[session, at] = key_score(best[at])


@lean_kernel
def weigh_history(
    events: EventArrays, session: int, summing: Summing, buffers: ListBuffers
) -> tuple[int, int]:
    """List a session's items in `touched`, newest first. Return how many, and how many recent.

    Each recent one gets its `history_weight` (they sum to 1) and the bits of its event `types`.
    """
    offsets, item, time, kind = events
    score, place, touched, _, _, history_weight, types, _ = buffers
    end = offsets[session + 1]
    own = recent = step = 0
    total = 0.0
    for at in range(end - 1, offsets[session] - 1, -1):
        is_new = not place[item[at]]
        if is_new:
            touched[own], own = item[at], own + 1
            place[item[at]], score[item[at]] = own, _TOUCHED
        if end - at <= HISTORY:
            slot, recent = place[item[at]] - 1, own
            if is_new:
                history_weight[slot], types[slot] = 0.0, 0
            step += at + 1 < end and time[at] != time[at + 1]
            weight = summing.by_step[step] * summing.type_weights[kind[at]]
            weight *= 0.5 if types[slot] >> kind[at] & 1 else 1  # A repeat counts less.
            history_weight[slot] += weight
            total += weight
            types[slot] |= 1 << kind[at]
    for slot in range(recent if total else 0):
        history_weight[slot] /= total
    return own, recent


@lean_kernel
def _add_rows(
    matrices: Matrices, priors: Array, buffers: ListBuffers, first: int, stop: int, count: int
) -> int:
    """Add the noted rows' neighbours to the scores. Return the new count of touched items."""
    score, touched, contributions = buffers.score, buffers.touched, buffers.contributions
    for noted in range(first, stop):
        matrix, source = int(contributions[noted, 0]), int(contributions[noted, 1])
        neighbour, weight = matrices.neighbour[matrix], matrices.weight[matrix]
        at = matrices.starts[matrix][source]
        for ahead in range(at, at + 48, 16):
            prefetch(neighbour, ahead)
            prefetch(weight, ahead)
    for noted in range(first, stop):
        matrix, source = int(contributions[noted, 0]), int(contributions[noted, 1])
        row_weight = contributions[noted, 2]
        neighbour, weight = matrices.neighbour[matrix], matrices.weight[matrix]
        start, end = matrices.starts[matrix][source], matrices.starts[matrix][source + 1]
        for at in range(start, min(end, start + HOP_WIDTH) if contributions[noted, 3] else end):
            target = np.uint32(neighbour[np.uint64(at)])
            prefetch(priors, 4 * target)
            touched[np.uint64(count)] = target
            count += score[target] == 0
            total = score[target] + (row_weight * weight[np.uint64(at)] + _TOUCHED)
            score[target] = total or _TOUCHED  # Weights of either sign may cancel out.
    return count
