"""What sells together in the whole shop: association rules, and larger sets."""

from functools import partial

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from recsys.recommend.items.bundles import find_bundles
from recsys.recommend.settings import Recipe
from recsys.sources.covisit import associations
from recsys.ui.common.tables import download_table
from recsys.ui.common.text import halt, markup
from recsys.ui.common.widgets import segments
from recsys.ui.common.work import computed
from recsys.ui.lists.ranked import Named, Place, ranked_list
from recsys.ui.lists.rule_notes import offer_fees
from recsys.ui.products import measures
from recsys.workspace.datasets import Dataset

_MOST_SHOWN, _HEIGHT = 200, 420


def show_bundles(dataset: Dataset, recipe: Recipe) -> None:
    row = st.container(horizontal=True, vertical_alignment="bottom")
    with row:
        help_text = "Association rules between two items, or frequent sets of more."
        size = segments("size", ["Pairs", "Three or more"], "Items", help=help_text)
    if size == "Pairs":
        _pairs(dataset, row)
    else:
        _sets(dataset, row, recipe)


def _pairs(dataset: Dataset, row: DeltaGenerator) -> None:
    log = measures.told_purchases(dataset.log)
    support = computed("support", dataset.id, partial(associations.default_support, log))
    with row:
        order = measures.chosen_measure("by", ["surprise", "lift", "confidence", "count"])
        least = measures.min_sessions(support)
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
    places = measures.rule_places(table[:_MOST_SHOWN], order, ("item", "neighbour"))
    ranked_list("Association rules", places, joint="→", height=_HEIGHT)
    chance = " No pair recurs, so each rests on one session and may be chance." * (support == 1)
    shown = f"The {len(places):,} strongest rules; the download has {len(table):,}."
    st.caption(markup(t"{shown} A → B: who takes A also takes B.{chance}"))
    download_table("bought-together", lambda: table)


def _sets(dataset: Dataset, row: DeltaGenerator, recipe: Recipe) -> None:
    log, rules = dataset.log, recipe.list_rules
    measures.told_purchases(log)
    found = computed("usual bundles", (dataset.id, rules), partial(find_bundles, log, None, rules))
    with row:
        least = measures.min_sessions(found.least, "sets")
    if least != found.least:
        inputs = dataset.id, rules, least
        found = computed("bundles", inputs, partial(find_bundles, log, least, rules))
    if not (count := len(found.table)):
        halt("No three items are in that many sessions together. Lower the minimum support.")
    places = [
        Place(
            list(map(Named, each["items"], each.get("names", each["items"]), strict=True)),
            score=each["orders"],
            figure=f"{each['support']:.2%}",
            reason=f"{measures.in_sessions(each['orders'])}: lift {each['lift']:,.0f}",
        )
        for each in found.table[:_MOST_SHOWN].to_pylist()
    ]
    offer_fees(log, places)
    ranked_list("Bundles", places, height=_HEIGHT)
    closed = "A set is left out where a larger one is in the very same sessions."
    st.caption(markup(t"The {len(places):,} of {count:,} sets with the most support. {closed}"))
    download_table("bundles", found.as_text, count)
