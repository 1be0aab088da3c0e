"""Item vectors that lie close where items share sessions, also by way of other items."""

from functools import partial

import numpy as np

from recsys.core.arrays import Array, Floats, Ints, offsets_of
from recsys.core.compiled import inline, lean_kernel
from recsys.core.progress import Progress, Step
from recsys.core.threads import mapped_ahead
from recsys.core.vectors import LANES, load, prefetch, spread, store, total
from recsys.sources.session_index import SessionIndex

DEPTHS = {"near": 2, "mid": 6, "far": 16}
"""How many steps from item to item lie behind each of an item's vectors."""

_WIDTH = 2 * LANES
_AHEAD = 24


def embed(index: SessionIndex, progress: Progress) -> tuple[Ints, Floats]:
    """Each item's row, and rows × depths × width unit vectors. Row 0 is zero, for absent items.

    Seeded noise is smoothed again and again over the graph of sessions and items.
    """
    sessions = np.diff(index.item_starts)
    rows = (np.cumsum(sessions > 0) * (sessions > 0)).astype(np.int32)
    scale = np.append(0, sessions[sessions > 0] ** -0.5).astype(np.float32)
    held = rows[index.item[np.sort(index.positions)]]
    step = partial(_smoothed, offsets_of(np.bincount(index.holders)), held, scale)
    # Each slab of lanes is smoothed on its own, so the number of cores changes nothing.
    shape, vectors = (_WIDTH // LANES, len(scale), LANES), []
    slabs = list(np.random.default_rng(0).standard_normal(shape, np.float32) * scale[:, None])
    for depth in range(1, DEPTHS["far"] + 1):
        progress(Step("Smoothing item vectors", depth, DEPTHS["far"]))
        slabs = list(mapped_ahead(step, slabs))
        if depth in DEPTHS.values():
            smooth = np.hstack(slabs)
            lengths = np.sqrt(np.einsum("iw,iw->i", smooth, smooth))
            vectors.append(smooth / np.maximum(lengths, 1e-20)[:, None])
    return rows, np.stack(vectors, axis=1)


def _smoothed(offsets: Ints, held: Ints, scale: Floats, slab: Floats) -> Floats:
    sums = np.zeros_like(slab)
    _add_means(offsets, held, slab, sums)
    sums *= np.square(scale)[:, None]
    return sums


@lean_kernel
def _add_means(offsets: Array, held: Array, slab: Array, sums: Array) -> None:
    """Add each session's mean vector to the sum of each of its items."""
    for session in range(len(offsets) - 1):
        start, stop, mean = offsets[session], offsets[session + 1], spread(0)
        for at in range(start, stop):
            ahead = held[min(at + _AHEAD, len(held) - 1)] * LANES
            prefetch(slab, ahead)
            prefetch(sums, ahead)
            mean = mean + load(slab, held[at] * LANES)
        mean = mean * spread(1 / (stop - start))
        for at in range(start, stop):
            store(sums, held[at] * LANES, load(sums, held[at] * LANES) + mean)


@inline
def dot(left: Array, start: int, right: Array, other: int, width: int) -> np.float32:
    """Of the vectors that start at two places in flat arrays."""
    products = spread(0)
    for lane in range(0, width, LANES):
        products = products + load(left, start + lane) * load(right, other + lane)
    return total(products)  # type: ignore[no-any-return]


@inline
def add_vector(sums: Array, vectors: Array, start: int, weight: float) -> None:
    for lane in range(0, len(sums), LANES):
        store(sums, lane, load(sums, lane) + spread(weight) * load(vectors, start + lane))
