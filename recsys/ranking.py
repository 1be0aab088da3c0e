"""Exact top-k selection for kernels, on integer keys that hold a score and its tie-break."""

import numpy as np

from recsys.arrays import Array
from recsys.compiled import inline, kernel

_LOW = 0xFFFFFFFF


@inline
def rank_key(score: float, tie: int) -> int:
    """A key that is larger for a higher score (never negative), then for a lower `tie`."""
    return int(np.float32(score).view(np.int32)) << 32 | (_LOW - tie)


@inline
def key_score(key: int) -> float:
    return float(np.int32(key >> 32).view(np.float32))


@inline
def key_tie(key: int) -> int:
    return _LOW - (key & _LOW)


@kernel
def select_top(keys: Array, count: int, best: Array) -> int:
    """Fill `best` with the largest of `count` distinct keys, in order. Return how many."""
    wanted = min(count, len(best))
    # Quickselect without branches on the data, until few enough keys are left to count ranks.
    low, high = 0, count
    while high > wanted + 12 and high - low > 2:
        a, b, c = keys[low], keys[(low + high) >> 1], keys[high - 1]
        pivot = max(min(a, b), min(max(a, b), c))
        middle = low
        for at in range(low, high):
            key = keys[np.uint64(at)]
            keys[np.uint64(at)] = keys[np.uint64(middle)]
            keys[np.uint64(middle)] = key
            middle += key >= pivot
        if middle >= wanted:
            high = middle
        else:
            low = middle
    for at in range(high):
        key, rank = keys[at], 0
        for other in range(high):
            rank += keys[other] > key
        if rank < wanted:
            best[rank] = key
    return wanted
