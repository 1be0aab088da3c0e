"""Take listed items' scores apart, by repeating the scorer's steps.

A part's code holds its kind, the position of its source, and the item that it came from.
"""

from typing import NamedTuple

import numpy as np

from recsys.core.arrays import Array
from recsys.core.compiled import lean_kernel
from recsys.data.log import EventArrays
from recsys.recommend.scorers.history_kernel import (
    HISTORY,
    PER_QUERY,
    ListBuffers,
    Matrices,
    TopItems,
    note_contribution,
)
from recsys.recommend.scorers.sum_kernel import HOP_WIDTH, Summing, propose, share_of
from recsys.recommend.scorers.votes_kernel import Voting, note_own

POPULAR, SEEN, NEIGHBOUR, TWO_HOPS, SESSION = range(5)
KIND_BITS, SOURCE_BITS = 4, 6


class Parts(NamedTuple):
    main: Array  # sessions × places: the code of the largest part, or of the first among equals
    largest: Array  # by place, for the session at hand: that part's amount
    scale: Array  # likewise: what the sources' weights are multiplied by
    every: Array  # rows of place, code and amount, for as many parts as there is room for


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
    score, place, touched, _, _, history_weight, _, _ = buffers
    found = 0
    for session in range(len(events.offsets) - 1):
        own, recent, count = propose(events, matrices, summing, buffers, session)
        items = listed.item[session]
        _forget(score, touched, count)
        for at in range(_start(buffers, items, parts, session)):
            step = place[items[at]]
            parts.scale[at], popularity = share_of(summing, items[at], step > 0)
            if 0 < step <= recent:
                seen = summing.seen * history_weight[step - 1]
                found = _give(parts, found, session, at, SEEN, seen)
            found = _give(parts, found, session, at, POPULAR, popularity)
        found = _give_rows(matrices, buffers, items, parts, found, session, True)
        _forget(place, touched, own)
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
    _, votes, touched, _, contributions, _, types, _ = buffers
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
        _forget(votes, touched, own)
        length = _start(buffers, items, parts, session)
        found = _give_rows(matrices, buffers, items, parts, found, session, False)
        for at in range(length):
            if parts.largest[at] < 1:
                kind = POPULAR if parts.scale[at] else SEEN
                found = _give(parts, found, session, at, kind, listed.score[session, at])
    return found


@lean_kernel
def _forget(by_item: Array, touched: Array, count: int) -> None:
    for at in range(count):
        by_item[np.uint32(touched[at])] = 0


@lean_kernel
def _start(buffers: ListBuffers, items: Array, parts: Parts, session: int) -> int:
    """Put each listed item's place, from 1, where its score was. Return how many are listed."""
    parts.main[session], parts.largest[:], length = POPULAR, -np.inf, 0
    while length < len(items) and items[length] >= 0:
        buffers.score[items[length]], length = length + 1, length + 1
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
    """Give the listed items what the noted rows hold for them, and clear their places."""
    place_of, noted = buffers.score, buffers.contributions
    for row in range(len(noted)):
        matrix, source, hop = int(noted[row, 0]), int(noted[row, 1]), noted[row, 3]
        if matrix < 0:
            break
        kind, origin = TWO_HOPS if hop else NEIGHBOUR, source
        if matrices.source_types[matrix] == PER_QUERY:
            kind, origin = SESSION, 0
        code = (origin << SOURCE_BITS | matrix) << KIND_BITS | kind
        neighbour, weight = matrices.neighbour[matrix], matrices.weight[matrix]
        start, end = matrices.starts[matrix][source], matrices.starts[matrix][source + 1]
        for entry in range(start, min(end, start + HOP_WIDTH) if hop else end):
            at = int(place_of[np.uint32(neighbour[np.uint64(entry)])]) - 1
            if at >= 0:
                amount = noted[row, 2] * (weight[entry] if is_weighted else 1.0) * parts.scale[at]
                found = _give(parts, found, session, at, code, amount)
    for at in range(len(items)):
        place_of[max(0, items[at])] = 0
    return found


@lean_kernel
def _give(parts: Parts, found: int, session: int, place: int, code: int, amount: float) -> int:
    if amount and amount > parts.largest[place]:
        parts.main[session, place], parts.largest[place] = code, amount
    if found < len(parts.every):
        parts.every[found, 0], parts.every[found, 1], parts.every[found, 2] = place, code, amount
    return found + (amount != 0)
