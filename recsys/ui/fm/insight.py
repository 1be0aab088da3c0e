"""What a model has learned: its weights and interactions, one prediction, and a feature study."""

from typing import get_args

import altair as alt
import numpy as np
import pandas as pd
import pyarrow as pa
import streamlit as st

from recsys.core.progress import Progress
from recsys.fm.explanations import effects
from recsys.fm.explanations.study import Method, study_features
from recsys.fm.model import FmModel
from recsys.ui.common.charts import heat_map, ranked_bars
from recsys.ui.common.tables import Shown, download_table, show_table
from recsys.ui.common.text import halt, plain
from recsys.ui.common.widgets import linked, multiselect
from recsys.ui.common.work import ask, computed
from recsys.ui.fm.prediction import ITEM_FIELDS, item_labels
from recsys.ui.fm.state import PageData
from recsys.ui.fm.training import examples_of

_CHARTED = 17
_EVERY_FIELD = "Top of each field"
_METHODS = {"add": "Add one at a time", "leave out": "Leave one out"}


def weights(data: PageData, model: FmModel) -> None:
    left, right = st.columns(2)
    with left:
        _strongest(data, model)
    right.subheader("Interaction strength")
    if not model.parameters.n_factors or len(model.encoder.names) < 2:
        right.info("Interactions need at least one factor and two features.")
        return
    right.altair_chart(_heat_map(model), height=420)
    right.caption(
        plain(
            f"How much each pair moves the {model.objective.score_unit}, beyond what the two do on "
            "their own. A blank is a pair in which one field decides the other."
        )
    )


def _strongest(data: PageData, model: FmModel) -> None:
    options = [_EVERY_FIELD, *model.encoder.names]
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader("Strongest weights")
        choice = linked("fm_weights", options)
        field = st.selectbox("Field", options, label_visibility="collapsed", width=170, **choice)
    table = effects.weights_table(model).to_pandas()
    # Thousands of users would crowd out every other field.
    table = (
        table.groupby(["field", table["weight"] > 0]).head(
            max(2, _CHARTED // len(model.encoder.names))
        )
        if field == _EVERY_FIELD
        else table[table["field"] == field]
    )
    # Where a yes is rare, the weights that lower it would crowd out those that raise it.
    place = table.groupby(table["weight"] > 0).cumcount()
    table = table.loc[place.sort_values(kind="stable").index[:_CHARTED]]
    table = table.sort_values("weight", ascending=False)
    is_item = table["field"].isin(ITEM_FIELDS)
    table.loc[is_item, "value"] = item_labels(data, list(table["value"][is_item]))
    tips = {
        "Training rows": (table["rows"], ","),
        "Effect with interactions": (table["effect"], "+.3f"),
    }
    labels = table["field"] + ": " + table["value"]
    title = f"Weight ({model.objective.score_unit})"
    st.altair_chart(ranked_bars(labels, table["weight"], title, "+.3f", tips=tips))
    st.caption("What a value adds by itself: blue raises the prediction, and orange lowers it.")


def study(data: PageData, model: FmModel) -> None:
    groups = model.report.preparation.groups
    with st.container(horizontal=True, vertical_alignment="bottom"):
        method: Method = st.selectbox(
            "Method",
            get_args(Method),
            format_func=_METHODS.__getitem__,
            help="Adding shows what a group gives to those before it; leaving out, to all others.",
            width=190,
            **linked("fm_study", get_args(Method)),
        )
        help_text = "A column with what is derived from it. They are added in this order."
        names = multiselect("Groups", list(groups), list(groups), help=help_text)
    if not names:
        halt("Choose at least one group.")
    inputs = (data.key, method, tuple(names))

    def work(progress: Progress) -> pa.Table:
        examples = examples_of(*data.key, progress)
        chosen = {name: groups[name] for name in names}
        return study_features(examples, model.report.training, method, chosen, progress)

    if data.is_large:
        ask(f"Train {len(names)} models", "fm study", inputs)
    table = computed("fm study", inputs, work)
    measures = model.objective.measures
    headline = measures[model.objective.headline].title
    title = f"Gain in {headline} " + ("by adding it" if method == "add" else "from having it")
    left, right = st.columns([3, 2])
    left.altair_chart(
        ranked_bars(table["group"].to_pylist(), table["gain"].to_pylist(), title, "+.3f")
    )
    left.caption(
        "Each row is a model trained afresh, with this model's settings. A group that "
        "repeats another, as a category repeats its items, gives little."
    )
    columns = {"group": Shown("Group"), "gain": Shown("Gain", "+.3f")}
    columns |= {name: Shown(each.title, ".4f") for name, each in measures.items()}
    with right:
        show_table(table, columns)
        download_table("feature-study", lambda: table)


def _heat_map(model: FmModel) -> alt.Chart:
    strengths, names = effects.interaction_strengths(model), model.encoder.names
    shown = np.sort(np.argsort(-strengths.max(axis=0), kind="stable")[:_CHARTED])
    cells = [(names[a], names[b], strengths[a, b]) for a in shown for b in shown if strengths[a, b]]
    frame, order = pd.DataFrame(cells, columns=["a", "b", "strength"]), [names[at] for at in shown]
    return heat_map(
        frame, order, ("Field", "With", f"Strength ({model.objective.score_unit})"), is_narrow=True
    )
