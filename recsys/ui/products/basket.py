"""Preferences for a few items, and what follows from them: R = C·p."""

import json

import numpy as np
import pyarrow as pa
import streamlit as st

from recsys.data.catalogue import Catalogue
from recsys.data.log import EventLog
from recsys.recommend.settings import Recipe
from recsys.sources.covisit import associations
from recsys.ui.common import links, pickers
from recsys.ui.common.tables import download_table
from recsys.ui.common.text import halt, plain
from recsys.ui.common.widgets import held
from recsys.ui.lists.ranked import places_of, ranked_list
from recsys.ui.products.measures import told_purchases
from recsys.workspace.datasets import Dataset

_MOST_IN_BASKET = 8


def show_basket(dataset: Dataset, _: Recipe) -> None:
    log, catalogue = told_purchases(dataset.log), dataset.log.catalogue
    preferences = _preferences(dataset.log)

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
                liking = "How much the shopper likes it. Below 0, what goes with it is avoided."
                st.slider(
                    plain(f"p{number}: {label}"),
                    -5.0,
                    5.0,
                    step=0.5,
                    format="%.1f",
                    help=liking,
                    **state,
                )
                st.button(
                    "Remove", f"remove {code}", on_click=change, args=(code, None), type="tertiary"
                )
    with right:
        _worked_out(associations.basket(log, preferences), catalogue)


def _preferences(log: EventLog) -> dict[int, float]:
    """The basket in the address, or else the page's product and a popular one."""
    try:
        given = list(json.loads(links.get("basket")).items())[:_MOST_IN_BASKET]
        codes = {pickers.code_of(log, id_): max(-5.0, min(5.0, float(p))) for id_, p in given}
    except ValueError, TypeError, AttributeError:
        usual = [pickers.code_of(log, links.get("item")), *pickers.search_items(log).tolist()]
        known = dict.fromkeys(code for code in usual if code >= 0)
        codes = dict(zip(known, (2.0, 1.0), strict=False))
    return {code: weight for code, weight in codes.items() if code >= 0}


def _worked_out(basket: associations.Basket, catalogue: Catalogue) -> None:
    if not len(basket.best):
        halt("Add an item that others go with, and give it a preference above 0.")
    sums = [
        " + ".join(f"{count:,} × {p:g}" for count, p in zip(row, basket.preferences, strict=True))
        for row in basket.counts
    ]
    places = places_of(catalogue, basket.best, basket.totals, sums)
    st.markdown("**The best items to add**")
    places = [each._replace(figure=f"{each.score:,.1f}") for each in places]
    ranked_list("The best items to add", places, measure="R")
    st.caption(
        "R = C · p, where C counts the sessions that hold both items, and p is your preference."
    )
    counts = dict(zip(catalogue.labels(basket.chosen), basket.counts.T, strict=True))
    columns = {f"sessions with {label}": column for label, column in counts.items()}
    table = pa.table(catalogue.labelled("item", basket.best) | columns | {"R": basket.totals})
    download_table("basket", lambda: table)
