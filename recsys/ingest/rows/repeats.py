"""Find the events that overlapping files give twice."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recsys.core.arrays import Array, Flags, Ints, last_flagged
from recsys.data.cells import flags
from recsys.data.ids import coded
from recsys.data.log import EventLog
from recsys.data.types import MICROSECONDS, ORDER
from recsys.ingest.receipt import RETURNS, RowCounts

REPEATED = "already given by another file"
_MOSTLY = 0.8
_GRAINS = {1000, MICROSECONDS, 60 * MICROSECONDS}


def repeated(log: EventLog, files: Callable[[Ints], Ints], counts: Sequence[RowCounts]) -> Ints:
    """The events that an earlier file gave too, or that another file calls void.

    `files` gives the numbers of some events' files, and `counts` has an entry for each.
    """
    grain = _grain(counts)
    copies = _copies(log, log.time if grain == 1 else log.time // grain, files)
    has_void = any(each.void for each in counts)
    return np.union1d(copies, _void(log, files, counts, grain)) if has_void else copies


def returns_once(counts: Sequence[RowCounts]) -> pa.Table:
    """The files' returns. Each counts as often as the file that has it most often."""
    returns = pa.concat_tables([RETURNS.empty_table(), *(t for c in counts for t in c.returns)])
    if len(counts) < 2 or not len(returns):
        return returns
    file = np.repeat(range(len(counts)), [sum(map(len, each.returns)) for each in counts])
    keys = [coded(returns[role].combine_chunks())[1] for role in ("user", "order", "item")]
    keys.append(np.asarray(returns["time"]) // _grain(counts))
    copy = _number_among_equals(*keys, file)
    return returns.filter(_number_among_equals(*keys, copy, by=file) == 0)


def _grain(counts: Sequence[RowCounts]) -> int:
    """A spreadsheet may have dropped the seconds from one file's times."""
    grains = [math.gcd(each.time_grain, 60 * MICROSECONDS) for each in counts if each.time_grain]
    return max(set(grains) & _GRAINS, default=1)


def _void(
    log: EventLog, files: Callable[[Ints], Ints], counts: Sequence[RowCounts], grain: int
) -> Ints:
    """A later export gives an order again once it is cancelled."""
    void_in = defaultdict(set)
    for file, each in enumerate(counts):
        for session, item, time in each.void:
            void_in[session, item, time // grain].add(file)
    is_named = pc.is_in(log.session_ids, pa.array([key[0] for key in void_in], pa.string()))
    events = np.flatnonzero(np.repeat(flags(is_named), log.lengths) & (log.type == ORDER))
    sessions = log.session_ids.take(np.searchsorted(log.offsets, events, "right") - 1).to_pylist()
    items, times = log.item_ids.take(log.item[events]).to_pylist(), log.time[events] * log.has_time
    keys = zip(sessions, items, (times // grain).tolist(), strict=True)
    pairs = zip(keys, files(events).tolist(), strict=True)
    return events[[key in void_in and file not in void_in[key] for key, file in pairs]]


def _copies(log: EventLog, time: Ints, files: Callable[[Ints], Ints]) -> Ints:
    """Those of the same session, item, time and type as an earlier file's.

    Equal rows within one file are separate events, so each counts as often as the file that has it
    most often.
    """
    goes_on = np.zeros(len(log) + 1, np.bool_)
    goes_on[1:-1] = time[1:] == time[:-1] if log.has_time else True
    goes_on[log.offsets] = False
    events = np.flatnonzero(goes_on[:-1] | goes_on[1:])  # Only these have company.
    if not len(events):
        return events
    moment, file = np.cumsum(~goes_on[events]), files(events)
    is_mixed = np.isin(moment, moment[1:][goes_on[events[1:]] & (file[1:] != file[:-1])])
    events, moment, file = events[is_mixed], moment[is_mixed], file[is_mixed]
    what = log.item[events].astype(np.int64) << 2 | log.type[events]
    copy = _number_among_equals(moment, what, file)
    is_repeat = _number_among_equals(moment, what, copy, by=file) > 0
    if not log.has_time:  # An item may simply recur, unless the files' sessions mostly agree.
        possible = _number_among_equals(moment, _number_among_equals(moment, file)) > 0
        is_repeat &= is_repeat.sum() >= _MOSTLY * possible.sum()
    return events[is_repeat]


def without(log: EventLog, events: Ints) -> EventLog:
    kept: Flags = np.ones(len(log), np.bool_)
    kept[events] = False
    return log.keep_events(kept) if len(events) else log


def _number_among_equals(*keys: Array, by: Array | None = None) -> Ints:
    """0 for the first row of those with the same keys, 1 for the second, and so on.

    >>> _number_among_equals(np.array([7, 8, 7, 7]))
    array([0, 0, 1, 2])
    """
    order = np.lexsort([*([] if by is None else [by]), *keys[::-1]])
    place, is_first = np.arange(len(order)), np.zeros(len(order), np.bool_)
    for key in keys:
        is_first[1:] |= key[order[1:]] != key[order[:-1]]
    numbers = np.empty_like(place)
    numbers[order] = place - last_flagged(is_first)
    return numbers
