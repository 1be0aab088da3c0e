"""Shape a log's sessions: derive them from users, and drop those that only bots could make."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recsys.errors import RecsysError
from recsys.events.assemble import assemble
from recsys.events.ids import in_id_order
from recsys.events.log import EventLog
from recsys.events.types import MICROSECONDS


def split_at_pauses(by_user: EventLog, idle_gap: float) -> EventLog:
    """Start a session after each pause of more than `idle_gap` seconds: u7_1, u7_2 and so on."""
    is_first = np.append(True, np.diff(by_user.time) > idle_gap * MICROSECONDS)
    is_first[by_user.offsets[:-1]] = True
    starts = np.flatnonzero(is_first)
    user = np.searchsorted(by_user.offsets, starts, "right") - 1
    number = 1 + np.arange(len(starts)) - np.searchsorted(starts, by_user.offsets)[user]
    names = [by_user.session_ids.take(user), pa.array(number).cast(pa.string())]
    session_ids, rank = in_id_order(pc.binary_join_element_wise(*names, "_"))
    return assemble(
        np.repeat(rank, np.diff(starts, append=len(by_user))),
        by_user.item,
        by_user.time,
        by_user.type,
        session_ids,
        by_user.item_ids,
        by_user.event_columns,
        item_names=by_user.item_names,
        time_zone=by_user.time_zone,
    )


def without_long_sessions(log: EventLog, longest: int) -> EventLog:
    """The log without sessions of more than `longest` events, or the items that only they had."""
    is_kept = log.lengths <= longest
    if is_kept.all():
        return log
    if not is_kept.any():
        raise RecsysError(f"Every session has more than {longest:,} events. Raise that cap.")
    return with_own_items(log.keep_sessions(is_kept))


def with_own_items(log: EventLog) -> EventLog:
    """A part of a log, without the items that it has no event on, or their columns."""
    used = np.flatnonzero(log.item_counts)
    item_ids, rank = in_id_order(log.item_ids.take(used))
    codes = np.zeros(log.n_items, np.int32)
    codes[used] = rank
    names = None if log.item_names is None else log.item_names.take(used[np.argsort(rank)])
    return replace(log, item=codes[log.item], item_ids=item_ids, item_names=names, item_columns={})


def as_baskets(log: EventLog) -> EventLog:
    """Give each session one time, because a place in a basket means nothing."""
    return replace(log, time=np.repeat(log.time[log.offsets[:-1]], log.lengths))
