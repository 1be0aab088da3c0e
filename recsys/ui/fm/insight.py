"""What a model has learned: its weights and interactions, one prediction, and a feature study."""

from collections.abc import Sequence
from functools import partial
from typing import get_args

import altair as alt
import numpy as np
import pandas as pd
import pyarrow as pa
import streamlit as st

from recsys.core.progress import Progress
from recsys.fm.explanations import effects
from recsys.fm.explanations.study import Method, study_features
from recsys.fm.inputs.lazy_table import ITEM
from recsys.fm.model import FmModel
from recsys.ui.common.charts import BLUE, HEAT, ORANGE, in_order
from recsys.ui.common.tables import download_table
from recsys.ui.common.text import Halt, markup, plain
from recsys.ui.common.widgets import linked
from recsys.ui.common.work import computed
from recsys.ui.fm.items import item_labels
from recsys.ui.fm.state import PageData
from recsys.ui.fm.training import examples_of

_CHARTED = 17
_EVERY_FIELD = "Top of each field"
_METHODS = {"add": "Add one at a time", "leave out": "Leave one out"}
_LABELS = alt.Axis(labelLimit=260, labelOverlap=False)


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
    is_item = table["field"] == ITEM
    table.loc[is_item, "value"] = item_labels(data, list(table["value"][is_item]))
    table["label"] = table["field"] + ": " + table["value"]
    tips = [alt.Tooltip("rows:Q", title="Training rows", format=",")]
    tips.append(alt.Tooltip("effect:Q", title="Effect with interactions", format="+.3f"))
    st.altair_chart(_signed_bars(table, "weight", f"Weight ({model.objective.score_unit})", tips))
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
        names = st.multiselect(
            "Groups",
            list(groups),
            list(groups),
            help=help_text,
            select_all=False,
            filter_mode="contains",
        )
    if not names:
        st.info("Choose at least one group.")
        return
    inputs = (data.key, method, tuple(names))

    def work(progress: Progress) -> pa.Table:
        examples = examples_of(*data.key, progress)
        chosen = {name: groups[name] for name in names}
        return study_features(examples, model.report.training, method, chosen, progress)

    if data.is_large and st.session_state.get("fm study") != inputs:
        ask = {"fm study": inputs}
        st.button(
            markup(t"Train {len(names)} models"), on_click=st.session_state.update, args=[ask]
        )
        raise Halt
    table = computed("fm study", inputs, work)
    measures = model.objective.measures
    headline = measures[model.objective.headline].title
    title = f"Gain in {headline} " + ("by adding it" if method == "add" else "from having it")
    left, right = st.columns([3, 2])
    left.altair_chart(
        _signed_bars(table.to_pandas().rename(columns={"group": "label"}), "gain", title)
    )
    left.caption(
        "Each row is a model trained afresh, with this model's rate and penalties. A group that "
        "repeats another, as a category repeats its items, gives little."
    )
    formats = {n: (m.title, "%.4f") for n, m in measures.items()} | {"gain": ("Gain", "%+.3f")}
    columns = {n: st.column_config.NumberColumn(t, format=f) for n, (t, f) in formats.items()}
    with right:
        st.dataframe(
            table, height=_table_height(len(table)), column_config={"group": "Group", **columns}
        )
        download_table("feature-study", lambda: table)


def _table_height(n_rows: int) -> int:
    return 38 + 35 * min(n_rows, 10)


def _signed_bars(
    table: pd.DataFrame, value: str, title: str, tips: Sequence[alt.Tooltip] = ()
) -> alt.Chart:
    colour = alt.when(alt.datum[value] > 0).then(alt.value(BLUE)).otherwise(alt.value(ORANGE))
    chart: alt.Chart = (
        alt.Chart(table)
        .mark_bar()
        .encode(
            alt.X(f"{value}:Q", title=title, axis=alt.Axis(tickCount=5)),
            alt.Y("label:N", sort=in_order(table["label"]), title=None, axis=_LABELS),
            color=colour,
            tooltip=[
                alt.Tooltip("label:N", title="Name"),
                alt.Tooltip(f"{value}:Q", title=title, format="+.3f"),
                *tips,
            ],
        )
    )
    return chart.properties(height=alt.Step(21))


def _heat_map(model: FmModel) -> alt.Chart:
    strengths, names = effects.interaction_strengths(model), model.encoder.names
    shown = np.sort(np.argsort(-strengths.max(axis=0), kind="stable")[:_CHARTED])
    cells = [(names[a], names[b], strengths[a, b]) for a in shown for b in shown if strengths[a, b]]
    order = [names[field] for field in shown]
    axis = partial(alt.Axis, labelLimit=130, labelOverlap=False, title=None)
    chart: alt.Chart = (
        alt.Chart(pd.DataFrame(cells, columns=["a", "b", "strength"]))
        .mark_rect()
        .encode(
            alt.X("b:N", scale=alt.Scale(domain=order), axis=axis(labelAngle=-45)),
            alt.Y("a:N", scale=alt.Scale(domain=order), axis=axis()),
            alt.Color("strength:Q", title=None, scale=HEAT),
            tooltip=[
                alt.Tooltip("a:N", title="Field"),
                alt.Tooltip("b:N", title="With"),
                alt.Tooltip(
                    "strength:Q", title=f"Strength ({model.objective.score_unit})", format=".3f"
                ),
            ],
        )
    )
    return chart
