"""Exact top-k selection for kernels, on integer keys that hold a score and its tie-break."""

import numpy as np

from recsys.core.arrays import Array
from recsys.core.compiled import inline, lean_kernel
from recsys.core.vectors import LANES, rank_into

_LOW = 0xFFFFFFFF


@inline
def rank_key(score: float, tie: int) -> int:
    """A key that is larger for a higher score, then for a lower `tie`."""
    return _in_order(int(np.float32(score).view(np.int32))) << 32 | (_LOW - tie)


@inline
def key_score(key: int) -> float:
    return float(np.int32(_in_order(key >> 32)).view(np.float32))


@inline
def _in_order(bits: int) -> int:
    """As integers, the bits of negative floats run backwards. This turns them round, or back."""
    return bits ^ (bits >> 31 & 0x7FFFFFFF)


@inline
def key_tie(key: int) -> int:
    return _LOW - (key & _LOW)


@lean_kernel
def select_top(keys: Array, count: int, best: Array) -> int:
    """Fill `best` with the largest of `count` distinct keys, in order. Return how many."""
    # Deal the keys into groups. The best of the groups' leaders set a floor that few others reach.
    groups = (len(best) * 3 // 2 + LANES) // LANES * LANES
    while len(best) and count > 2 * groups:
        for start in range(groups, count - groups + 1, groups):
            for at in range(groups):
                leader, key = keys[np.uint64(at)], keys[np.uint64(start + at)]
                keys[np.uint64(at)] = max(leader, key)
                keys[np.uint64(start + at)] = min(leader, key)
        rank_into(keys, groups, best)
        floor, kept = best[-1], 0
        for at in range(count):
            key = keys[np.uint64(kept)] = keys[np.uint64(at)]
            kept += key >= floor
        count = kept
    rank_into(keys, count, best)
    return min(count, len(best))
