"""One step of the LCM algorithm, which reaches each closed set exactly once."""

import numpy as np

from recsys.core.arrays import Array
from recsys.core.compiled import kernel


@kernel
def close_and_branch(
    starts: Array, item: Array, n_items: int, orders: Array, added: int, n_before: int, least: int
) -> tuple[Array, Array, Array, Array]:
    """The items that all these `orders` hold; and the later ones that at least `least` of them do.

    Those come with their orders, and where each one's start. A set is reached from the parent that
    has its `n_before` items below the `added` one, so from any other parent all four are empty.
    """
    counts = np.zeros(n_items, np.int64)
    for order in orders:
        for at in range(starts[order], starts[order + 1]):
            counts[np.uint32(item[np.uint64(at)])] += 1
    closed = np.flatnonzero(counts == len(orders))
    if (closed < added).sum() > n_before:
        return closed[:0], closed[:0], closed[:0], orders[:0]
    later = np.flatnonzero((counts >= least) & (counts < len(orders)))
    later = later[later > added]
    offsets = np.zeros(len(later) + 1, np.int64)
    offsets[1:] = np.cumsum(counts[later])
    holding, cursor = np.empty(offsets[-1], np.int32), np.full(n_items, -1, np.int64)
    cursor[later] = offsets[:-1]
    if not len(later):
        return closed, later, offsets, holding
    for order in orders:
        for at in range(starts[order + 1] - 1, starts[order] - 1, -1):
            code = item[np.uint64(at)]
            if code <= added:
                break
            if cursor[code] >= 0:
                holding[cursor[code]] = order
                cursor[code] += 1
    return closed, later, offsets, holding
