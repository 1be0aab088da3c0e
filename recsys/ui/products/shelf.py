"""A product's lists, as a shop would show them."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import Literal

import numpy as np
import pyarrow as pa
import streamlit as st

from recsys.core.progress import Progress, silent
from recsys.data.log import EventLog
from recsys.data.types import CART, CLICK, ORDER, bought_type
from recsys.experiments.comparison import compare
from recsys.experiments.item_lists import SHOP_WINDOW, ItemEvaluation, evaluate_items
from recsys.recommend.items.lister import lister_of
from recsys.recommend.list_rules.facts import ItemFacts
from recsys.recommend.settings import ITEM_LISTS, ItemList, Recipe
from recsys.scoring.split import TooFewSessions
from recsys.ui import sidebar
from recsys.ui.common import pickers, state, work
from recsys.ui.common.fields import control
from recsys.ui.common.goal import SPLIT
from recsys.ui.common.score import LARGE_LOG, change_in_words, verdict_banner
from recsys.ui.common.tables import download_table
from recsys.ui.common.text import halt, markup, plain
from recsys.ui.lists import ranked
from recsys.ui.lists.ranked import Place
from recsys.ui.lists.rule_notes import offer_fees, show_list_rules
from recsys.workspace.datasets import Dataset

PLACES = SHOP_WINDOW.k
SCORE_MEANINGS = frozendict(
    together="The score weighs shared orders against how often each product sells, "
    "so fewer can rank higher.",
    similar="The score joins shared views with how alike the descriptions and prices are.",
)


def facts_of(log: EventLog, code: int) -> str:
    """Its price, its category and its number of events."""
    items, count = ItemFacts.of(log), log.item_counts[code]
    category = items.category and items.columns[items.category][code].as_py()
    events = f"{count:,} event{'s' * int(count != 1)}" if count else "New: it has no events yet"
    price = ranked.price_of(log.catalogue, code)
    return " · ".join(filter(None, [price and f"Price {price}", category, events]))


def title_of(log: EventLog, kind: ItemList) -> str:
    verb = {ORDER: "Bought", CART: "Carted"}.get(bought_type(log.type_counts), "Viewed")
    return f"{verb} together" if kind == "together" else "Similar"


def shelf_of(
    dataset: Dataset, recipe: Recipe, kind: ItemList, code: int, purpose: str = "item lists"
) -> tuple[list[Place], pa.Table]:
    log, inputs = dataset.log, (dataset.id, recipe.item_lists, recipe.list_rules, kind)
    lister = work.computed(f"{purpose} {kind}", inputs, partial(lister_of, log, recipe, kind))
    lists = lister.lists_of_codes(np.array([code], np.int32), PLACES, silent)
    table = next(lists.tables(1))
    if not len(table):
        halt("There is no other item to list, or the list rules leave none.")
    scores, reasons = (table[name].to_pylist() for name in ("score", "reason"))
    return ranked.places_of(lists.catalogue, np.ravel(lists.item), scores, reasons), table


def show_lists(dataset: Dataset, recipe: Recipe) -> None:
    log, start = dataset.log, recipe.replace(item_lists=state.starting_recipe().item_lists)
    with st.sidebar:
        control(state.RECIPE, "item_lists.least_shared", stops=(1, 2, 3, 5, 10, 20, 50))
        sidebar.reset_button(start)
        show_list_rules(recipe, ItemFacts.of(log))
    picking, about = st.columns(2, gap="medium", vertical_alignment="bottom")
    with picking:
        code = pickers.item(log)
    about.caption(plain(facts_of(log, code)))
    shelves = {kind: shelf_of(dataset, recipe, kind, code) for kind in ITEM_LISTS}
    offer_fees(log, [place for places, _ in shelves.values() for place in places])
    for column, kind in zip(st.columns(2, gap="medium"), ITEM_LISTS, strict=True):
        places, table = shelves[kind]
        if start != recipe:
            before = shelf_of(dataset, start, kind, code, "starting lists")[0]
            places = ranked.with_changes(places, [each.items[0].id for each in before])
        with column.container(gap="xsmall"):
            st.markdown(markup(t"**{title_of(log, kind)}**"), help=SCORE_MEANINGS[kind])
            ranked.ranked_list(title_of(log, kind), places, opens=ranked.stay_with_item)
            if kind == "together" or log.type_counts[CLICK]:  # Orders say little of alternatives.
                work.later(partial(show_verdict, dataset, recipe, kind, start))
            download_table(f"item-list-{kind}", lambda table=table: table)  # type: ignore[misc]


def show_verdict(
    dataset: Dataset,
    recipe: Recipe,
    kind: ItemList,
    start: Recipe,
    look: Literal["caption", "text", "banner"] = "caption",
) -> None:
    """How all products' lists of a kind do against the baselines, and against those of `start`."""
    holdout, goal = SPLIT.get(), SHOP_WINDOW

    def job(
        purpose: str, settings: Recipe
    ) -> tuple[str, Hashable, Callable[[Progress], ItemEvaluation]]:
        inputs = dataset.id, settings.item_lists, settings.list_rules, holdout
        scoring = partial(
            evaluate_items, dataset.log, settings, kind=kind, holdout=holdout, goal=goal
        )
        return f"{purpose} {kind}", inputs, lambda progress: scoring(progress=progress)

    if len(dataset.log) > LARGE_LOG:
        work.ask(f"Score “{title_of(dataset.log, kind)}”", *job("item score", recipe)[:2])
    try:
        now = work.followed(*job("item score", recipe))
    except TooFewSessions as error:
        st.caption(plain(error))
        return
    meaning = (
        "From each of the latest orders or sessions, which the lists never saw, one item is drawn. "
        "Recall@8 is the share of the other items that its list holds. "
        "The baselines list the best sellers, or what most often came with the item."
    )
    said = " ".join([now.verdict, *now.notes()])
    if look == "banner":
        verdict_banner(said, now.outcome)
    else:
        (st.markdown if look == "text" else st.caption)(plain(said), help=meaning)
    if start != recipe:
        change = compare(now, work.followed(*job("starting item score", start)))
        st.caption(markup(t"Its change is {change.text('+')}: {change_in_words(change)}."))
