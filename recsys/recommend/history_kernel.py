"""What the rules' kernels share: their arguments, and bookkeeping over a session's items."""

from typing import NamedTuple

import numpy as np

from recsys.arrays import Array
from recsys.compiled import inline, kernel
from recsys.covisit.index_kernel import Events

HISTORY = 200
"""Only this many of a session's last events look up neighbours."""


class Matrices(NamedTuple):
    """Each matrix's arrays, padded to a fixed number so that the kernels compile once."""

    starts: tuple[Array, ...]
    neighbour: tuple[Array, ...]
    weight: tuple[Array, ...]
    source_types: Array  # one bit per type code


class Scratch(NamedTuple):
    """One thread's working memory. `score` and `place` are all zero between lists."""

    score: Array  # per item
    place: Array  # per item: its place among the session's own items, from 1
    touched: Array
    keys: Array
    spreads: Array  # what the last list added up: rows of matrix, item, weight and hop; then -1


class Output(NamedTuple):
    """sessions × places. An unused place holds the item -1."""

    item: Array
    score: Array


@inline
def note_spread(spreads: Array, at: int, matrix: int, item: int, weight: float, hop: int) -> int:
    spreads[at, 0], spreads[at, 1], spreads[at, 2], spreads[at, 3] = matrix, item, weight, hop
    spreads[at + 1, 0] = -1
    return at + 1


@kernel
def lacks_new(events: Events, lists: Array, place: Array) -> Array:
    """Whether each session's list holds nothing but its own items."""
    offsets, item = events.offsets, events.item
    lacks = np.ones(len(lists), np.bool_)
    for session in range(len(lists)):
        for at in range(offsets[session], offsets[session + 1]):
            place[item[at]] = 1
        for listed in lists[session]:
            if listed >= 0 and not place[listed]:
                lacks[session] = False
                break
        for at in range(offsets[session], offsets[session + 1]):
            place[item[at]] = 0
    return lacks
