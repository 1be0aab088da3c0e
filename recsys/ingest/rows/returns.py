"""Match the rows that send goods back to the purchases that they undo."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recsys.core.arrays import Ints
from recsys.data.cells import as_ids, missing, text
from recsys.data.ids import coded, codes_in
from recsys.data.log import NEVER, SENT_BACK_AT, EventLog
from recsys.data.types import MICROSECONDS, ORDER
from recsys.ingest.planning.mapping import Roles, find_column
from recsys.ingest.rows.prices import amounts
lazy from recsys.ingest.rows.returns_kernel import undo

_PARTS = 1000  # Quantities are counted in thousandths, so that weights add up exactly.


def with_returns(log: EventLog, returns: pa.Table, roles: Sequence[Roles]) -> EventLog:
    """The log with `returned`, from a table of `RETURNS`. `roles` are those of its files.

    A return undoes purchases in the order that it names, or else its user's earlier ones.
    One that names an order and no item undoes that whole order.
    """
    if not len(returns) or not len(bought := np.flatnonzero(log.type == ORDER)):
        return log
    returns = returns.sort_by([("time", "ascending"), ("quantity", "ascending")])
    users, orders, items, quantities, times = (each.combine_chunks() for each in returns.columns)
    time, item = log.time[bought], log.item[bought]
    sent_at = np.asarray(times) if log.has_time else np.full(len(returns), log.time_range[1])
    sent_item, is_whole = codes_in(log.item_ids, items), missing(items)

    user, sender = np.full(len(bought), -1), np.full(len(returns), -1)
    if log.user is not None and log.users is not None:
        user, sender = log.user[bought], codes_in(log.users.ids, users)
    order_ids, order = coded(as_ids(_order_numbers(log, bought, roles)))
    sent_order = codes_in(order_ids, orders)

    def ranges(owner: Ints, wanted: Ints, is_any_item: bool = False) -> tuple[Ints, Ints, Ints]:
        """The purchases by owner, item and time, and the range of them for each return."""
        keys = owner.astype(np.int64) * log.n_items + item
        ranked, base = np.lexsort((time, keys)), wanted.astype(np.int64) * log.n_items
        is_all = is_whole & is_any_item
        low = base + np.where(is_all, 0, sent_item)
        width = np.where(is_all, log.n_items, sent_item >= 0) * (wanted >= 0)
        start, stop = np.searchsorted(keys[ranked], [low, low + width])
        return ranked, start, stop

    by_order, start, stop = ranges(order, sent_order, is_any_item=True)
    by_user, own_start, own_stop = ranges(user, sender)
    # A credit note's own number may be that of a stranger's order.
    buyer = user[by_order[np.minimum(start, len(bought) - 1)]]
    is_named = (start < stop) & ((buyer == sender) | (buyer < 0) | missing(users))
    start = np.where(is_named, start, len(bought) + own_start)
    stop = np.where(is_named, stop, len(bought) + own_stop)

    held = _quantities(_cells(log, bought, [each.quantity for each in roles]))
    sent = np.where(is_whole, NEVER, _quantities(quantities))
    # Events that share a time may have been set microseconds apart.
    latest = np.where(is_named, NEVER, sent_at + MICROSECONDS - 1)
    last = undo(np.append(by_order, by_user), time, held, start, stop, sent, latest)
    if not (is_undone := last >= 0).any():
        return log
    returned = np.full(len(log), NEVER)
    returned[bought[is_undone]] = np.maximum(sent_at[last], time)[is_undone]
    return replace(
        log, returned=returned if log.returned is None else np.minimum(log.returned, returned)
    )


def without_returns(log: EventLog, returns: pa.Table, roles: Sequence[Roles]) -> EventLog:
    """Take back what `with_returns` marked. What a column `SENT_BACK_AT` gave stays."""
    if log.returned is None:
        return log
    matched = with_returns(replace(log, returned=None), returns, roles).returned
    given = (
        log.returned if matched is None else np.where(matched == log.returned, NEVER, log.returned)
    )
    return replace(log, returned=given if (given < NEVER).any() else None)


def with_matched_returns(log: EventLog) -> EventLog:
    """A column `SENT_BACK_AT` that holds anything but times stays an ordinary one."""
    others = dict(log.event_columns)
    if not (column := others.pop(SENT_BACK_AT, None)):
        return log
    try:
        times = text(column()).cast(pa.timestamp("us", "UTC")).cast(pa.int64())
    except pa.ArrowInvalid:
        return log
    returned = np.where(log.type == ORDER, np.asarray(times.fill_null(NEVER)), NEVER)
    return replace(
        log, returned=returned if (returned < NEVER).any() else None, event_columns=others
    )


def _order_numbers(log: EventLog, events: Ints, roles: Sequence[Roles]) -> pa.Array:
    if any(each.scope for each in roles):  # A number alone names no order.
        return pa.nulls(len(events), pa.string())
    numbers = _cells(log, events, [each.order for each in roles])
    if any(each.has_order_lines for each in roles):
        return pc.coalesce(numbers, log.session_ids.take(log.session[events]))
    return numbers


def _cells(log: EventLog, events: Ints, names: Sequence[str | None]) -> pa.Array:
    """Some events' text in a column that each file may name in its own way."""
    found = {find_column(list(log.event_columns), name) for name in names if name}
    columns = [text(log.event_columns[name]().take(events)) for name in found if name]
    return pc.coalesce(pa.nulls(len(events), pa.string()), *columns)


def _quantities(cells: pa.Array) -> Ints:
    """Without their signs. What is blank, unreadable or 0 counts as one."""
    distinct = cells.dictionary_encode(null_encoding="encode")
    numbers = amounts(pc.utf8_trim(distinct.dictionary, "-−\uff0d() "))
    parts = np.ceil(np.round(np.where(numbers > 0, numbers, 1) * _PARTS, 3)).astype(np.int64)
    return parts[np.asarray(distinct.indices)]
