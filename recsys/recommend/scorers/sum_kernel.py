"""The rule 'sum': neighbours' weights, summed over a history weighted by recency and type."""

from typing import NamedTuple

import numpy as np

from recsys.core.arrays import Array
from recsys.core.compiled import lean_kernel
from recsys.core.ranking import key_score, key_tie, rank_key, select_top
from recsys.core.vectors import prefetch
from recsys.data.log import EventArrays
from recsys.recommend.scorers.history_kernel import (
    HISTORY,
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
    strengths: Array  # per matrix
    type_weights: Array
    by_step: Array  # the say of an event so many steps back
    seen: float  # what the session's own items share between them
    return_rate: float  # scales what neighbours add to the session's own items
    hide_seen: bool
    hop_matrix: int
    two_hop: float
    priors: Array  # items × (BOOST, FILL, THINNESS, RANK)
    by_popularity: Array
    popular: Array  # items that fill a list, best first; or none


@lean_kernel
def blend(
    events: EventArrays,
    matrices: Matrices,
    rule: Summing,
    excluded: Array,
    scratch: ListBuffers,
    out: TopItems,
) -> None:
    """Fill `out` with each session's list."""
    score, place, touched, keys, contributions, history_weight, types, best = scratch
    priors, n_items, size = rule.priors, len(rule.priors), out.item.shape[1]
    best, hop_keys = best[:size], best[:HOP_WIDTH]
    for session in range(len(events.offsets) - 1):
        own, recent = weigh_history(events, session, rule, scratch)
        n_noted, low_support = 0, 0.0
        contributions[0, 0] = -1
        for at in range(recent):
            source = touched[at]
            if source >= n_items or not history_weight[at]:
                continue
            low_support += history_weight[at] * priors[source, LOW_SUPPORT]
            for matrix in range(len(rule.strengths)):
                if rule.strengths[matrix] and types[at] & matrices.source_types[matrix]:
                    weight = history_weight[at] * rule.strengths[matrix]
                    n_noted = note_contribution(contributions, n_noted, matrix, source, weight, 0)
        count = _spread(matrices, priors, scratch, 0, n_noted, own)

        fresh = own
        for hop in range(1, 3 if rule.two_hop else 0):
            if hop == 2 and count >= _ENOUGH_CANDIDATES:
                break
            for at in range(fresh, count):
                keys[at - fresh] = rank_key(score[np.uint32(touched[at])], touched[at])
            first = n_noted
            for at in range(select_top(keys, count - fresh, hop_keys)):
                weight = rule.two_hop * low_support * key_score(hop_keys[at])
                source = key_tie(hop_keys[at])
                n_noted = note_contribution(
                    contributions, n_noted, rule.hop_matrix, source, weight, hop
                )
            fresh, count = count, _spread(matrices, priors, scratch, first, n_noted, count)

        wanted = size
        for filler in rule.popular:
            if not wanted:
                break
            wanted -= not place[filler] and not (len(excluded) and excluded[filler])
            touched[count] = filler
            count += score[filler] == 0
            score[filler] += _TOUCHED

        n_keys = 0
        for at in range(count):
            item = np.uint32(touched[at])
            total, tie = 0.0, int(item)
            if item < n_items:
                total, tie = score[item] * priors[item, BOOST], int(priors[item, RANK])
            if at < own:
                total = total * rule.return_rate + (
                    rule.seen * history_weight[at] if at < recent else 0
                )
                place[item] = 0
            keys[n_keys] = rank_key(total + (priors[item, FILL] if item < n_items else 0), tie)
            n_keys += not ((at < own and rule.hide_seen) or (len(excluded) and excluded[item]))
            score[item] = 0
        for at in range(select_top(keys, n_keys, best)):
            tie = key_tie(best[at])
            out.item[session, at] = rule.by_popularity[tie] if tie < n_items else tie
            out.score[session, at] = key_score(best[at])


@lean_kernel
def weigh_history(
    events: EventArrays, session: int, rule: Summing, scratch: ListBuffers
) -> tuple[int, int]:
    """List a session's items in `touched`, newest first. Return how many, and how many recent.

    Each recent one gets its `say` (they sum to 1) and the bits of its event `types`.
    """
    offsets, item, time, kind = events
    score, place, touched, _, _, history_weight, types, _ = scratch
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
            weight = rule.by_step[step] * rule.type_weights[kind[at]]
            weight *= 0.5 if types[slot] >> kind[at] & 1 else 1  # A repeat says less.
            history_weight[slot] += weight
            total += weight
            types[slot] |= 1 << kind[at]
    for slot in range(recent if total else 0):
        history_weight[slot] /= total
    return own, recent


@lean_kernel
def _spread(
    matrices: Matrices, priors: Array, scratch: ListBuffers, first: int, stop: int, count: int
) -> int:
    """Add the noted rows' neighbours to the scores. Return the new count of touched items."""
    score, touched, contributions = scratch.score, scratch.touched, scratch.contributions
    for spread in range(first, stop):
        matrix, source = int(contributions[spread, 0]), int(contributions[spread, 1])
        neighbour, weight = matrices.neighbour[matrix], matrices.weight[matrix]
        at = matrices.starts[matrix][source]
        for ahead in range(at, at + 48, 16):
            prefetch(neighbour, ahead)
            prefetch(weight, ahead)
    for spread in range(first, stop):
        matrix, source, history_weight = (
            int(contributions[spread, 0]),
            int(contributions[spread, 1]),
            contributions[spread, 2],
        )
        neighbour, weight = matrices.neighbour[matrix], matrices.weight[matrix]
        start, end = matrices.starts[matrix][source], matrices.starts[matrix][source + 1]
        for at in range(start, min(end, start + HOP_WIDTH) if contributions[spread, 3] else end):
            target = np.uint32(neighbour[np.uint64(at)])
            prefetch(priors, 4 * target)
            touched[np.uint64(count)] = target
            count += score[target] == 0
            score[target] += history_weight * weight[np.uint64(at)] + _TOUCHED
    return count
