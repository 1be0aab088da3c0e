"""Take listed items' scores apart, by repeating the scorer's steps.

A part's code holds its kind, the position of its source, and the item that it came from, or
the summary of a habit.
"""

from typing import NamedTuple

import numpy as np

from recsys.core.arrays import Array
from recsys.core.compiled import lean_kernel
from recsys.data.log import EventArrays
from recsys.recommend.scorers.amounts_kernel import Summing, amounts_of
from recsys.recommend.scorers.history_kernel import (
    HISTORY,
    PER_QUERY,
    ListBuffers,
    Matrices,
    TopItems,
    note_contribution,
)
from recsys.recommend.scorers.sum_kernel import HABIT_ROW, entries_of, forget, propose
from recsys.recommend.scorers.votes_kernel import Voting, note_own

POPULAR, SEEN, NEIGHBOUR, TWO_HOPS, SESSION, HABIT, BY_HABIT = range(7)
KIND_BITS, SOURCE_BITS = 4, 6


class Parts(NamedTuple):
    main: Array  # sessions × places: the code of the largest part, or of the first among equals
    largest: Array  # by place, for the session at hand: that part's amount
    scale: Array  # likewise: what the sources' weights are multiplied by
    every: Array  # rows of place, code and amount, for as many parts as there is room for
    by_habit: bool  # whether only a habit can be the main part, as in a list of what was bought


@lean_kernel
def parts_of_sums(
    events: EventArrays,
    matrices: Matrices,
    summing: Summing,
    buffers: ListBuffers,
    listed: TopItems,
    parts: Parts,
) -> int:
    """Fill `parts`, and return how many there are."""
    habits, found = matrices.habits, 0
    for session in range(len(events.offsets) - 1):
        counts = propose(events, matrices, summing, buffers, session)
        items = listed.item[session]
        for at in range(_start(items, parts, session)):
            item = items[at]
            slot = buffers.place[item] - 1 if buffers.place[item] else counts.touched
            parts.scale[at], popular, seen, customer = amounts_of(
                summing, habits, buffers, counts, item, slot
            )
            found = _give(parts, found, session, at, SEEN, seen)
            found = _give(parts, found, session, at, POPULAR, popular)
            if customer:
                if not counts.events:  # In a user's list, a habit says more than popularity.
                    parts.largest[at] = -np.inf
                summary = habits.summary[buffers.habit[item] - 1]
                code = summary << SOURCE_BITS + KIND_BITS | HABIT
                found = _give(parts, found, session, at, code, customer)
        forget(habits, buffers, counts)
        found = _give_rows(matrices, buffers, items, parts, found, session, True)
    return found


@lean_kernel
def parts_of_votes(
    events: EventArrays,
    matrices: Matrices,
    voting: Voting,
    buffers: ListBuffers,
    listed: TopItems,
    parts: Parts,
) -> int:
    """The same. An own item's score is all for having been seen, and a filler's for popularity."""
    _, votes, touched, _, contributions, _, types = buffers[:7]
    found, n_items = 0, len(matrices.starts[0]) - 1
    for session in range(len(events.offsets) - 1):
        own, n_noted = note_own(events, session, voting.type_weights, buffers), 0
        contributions[0, 0] = -1
        for voter, strength in enumerate(voting.strengths):
            for at in range(max(0, own - HISTORY), own if strength else 0):
                if touched[at] < n_items and types[at] & matrices.source_types[voter]:
                    n_noted = note_contribution(contributions, n_noted, voter, touched[at], 1.0, 0)
        items = listed.item[session]
        for at in range(len(items)):
            parts.scale[at] = items[at] >= 0 and not votes[items[at]]
        for at in range(own):
            votes[touched[at]] = 0
        length = _start(items, parts, session)
        found = _give_rows(matrices, buffers, items, parts, found, session, False)
        for at in range(length):
            if parts.largest[at] < 1:
                kind = POPULAR if parts.scale[at] else SEEN
                found = _give(parts, found, session, at, kind, listed.score[session, at])
    return found


@lean_kernel
def _start(items: Array, parts: Parts, session: int) -> int:
    """Return how many items are listed."""
    parts.main[session], parts.largest[:], length = POPULAR, -np.inf, 0
    while length < len(items) and items[length] >= 0:
        length += 1
    return length


@lean_kernel
def _give_rows(
    matrices: Matrices,
    buffers: ListBuffers,
    items: Array,
    parts: Parts,
    found: int,
    session: int,
    is_weighted: bool,
) -> int:
    """Give the listed items what the noted rows hold for them."""
    place_of, noted = buffers.score, buffers.contributions
    for at in range(len(items)):
        if items[at] >= 0:
            place_of[items[at]] = at + 1
    for row in range(len(noted)):
        if noted[row, 0] < 0:
            break
        matrix, start, end = entries_of(matrices, noted, row)
        hop, origin = noted[row, 3], int(noted[row, 1])
        kind = BY_HABIT if hop == HABIT_ROW else TWO_HOPS if hop else NEIGHBOUR
        if matrices.source_types[matrix] == PER_QUERY:
            kind, origin = SESSION, 0
        code = (origin << SOURCE_BITS | matrix) << KIND_BITS | kind
        neighbour, weight = matrices.neighbour[matrix], matrices.weight[matrix]
        for entry in range(start, end):
            at = int(place_of[np.uint32(neighbour[np.uint64(entry)])]) - 1
            if at >= 0:
                amount = noted[row, 2] * (weight[entry] if is_weighted else 1.0) * parts.scale[at]
                found = _give(parts, found, session, at, code, amount)
    for at in range(len(items)):
        place_of[max(0, items[at])] = 0
    return found


@lean_kernel
def _give(parts: Parts, found: int, session: int, place: int, code: int, amount: float) -> int:
    can_lead = not parts.by_habit or code % (1 << KIND_BITS) == HABIT
    if can_lead and amount and amount > parts.largest[place]:
        parts.main[session, place], parts.largest[place] = code, amount
    if found < len(parts.every):
        parts.every[found, 0], parts.every[found, 1], parts.every[found, 2] = place, code, amount
    return found + (amount != 0)
