"""Find rows that were written more than once, so that no copy judges a model of its original."""

from collections.abc import Iterable

import numpy as np

from recsys.core.arrays import Flags, Ints
from recsys.fm.inputs.columns import Column, is_code, parse_numbers
from recsys.fm.inputs.lazy_table import LazyTable

_FEW_TWINS = 8
_MANY_KINDS = 100


def first_copies(source: LazyTable, names: Iterable[str], labels: Flags) -> Ints | None:
    """For each row, the first that equals it in those columns; None unless there are copies.

    Rows may also be equal by chance, as when a table has three colours and four sizes. Those are
    separate evidence, and holding out all of a kind would hide it from training.
    """
    kinds, n_kinds, widest = np.zeros(source.size, np.int64), 1, 1
    for name in names:
        column = source.column(name)
        if _numbers_the_rows(name, column):
            continue
        column = column.spelled()
        distinct, kinds = np.unique(kinds * len(column.values) + column.codes, return_inverse=True)
        n_kinds, widest = len(distinct), max(widest, int(np.count_nonzero(column.counts())))
        if n_kinds == source.size:
            return None
    sizes, hits = np.bincount(kinds), np.bincount(kinds, labels)
    twins = np.square(sizes).sum() / source.size  # The rows of an average row's kind.
    if n_kinds < min(_MANY_KINDS, 10 * twins):
        return None
    # A copy has its original's label. Twins by chance differ about as often as any two rows.
    differing, rate = (hits * (sizes - hits)).sum() / (sizes * (sizes - 1)).sum(), labels.mean()
    are_copies = differing < 0.1 * rate * (1 - rate)
    # Then no kind is large, and its values recur in other kinds.
    is_harmless = twins <= _FEW_TWINS and n_kinds > 2 * widest
    return np.unique(kinds, return_index=True)[1][kinds] if are_copies or is_harmless else None


def _numbers_the_rows(name: str, column: Column) -> bool:
    """Whether it is a row's own key, which a copy may have been given anew."""
    counts = column.counts()
    if counts.max() > 1:
        return False
    numbers = parse_numbers(column.values)[counts > 0]
    is_serial = not (numbers % 1).any() and np.ptp(numbers) < 2 * len(numbers)
    return bool(is_code(name) or np.isnan(numbers).all() or is_serial)
