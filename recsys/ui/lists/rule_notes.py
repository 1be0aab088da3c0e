"""Beside a list: what the list rules keep out of it, and what they might."""

from collections.abc import Iterable
from typing import Any

import streamlit as st

from recsys.data.log import EventLog
from recsys.recommend.list_rules.base import selection_of
from recsys.recommend.list_rules.facts import ItemFacts
from recsys.recommend.list_rules.matching import in_short
from recsys.recommend.settings import Recipe
from recsys.ui.common.pickers import fee_lines
from recsys.ui.common.state import RECIPE
from recsys.ui.common.text import markup
from recsys.ui.lists.ranked import Place


def show_list_rules(recipe: Recipe, items: ItemFacts) -> None:
    if rules := recipe.list_rules:
        kinds = ", ".join(rule.kind for rule in rules)
        count = selection_of(rules, items).excluded.sum()
        note = t"List rules ({kinds}) keep {count:,} of {len(items):,} items out of every list."
        st.caption(markup(note))


def offer_fees(log: EventLog, places: Iterable[Place] | None = None) -> None:
    """Offer to keep fees out, if some stand among the `places`, or else anywhere in the log."""
    fees = fee_lines(log)
    if places is not None:
        fees = fees[fees["item"].isin([item.id for each in places for item in each.items])]
    if len(fees) and not has_rule("fees"):
        names = in_short(fees.get("item_name", fees["item"]).fillna(fees["item"]).tolist())
        offer_rule(markup(t"Likely fees or postage: {names}."), "Keep fees out", kind="fees")


def offer_rule(sentence: str, label: str, **rule: Any) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(markup(t":orange[:material/warning:] ") + sentence, width="stretch")
        st.button(label, on_click=add_rule, args=[rule], type="primary")


def add_rule(rule: dict[str, Any]) -> None:
    """In place of one of its kind, so that a second click or a newer file adds no second rule."""
    others = (each for each in RECIPE.get().list_rules if each.kind != rule["kind"])
    RECIPE.change("list_rules", (*others, rule))


def has_rule(kind: str) -> bool:
    return any(rule.kind == kind for rule in RECIPE.get().list_rules)
