"""Find rows that were written more than once, so that no copy judges a model of its original."""

from collections.abc import Mapping

import numpy as np

from recsys.core.arrays import Flags, Ints
from recsys.fm.inputs.columns import Column, is_code, parse_numbers

_FEW_TWINS = 8
_MANY_KINDS = 100


def first_copies(columns: Mapping[str, Column], labels: Flags) -> Ints | None:
    """For each row, the first that equals it in those columns; None unless there are copies.

    Rows may also be equal by chance, as when a table has three colours and four sizes. Those are
    separate evidence, and holding out all of a kind would hide it from training.
    """
    compared = [each.spelled() for n, each in columns.items() if not _numbers_the_rows(n, each)]
    keys, n_keys = np.zeros(len(labels), np.int64), 1
    for column in compared:
        if n_keys * len(column.values) >= 2**63:
            if np.diff(np.sort(keys)).all():
                return None
            distinct, keys = np.unique(keys, return_inverse=True)
            n_keys = len(distinct)
        keys *= len(column.values)
        keys += column.codes
        n_keys *= len(column.values)
    if np.diff(np.sort(keys)).all():
        return None
    distinct, kinds = np.unique(keys, return_inverse=True)
    n_kinds = len(distinct)
    widest = max((np.count_nonzero(column.counts()) for column in compared), default=1)
    sizes, hits = np.bincount(kinds), np.bincount(kinds, labels)
    twins = np.square(sizes).sum() / len(labels)  # The rows of an average row's kind.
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
