"""The largest entries in each row of a product of sparse matrices, which is never held whole."""

from typing import NamedTuple

import numpy as np

from recsys.core.arrays import Array
from recsys.core.compiled import kernel
from recsys.core.ranking import key_score, key_tie, rank_key, select_top


class SparseRows(NamedTuple):
    starts: Array
    column: Array
    value: Array  # above 0


class Cut(NamedTuple):
    """A sum of at least `least` is worth (sum - discount) × its column's scale."""

    scale: Array
    least: float
    discount: float
    keep: int
    budget: int  # A row takes only this many of its terms, in the order in which they are stored.


@kernel
def top_products(
    left: SparseRows, right: SparseRows, cut: Cut, first: int, stop: int
) -> tuple[Array, Array, Array]:
    """For some rows × places: the column or -1, its worth, and the terms in its sum.

    The diagonal is left out.
    """
    shape, n_columns = (stop - first, cut.keep), len(cut.scale)
    columns, worth = np.full(shape, -1, np.int32), np.zeros(shape, np.float32)
    terms, sums = np.zeros(shape, np.int32), np.zeros((n_columns, 2), np.float32)
    touched, keys = np.empty(n_columns + 1, np.uint32), np.empty(n_columns + 1, np.int64)
    best = np.empty(cut.keep, np.int64)
    for row in range(first, stop):
        count, budget = 0, cut.budget
        for entry in range(left.starts[row], left.starts[row + 1]):
            start, weight = right.starts[left.column[entry]], left.value[entry]
            length = min(right.starts[left.column[entry] + 1] - start, budget)
            for at in range(start, start + length):
                column = touched[count] = np.uint32(right.column[np.uint64(at)])
                count += sums[column, 1] == 0
                sums[column, 0] += weight * right.value[np.uint64(at)]
                sums[column, 1] += 1
            budget -= length
        n_keys = 0
        for column in touched[:count]:
            total = sums[column, 0]
            keys[n_keys] = rank_key((total - cut.discount) * cut.scale[column], column)
            n_keys += total >= cut.least and column != row
        for place in range(select_top(keys, n_keys, best)):
            chosen, at = key_tie(best[place]), row - first
            columns[at, place], worth[at, place] = chosen, key_score(best[place])
            terms[at, place] = sums[chosen, 1]
        for column in touched[:count]:
            sums[column, 0] = sums[column, 1] = 0
    return columns, worth, terms


@kernel
def dot_products(rows: SparseRows, n_columns: int, first: int, others: Array) -> Array:
    """Of each row from `first` on with its `others`; 0 for an other of -1."""
    dots, own = np.zeros(others.shape, np.float32), np.zeros(n_columns, np.float32)
    for at in range(len(others)):
        entries = range(rows.starts[first + at], rows.starts[first + at + 1])
        for entry in entries:
            own[rows.column[entry]] = rows.value[entry]
        for place, other in enumerate(others[at]):
            if other >= 0:
                for entry in range(rows.starts[other], rows.starts[other + 1]):
                    dots[at, place] += own[rows.column[entry]] * rows.value[entry]
        for entry in entries:
            own[rows.column[entry]] = 0
    return dots
