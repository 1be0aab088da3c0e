"""The scorer 'sum': neighbours' weights, summed over a history weighted by recency and type."""

from typing import NamedTuple

import numpy as np

from recsys.core.arrays import Array
from recsys.core.compiled import inline, lean_kernel
from recsys.core.ranking import key_score, key_tie, rank_key, select_top
from recsys.core.vectors import prefetch
from recsys.data.log import EventArrays
from recsys.recommend.scorers.amounts_kernel import (
    LOW_SUPPORT,
    RANK,
    Counts,
    Summing,
    amounts_of,
    is_allowed,
)
from recsys.recommend.scorers.history_kernel import (
    HISTORY,
    PER_QUERY,
    ListBuffers,
    Matrices,
    TopItems,
    note_contribution,
)
from recsys.sources.customers.habits import Habits

HOP_WIDTH = 20
"""A hop starts from this many of the best candidates, and reaches this many neighbours of each."""

HABIT_ROW = -1
"""The hop of a row of one of the user's items. The first HOP_WIDTH of those have such a row."""

_TOUCHED = 1e-30
_ENOUGH_CANDIDATES = 100


class HopRows(NamedTuple):
    """Flags, for matrices whose rows are built on demand."""

    is_built: Array  # sources × items
    is_wanted: Array
    is_open: Array  # per session: whether it may need a row that is not wanted yet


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
        counts = propose(events, matrices, summing, buffers, session)
        counts = _fill(summing, matrices.habits, buffers, out.item.shape[1], counts)
        _cut(summing, matrices.habits, excluded, buffers, counts, out, session)
        forget(matrices.habits, buffers, counts)


@lean_kernel
def flag_hop_rows(
    events: EventArrays, matrices: Matrices, summing: Summing, buffers: ListBuffers, rows: HopRows
) -> None:
    """Go through the open sessions with the rows that there are, and flag those that lack."""
    noted = buffers.contributions
    for session in range(len(events.offsets) - 1):
        if rows.is_open[session]:
            counts = propose(events, matrices, summing, buffers, session)
            forget(matrices.habits, buffers, counts)
            at, is_lacking, is_last_hop = 0, False, counts.touched >= _ENOUGH_CANDIDATES
            while noted[at, 0] >= 0:
                matrix, item, hop = int(noted[at, 0]), int(noted[at, 1]), noted[at, 3]
                if hop and not rows.is_built[matrix, item]:
                    rows.is_wanted[matrix, item] = is_lacking = True
                at, is_last_hop = at + 1, is_last_hop and hop < 2
            rows.is_open[session] = is_lacking and (
                len(matrices.habits.item) > 0 or not is_last_hop
            )


@lean_kernel
def propose(
    events: EventArrays, matrices: Matrices, summing: Summing, buffers: ListBuffers, session: int
) -> Counts:
    """Add up a session's candidates in the buffers."""
    own, recent = weigh_history(events, session, summing, buffers)
    n_noted, low_support = _gather(matrices, summing, buffers, session, recent)
    habits = matrices.habits
    if len(habits.item):
        n_noted = _gather_habits(habits, summing, buffers, session, n_noted)
    count = _add_rows(matrices, summing.priors, buffers, 0, n_noted, own)
    count = _hop(matrices, summing, buffers, low_support, n_noted, own, count)
    if len(habits.item):
        for entry in range(habits.starts[session], habits.starts[session + 1]):
            buffers.habit[habits.item[entry]] = entry + 1
            count = _touch(buffers, habits.item[entry], count)
    return Counts(events.offsets[session + 1] - events.offsets[session], own, recent, count)


@inline
def forget(habits: Habits, buffers: ListBuffers, counts: Counts) -> None:
    """Clear what `propose` left."""
    for at in range(counts.touched):
        item = np.uint32(buffers.touched[at])
        buffers.score[item], buffers.agreement[item] = 0, 0
        if len(habits.item):
            buffers.habit[item] = 0
    for at in range(counts.own):
        buffers.place[buffers.touched[at]] = 0


@inline
def entries_of(matrices: Matrices, noted: Array, row: int) -> tuple[int, int, int]:
    """The matrix of a noted row, and where the entries that count start and end."""
    matrix, source = int(noted[row, 0]), int(noted[row, 1])
    start, end = matrices.starts[matrix][source], matrices.starts[matrix][source + 1]
    return matrix, start, min(end, start + HOP_WIDTH) if noted[row, 3] else end


@inline
def _touch(buffers: ListBuffers, item: int, count: int) -> int:
    """Make an item a candidate. Return the new count."""
    buffers.touched[count], is_new = item, buffers.score[item] == 0
    buffers.score[item] = buffers.score[item] + _TOUCHED or _TOUCHED
    return int(count + is_new)


