"""Sum one item's windows into a dense accumulator, pick its top neighbours, and clear.

Sums are fixed-point integers, so they do not depend on the order in which they are added.
"""

from typing import NamedTuple

import numpy as np

from recsys.core.arrays import Array
from recsys.core.compiled import inline, kernel, lean_kernel
from recsys.core.ranking import key_score, key_tie, rank_key, select_top
from recsys.core.vectors import prefetch
from recsys.data.log import EventArrays
from recsys.sources.covisit.index_kernel import Index, unpack_entry

ONE = 1 << 24

CELL = np.dtype([("sum", np.int64), ("counted_in", np.uint32), ("popularity_rank", np.int32)])
"""What a pair needs of its target lies together, so it costs one trip to memory."""

_CACHED_CELLS = 1 << 17  # Up to here, fetching cells ahead costs more than it saves.


class Weighting(NamedTuple):
    """What a pair is worth."""

    is_flat: bool  # The pairs of one window are all worth the same.
    once_per_session: bool
    rival_types: int  # bits of the types that vie for a pair that counts once, or 0 if none do
    by_mark: Array  # by b's mark less a's step × 4, as a uint16: so by gap, direction and type
    by_length: Array
    time_decay: float  # halvings per microsecond between the two events
    age_decay: float  # halvings per microsecond before `newest`
    age_rise: float  # gain per microsecond after `oldest`
    oldest: int
    newest: int


class Selection(NamedTuple):
    """How sums become ranked weights."""

    keep: int
    sums_to_one: bool
    row_scale: Array  # per item, or empty for none
    column_scale: Array
    by_popularity: Array  # items, or empty if ties go to the first pair
    sharpness: float  # 0 for none


class RowBuffers(NamedTuple):
    """One thread's working memory. The sums are all zero between rows."""

    cells: Array  # a `CELL` per item
    touched: Array
    keys: Array


class MatrixRows(NamedTuple):
    """Sparse rows, one after another."""

    lengths: Array
    neighbour: Array
    weight: Array


@kernel
def top_rows(
    events: EventArrays,
    index: Index,
    first: int,
    stop: int,
    weighting: Weighting,
    selection: Selection,
    buffers: RowBuffers,
) -> MatrixRows:
    """The best neighbours of the items from `first` to `stop`."""
    rows = _room(index, first, stop, selection.keep, np.float32)
    best, size = np.empty(selection.keep, np.int64), 0
    for source in range(first, stop):
        count = _add_windows(events, index, source, weighting, buffers)
        rows.lengths[source - first] = _take_top(
            source, count, selection, buffers, best, rows, size
        )
        size += rows.lengths[source - first]
    return MatrixRows(rows.lengths, rows.neighbour[:size], rows.weight[:size])


@kernel
def sum_rows(
    events: EventArrays,
    index: Index,
    first: int,
    stop: int,
    weighting: Weighting,
    least: int,
    buffers: RowBuffers,
) -> MatrixRows:
    """Every fixed-point sum of at least `least`, in the order of each pair's first occurrence."""
    cells, touched, _ = buffers
    rows, size = _room(index, first, stop, len(cells), np.int64), 0
    for source in range(first, stop):
        for at in range(_add_windows(events, index, source, weighting, buffers)):
            cell = cells[touched[at]]
            if cell.sum >= least:
                rows.neighbour[size], rows.weight[size] = touched[at], cell.sum
                rows.lengths[source - first] += 1
                size += 1
            cell.sum = 0
    return MatrixRows(rows.lengths, rows.neighbour[:size].copy(), rows.weight[:size].copy())


@kernel
def merge_rows(
    parts: MatrixRows, first: int, stop: int, selection: Selection, buffers: RowBuffers
) -> MatrixRows:
    """`top_rows` from the joined `sum_rows` of consecutive parts of a log."""
    cells, touched, n_rows = buffers.cells, buffers.touched, stop - first
    ends, room = np.cumsum(parts.lengths), min(len(parts.neighbour), n_rows * selection.keep)
    rows = MatrixRows(
        np.zeros(n_rows, np.int32), np.empty(room, np.int32), np.empty(room, np.float32)
    )
    best, size = np.empty(selection.keep, np.int64), 0
    for row in range(n_rows):
        count = 0
        for piece in range(row, len(ends), n_rows):
            for at in range(ends[piece] - parts.lengths[piece], ends[piece]):
                count = _add(cells, touched, count, parts.neighbour[at], parts.weight[at], 0)
        rows.lengths[row] = _take_top(first + row, count, selection, buffers, best, rows, size)
        size += rows.lengths[row]
    return MatrixRows(rows.lengths, rows.neighbour[:size], rows.weight[:size])


