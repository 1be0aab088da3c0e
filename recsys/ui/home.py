"""The first screen: a product, what a shop would show beside it, and how well that does."""

from functools import partial

import streamlit as st

from recsys.recommend.settings import Recipe
from recsys.ui.common import links, pickers, work
from recsys.ui.common.text import markup, plain
from recsys.ui.lists.ranked import named, ranked_list, stay_with_item
from recsys.ui.lists.rule_notes import offer_fees
from recsys.ui.products import shelf
from recsys.workspace.datasets import DEMO, Dataset


def offer_import(dataset: Dataset) -> None:
    with st.sidebar:
        st.space("small")
        st.markdown("**Try it on your shop**" if dataset.id == DEMO else "**Another log?**")
        st.caption("An export of orders or clicks will do, as CSV, Excel, Parquet or JSON.")
        if st.button(
            "Load your own file", type="primary", icon=":material/upload:", width="stretch"
        ):
            links.go("data", data="Import")


def shop_window(dataset: Dataset, recipe: Recipe) -> None:
    log = dataset.log
    product, picking = st.columns([3, 2], vertical_alignment="bottom")
    with picking:
        code = pickers.item(log)
    with product.container(gap=None):
        st.caption("What the shop would show beside this product, and why")
        st.title(plain(named(log.catalogue, code).name), anchor=False)
        st.markdown(plain(shelf.facts_of(log, code)))
    places, title = (
        shelf.shelf_of(dataset, recipe, "together", code)[0],
        shelf.title_of(log, "together"),
    )
    with st.container(gap="xsmall"):
        st.markdown(markup(t"**{title}** &ensp; :gray[:small[{shelf.SCORE_MEANINGS['together']}]]"))
        ranked_list(title, places, look="cards", opens=stay_with_item)
    offer_fees(log, places)
    work.later(partial(shelf.show_verdict, dataset, recipe, "together", recipe, "text"))
    with st.container(horizontal=True):
        for page, label in (
            ("products", "More on this product"),
            ("recommendations", "Lists for a session or customer"),
            ("experiments", "Verdicts on these and sessions' lists"),
        ):
            if st.button(label, icon=":material/arrow_forward:", icon_position="right"):
                links.go(page, **{page: None})
