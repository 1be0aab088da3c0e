"""Find the events that overlapping files give twice."""

from collections.abc import Callable

import numpy as np

from recsys.core.arrays import Array, Flags, Ints
from recsys.data.log import EventLog

REPEATED = "already given by another file"
_MOSTLY = 0.8


def repeated(log: EventLog, files: Callable[[Ints], Ints]) -> Ints:
    """The events that an earlier file gave too: the same session, item, time and type.

    `files` gives the numbers of some events' files. Equal rows within one file are separate
    events, so each counts as often as the file that has it most often.
    """
    goes_on = np.zeros(len(log) + 1, np.bool_)
    goes_on[1:-1] = log.time[1:] == log.time[:-1] if log.has_time else True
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
    numbers[order] = place - np.maximum.accumulate(place * is_first)
    return numbers