@kernel
def _room(index: Index, first: int, stop: int, keep: int, dtype: type) -> MatrixRows:
    starts, entries, _ = index
    room = 0
    for source in range(first, stop):
        pairs = 0
        for at in range(starts[source], starts[source + 1]):
            _, low, high, _ = unpack_entry(entries[at])
            pairs += high - low - 1
            if pairs >= keep:
                break
        room += min(pairs, keep)
    return MatrixRows(
        np.zeros(stop - first, np.int32), np.empty(room, np.int32), np.empty(room, dtype)
    )


@lean_kernel
def _add_windows(
    events: EventArrays,
    index: Index,
    source: int,
    weighting: Weighting,
    buffers: RowBuffers,
) -> int:
    """Add up one item's pairs. Return how many neighbours they touch."""
    _, item, time, _ = events
    starts, entries, marks = index
    cells, touched, _ = buffers
    is_flat, once, _, by_mark, by_length, time_decay, age_decay, age_rise, oldest, newest = (
        weighting
    )
    count = visit = reached = 0
    cells[source].sum = 1  # Looks touched, so an item never becomes its own neighbour.
    for at in range(starts[source], starts[source + 1]):
        coming, coming_start, coming_end, _ = unpack_entry(entries[min(at + 8, len(entries) - 1)])
        prefetch(item, coming_start)
        prefetch(item, coming_end - 1)
        if len(cells) > _CACHED_CELLS:
            _, low, high, _ = unpack_entry(entries[min(at + 2, len(entries) - 1)])
            for other in range(low, high):
                prefetch(cells, item[np.uint64(other)])
        position, low, high, is_first = unpack_entry(entries[at])
        visit = at + 1 if is_first and once else visit
        worth = ONE * by_length[high - low - 1]
        if once:  # Where the session's last window overlaps this one, all is counted already.
            low, reached = low if is_first else max(low, reached), high
        if age_rise or age_decay:
            prefetch(time, coming)
            worth *= 1 + age_rise * (time[position] - oldest)
            worth *= np.exp2(age_decay * (time[position] - newest)) if age_decay else 1
        if is_flat:
            amount = _fixed(worth)
            for other in range(low, high):
                count = _add(cells, touched, count, item[np.uint64(other)], amount, visit)
            continue

        prefetch(marks, coming_start)
        prefetch(marks, coming_end - 1)
        here = marks[position] >> 2 << 2
        for other in range(low, high):
            weight = by_mark[np.uint16(marks[np.uint64(other)] - here)]
            if not weight:
                continue
            if time_decay:
                weight *= np.exp2(-time_decay * abs(time[other] - time[position]))
            amount = _fixed(worth * weight)
            count = _add(cells, touched, count, item[np.uint64(other)], amount, visit)
    cells[source].sum = 0
    return count


@inline
def _add(cells: Array, touched: Array, count: int, target: int, amount: int, visit: int) -> int:
    """Add to a target's sum, though only once in a `visit` above 0. Return the new count."""
    cell = cells[np.uint32(target)]
    touched[np.uint64(count)] = target
    count += int(cell.sum == 0)
    cell.sum += amount * ((cell.counted_in != visit) | (visit == 0))
    cell.counted_in = visit
    return count


@inline
def _fixed(weight: float) -> int:
    """However far a pair decays, it still counts for the smallest unit."""
    return max(1, int(weight + 0.5))


@lean_kernel
def _take_top(
    source: int,
    count: int,
    selection: Selection,
    buffers: RowBuffers,
    best: Array,
    rows: MatrixRows,
    size: int,
) -> int:
    """Append the best of the touched sums to `rows`, and clear the sums. Return how many."""
    cells, touched, keys = buffers
    _, sums_to_one, row_scale, column_scale, by_popularity, sharpness = selection
    scale = row_scale[source] / ONE if len(row_scale) else 1 / ONE
    if sums_to_one:
        total = 0
        for at in range(count):
            total += cells[np.uint32(touched[at])].sum
        scale = 1 / total
    for at in range(count):
        target = np.uint32(touched[at])
        cell = cells[target]
        weight = cell.sum * scale * (column_scale[target] if len(column_scale) else 1.0)
        keys[at] = rank_key(weight, cell.popularity_rank if len(by_popularity) else at)
        cell.sum = 0
    kept = select_top(keys, count, best)
    item_of_tie = by_popularity if len(by_popularity) else touched
    for at in range(kept):
        rows.neighbour[size + at] = item_of_tie[key_tie(best[at])]
        rows.weight[size + at] = key_score(best[at])
    if sharpness and kept:
        weights, top, mass = rows.weight[size : size + kept], float(rows.weight[size]), 0.0
        for at in range(kept):
            ratio = weights[at] / top
            weights[at] = ratio * ratio if sharpness == 2 else ratio**sharpness
            mass += weights[at]
        for at in range(kept):
            weights[at] /= mass
    return kept