@lean_kernel
def _gather(
    matrices: Matrices, summing: Summing, buffers: ListBuffers, session: int, recent: int
) -> tuple[int, float]:
    """Note the rows to add up. Return how many, and how little evidence their items have."""
    _, _, touched, _, contributions, history_weight, types = buffers[:7]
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
                weight *= summing.by_back[buffers.back[at]]
                n_noted = note_contribution(contributions, n_noted, matrix, item, weight, 0)
    for matrix, strength in enumerate(summing.strengths):
        if strength and matrices.source_types[matrix] == PER_QUERY:
            n_noted = note_contribution(contributions, n_noted, matrix, session, strength, 0)
    return n_noted, low_support


@lean_kernel
def _gather_habits(
    habits: Habits, summing: Summing, buffers: ListBuffers, session: int, n_noted: int
) -> int:
    """Note the rows of the user's weightiest items too. Return how many rows there are now."""
    first, total = habits.starts[session], 0.0
    stop = min(habits.starts[session + 1], first + HOP_WIDTH) if summing.by_habits else first
    for entry in range(first, stop):
        total += habits.weight[entry]
    for entry in range(first, stop):
        item, weight = habits.item[entry], summing.by_habits * habits.weight[entry] / total
        n_noted = note_contribution(
            buffers.contributions, n_noted, summing.hop_matrix, item, weight, HABIT_ROW
        )
    return n_noted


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
    score, _, touched, keys, contributions, _, _, best = buffers[:8]
    matrix = summing.hop_matrix
    for hop in range(1, 3 if summing.two_hop and low_support else 0):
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
def _fill(
    summing: Summing, habits: Habits, buffers: ListBuffers, wanted: int, counts: Counts
) -> Counts:
    """Add enough popular items for a whole list."""
    count = counts.touched
    for filler in summing.popular:
        if not wanted:
            break
        # One that the sources count against may lose its place to a less popular one.
        is_safe = not buffers.place[filler] and buffers.score[filler] >= 0
        wanted -= is_safe and is_allowed(summing, habits, buffers, filler)
        count = _touch(buffers, filler, count)
    return Counts(counts.events, counts.own, counts.recent, count)


@lean_kernel
def _cut(
    summing: Summing,
    habits: Habits,
    excluded: Array,
    buffers: ListBuffers,
    counts: Counts,
    out: TopItems,
    session: int,
) -> None:
    """List the best of the touched items."""
    score, _, touched, keys, _, _, _, best = buffers[:8]
    n_items, n_keys = len(summing.priors), 0
    for at in range(counts.touched):
        item = np.uint32(touched[at])
        scale, popular, seen, customer = amounts_of(
            summing, habits, buffers, counts, touched[at], at
        )
        tie = int(summing.priors[item, RANK]) if item < n_items else int(item)
        keys[n_keys] = rank_key(score[item] * scale + seen + popular + customer, tie)
        is_barred = (at < counts.own and summing.hide_seen) or (len(excluded) and excluded[item])
        n_keys += not is_barred and is_allowed(summing, habits, buffers, touched[at])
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
    score, place, touched, _, _, history_weight, types = buffers[:7]
    end = offsets[session + 1]
    own = recent = step = later = 0
    total = 0.0
    for at in range(end - 1, offsets[session] - 1, -1):
        is_new = not place[item[at]]
        if is_new:
            touched[own], own = item[at], own + 1
            place[item[at]], score[item[at]] = own, _TOUCHED
        if end - at <= HISTORY:
            slot, recent = place[item[at]] - 1, own
            if at + 1 < end and time[at] != time[at + 1]:
                step, later = step + 1, own - is_new
            if is_new:
                history_weight[slot], types[slot] = 0.0, 0
                buffers.back[slot], buffers.times[slot] = later, 0
            buffers.times[slot] += 1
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
        matrix, start, end = entries_of(matrices, contributions, noted)
        row_weight, agrees = contributions[noted, 2], contributions[noted, 3] == 0
        neighbour, weight = matrices.neighbour[matrix], matrices.weight[matrix]
        for at in range(start, end):
            target = np.uint32(neighbour[np.uint64(at)])
            prefetch(priors, 4 * target)
            touched[np.uint64(count)] = target
            count += score[target] == 0
            buffers.agreement[target] += agrees
            total = score[target] + (row_weight * weight[np.uint64(at)] + _TOUCHED)
            score[target] = total or _TOUCHED  # Weights of either sign may cancel out.
    return count
