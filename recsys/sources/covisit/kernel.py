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
from recsys.sources.controls import LONGEST_SESSION
from recsys.sources.covisit.index_kernel import FOREVER, Index, Reach, in_time, unpack_entry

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


class Pairing(NamedTuple):
    """All that decides the sums."""

    events: EventArrays
    marks: Array  # uint16 per event: its step × 4 + its type; or empty if neither matters
    reach: Reach  # its time window, unless the entries have that already
    max_gap: int
    weighting: Weighting


class Selection(NamedTuple):
    """How sums become ranked weights."""

    keep: int
    sums_to_one: bool
    row_scale: Array  # per item, or empty for none
    column_scale: Array
    by_popularity: Array  # items, or empty if ties go to the first pair
    popularity_rank: Array  # per item, or likewise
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
    pairing: Pairing, items: Array, index: Index, selection: Selection, buffers: RowBuffers
) -> MatrixRows:
    """The best neighbours of some items, for each of which the index has a row."""
    rows = _room(index, selection.keep, np.float32)
    best, size = np.empty(selection.keep, np.int64), 0
    for row, source in enumerate(items):
        count = _add_windows(pairing, index, row, source, buffers)
        rows.lengths[row] = _take_top(source, count, selection, buffers, best, rows, size)
        size += rows.lengths[row]
    return MatrixRows(rows.lengths, rows.neighbour[:size], rows.weight[:size])


@kernel
def sum_rows(
    pairing: Pairing, items: Array, index: Index, least: int, buffers: RowBuffers
) -> MatrixRows:
    """Every fixed-point sum of at least `least`, in the order of each pair's first occurrence."""
    cells, touched, _ = buffers
    rows, size = _room(index, len(cells), np.int64), 0
    for row, source in enumerate(items):
        for at in range(_add_windows(pairing, index, row, source, buffers)):
            cell = cells[touched[at]]
            if cell.sum >= least:
                rows.neighbour[size], rows.weight[size] = touched[at], cell.sum
                rows.lengths[row] += 1
                size += 1
            cell.sum = cell.counted_in = 0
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
def _room(index: Index, keep: int, dtype: type) -> MatrixRows:
    starts, entries = index
    room = 0
    for row in range(len(starts) - 1):
        pairs = 0
        for at in range(starts[row], starts[row + 1]):
            _, start, end = unpack_entry(entries[at])
            pairs += end - start - 1
            if pairs >= keep:
                break
        room += min(pairs, keep)
    lengths = np.zeros(len(starts) - 1, np.int32)
    return MatrixRows(lengths, np.empty(room, np.int32), np.empty(room, dtype))


@lean_kernel
def _add_windows(pairing: Pairing, index: Index, row: int, source: int, buffers: RowBuffers) -> int:
    """Add up one item's pairs. Return how many neighbours they touch."""
    (_, item, time, _), marks, reach, max_gap, weighting = pairing
    starts, entries = index
    cells, touched, _ = buffers
    is_flat, once, _, by_mark, by_length, time_decay, age_decay, age_rise, oldest, newest = (
        weighting
    )
    count = visit = reached = 0
    last, is_timed = len(entries) - 1, min(reach.before, reach.after) < FOREVER
    near = min(max_gap, 8) if is_timed else max_gap  # as far as a window is likely to go
    cells[source].sum = 1  # Looks touched, so an item never becomes its own neighbour.
    for at in range(starts[row], starts[row + 1]):
        coming, low, high = _around(entries[np.uint64(min(at + 8, last))], near)
        prefetch(item, low)
        prefetch(item, high - 1)
        if len(marks):
            prefetch(marks, low)
            prefetch(marks, high - 1)
        if is_timed:
            prefetch(time, low)
            prefetch(time, high - 1)
        if is_timed or age_rise or age_decay:
            prefetch(time, coming)
        if len(cells) > _CACHED_CELLS:
            _, low, high = _around(entries[np.uint64(min(at + 2, last))], near)
            for other in range(low, high):
                prefetch(cells, item[np.uint64(other)])

        position, low, high = _within_steps(entries[np.uint64(at)], marks, max_gap)
        if is_timed:
            low, high = in_time(time, reach, position, (low, high), position, position)
        worth = ONE * by_length[np.uint64(high - low - 1)]
        if once:  # Where the session's last window overlaps this one, all is counted already.
            visit += entries[np.uint64(at)] & 1
            low, reached = max(low, reached), high
        if age_rise or age_decay:
            worth *= 1 + age_rise * (time[position] - oldest)
            worth *= np.exp2(age_decay * (time[position] - newest)) if age_decay else 1
        if is_flat:
            amount = _fixed(worth)
            for other in range(low, high):
                count = _add(cells, touched, count, item[np.uint64(other)], amount, visit)
            continue

        here = marks[np.uint64(position)] >> 2 << 2
        for other in range(low, high):
            weight = by_mark[np.uint16(marks[np.uint64(other)] - here)]
            if not weight:
                continue
            if time_decay:
                weight *= np.exp2(-time_decay * abs(time[other] - time[position]))
            amount = _fixed(worth * weight)
            count = _add(cells, touched, count, item[np.uint64(other)], amount, visit)
    cells[source].sum = cells[source].counted_in = 0
    return count


@inline
def _around(entry: int, most: int) -> tuple[int, int, int]:
    """An entry's position and window, with at most so many events on either side."""
    position, start, end = unpack_entry(entry)
    return position, max(start, position - most), min(end, position + most + 1)


@inline
def _within_steps(entry: int, marks: Array, max_gap: int) -> tuple[int, int, int]:
    """The same for steps. They hold as many events, or more where events share a time."""
    position, low, high = _around(entry, max_gap)
    if max_gap < LONGEST_SESSION:
        _, start, end = unpack_entry(entry)
        while low > start and _steps(marks, low - 1, position) <= max_gap:
            low -= 1
        while high < end and _steps(marks, position, high) <= max_gap:
            high += 1
    return position, low, high


@inline
def _steps(marks: Array, earlier: int, later: int) -> int:
    return int((marks[np.uint64(later)] >> 2) - (marks[np.uint64(earlier)] >> 2) & 0x3FFF)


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
    _, sums_to_one, row_scale, column_scale, by_popularity, _, sharpness = selection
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
        cell.sum = cell.counted_in = 0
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
