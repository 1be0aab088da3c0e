"""A shop's questions of its log, as labelled rows whose features were known at their moment."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa

from recsys.core.arrays import Array, Flags, Ints
from recsys.core.errors import RecsysError
from recsys.core.settings import format_duration
from recsys.data.log import USER, EventLog
from recsys.data.types import CART, EVENT_TYPES, MICROSECONDS, ORDER
from recsys.fm.inputs.choosing import event_types
from recsys.fm.inputs.columns import Column
from recsys.fm.inputs.derived import TIME_PARTS
from recsys.fm.inputs.history import LATEST_ITEMS, Timeline, counted_so_far, listed_items
from recsys.fm.inputs.lazy_table import LazyTable, readers_of
from recsys.fm.settings import Task

_MINUTE = 60 * MICROSECONDS
_DAY = 1440 * _MINUTE
_STILL_OPEN = 30 * _MINUTE  # A visit that was active so near the log's end may yet go on.
_MOST_MOMENTS = 12
_LATEST_ITEMS = 5


@dataclass(frozen=True, eq=False)
class AskedRows:
    source: LazyTable
    subjects: Ints  # Each row's event, or its customer.


def outcome_name(task: Task) -> str:
    """The label's column. It holds the event type that counts as buying, or "none"."""
    is_visit = task.question == "visit"
    return "outcome of the visit" if is_visit else f"outcome within {format_duration(task.within)}"


def asked(source: LazyTable, task: Task, is_now: bool = False) -> AskedRows:
    """The rows of a log's question. `is_now` takes the customers as they are when the log ends."""
    if (log := source.log) is None or task.label is not None:
        raise RecsysError(
            f"The question '{task.question}' needs an event log, and no label column."
        )
    if task.objective not in (None, "classification") or task.drawn_negatives:
        raise RecsysError(
            f"The question '{task.question}' has a yes or a no of its own. Choose no other task, "
            "and draw no negatives."
        )
    present = [EVENT_TYPES[code] for code in (ORDER, CART) if log.type_counts[code]]
    if not (goals := event_types(task.positives) or present[:1]):
        raise RecsysError("This log has no orders or carts. Choose what counts (--positive).")
    is_goal = np.isin(log.type, [EVENT_TYPES.index(name) for name in goals])
    if task.question == "visit":
        rows, answers, numbers = _visits(source, log, is_goal)
    else:
        rows, answers, numbers = _customers(source, log, is_goal, task.within, is_now)
    outcomes = pa.array(["none", goals[0], None]).take(answers)
    made = readers_of(pa.table({name: each.round(2) for name, each in numbers.items()}))
    readers = {
        **rows.source.readers,
        **made,
        **readers_of(pa.table({outcome_name(task): outcomes})),
    }
    vouched = (*rows.source.vouched, *made)
    return replace(rows, source=replace(rows.source, readers=readers, vouched=vouched))


type _Question = tuple[AskedRows, Ints, Mapping[str, Array]]
"""The rows; for each 0 (no), 1 (yes) or 2 (not known yet); and further features."""


def _visits(source: LazyTable, log: EventLog, is_goal: Flags) -> _Question:
    """A row for each event before its session's first purchase."""
    if not len(events := np.flatnonzero(counted_so_far(log, is_goal) == 0)):
        raise RecsysError("Every visit begins with its purchase, so there is nothing to foresee.")
    session, time = log.session[events], log.time[events]
    answers = np.logical_or.reduceat(is_goal, log.offsets[:-1]).astype(int)
    numbers: dict[str, Array] = {
        "event count": counted_so_far(log, np.ones(len(log), int))[events],
        "cart count": counted_so_far(log, log.type == CART)[events],
    }
    if log.has_time:
        answers[log.time[log.offsets[1:] - 1] > log.time_range[1] - _STILL_OPEN] = 2
        numbers["minutes so far"] = (time - log.time[log.offsets[session]]) / _MINUTE
    if log.has_time and log.user is not None:
        # The event's own user: a guest who logs in to pay was not known before that.
        users, began = log.user[events], log.time[log.offsets[session]]
        history = _customer_history(log, is_goal, users, began)
        numbers |= {name: np.where(users >= 0, each, np.nan) for name, each in history.items()}
    rows = replace(source.take(events), optional=())
    return AskedRows(rows, events), answers[session], numbers


def _customers(
    source: LazyTable, log: EventLog, is_goal: Flags, within: float, is_now: bool
) -> _Question:
    """A row for each customer so far at each of some moments, which lie `within` seconds apart."""
    if log.users is None or not log.has_time:
        raise RecsysError("This question needs a log with users and times (--column user=NAME).")
    (first, last), span = log.time_range, int(min(within * MICROSECONDS, 2**60))
    moments = [last + 1 - span * steps for steps in range(_MOST_MOMENTS, 0, -1)]
    moments = [last + 1] if is_now else [each for each in moments if each >= first + span // 2]
    if not span or not moments:
        raise RecsysError(
            f"The log spans {(last - first) / _DAY:.3g} days, so it cannot show who buys within "
            f"{format_duration(within)}. Choose at most two thirds of that (--within)."
        )
    everything, customers = Timeline(log, np.ones(len(log), bool)), log.users
    users, times = (
        np.tile(np.arange(len(customers)), len(moments)),
        np.repeat(moments, len(customers)),
    )
    is_known = everything.count(users, times) > 0
    if not is_known.any():
        raise RecsysError(
            "No event has a known user early enough. Look fewer days ahead (--within)."
        )
    users, times = users[is_known], times[is_known]

    numbers = _customer_history(log, is_goal, users, times)
    for name, (chosen, is_once) in {
        "recent order count": (is_goal, True),
        "recent cart count": (log.type == CART, False),
        "recent event count": (np.ones(len(log), bool), False),
    }.items():
        timeline = Timeline(log, chosen, is_once)
        numbers[name] = timeline.count(users, times) - timeline.count(users, times - span)
    purchases = Timeline(log, is_goal)
    answers = purchases.count(users, times + span) > purchases.count(users, times)

    own = {USER: customers.ids, **customers.columns}
    readers = {name: partial(Column.of, cells.take(users)) for name, cells in own.items()}
    latest = everything.events, *everything.before(users, times), _LATEST_ITEMS
    readers[LATEST_ITEMS] = partial(listed_items, log, *latest)
    rows = LazyTable(len(users), readers, times, None, source.time_zone, reading=source.reading)
    rows = replace(rows, optional=(USER, *TIME_PARTS), vouched=(LATEST_ITEMS,), items=source.items)
    return AskedRows(rows, users), np.full(len(users), 2) if is_now else answers * 1, numbers


def _customer_history(log: EventLog, is_goal: Flags, users: Ints, times: Ints) -> dict[str, Array]:
    orders = Timeline(log, is_goal, once_a_session=True)
    visits = Timeline(log, np.ones(len(log), bool), once_a_session=True)
    n_orders, (first_order, last_order) = orders.count(users, times), orders.ages(users, times)
    first_visit, last_visit = visits.ages(users, times)
    gap = (first_order - last_order) / np.where(n_orders > 1, n_orders - 1, np.nan)
    return {
        "earlier order count": n_orders,
        "earlier visit count": visits.count(users, times),
        "days since last order": last_order / _DAY,
        "days since last visit": last_visit / _DAY,
        "days since first visit": first_visit / _DAY,
        "usual days between orders": gap / _DAY,
    }
