"""What the scorers' kernels share: their arguments, and bookkeeping over a session's items."""

from typing import NamedTuple

import numpy as np

from recsys.core.arrays import Array
from recsys.core.compiled import inline, lean_kernel
from recsys.data.log import EventArrays
from recsys.sources.customers.habits import Habits

HISTORY = 200
"""Only this many of a session's last events look up neighbours."""

PER_QUERY = 0
"""The `source_types` of a matrix whose rows are the sessions, and not items."""


class Matrices(NamedTuple):
    """Each source's arrays, padded to a fixed number so that the kernels compile once."""

    starts: tuple[Array, ...]
    neighbour: tuple[Array, ...]
    weight: tuple[Array, ...]
    source_types: Array  # one bit per type code
    habits: Habits


class ListBuffers(NamedTuple):
    """One thread's working memory. The arrays by item are all zero between lists."""

    score: Array  # per item
    place: Array  # per item: its place among the session's own items, from 1
    touched: Array
    keys: Array
    contributions: Array  # what the last list added up: rows of matrix, item, weight, hop; then -1
    history_weight: Array  # by place among the session's own items
    types: Array  # likewise: one bit per type code
    best: Array
    agreement: Array  # per item: how many rows of the session's items hold it
    habit: Array  # per item: its entry in the habits, from 1
    back: Array  # by place among the session's own items: how many came later
    times: Array  # likewise: its events
    terms: Array


class TopItems(NamedTuple):
    """sessions × places. An unused place holds the item -1."""

    item: Array
    score: Array


@inline
def note_contribution(
    contributions: Array, at: int, matrix: int, item: int, weight: float, hop: int
) -> int:
    contributions[at, 0], contributions[at, 1] = matrix, item
    contributions[at, 2], contributions[at, 3] = weight, hop
    contributions[at + 1, 0] = -1
    return at + 1


@lean_kernel
def count_shortfalls(
    events: EventArrays, matrices: Matrices, has_neighbours: Array, lists: Array
) -> tuple[int, int]:
    """How many sessions got no proposal from any source, and how many list only their own items.

    `lists` are targets × sessions × places. The last of `has_neighbours` is for unknown items.
    """
    offsets, item, habits = events.offsets, events.item, matrices.habits
    without_candidates = without_new = len(offsets) - 1
    for session in range(len(offsets) - 1):
        own = item[offsets[session] : offsets[session + 1]]
        is_proposed = len(habits.item) > 0 and habits.starts[session + 1] > habits.starts[session]
        for matrix, types in enumerate(matrices.source_types):
            starts = matrices.starts[matrix]
            is_proposed |= types == PER_QUERY and starts[session + 1] > starts[session]
        for code in own:
            is_proposed = is_proposed or has_neighbours[min(code, len(has_neighbours) - 1)]
        without_candidates -= is_proposed
        for target in range(len(lists)):
            if _holds_other(lists[target, session], own):
                without_new -= 1
                break
    return without_candidates, without_new


@inline
def _holds_other(listed: Array, own: Array) -> bool:
    for slot in range(len(listed) - 1, -1, -1):  # Own items tend to come first.
        code, times = listed[slot], 0
        for at in range(len(own)):
            times += own[np.uint64(at)] == code
        if code >= 0 and not times:
            return True
    return False
