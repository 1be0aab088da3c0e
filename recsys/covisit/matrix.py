"""Build a co-visitation matrix."""

import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from recsys.arrays import Floats, Ints, offsets_of
from recsys.compiled import in_threads, thread_count
from recsys.covisit import plan
from recsys.covisit.census import census_of, events_of
from recsys.covisit.index_kernel import Reach, count_sources, write_entries
from recsys.covisit.kernel import ONE, Rows, Scratch, sum_rows, top_rows
from recsys.covisit.settings import DEFAULT_CHUNK_SIZE, Matrix, TypeWeights
from recsys.events.log import EventLog
from recsys.memory import Cost, measured, require_memory
from recsys.progress import Progress, silent

_ALL_PAIRS_CHUNK_SIZE = 5000


@dataclass(frozen=True, eq=False)
class NeighbourMatrix:
    """Item `a`'s neighbours are `neighbour[starts[a]:starts[a + 1]]`, best first."""

    starts: Ints
    neighbour: Ints
    weight: Floats
    steps: int = 0
    working_bytes: int = 0
    cost: Cost = field(default_factory=Cost)

    @classmethod
    def empty(cls, n_items: int) -> "NeighbourMatrix":
        return cls(np.zeros(n_items + 1, np.int64), np.empty(0, np.int32), np.empty(0, np.float32))

    @property
    def nbytes(self) -> int:
        return self.starts.nbytes + self.neighbour.nbytes + self.weight.nbytes

    def row(self, item: int) -> tuple[Ints, Floats]:
        places = slice(self.starts[item], self.starts[item + 1])
        return self.neighbour[places], self.weight[places]


@dataclass(frozen=True)
class ItemIndex:
    """Item `a`'s entries are `entries[starts[a]:starts[a + 1]]`, in the order of the log."""

    starts: Ints
    entries: Ints
    n_sessions: int

    def steps(self, chunk_size: int) -> list[tuple[int, int]]:
        """Ranges of items that each cover about `chunk_size` sessions' events."""
        count = -(-self.n_sessions // chunk_size)
        borders = np.searchsorted(self.starts, np.arange(1, count) * len(self.entries) / count)
        return list(pairwise(np.unique([0, *borders, len(self.starts) - 1]).tolist()))

    def each_step(
        self, work: Callable[[int, int, Scratch], Rows], chunk_size: int, progress: Progress
    ) -> Iterator[Rows]:
        local = threading.local()

        def run(step: tuple[int, int]) -> Rows:
            if not hasattr(local, "scratch"):
                local.scratch = plan.new_scratch(len(self.starts) - 1)
            return work(*step, local.scratch)

        return in_threads(run, self.steps(chunk_size), "Counting pairs", progress)


def build_matrix(
    log: EventLog,
    matrix: Matrix,
    type_weights: TypeWeights = TypeWeights(),
    chunk_size: int = DEFAULT_CHUNK_SIZE,
    progress: Progress = silent,
) -> NeighbourMatrix:
    """Each item's best neighbours. Neither chunk size nor the number of threads changes them."""
    with measured() as cost:
        census = census_of(log) if plan.needs_census(matrix) else None
        selection = plan.selection_of(matrix, census)
        weighting = plan.weighting_of(matrix, type_weights, log.time_range)
        reach = plan.reach_of(matrix)
        room = min(log.n_items * selection.keep, len(log) * reach.last_events)
        working_bytes = 8 * (len(log) + room) + 40 * log.n_items * thread_count()
        require_memory(working_bytes, "This matrix", "Keep fewer neighbours, or sample sessions.")
        events, index = events_of(log), index_items(log, reach, progress)

        def work(first: int, stop: int, scratch: Scratch) -> Rows:
            return top_rows(
                events, index.starts, index.entries, first, stop, weighting, selection, scratch
            )

        starts, neighbour, weight = join_rows(index.each_step(work, chunk_size, progress), room)
    steps = len(index.steps(chunk_size))
    return NeighbourMatrix(starts, neighbour, weight, steps, working_bytes, cost)


def all_pairs(
    log: EventLog, matrix: Matrix, least: int = 0, progress: Progress = silent
) -> Iterator[tuple[Ints, Ints, Floats]]:
    """Item, neighbour and plain sum of every pair that sums to at least `least`, in parts."""
    weighting = plan.weighting_of(matrix, TypeWeights(), log.time_range)
    events, index = events_of(log), index_items(log, plan.reach_of(matrix), progress)

    def work(first: int, stop: int, scratch: Scratch) -> Rows:
        return sum_rows(
            events, index.starts, index.entries, first, stop, weighting, least * ONE, scratch
        )

    first = 0
    for rows in index.each_step(work, _ALL_PAIRS_CHUNK_SIZE, progress):
        items = np.arange(first, first := first + len(rows.lengths))
        yield np.repeat(items, rows.lengths), rows.neighbour, rows.weight / ONE


def index_items(log: EventLog, reach: Reach, progress: Progress = silent) -> ItemIndex:
    """A counting sort by item, with each thread taking its own share of the sessions."""
    events = events_of(log)
    borders = np.linspace(0, log.n_sessions, thread_count() + 1).astype(int)
    shares = [events._replace(offsets=log.offsets[a : b + 1]) for a, b in pairwise(borders)]
    stage = "Indexing events"
    counts = np.array(
        list(
            in_threads(
                lambda share: count_sources(share, reach, log.n_items), shares, stage, progress
            )
        )
    )
    starts = offsets_of(counts.sum(axis=0))
    cursors = starts[:-1] + np.cumsum(counts, axis=0) - counts
    entries = np.empty(starts[-1], np.int64)

    def write(at: int) -> None:
        write_entries(shares[at], reach, cursors[at], entries)

    list(in_threads(write, range(len(shares)), stage, progress))
    return ItemIndex(starts, entries, log.n_sessions)


def join_rows(parts: Iterable[Rows], room: int) -> tuple[Ints, Ints, Floats]:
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
