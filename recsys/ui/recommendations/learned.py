"""The weights that a recipe fitted to the log."""

import pyarrow as pa
import streamlit as st

from recsys.recommend.model import Model
from recsys.ui.common import charts
from recsys.ui.common.tables import download_table
from recsys.ui.common.text import markup

_CHARTED = 15


def show_weights(model: Model, list_name: str) -> None:
    """Those of one list, if it has any."""
    table = model.learned_weights()
    own = table[table["list"] == list_name]
    if own.empty:
        return
    with st.expander(markup(t"What {model.recipe.name} learned from this log, for {list_name}")):
        shown = own.loc[own["weight"].abs().nlargest(_CHARTED).index]
        labels = shown["part"].str.capitalize() + ": " + shown["term"]
        tips = {"Factor": (shown["factor"], ".2f")}
        chart = charts.ranked_bars(labels, shown["weight"], "Weight", label_width=360, tips=tips)
        st.altair_chart(chart)
        st.caption(
            markup(
                t"The {len(shown)} largest of {len(own)} weights. A score is a sum of parts. A "
                t"weight above 0 raises its part as its term grows, and one below 0 lowers it. "
                t"Terms have their own units, so a longer bar need not matter more."
            )
        )
        download_table("learned-weights", lambda: pa.Table.from_pandas(table, preserve_index=False))
