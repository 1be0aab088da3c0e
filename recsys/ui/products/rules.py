"""The list rules: what looks like a fee, and what each rule removes and costs."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from recsys.data.log import EventLog
from recsys.experiments.comparison import Interval
from recsys.experiments.rule_effects import rule_effects
from recsys.ingest.settings import Reading
from recsys.ingest.stock import read_stock
from recsys.recommend.list_rules.facts import ItemFacts
from recsys.recommend.settings import Recipe
from recsys.scoring.settings import Goal
from recsys.ui.common import pickers
from recsys.ui.common.goal import GOAL, SPLIT
from recsys.ui.common.score import LARGE_LOG
from recsys.ui.common.tables import Shown, wrapped_table
from recsys.ui.common.text import markup, plain, show_errors
from recsys.ui.common.uploads import ENCODINGS, receive
from recsys.ui.common.widgets import segments
from recsys.ui.common.work import ask, computed
from recsys.ui.lists.rule_notes import (
    add_rule,
    has_rule,
    offer_fees,
    offer_rule,
    show_list_rules,
)
from recsys.ui.recommendations.recipe_editor import edit_list_rules, warn_if_too_long
from recsys.workspace.datasets import Dataset

_LATELY_DAYS = 90
_EFFECTS = {
    "rule": Shown("Rule"),
    "removes": Shown("Items removed", ",.0f"),
    "changes": Shown("Places changed", ".1%"),
    "effect": Shown("Score change (95% interval)"),
    "such_as": Shown("Such as"),
}
_FEES = {
    "item": Shown("Item"),
    "item_name": Shown("Name"),
    "events": Shown("Events", ",.0f"),
    "sign": Shown("What gives it away"),
}


def show_rules(dataset: Dataset, recipe: Recipe) -> None:
    log = dataset.log
    offer_fees(log)
    _offer_activity(log)
    effects = st.container()
    edit_list_rules()
    with show_errors():
        show_list_rules(recipe, ItemFacts.of(log))
    warn_if_too_long()
    if len(fees := pickers.fee_lines(log)):
        with st.expander(markup(t"Lines that look like fees or postage: {len(fees):,}")):
            wrapped_table(fees, _FEES)
            st.caption("If one is a product, name it under *Not fees* in the rule fees.")
    with st.expander("List only what is in stock"):
        help_text = "How a text file was saved."
        encoding = st.selectbox("Encoding", ENCODINGS, help=help_text, width=160)
        help_text = "A list of ids, or a table. Rows whose amount in stock is 0 are left out."
        keep = partial(_keep_stock, Reading(encoding=encoding))
        receive("Stock file", "stock", keep, help=help_text, max_upload_size=20)
        if has_rule("only") and (note := st.session_state.get("stock note")):
            st.caption(plain(note))
    with effects, show_errors():
        _effects(dataset, recipe)


def _offer_activity(log: EventLog) -> None:
    if log.has_time and not has_rule("active"):
        idle = ItemFacts.of(log).idle
        if count := np.count_nonzero(np.isfinite(idle) & (idle > _LATELY_DAYS * 86_400)):
            said = markup(t"{count:,} items had no event in the log's last {_LATELY_DAYS} days.")
            offer_rule(said, "Keep inactive items out", kind="active", within=f"{_LATELY_DAYS}d")


def _keep_stock(reading: Reading, upload: UploadedFile) -> None:
    with TemporaryDirectory() as folder:
        (path := Path(folder) / "The stock file").write_bytes(upload.getvalue())
        stock = read_stock(path, reading)
    add_rule({"kind": "only", "items": stock.ids})
    st.session_state["stock note"] = stock.note


def _effects(dataset: Dataset, recipe: Recipe) -> None:
    if not recipe.list_rules:
        st.write("List rules keep items out of every list, score and export. There are none yet.")
        return
    holdout, goal = SPLIT.get(), GOAL.get()
    scored = {"together": "Bought together", "similar": "Similar", "goal": goal.lists_for.title()}
    chosen: Any = segments("cost", list(scored), "Score the lists", format_func=scored.get)
    inputs, kind = (dataset.id, recipe, chosen, holdout, goal), None if chosen == "goal" else chosen
    if len(dataset.log) > LARGE_LOG or (recipe.reranker and not kind):
        ask("Score each rule", "rule effects", inputs)
    scoring = partial(rule_effects, dataset.log, recipe, kind=kind, holdout=holdout, goal=goal)
    rows = computed("rule effects", inputs, lambda progress: scoring(progress=progress))
    wrapped_table(pd.DataFrame([row | {"effect": _in_words(row)} for row in rows]), _EFFECTS)
    title = (goal if not kind else Goal(metric=goal.metric, k=goal.k)).title
    why = "Held-out orders hold fees and old lines too, so a sound rule can lower it."
    st.caption(markup(t"The score is {title}. {why}"))


def _in_words(row: dict[str, Any]) -> str:
    if row.get("gain") is None:
        return "too few to score"
    gain = Interval(row["gain"], row["low"], row["high"])
    return f"{gain.text('+')} ({gain.range_text('+')})"
