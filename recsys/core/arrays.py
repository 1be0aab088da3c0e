"""Names for the array types that cross module borders."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Flags = NDArray[np.bool_]
Ints = NDArray[np.signedinteger[Any]]
Floats = NDArray[np.floating[Any]]


def offsets_of(lengths: Array) -> Ints:
    """Where each of some consecutive runs starts, and where the last one ends.

    >>> offsets_of(np.array([2, 0, 3]))
    array([0, 2, 2, 5])
    """
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def joined_ranges(starts: Array | int, lengths: Array) -> Ints:
    """Some ranges, one after another.

    >>> joined_ranges(np.array([7, 1]), np.array([2, 3]))
    array([7, 8, 1, 2, 3])
    """
    offsets = offsets_of(lengths)
    return np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], lengths)


def last_flagged(flags: Flags) -> Ints:
    """For each position, the last flagged position up to it, or 0."""
    return np.maximum.accumulate(np.arange(len(flags)) * flags)


def frozen(array: Array) -> Array:
    """A read-only view. Arrays that are always so let each kernel compile once."""
    view = np.asarray(array).view()
    view.flags.writeable = False
    return view
