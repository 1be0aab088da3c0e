"""A product's list, as a shop would show it."""

from functools import partial
from itertools import batched

import numpy as np
import streamlit as st

from recsys.core.progress import silent
from recsys.experiments.item_lists import evaluate_items
from recsys.recommend.items.lister import lister_of
from recsys.recommend.list_rules.facts import ItemFacts
from recsys.recommend.settings import ITEM_LISTS, ItemList, Recipe
from recsys.scoring.split import TooFewSessions
from recsys.ui.common import links, pickers
from recsys.ui.common.fields import control
from recsys.ui.common.goal import GOAL, SPLIT
from recsys.ui.common.score import LARGE_LOG
from recsys.ui.common.state import RECIPE
from recsys.ui.common.tables import download_table
from recsys.ui.common.text import halt, markup, plain
from recsys.ui.common.widgets import segments
from recsys.ui.common.work import ask, computed
from recsys.ui.products.rules import fee_lines, offer_fees
from recsys.workspace.datasets import Dataset

PLACES, _PER_ROW = 8, 4
_NAMES_TO_THE_LEFT = '<style>[class*="st-key-card"] button * { text-align: left }</style>'
_TITLES = {"together": "Bought together", "similar": "Similar"}


def show_list(dataset: Dataset, recipe: Recipe) -> None:
    log = dataset.log
    with st.container(horizontal=True, vertical_alignment="bottom"):
        code = pickers.item(log, set(fee_lines(dataset)["item"]))
        help_text = "What goes into the same orders, or what could take the product's place."
        kind = segments("shelf", ITEM_LISTS, "List", format_func=_TITLES.get, help=help_text)
    inputs = dataset.id, recipe.item_lists, recipe.list_rules, kind
    lister = computed("item lists", inputs, partial(lister_of, log, recipe, kind))
    lists = lister.lists(log.item_ids[code].as_py(), PLACES, silent)
    table = next(lists.tables(1))
    is_new = "" if log.item_counts[code] else "New: it has no events yet"
    if about := " · ".join(filter(None, [*_facts(lister.items, code), is_new])):
        st.caption(markup(t"This product: {about}"))
    st.html(_NAMES_TO_THE_LEFT)
    places = zip(lists.item[0, 0].tolist(), table["reason"].to_pylist(), strict=False)
    for row in batched(places, _PER_ROW, strict=False):
        for column, (other, reason) in zip(st.columns(_PER_ROW), row, strict=False):
            with column.container(border=True, height="stretch", gap="xsmall"):
                _card(lister.items, other, reason)
    if not len(table):
        halt("The list rules leave no other item to list.")
    offer_fees(dataset, recipe)
    _score(dataset, recipe, kind)
    with st.expander("Evidence, and downloads"):
        control(RECIPE, "item_lists.least_shared", stops=(1, 2, 3, 5, 10, 20, 50))
        download_table("item-list", lambda: table)


def _card(items: ItemFacts, code: int, reason: str) -> None:
    catalogue = items.catalogue
    item_id = catalogue.ids[code].as_py()
    name = (catalogue.names is not None and catalogue.names[code].as_py()) or item_id
    going = partial(links.put, item=item_id)
    st.button(markup(t"**{name}**"), f"card {code}", on_click=going, type="tertiary")
    if facts := _facts(items, code):
        st.write(plain(" · ".join(facts)))
    st.caption(plain(reason))


def _facts(items: ItemFacts, code: int) -> list[str]:
    """Its price and category, where they are known."""
    prices, facts = items.catalogue.prices, []
    if prices is not None and not np.isnan(prices[code]):
        facts.append(format(prices[code], ",.2f" if (prices % 1 > 0).any() else ",.0f"))
    if items.category and (category := items.columns[items.category][code].as_py()):
        facts.append(category)
    return facts


def _score(dataset: Dataset, recipe: Recipe, kind: ItemList) -> None:
    holdout, goal = SPLIT.get(), GOAL.get().replace(k=PLACES)
    inputs = dataset.id, recipe.item_lists, recipe.list_rules, kind, holdout, goal
    if len(dataset.log) > LARGE_LOG:
        ask("Score these lists", "item score", inputs)
    scoring = partial(evaluate_items, dataset.log, recipe, kind=kind, holdout=holdout, goal=goal)
    try:
        st.write(plain(computed("item score", inputs, lambda p: scoring(progress=p)).verdict))
    except TooFewSessions as error:
        st.caption(plain(error))
