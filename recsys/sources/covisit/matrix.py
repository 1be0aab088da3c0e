"""Build a co-visitation matrix."""

import threading
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import pairwise

import numpy as np

from recsys.core.arrays import Floats, Ints, offsets_of
from recsys.core.memory import measured, require_memory
from recsys.core.progress import Progress, silent
from recsys.core.threads import in_threads, thread_count
from recsys.data.log import EventLog
from recsys.data.stats import events_of, shares_of, stats_of
from recsys.data.ties import in_tie_order
from recsys.sources.controls import DEFAULT_CHUNK_SIZE, TypeWeights
from recsys.sources.covisit import plan
from recsys.sources.covisit.index_kernel import (
    Index,
    Reach,
    count_sources,
    mark_first_types,
    write_entries,
)
from recsys.sources.covisit.kernel import (
    ONE,
    MatrixRows,
    RowBuffers,
    Selection,
    Weighting,
    sum_rows,
    top_rows,
)
from recsys.sources.covisit.settings import Matrix
from recsys.sources.neighbours import NeighbourMatrix

_ALL_PAIRS_CHUNK_SIZE = 5000


def build_matrix(
    log: EventLog,
    matrix: Matrix,
    type_weights: TypeWeights = TypeWeights(),
    chunk_size: int = DEFAULT_CHUNK_SIZE,
    progress: Progress = silent,
) -> NeighbourMatrix:
    """Each item's best neighbours. Neither chunk size nor the number of threads changes them."""
    with measured() as cost:
        stats = stats_of(log) if plan.needs_stats(matrix) else None
        selection = plan.selection_of(matrix, stats)
        weighting = plan.weighting_of(matrix, type_weights, log.time_range)
        reach = plan.reach_of(matrix)
        room = min(log.n_items * selection.keep, len(log) * min(len(log), reach.most_events))
        working_bytes = 10 * len(log) + 8 * room + 40 * log.n_items * thread_count()
        require_memory(working_bytes, "This matrix", "Keep fewer neighbours, or sample sessions.")
        log = ready_to_pair(log, matrix)
        events, index = events_of(log), index_items(log, reach, weighting, progress)

        def work(first: int, stop: int, buffers: RowBuffers) -> MatrixRows:
            return top_rows(events, index, first, stop, weighting, selection, buffers)

        steps = _steps(log, index, chunk_size)
        starts, neighbour, weight = join_rows(_each(work, steps, progress, selection), room)
    return NeighbourMatrix(starts, neighbour, weight, len(steps), working_bytes, cost)


def all_pairs(
    log: EventLog, matrix: Matrix, least: int = 0, progress: Progress = silent
) -> Iterator[tuple[Ints, Ints, Floats]]:
    """Item, neighbour and plain sum of every pair that sums to at least `least`, in parts."""
    log = ready_to_pair(log, matrix)
    weighting = plan.weighting_of(matrix, TypeWeights(), log.time_range)
    events, index = events_of(log), index_items(log, plan.reach_of(matrix), weighting, progress)

    def work(first: int, stop: int, buffers: RowBuffers) -> MatrixRows:
        return sum_rows(events, index, first, stop, weighting, least * ONE, buffers)

    first = 0
    for rows in _each(work, _steps(log, index, _ALL_PAIRS_CHUNK_SIZE), progress):
        items = np.arange(first, first := first + len(rows.lengths))
        yield np.repeat(items, rows.lengths), rows.neighbour, rows.weight / ONE


def ready_to_pair(log: EventLog, matrix: Matrix) -> EventLog:
    """The log itself, unless more events share a time than a session may keep: a hash picks then.

    Nothing else in a matrix depends on the order of such events, so a log is seldom copied.
    """
    reach = plan.reach_of(matrix)
    if matrix.follows_rows:
        return log
    ends = log.offsets[1:][log.lengths > reach.most_events]
    is_parted = log.time[ends - reach.most_events - 1] == log.time[ends - reach.last_events]
    return in_tie_order(log) if is_parted.any() else log


def index_items(
    log: EventLog, reach: Reach, weighting: Weighting, progress: Progress = silent
) -> Index:
    """A counting sort by item, with each thread taking its own share of the sessions."""
    shares, stage = shares_of(log), "Indexing events"
    count = partial(count_sources, reach=reach, n_items=log.n_items)
    counts = np.array(list(in_threads(count, shares, stage, progress)))
    starts = offsets_of(counts.sum(axis=0))
    cursors = starts[:-1] + np.cumsum(counts, axis=0) - counts
    marks = np.empty(0 if weighting.is_flat else len(log), np.uint16)
    index = Index(starts, np.empty(starts[-1], np.int64), marks)

    def write(at: int) -> None:
        write_entries(shares[at], reach, cursors[at], index)
        if weighting.rival_types:
            mark_first_types(shares[at], reach, weighting.rival_types, log.n_items, marks)

    list(in_threads(write, range(len(shares)), stage, progress))
    return index


def join_rows(parts: Iterable[MatrixRows], room: int) -> tuple[Ints, Ints, Floats]:
    """Copy each part as it arrives, so that the matrix is never held twice."""
    neighbour, weight = np.empty(room, np.int32), np.empty(room, np.float32)
    lengths, size = [], 0
    for part in parts:
        places = slice(size, size + len(part.neighbour))
        neighbour[places], weight[places] = part.neighbour, part.weight
        lengths.append(part.lengths)
        size = places.stop
    for array in (neighbour, weight):
        array.resize(size, refcheck=False)
    return offsets_of(np.concatenate(lengths)), neighbour, weight


def _steps(log: EventLog, index: Index, chunk_size: int) -> list[tuple[int, int]]:
    """Ranges of items that each cover about `chunk_size` sessions' events."""
    count = -(-log.n_sessions // chunk_size)
    borders = np.searchsorted(index.starts, np.arange(1, count) * len(index.entries) / count)
    return list(pairwise(np.unique([0, *borders, log.n_items]).tolist()))


def _each(
    work: Callable[[int, int, RowBuffers], MatrixRows],
    steps: list[tuple[int, int]],
    progress: Progress,
    selection: Selection | None = None,
) -> Iterator[MatrixRows]:
    local = threading.local()

    def run(step: tuple[int, int]) -> MatrixRows:
        if not hasattr(local, "buffers"):
            local.buffers = plan.new_row_buffers(steps[-1][1], selection)
        return work(*step, local.buffers)

    return in_threads(run, steps, "Counting pairs", progress)
