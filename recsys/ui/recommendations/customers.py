"""One customer's orders, beside their three lists."""

import numpy as np
import pandas as pd
import pyarrow as pa
import streamlit as st

from recsys.core.arrays import Ints, joined_ranges
from recsys.data.log import NEVER, EventLog
from recsys.data.types import EVENT_TYPES, bought_type
from recsys.recommend.model import Model
from recsys.recommend.settings import UserList
from recsys.ui.common import pickers
from recsys.ui.common.tables import Shown, download_table, show_table
from recsys.ui.common.text import halt, markup

_OFFERED, _LINES_SHOWN, _PLACES = 100, 500, 8
_ROW, _ROWS_IN_SIGHT = 26, 20
_LISTS: dict[UserList, tuple[str, str]] = {
    "next": ("Next order", "The likeliest items of this customer's next order."),
    "again": ("Buy again", "The likeliest among the items that they have bought and kept."),
    "new": ("New to them", "The likeliest among the items that they have not."),
}


def require_users(log: EventLog) -> None:
    if not (log.session_users >= 0).any():
        halt("This log names no customers: import it again, and choose their column as **User**.")


def show_customer(log: EventLog, model: Model) -> None:
    assert log.users is not None
    with st.container(width=340):
        user = pickers.linked_id(_customer_ids(log), "customer")
    tables = {
        kind: next(model.recommend_for_users(user, _PLACES, kind=kind, reasons=True).tables(1))
        for kind in _LISTS
    }
    history, *columns = st.columns([1.6, 1, 1, 1])
    with history:
        _show_orders(log, log.users.code(user))
    for column, (kind, (title, meaning)) in zip(columns, _LISTS.items(), strict=True):
        column.markdown(markup(t"**{title}**"), help=meaning)
        column.markdown("\n".join(map(_place, tables[kind].to_pylist())) or "Nothing to list.")
    named = [t.add_column(1, "list", pa.repeat(kind, len(t))) for kind, t in tables.items()]
    download_table("customer-lists", lambda: pa.concat_tables(named))


def _place(row: dict[str, object]) -> str:
    name = row.get("item_name") or row["item"]
    return markup(t"{row['rank']}. {name}  \n:small[:gray[{row['reason']}]]")


def _show_orders(log: EventLog, user: int) -> None:
    sessions = np.flatnonzero(log.session_users == user)
    starts = log.offsets[sessions]
    lengths, kind = log.offsets[sessions + 1] - starts, bought_type(log.type_counts)
    events, session = joined_ranges(starts, lengths), np.repeat(sessions, lengths)
    is_bought = log.type[events] == kind
    events, session = events[is_bought], session[is_bought]
    latest = np.argsort(-log.time[events], kind="stable")[:_LINES_SHOWN]
    cut = f", the last {len(latest):,} of {len(events):,}" if len(events) > len(latest) else ""
    title = f"{EVENT_TYPES[kind].capitalize()}s"
    st.markdown(
        markup(t"**{title}**{cut}"),
        help="The latest first. What was sent back in full does not count as bought.",
    )
    if not len(events):
        st.caption("None so far. The lists rest on what this customer looked at.")
        return
    events, session = events[latest], session[latest]
    when = _days(log, log.time[events]) if log.has_time else log.session_ids.take(session).tolist()
    items = log.catalogue.labels(log.item[events])
    is_back = np.zeros(len(events), bool) if log.returned is None else log.returned[events] != NEVER
    table = {
        "Day" if log.has_time else "Session": np.where(np.diff(session, prepend=-1), when, ""),
        "Item": [f"↩ {item}" if back else item for item, back in zip(items, is_back, strict=True)],
    }
    height = _ROW * min(len(events), _ROWS_IN_SIGHT) + 38
    show_table(pd.DataFrame(table), {"Day": Shown(width=90)}, row_height=_ROW, height=height)
    if is_back.any():
        st.caption(markup(t"↩ marks what was sent back in full ({is_back.sum():,} here)."))


def _days(log: EventLog, times: Ints) -> list[str]:
    moments = pd.to_datetime(times, unit="us", utc=True).tz_convert(log.time_zone)
    return list(moments.strftime("%Y-%m-%d"))


def _customer_ids(log: EventLog) -> pickers.Ids:
    users = log.users
    assert users is not None
    counts = log.memo.get("visits of users", lambda: _busyness(log, len(users)))

    def search(text: str) -> dict[str, str]:
        codes = log.memo.get(("users", text), lambda: users.search(text, counts, _OFFERED))
        return {id_: id_ for id_ in users.ids.take(codes[counts[codes] > 0]).to_pylist()}

    def label(user: str) -> str | None:
        return user if (code := users.code(user)) >= 0 and counts[code] else None

    help_text = "Those with the most orders come first. Type any id, or a part, and press Enter."
    return pickers.Ids("customer", help_text, search, label)


def _busyness(log: EventLog, n_users: int) -> Ints:
    """Per user, 1 + the sessions in which they bought; 0 for one who has no session."""
    has_bought = np.logical_or.reduceat(log.type == bought_type(log.type_counts), log.offsets[:-1])
    user = log.session_users
    visits, orders = (np.bincount(u + 1, minlength=n_users + 1) for u in (user, user[has_bought]))
    return (orders + (visits > 0))[1:]
