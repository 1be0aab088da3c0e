"""Fill each list with its pins, then its candidates, then popular items, within the caps."""

from typing import NamedTuple

import numpy as np

from recsys.core.arrays import Array
from recsys.core.compiled import kernel

ALWAYS = -1
"""The `beside` of a pin that is for every list."""

FILLED, PINNED = -1, -2
"""The origins of places that no candidate takes."""


BARRED, FREE, REQUIRED = range(3)
"""Whether a pin or a filler must not be one of the query's own items, may be, or must be."""


class OwnItems(NamedTuple):
    """Query `q` has `item[offsets[q]:offsets[q + 1]]`: an item, a session's, or a user's."""

    offsets: Array
    item: Array
    use: int = BARRED


class Limits(NamedTuple):
    group: Array  # caps × items: a position in `most`, or -1
    most: Array
    pinned: Array
    beside: Array  # for each of `pinned`: the item that a query must hold, or ALWAYS
    excluded: Array


@kernel
def choose(
    candidates: Array, owned: OwnItems, popular: Array, limits: Limits, size: int
) -> tuple[Array, Array]:
    """Each query's items, and their origins: a place among its `candidates`, FILLED or PINNED."""
    (offsets, own, use), (group, most, pinned, beside, excluded) = owned, limits
    (n_queries, depth), (n_caps, n_items) = candidates.shape, group.shape
    chosen = np.full((n_queries, size), -1, np.int32)
    origin = np.full((n_queries, size), FILLED, np.int32)
    is_own, is_listed = np.zeros(n_items, np.bool_), np.zeros(n_items, np.bool_)
    room = most.copy()
    for query in range(n_queries):
        for at in range(offsets[query], offsets[query + 1]):
            is_own[own[at]] = True
        count, filler = 0, own[offsets[query] : offsets[query + 1]] if use == REQUIRED else popular
        for step in range(-len(pinned), depth + len(filler)):
            if step < 0:
                item, source = pinned[step], PINNED
                fits = beside[step] == ALWAYS or is_own[beside[step]]
            elif step < depth:
                item, source = candidates[query, step], step
                fits = item >= 0
            else:
                item, source, fits = filler[step - depth], FILLED, True
            if fits and source < 0:
                fits = not excluded[item] and (use == FREE or is_own[item] == (use == REQUIRED))
            for cap in range(n_caps):
                fits = fits and (group[cap, item] < 0 or room[group[cap, item]] > 0)
            if fits and not is_listed[item]:
                chosen[query, count], origin[query, count], is_listed[item] = item, source, True
                for cap in range(n_caps):
                    if group[cap, item] >= 0:
                        room[group[cap, item]] -= 1
                count += 1
                if count == size:
                    break
        for item in chosen[query, :count]:
            is_listed[item] = False
            for cap in range(n_caps):
                if group[cap, item] >= 0:
                    room[group[cap, item]] += 1
        for at in range(offsets[query], offsets[query + 1]):
            is_own[own[at]] = False
    return chosen, origin
