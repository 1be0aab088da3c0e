"""What a matrix starts from: its events by item, and their marks."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np

from recsys.core.arrays import Array, offsets_of
from recsys.core.memory import release_memory, require_memory
from recsys.core.progress import Progress, Step, silent
from recsys.core.threads import mapped_ahead
from recsys.data.log import EventArrays, EventLog
from recsys.data.stats import shares_of
from recsys.data.ties import in_tie_order
from recsys.sources.controls import LONGEST_SESSION
from recsys.sources.covisit.index_kernel import (
    Index,
    Reach,
    count_entries,
    mark_first_types,
    write_entries,
    write_marks,
)

BYTES_PER_EVENT = 10
_LARGE_LOG = 50_000_000
_EVENTS_AT_ONCE = 8_000_000  # in each thread, between chances to stop

_shared: ContextVar[dict[tuple[EventLog, Reach], Index]] = ContextVar("shared indexes")


def ready_to_pair(log: EventLog, reach: Reach, follows_rows: bool) -> EventLog:
    """The log itself, unless more events share a time than a session may keep: a hash picks then.

    Nothing else in a matrix depends on the order of such events, so a log is seldom copied.
    """
    if follows_rows:
        return log
    ends = log.memo.get("overlong ends", lambda: log.offsets[1:][log.lengths > LONGEST_SESSION])
    is_parted = log.time[ends - LONGEST_SESSION - 1] == log.time[ends - reach.last_events]
    return log.memo.get("in tie order", lambda: in_tie_order(log)) if is_parted.any() else log


def index_of(log: EventLog, reach: Reach, progress: Progress = silent) -> Index:
    """A counting sort by item, with each thread taking its own share of the sessions."""
    kept = _shared.get({})
    if (log, reach) in kept:
        return kept[log, reach]
    kept.clear()
    if len(log) > _LARGE_LOG:
        release_memory()
    counts = np.zeros((len(shares_of(log)), log.n_items), np.int32)
    _in_shares(log, lambda at, events: count_entries(events, reach, counts[at]), progress)
    require_memory(BYTES_PER_EVENT * int(counts.sum()), "This matrix", "Sample sessions.")
    starts, cursors = offsets_of(counts.sum(axis=0)), np.zeros((*counts.shape, 2), np.int64)
    cursors[:, :, 0], entries = starts[:-1] + counts.cumsum(0) - counts, np.empty(starts[-1], int)
    _in_shares(log, lambda at, events: write_entries(events, reach, cursors[at], entries), progress)
    return kept.setdefault((log, reach), Index(starts, entries))


@contextmanager
def shared_indexes() -> Iterator[None]:
    """Within it, a matrix takes over the index of the one before, if they reach as far."""
    with _shared.set({}):
        yield


def marks_of(log: EventLog, rival_types: int, progress: Progress = silent) -> Array:
    """Each event's step and type."""

    def write(_: int, events: EventArrays) -> None:
        write_marks(events, marks)
        if rival_types:
            mark_first_types(events, rival_types, log.n_items, marks)

    marks = np.empty(len(log), np.uint16)
    _in_shares(log, write, progress)
    return marks


def _in_shares(log: EventLog, work: Callable[[int, EventArrays], None], progress: Progress) -> None:
    """Each thread goes through its share from start to end, a piece at a time."""
    shares = shares_of(log)
    count = -(-len(log) // (_EVENTS_AT_ONCE * len(shares)))

    def take(task: tuple[int, int]) -> None:
        at, piece = task
        offsets = shares[at].offsets
        first, last = ((len(offsets) - 1) * border // count for border in (piece, piece + 1))
        work(at, shares[at]._replace(offsets=offsets[first : last + 1]))

    for piece in range(count):
        progress(Step("Indexing events", piece, count))
        list(mapped_ahead(take, [(at, piece) for at in range(len(shares))]))
