"""The views of sessions' purchases as baskets: the strongest rules, and R = C·p."""

import json
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import streamlit as st

from recsys.data.catalogue import Catalogue
from recsys.data.log import EventLog
from recsys.sources.covisit import associations
from recsys.ui.common import links, pickers
from recsys.ui.common.tables import Shown, download_table, show_table
from recsys.ui.common.text import halt, markup, plain
from recsys.ui.common.widgets import held, segments
from recsys.ui.common.work import computed
from recsys.workspace.datasets import Dataset

MEASURE_COLUMNS = {
    "count": Shown("Sessions", ",.0f", "Sessions that hold both items."),
    "support": Shown("Support", ".2%", "Their share of all sessions."),
    "confidence": Shown("Confidence", ".2%", "Their share of the item's."),
    "lift": Shown("Lift", ",.1f", "How many times more than by chance."),
    "surprise": Shown("Surprise", ",.0f", "Dunning's log-likelihood ratio."),
}
_MOST_IN_BASKET = 8
_COUNTED = frozendict(
    orders="These count orders, among the sessions that have one.",
    carts="This log has no orders, so these count carts, among the sessions that have one.",
    views="This log has no orders or carts, so these count views, not purchases.",
)


def min_sessions(default: int, name: str = "support") -> int:
    text = links.get(name)
    value = max(1, int(text[:9])) if text.isdecimal() else default
    state = held(name, value, lambda new: links.put(**{name: str(new)}))
    help_text = "Leave out what fewer sessions than this hold."
    return int(st.number_input("Minimum support", min_value=1, help=help_text, width=160, **state))


def rules(dataset: Dataset) -> None:
    log, orders = told_purchases(dataset), ["surprise", "lift", "confidence", "count"]
    support = computed("support", dataset.id, partial(associations.default_support, log))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        order: Any = segments("by", orders, "Sort by")
        least = min_sessions(support)
    table = computed(
        "rules",
        (dataset.id, order, least),
        lambda progress: associations.strongest_rules(log, order, least, progress=progress),
    )
    if not len(table):
        halt(
            "No pair of items is in that many sessions. Lower the minimum support."
            if least > support
            else "None of these sessions has two different items, so there are no rules."
        )
    st.caption(
        markup(t"The {len(table):,} strongest rules: sessions with the item also hold its partner.")
    )
    if support == 1:
        st.caption("No pair recurs, so each rule rests on one session and may be chance.")
    frame = table.to_pandas()
    for role, title in (("neighbour", "Partner"), ("item", "Item")):
        names = frame.pop(f"{role}_name") + " · " if f"{role}_name" in frame else ""
        ids = frame.pop(role)
        frame.insert(0, title, (names + ids).fillna(ids))
    show_table(frame, MEASURE_COLUMNS, height=420)
    download_table("bought-together", lambda: table)


def builder(dataset: Dataset) -> None:
    log, catalogue = told_purchases(dataset), dataset.log.catalogue
    preferences = _preferences(log)

    def change(code: int, weight: float | None) -> None:
        changed = {**preferences, code: weight}
        ids = {log.item_ids[at].as_py(): p for at, p in changed.items() if p is not None}
        links.put(basket=json.dumps(ids))

    left, right = st.columns([2, 3], gap="large")
    with left:
        if len(preferences) < _MOST_IN_BASKET:
            pickers.choose_id(
                pickers.item_ids(log),
                "Add an item",
                "add",
                None,
                lambda id_: change(pickers.code_of(log, id_), 1.0),
            )
        labels = catalogue.labels(np.array(list(preferences), int))
        for number, (code, label) in enumerate(zip(preferences, labels, strict=True), 1):
            with st.container(horizontal=True, vertical_alignment="center"):
                state = held(f"p {code}", preferences[code], lambda p, at=code: change(at, p))  # type: ignore[misc]
                st.slider(plain(f"p{number}: {label}"), -5.0, 5.0, step=0.5, format="%.1f", **state)
                st.button(
                    "Remove", f"remove {code}", on_click=change, args=(code, None), type="tertiary"
                )
    with right:
        _worked_out(associations.basket(log, preferences), catalogue)


def told_purchases(dataset: Dataset) -> EventLog:
    """The events that stand for purchases. Says which they are."""
    purchases = associations.purchases_of(dataset.log)
    (st.caption if purchases.kind == "orders" else st.info)(_COUNTED[purchases.kind])
    return purchases.log


def _preferences(log: EventLog) -> dict[int, float]:
    """The basket in the address, or else two popular items."""
    try:
        given = list(json.loads(links.get("basket")).items())[:_MOST_IN_BASKET]
        codes = {pickers.code_of(log, id_): max(-5.0, min(5.0, float(p))) for id_, p in given}
    except ValueError, TypeError, AttributeError:
        codes = dict(zip(pickers.search_items(log).tolist(), (2.0, 1.0), strict=False))
    return {code: weight for code, weight in codes.items() if code >= 0}


def _worked_out(basket: associations.Basket, catalogue: Catalogue) -> None:
    if not len(basket.best):
        halt("Add an item that others go with, and give it a preference above 0.")
    labels = catalogue.labels(basket.best)
    st.success(markup(t"Best item not yet chosen: **{labels[0]}**"))
    sums = [
        " + ".join(f"{count:,} × {p:g}" for count, p in zip(row, basket.preferences, strict=True))
        for row in basket.counts
    ]
    key = f"sums of {len(basket.chosen)}"  # A new key fits the columns to the longer sums.
    worked_out = pa.table({"Item": labels, "C · p": sums, "R": basket.totals})
    show_table(worked_out, {"R": Shown(spec=",.1f")}, key=key)
    st.caption("C counts the sessions that hold both items; p is your preference. R = C · p.")
    counts = dict(zip(catalogue.labels(basket.chosen), basket.counts.T, strict=True))
    columns = {f"sessions with {label}": column for label, column in counts.items()}
    table = pa.table(catalogue.labelled("item", basket.best) | columns | {"R": basket.totals})
    download_table("basket", lambda: table)
