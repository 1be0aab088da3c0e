"""Shape a log's sessions: derive them from users, order them, and drop those of bots."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recsys.core.arrays import Ints, last_flagged
from recsys.core.errors import RecsysError
from recsys.data.assemble import with_items
from recsys.data.cells import as_ids, matches
from recsys.data.ids import id_order, in_id_order, united
from recsys.data.log import EventLog
from recsys.data.types import MICROSECONDS

NO_SESSION = ""
"""Holds the events that have a user and a time but no session, until they are placed."""


def split_at_pauses(by_user: EventLog, idle_gap: float) -> EventLog:
    """Start a session after each pause of more than `idle_gap` seconds: u7_1, u7_2 and so on."""
    is_first = np.append(True, np.diff(by_user.time) > idle_gap * MICROSECONDS)
    is_first[by_user.offsets[:-1]] = True
    starts = np.flatnonzero(is_first)
    user = np.searchsorted(by_user.offsets, starts, "right") - 1
    number = 1 + np.arange(len(starts)) - np.searchsorted(starts, by_user.offsets)[user]
    names = [by_user.session_ids.take(user), pa.array(number).cast(pa.string())]
    session_ids, rank = in_id_order(pc.binary_join_element_wise(*names, "_"))
    session = np.repeat(rank, np.diff(starts, append=len(by_user)))
    return by_user.regrouped(session, session_ids)


def place_strays(log: EventLog, idle_gap: float) -> EventLog:
    """Give each event of NO_SESSION to the session that its user was in.

    That is the user's last one before it, or else their next, with no longer pause than `idle_gap`
    between. Failing both, it starts a session named by the user and the second.
    """
    stray = pc.index(log.session_ids, NO_SESSION).as_py()
    if stray < 0 or log.user is None or log.users is None:
        return log
    user, session = log.user, log.session
    events = np.flatnonzero(np.isin(user, user[session == stray]))
    events = events[np.lexsort((session[events] == stray, log.time[events], user[events]))]
    is_first = (np.diff(user[events], prepend=-1) != 0) | (
        np.diff(log.time[events], prepend=0) > idle_gap * MICROSECONDS
    )
    visit, is_placed = np.cumsum(is_first) - 1, session[events] != stray
    before = last_flagged(is_placed)
    after = len(events) - 1 - last_flagged(is_placed[::-1])[::-1]
    own = log.n_sessions + visit
    for near in (after, before):
        own = np.where(is_placed[near] & (visit[near] == visit), session[events[near]], own)
    session[events] = own

    starts = events[is_first]
    seconds = pa.array(log.time[starts] // MICROSECONDS).cast(pa.string())
    new_ids = pc.binary_join_element_wise(log.users.ids.take(user[starts]), seconds, "_")
    used, session = np.unique(session, return_inverse=True)
    session_ids, [rank] = united([pa.concat_arrays([log.session_ids, new_ids]).take(used)])
    return log.regrouped(rank[session], session_ids)


def in_sequence(log: EventLog, columns: Sequence[str]) -> EventLog:
    """Set events that share a time a microsecond apart, in the order of some columns' numbers."""
    keys = np.array([log.session, log.time, *(_numbers(log.column(name)) for name in columns)])
    order = np.lexsort(keys[::-1])
    differs = np.diff(keys[:, order], prepend=-1) != 0
    steps = np.cumsum(differs.any(axis=0))
    time = log.time.copy()
    time[order] += steps - np.maximum.accumulate(steps * differs[:2].any(axis=0))
    return replace(log, time=time).regrouped(log.session, log.session_ids)


def _numbers(column: pa.DictionaryArray) -> Ints:
    spelled = as_ids(column.dictionary)
    numbers = pc.if_else(matches(spelled, r"^\d{1,18}$"), spelled, None).cast(pa.int64())
    return np.asarray(numbers.take(column.indices).fill_null(-1))


def without_long_sessions(log: EventLog, longest: int) -> EventLog:
    """The log without sessions of more than `longest` events, or the items that only they had."""
    is_kept = log.lengths <= longest
    if is_kept.all():
        return log
    if not is_kept.any():
        raise RecsysError(f"Every session has more than {longest:,} events. Raise that cap.")
    return with_own_items(log.keep_sessions(is_kept))


def with_own_items(log: EventLog) -> EventLog:
    """A part of a log, without the items that it has no event on."""
    used = log.catalogue.take(np.flatnonzero(log.item_counts))
    return with_items(log, used.take(id_order(used.ids)))


def as_baskets(log: EventLog) -> EventLog:
    """Give each session one time, because the order of its rows means nothing."""
    return replace(log, time=np.repeat(log.time[log.offsets[:-1]], log.lengths))
