"""The largest entries in each row of a product of sparse matrices, which is never held whole."""

from typing import Any, NamedTuple

import numpy as np

from recsys.core.arrays import Array
from recsys.core.compiled import lean_kernel
from recsys.core.ranking import key_score, key_tie, rank_key, select_top
from recsys.core.vectors import prefetch

_AHEAD = 24

type _Arrays = tuple[Array, ...]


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
    scratch = sums, touched, keys, np.empty(cut.keep, np.int64)
    _top_products(left, right, cut, first, scratch, (columns, worth, terms))
    return columns, worth, terms


@lean_kernel  # The first screen waits for these, and making arrays doubles the time to compile.
def _top_products(
    left: SparseRows, right: SparseRows, cut: Cut, first: int, scratch: _Arrays, out: _Arrays
) -> None:
    (sums, touched, keys, best), (columns, worth, terms) = scratch, out
    for row in range(first, first + len(columns)):
        count, budget = 0, cut.budget
        for entry in range(left.starts[row], left.starts[row + 1]):
            start, weight = right.starts[left.column[entry]], left.value[entry]
            length = min(right.starts[left.column[entry] + 1] - start, budget)
            for at in range(start, start + length):
                ahead = right.column[np.uint64(min(at + _AHEAD, start + length - 1))]
                prefetch(sums, 2 * ahead)
                prefetch(cut.scale, ahead)
                column = touched[count] = np.uint32(right.column[np.uint64(at)])
                count += sums[column, 1] == 0
                sums[column, 0] += weight * right.value[np.uint64(at)]
                sums[column, 1] += 1
            budget -= length
        n_keys: Any = np.int64(0)  # A literal would have `select_top` compiled twice.
        for at in range(count):
            column = touched[at]
            total = sums[column, 0]
            keys[n_keys] = rank_key((total - cut.discount) * cut.scale[column], column)
            n_keys += total >= cut.least and column != row
        for place in range(select_top(keys, n_keys, best)):
            chosen, at = key_tie(best[place]), row - first
            columns[at, place], worth[at, place] = chosen, key_score(best[place])
            terms[at, place] = sums[chosen, 1]
        for at in range(count):
            column = touched[at]
            sums[column, 0] = sums[column, 1] = 0


def dot_products(rows: SparseRows, n_columns: int, first: int, others: Array) -> Array:
    """Of each row from `first` on with its `others`; 0 for an other of -1."""
    dots = np.zeros(others.shape, np.float32)
    _dot_products(rows, first, others, np.zeros(n_columns, np.float32), dots)
    return dots


@lean_kernel
def _dot_products(rows: SparseRows, first: int, others: Array, own: Array, dots: Array) -> None:
    for at in range(len(others)):
        entries = range(rows.starts[first + at], rows.starts[first + at + 1])
        for entry in entries:
            own[rows.column[entry]] = rows.value[entry]
        for place in range(others.shape[1]):
            prefetch(rows.starts, max(0, others[at, place]))
        for place in range(others.shape[1]):
            start = rows.starts[max(0, others[at, place])]
            prefetch(rows.column, start)
            prefetch(rows.value, start)
        for place in range(others.shape[1]):
            other = others[at, place]
            if other >= 0:
                for entry in range(rows.starts[other], rows.starts[other + 1]):
                    dots[at, place] += own[rows.column[entry]] * rows.value[entry]
        for entry in entries:
            own[rows.column[entry]] = 0
