"""Build a co-visitation matrix, or some of its rows."""

import threading
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import partial

import numpy as np

from recsys.core.arrays import Floats, Ints
from recsys.core.memory import measured, require_memory
from recsys.core.progress import Progress, silent
from recsys.core.threads import in_threads, thread_count, worthwhile
from recsys.data.log import EventLog
from recsys.data.stats import events_of, stats_of
from recsys.sources.controls import DEFAULT_CHUNK_SIZE, LONGEST_SESSION, TypeWeights
from recsys.sources.covisit import plan
from recsys.sources.covisit.index import BYTES_PER_EVENT, index_of, marks_of, ready_to_pair
from recsys.sources.covisit.index_kernel import Index, Reach, entries_within
from recsys.sources.covisit.kernel import (
    ONE,
    MatrixRows,
    Pairing,
    RowBuffers,
    Selection,
    sum_rows,
    top_rows,
)
from recsys.sources.covisit.settings import Matrix
from recsys.sources.neighbours import NeighbourMatrix

_ALL_PAIRS_CHUNK_SIZE = 5000
_EVENTS_PER_INDEX = 150_000_000  # A longer log's items take turns, to save memory.


class PairCounter:
    """Adds up the pairs of some items of a log, under a matrix's settings.

    For a range of `items`, it is quickest to index their events with their windows. Without one,
    an index of all events serves any settings, and a window is found when its row is asked for.
    """

    def __init__(
        self,
        log: EventLog,
        matrix: Matrix,
        items: tuple[int, int] | None,
        type_weights: TypeWeights = TypeWeights(),
        progress: Progress = silent,
        time_range: tuple[int, int] | None = None,  # of the whole log, if this is a part of one
    ) -> None:
        reach, max_gap = plan.reach_of(matrix), matrix.max_gap or LONGEST_SESSION
        weighting = plan.weighting_of(matrix, type_weights, time_range or log.time_range)
        self._log = log = ready_to_pair(log, reach, matrix.follows_rows)

        def made[Value](make: Callable[..., Value], setting: Hashable) -> Value:
            build = partial(make, log, setting, progress)
            return build() if items else log.memo.get((make, setting), build)

        indexed, pending = (
            (reach._replace(source_items=items), Reach()) if items else (Reach(), reach)
        )
        self._index, marks = made(index_of, indexed), np.empty(0, np.uint16)
        if matrix.max_gap or not weighting.is_flat:
            marks = made(marks_of, weighting.rival_types)
        self._pairing = Pairing(events_of(log), marks, pending, max_gap, weighting)

    def best(self, items: Ints, selection: Selection, buffers: RowBuffers) -> MatrixRows:
        return top_rows(self._pairing, items, self._entries(items), selection, buffers)

    def sums(self, items: Ints, least: int, buffers: RowBuffers) -> MatrixRows:
        return sum_rows(self._pairing, items, self._entries(items), least * ONE, buffers)

    def steps(self, items: Ints, chunk_size: int) -> list[Ints]:
        """The items in groups that each have about `chunk_size` sessions' events."""
        starts = self._index.starts
        ends = np.cumsum(starts[items + 1] - starts[items])
        sessions = self._log.n_sessions * int(ends[-1]) // max(1, int(starts[-1]))
        count = chunk_count(sessions, chunk_size)
        borders = np.searchsorted(ends, np.arange(1, count) * ends[-1] / count, "right")
        return [step for step in np.split(items, borders) if len(step)]

    def _entries(self, items: Ints) -> Index:
        reach, (starts, entries) = self._pairing.reach, self._index
        if reach == Reach() and items[-1] - items[0] == len(items) - 1:
            return Index(starts[items[0] : items[-1] + 2], entries)
        return entries_within(self._index, items, self._log.time, reach)


def build_matrix(
    log: EventLog,
    matrix: Matrix,
    type_weights: TypeWeights = TypeWeights(),
    chunk_size: int = DEFAULT_CHUNK_SIZE,
    progress: Progress = silent,
    items: Ints | None = None,
) -> NeighbourMatrix:
    """Each item's best neighbours. Neither chunk size nor the number of threads changes them.

    Given some `items`, in ascending order, it leaves the rows of all others empty.
    """
    wanted = np.arange(log.n_items) if items is None else items
    n_steps: list[int] = []

    def parts() -> Iterator[MatrixRows]:
        for turn in np.array_split(wanted, turns):
            span = (int(turn[0]), int(turn[-1]) + 1) if items is None else None
            counter = PairCounter(log, matrix, span, type_weights, progress)
            steps = counter.steps(turn, chunk_size)
            n_steps.append(len(steps))
            yield from _each(counter.best, selection, steps, log.n_items, progress)
            del counter  # Its index makes room for the next one.

    turns = min(log.n_items, -(-len(log) // _EVENTS_PER_INDEX)) if items is None else 1
    with measured() as cost:
        selection = plan.selection_of(matrix, stats_of(log) if plan.needs_stats(matrix) else None)
        most_pairs = len(log) * min(len(log), plan.reach_of(matrix).most_events)
        room = min(len(wanted) * selection.keep, most_pairs)
        own_bytes = 8 * room + 40 * log.n_items * thread_count()
        require_memory(own_bytes, "This matrix", "Keep fewer neighbours, or sample sessions.")
        starts = np.zeros(log.n_items + 1, np.int64)
        starts[wanted + 1], neighbour, weight = join_rows(parts(), room)
    working_bytes = BYTES_PER_EVENT * len(log) // turns + own_bytes
    return NeighbourMatrix(starts.cumsum(), neighbour, weight, sum(n_steps), working_bytes, cost)


def chunk_count(sessions: int, chunk_size: int) -> int:
    return -(-sessions // worthwhile(chunk_size, sessions))


def all_pairs(
    log: EventLog, matrix: Matrix, least: int = 0, progress: Progress = silent
) -> Iterator[tuple[Ints, Ints, Floats]]:
    """Item, neighbour and plain sum of every pair that sums to at least `least`, in parts."""
    counter = PairCounter(log, matrix, (0, log.n_items), progress=progress)
    steps = counter.steps(np.arange(log.n_items), _ALL_PAIRS_CHUNK_SIZE)
    parts = _each(counter.sums, least, steps, log.n_items, progress)
    for items, rows in zip(steps, parts, strict=True):
        yield np.repeat(items, rows.lengths), rows.neighbour, rows.weight / ONE


def join_rows(parts: Iterable[MatrixRows], room: int) -> MatrixRows:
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
    return MatrixRows(np.concatenate(lengths), neighbour, weight)


def _each[Cut: (Selection, int)](
    work: Callable[[Ints, Cut, RowBuffers], MatrixRows],
    cut: Cut,
    steps: list[Ints],
    n_items: int,
    progress: Progress,
) -> Iterator[MatrixRows]:
    local = threading.local()

    def run(items: Ints) -> MatrixRows:
        if not hasattr(local, "buffers"):
            local.buffers = plan.new_row_buffers(n_items, None if isinstance(cut, int) else cut)
        return work(items, cut, local.buffers)

    return in_threads(run, steps, "Counting pairs", progress)
