"""Item vectors that lie close where items share sessions, also by way of other items."""

from collections.abc import Callable
from typing import Any

import numpy as np
lazy from scipy import sparse

from recsys.core.arrays import Floats, Ints
from recsys.core.threads import mapped_ahead

DEPTHS = {"near": 2, "mid": 6, "far": 16}
"""How many steps from item to item lie behind each of an item's vectors."""

_WIDTH = 32
_ROWS = 10_000


def embed(offsets: Ints, item: Ints, n_items: int) -> tuple[Ints, Floats]:
    """Each item's row, and rows × depths × width unit vectors. Row 0 is zero, for absent items.

    Seeded noise is smoothed again and again over the graph of sessions and items.
    """
    is_present = np.bincount(item, minlength=n_items) > 0
    rows, count = np.cumsum(is_present) * is_present, int(is_present.sum()) + 1
    entries = np.ones(len(item), np.float32), rows[item], offsets.copy()
    holds = sparse.csr_array(entries, (len(offsets) - 1, count))
    holds.sum_duplicates()
    lengths = np.diff(holds.indptr)
    holds.data[:] = (
        np.repeat(lengths, lengths) * np.bincount(holds.indices)[holds.indices]
    ) ** -0.5

    smooth = np.random.default_rng(0).standard_normal((count, _WIDTH), np.float32)
    to_sessions, to_items, vectors = _multiplier(holds), _multiplier(holds.T.tocsr()), []
    for depth in range(1, max(DEPTHS.values()) + 1):
        smooth = to_items(to_sessions(smooth))
        smooth /= np.abs(smooth).max()  # Or it would fade below what float32 holds.
        if depth in DEPTHS.values():
            vectors.append(
                smooth / np.maximum(np.linalg.norm(smooth, axis=1, keepdims=True), 1e-20)
            )
    return rows.astype(np.int32), np.stack(vectors, axis=1)


def _multiplier(matrix: Any) -> Callable[[Floats], Floats]:
    """Multiplies by a sparse matrix on every core, with the same result on any number of them."""
    blocks = [matrix[first : first + _ROWS] for first in range(0, matrix.shape[0], _ROWS)]
    return lambda dense: np.concatenate(list(mapped_ahead(lambda rows: rows @ dense, blocks)))
