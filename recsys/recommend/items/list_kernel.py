"""Fill each item's list from its candidates, then its category's best sellers, then the shop's."""

from typing import NamedTuple

import numpy as np

from recsys.core.arrays import Array
from recsys.core.compiled import lean_kernel
from recsys.recommend.items.candidates import ItemCandidates


class Shelves(NamedTuple):
    """Best sellers as candidates: a row for each category, then an empty one, then the shop's."""

    sellers: ItemCandidates
    category: Array  # per item: its row
    twin: Array  # per item: the first of the ids that are one and the same product


class Places(NamedTuple):
    """items × places. An unused place holds the item -1."""

    item: Array
    score: Array
    why: Array
    evidence: Array


def fill_lists(
    items: Array, tiers: tuple[ItemCandidates, ...], shelves: Shelves, excluded: Array, out: Places
) -> None:
    """An item of -1 is unknown. Each tier is scaled to score no higher than the one before.

    A listed item's twins, and those of the item itself, wait for a last pass over the shop.
    """
    marks = np.zeros(len(excluded), np.bool_), np.zeros(len(excluded), np.bool_)
    _fill(items, tiers, shelves, excluded, marks, out)


@lean_kernel
def _fill(
    items: Array,
    tiers: tuple[ItemCandidates, ...],
    shelves: Shelves,
    excluded: Array,
    marks: tuple[Array, Array],
    out: Places,
) -> None:
    (sellers, category, twin), size = shelves, out.item.shape[1]
    is_taken, has_twin = marks
    shop, last = len(sellers.starts) - 2, len(tiers) + 2
    for query in range(len(items)):
        item, count, scale = items[query], 0, 1.0
        own = twin[item] if item >= 0 else -1
        for tier in range(0 if item >= 0 else len(tiers) + 1, last + 1):
            if tier < len(tiers):
                table, row = tiers[tier], item
            else:
                table, row = sellers, category[item] if tier == len(tiers) else shop
            start, end = table.starts[row], table.starts[row + 1]
            for at in range(start, end):
                if count == size:
                    break
                other = table.neighbour[at]
                waits = tier < last and (has_twin[twin[other]] or twin[other] == own)
                if not (other == item or excluded[other] or is_taken[other] or waits):
                    is_taken[other] = has_twin[twin[other]] = True
                    out.item[query, count], out.why[query, count] = other, table.why[at]
                    out.score[query, count] = scale * table.weight[at]
                    out.evidence[query, count] = table.evidence[at]
                    count += 1
            if end > start:
                scale *= table.weight[end - 1]
        for place in range(count):
            other = out.item[query, place]
            is_taken[other] = has_twin[twin[other]] = False
