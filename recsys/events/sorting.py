"""The kernel that puts events in order."""

import numpy as np

from recsys.arrays import Ints
from recsys.compiled import kernel

_SHORT = 48  # Up to here, insertion beats a merge sort and its allocations.


@kernel
def sort_rows(session: Ints, time: Ints, offsets: Ints, rows: Ints, times: Ints) -> None:
    """Fill `rows` with the stable order by session and time, and `times` with their times."""
    free = offsets[:-1].copy()
    for row in range(len(session)):
        place = free[session[row]]
        free[session[row]] += 1
        rows[place], times[place] = row, time[row]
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
