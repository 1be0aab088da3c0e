"""The list rules: what looks like a fee, and what each rule removes and costs."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from recsys.experiments.rule_effects import likely_fees, rule_effects
from recsys.ingest.stock import read_stock
from recsys.recommend.list_rules.facts import ItemFacts
from recsys.recommend.list_rules.matching import in_short
from recsys.recommend.settings import Recipe
from recsys.scoring.settings import Goal
from recsys.ui.common.goal import GOAL, SPLIT
from recsys.ui.common.score import LARGE_LOG
from recsys.ui.common.state import RECIPE
from recsys.ui.common.tables import Shown, show_table
from recsys.ui.common.text import markup, plain, show_errors
from recsys.ui.common.uploads import receive
from recsys.ui.common.widgets import segments
from recsys.ui.common.work import ask, computed
from recsys.ui.recommendations.recipe_editor import edit_list_rules, warn_if_too_long
from recsys.workspace.datasets import Dataset

_LATELY_DAYS = 90
_EFFECTS = {
    "rule": Shown("Rule"),
    "removes": Shown("Removes", ",.0f", "The items that it keeps out of every list."),
    "changes": Shown("Places changed", ".1%", "Of all places in products' lists."),
    "gain": Shown("Score change", "+.4f", "The score with this rule, less the score without it."),
    "low": Shown("95% low", "+.4f", "The low end of that change's 95% interval."),
    "high": Shown("95% high", "+.4f", "The high end."),
    "such_as": Shown("Such as", help="The removed items with the most events."),
}
_FEES = {
    "item": Shown("Item"),
    "item_name": Shown("Name"),
    "events": Shown("Events", ",.0f"),
    "sign": Shown("What gives it away"),
}


def show_rules(dataset: Dataset, recipe: Recipe) -> None:
    offer_fees(dataset, recipe)
    _offer_activity(dataset, recipe)
    effects = st.container()
    edit_list_rules()
    warn_if_too_long()
    if len(fees := fee_lines(dataset)):
        with st.expander(markup(t"The {len(fees):,} lines that look like fees or postage")):
            show_table(fees, _FEES)
            st.caption("If one is a product, name it under *Not fees* in the rule fees.")
    with st.expander("List only what is in stock"):
        help_text = "A list of ids, or a table. Rows whose amount in stock is 0 are left out."
        receive("Stock file", "stock", _keep_stock, help=help_text, max_upload_size=20)
        if _has(recipe, "only") and (note := st.session_state.get("stock note")):
            st.caption(plain(note))
    with effects, show_errors():
        _effects(dataset, recipe)


def offer_fees(dataset: Dataset, recipe: Recipe) -> None:
    if len(fees := fee_lines(dataset)) and not _has(recipe, "fees"):
        names = in_short(fees.get("item_name", fees["item"]).fillna(fees["item"]).tolist())
        _offer(
            markup(t"These look like fees, postage or giveaways: {names}."),
            "Keep fees out",
            kind="fees",
        )


def _offer_activity(dataset: Dataset, recipe: Recipe) -> None:
    if dataset.log.has_time and not _has(recipe, "active"):
        idle = ItemFacts.of(dataset.log).idle
        if count := np.count_nonzero(np.isfinite(idle) & (idle > _LATELY_DAYS * 86_400)):
            said = markup(t"{count:,} items had no event in the log's last {_LATELY_DAYS} days.")
            _offer(said, "Keep inactive items out", kind="active", within=f"{_LATELY_DAYS}d")


def _offer(sentence: str, label: str, **rule: Any) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.warning(sentence)
        st.button(label, on_click=_add, args=[rule], type="primary")


def _add(rule: dict[str, Any]) -> None:
    """In place of one of its kind, so that a second click or a newer file adds no second rule."""
    others = (each for each in RECIPE.get().list_rules if each.kind != rule["kind"])
    RECIPE.change("list_rules", (*others, rule))


def _has(recipe: Recipe, kind: str) -> bool:
    return any(rule.kind == kind for rule in recipe.list_rules)


def fee_lines(dataset: Dataset) -> pd.DataFrame:
    return dataset.log.memo.get("likely fees", partial(likely_fees, dataset.log))


def _keep_stock(upload: UploadedFile) -> None:
    with TemporaryDirectory() as folder:
        (path := Path(folder) / "The stock file").write_bytes(upload.getvalue())
        stock = read_stock(path)
    _add({"kind": "only", "items": stock.ids})
    st.session_state["stock note"] = stock.note


def _effects(dataset: Dataset, recipe: Recipe) -> None:
    if not recipe.list_rules:
        st.write("There are no list rules yet. They hold in every list, score and export.")
        return
    holdout, goal = SPLIT.get(), GOAL.get()
    scored = {"together": "Bought together", "similar": "Similar", "goal": goal.lists_for.title()}
    chosen: Any = segments("cost", list(scored), "Score the lists", format_func=scored.get)
    inputs, kind = (dataset.id, recipe, chosen, holdout, goal), None if chosen == "goal" else chosen
    if len(dataset.log) > LARGE_LOG or (recipe.reranker and not kind):
        ask("Score each rule", "rule effects", inputs)
    scoring = partial(rule_effects, dataset.log, recipe, kind=kind, holdout=holdout, goal=goal)
    rows = computed("rule effects", inputs, lambda progress: scoring(progress=progress))
    frame = pd.DataFrame(rows)
    show_table(frame[[name for name in _EFFECTS if name in frame]], _EFFECTS)
    title = (goal if not kind else Goal(metric=goal.metric, k=goal.k)).title
    why = "Held-out orders hold fees and old lines too, so a sound rule can lower it."
    st.caption(markup(t"The score is {title}. {why}"))
