"""The sets of products that sell together."""

from functools import partial

import streamlit as st

from recsys.recommend.items.bundles import find_bundles
from recsys.recommend.settings import Recipe
from recsys.ui.common.tables import Shown, download_table, show_table
from recsys.ui.common.text import halt, markup
from recsys.ui.common.work import computed
from recsys.ui.neighbours.baskets import min_sessions, told_purchases
from recsys.workspace.datasets import Dataset

_MOST_SHOWN = 1000
_COLUMNS = {
    "orders": Shown("Sessions", ",.0f", "Sessions that hold every item of the set.", 80),
    "support": Shown("Support", ".2%", "Their share of all sessions.", 80),
    "lift": Shown("Lift", ",.0f", "How many times more than if the items sold independently.", 80),
    "bundle": Shown("Bundle", width=600),
}


def show_bundles(dataset: Dataset, recipe: Recipe) -> None:
    told_purchases(dataset)
    log, rules = dataset.log, recipe.list_rules
    found = computed("usual bundles", (dataset.id, rules), partial(find_bundles, log, None, rules))
    if (least := min_sessions(found.least, "sets")) != found.least:
        inputs = dataset.id, rules, least
        found = computed("bundles", inputs, partial(find_bundles, log, least, rules))
    if not (count := len(found.table)):
        halt("No three items are in that many sessions together. Lower the minimum support.")
    frame = found.as_text()[:_MOST_SHOWN].to_pandas()
    frame["bundle"] = frame.get("names", frame["items"])
    show_table(frame[list(_COLUMNS)], _COLUMNS, height=380, row_height=66)  # Such rows wrap.
    shown = f" These are the {_MOST_SHOWN:,} most frequent." if count > _MOST_SHOWN else ""
    closed = "A set is left out where a larger one is in the very same sessions."
    st.caption(markup(t"{count:,} sets of three or more items.{shown} {closed}"))
    download_table("bundles", found.as_text, count)
