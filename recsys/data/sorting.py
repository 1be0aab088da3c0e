"""Put events in order of session and time, in place, with four spare bytes for each."""

import numpy as np

from recsys.core.arrays import Array, Ints
from recsys.core.compiled import kernel
from recsys.core.threads import mapped_ahead

_BLOCK = 1 << 20
_SESSIONS = 1 << 16
_SHORT = 48  # Up to here, insertion beats a merge sort and its allocations.


def sort_events(session: Ints, time: Ints, offsets: Ints, *others: Ints) -> Ints:
    """Sort stably, and give the row that each event came from. `session` is used up as scratch."""
    rows = np.empty(len(session), np.int32)
    _group_rows(session, offsets, rows)
    for half in time.view(np.int32).reshape(-1, 2).T:  # A whole time would not fit the scratch.
        _reorder(half, rows, session)
    parts = (offsets[first : first + _SESSIONS + 1] for first in range(0, len(offsets), _SESSIONS))
    list(mapped_ahead(lambda part: _sort_each_session(part, time, rows), parts))
    for column in others:
        _reorder(column, rows, session)
    return rows


def _reorder(column: Array, rows: Ints, scratch: Ints) -> None:
    def gather(start: int) -> None:
        scratch[start : start + _BLOCK] = column[rows[start : start + _BLOCK]]

    list(mapped_ahead(gather, range(0, len(rows), _BLOCK)))
    column[:] = scratch


@kernel
def _group_rows(session: Ints, offsets: Ints, rows: Ints) -> None:
    free = offsets[:-1].copy()
    for row in range(len(session)):
        rows[free[session[row]]] = row
        free[session[row]] += 1


@kernel
def _sort_each_session(offsets: Ints, times: Ints, rows: Ints) -> None:
    for s in range(len(offsets) - 1):
        start, stop = offsets[s], offsets[s + 1]
        if stop - start > _SHORT:
            order = np.argsort(times[start:stop], kind="mergesort")
            old_rows, old_times = rows[start:stop].copy(), times[start:stop].copy()
            for i in range(stop - start):
                rows[start + i], times[start + i] = old_rows[order[i]], old_times[order[i]]
            continue
        for i in range(start + 1, stop):
            row, moment, place = rows[i], times[i], i
            while place > start and times[place - 1] > moment:
                rows[place], times[place] = rows[place - 1], times[place - 1]
                place -= 1
            rows[place], times[place] = row, moment
