"""The measures of association rules, and the events that they count."""

from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa
import streamlit as st

from recsys.data.log import EventLog
from recsys.sources.covisit import associations
from recsys.ui.common import links
from recsys.ui.common.widgets import held, linked
from recsys.ui.lists.ranked import Named, Place

TITLES = {
    "weight": "Co-visitation weight",
    "count": "Support",
    "confidence": "Confidence",
    "lift": "Lift",
    "surprise": "Log-likelihood ratio",
}
_MEANINGS = (
    "Support: the sessions that hold both items. Confidence: their share of those that hold the "
    "first. Lift: how many times more that is than by chance. Log-likelihood ratio: how unlikely "
    "it is to be chance."
)
_FIGURES = {"count": ",.0f", "confidence": ".0%", "lift": ",.1f", "surprise": ",.0f"}
_COUNTED = frozendict(
    orders="These count orders, among the sessions that have one.",
    carts="This log has no orders, so these count carts, among the sessions that have one.",
    views="This log has no orders or carts, so these count views, not purchases.",
)


def chosen_measure(name: str, among: Sequence[str]) -> Any:
    options: dict[str, Any] = {"format_func": TITLES.get, "help": _MEANINGS, "width": 200}
    return st.selectbox("Sort by", among, **options, **linked(name, among))


def min_sessions(default: int, name: str = "support") -> int:
    text = links.get(name)
    value = max(1, int(text[:9])) if text.isdecimal() else default
    state = held(name, value, lambda new: links.put(**{name: str(new)}))
    help_text = "Leave out what fewer sessions than this hold."
    return int(st.number_input("Minimum support", min_value=1, help=help_text, width=160, **state))


def told_purchases(log: EventLog) -> EventLog:
    """The events that stand for purchases. Says which they are."""
    purchases = associations.purchases_of(log)
    st.sidebar.caption(_COUNTED[purchases.kind])
    return purchases.log


def in_sessions(count: int) -> str:
    return f"Together in {count:,} session{'s' * int(count != 1)}"


def rule_places(table: pa.Table, by: str, roles: Sequence[str]) -> list[Place]:
    """A place for each rule of the table, with its items of some `roles`."""

    def place(row: Mapping[str, Any]) -> Place:
        items = [Named(row[role], row.get(f"{role}_name") or row[role]) for role in roles]
        more = f"confidence {row['confidence']:.0%}, lift {row['lift']:,.1f}"
        figure, reason = format(row[by], _FIGURES[by]), f"{in_sessions(row['count'])}: {more}"
        return Place(items, "", row[by], figure, reason)

    return list(map(place, table.to_pylist()))
