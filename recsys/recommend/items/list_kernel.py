"""Fill each item's list from its candidates, then its category's best sellers, then the shop's."""

from typing import NamedTuple

import numpy as np

from recsys.core.arrays import Array
from recsys.core.compiled import kernel
from recsys.recommend.items.candidates import ItemCandidates


class Shelves(NamedTuple):
    """Best sellers as candidates: a row for each category, then an empty one, then the shop's."""

    sellers: ItemCandidates
    category: Array  # per item: its row


class Places(NamedTuple):
    """items × places. An unused place holds the item -1."""

    item: Array
    score: Array
    why: Array
    evidence: Array


@kernel
def fill_lists(
    items: Array, tiers: tuple[ItemCandidates, ...], shelves: Shelves, excluded: Array, out: Places
) -> None:
    """An item of -1 is unknown. Each tier is scaled to score no higher than the one before."""
    is_taken, size = np.zeros(len(excluded), np.bool_), out.item.shape[1]
    shop = len(shelves.sellers.starts) - 2
    for query, item in enumerate(items):
        count, scale = 0, 1.0
        for tier in range(0 if item >= 0 else len(tiers) + 1, len(tiers) + 2):
            if tier < len(tiers):
                table, row = tiers[tier], item
            else:
                table, row = shelves.sellers, shelves.category[item] if tier == len(tiers) else shop
            start, end = table.starts[row], table.starts[row + 1]
            for at in range(start, end):
                if count == size:
                    break
                other = table.neighbour[at]
                if other != item and not excluded[other] and not is_taken[other]:
                    out.item[query, count], is_taken[other] = other, True
                    out.score[query, count] = scale * table.weight[at]
                    out.why[query, count] = table.why[at]
                    out.evidence[query, count] = table.evidence[at]
                    count += 1
            if end > start:
                scale *= table.weight[end - 1]
        for other in out.item[query, :count]:
            is_taken[other] = False
