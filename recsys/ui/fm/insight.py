"""What a model has learned: its weights and interactions, a feature study, and its columns."""

from functools import partial
from typing import Any, get_args

import altair as alt
import numpy as np
import pandas as pd
import pyarrow as pa
import streamlit as st

from recsys.core.progress import Progress
from recsys.data.log import USER
from recsys.fm.explanations import effects
from recsys.fm.explanations.study import Method, study_features
from recsys.fm.model import FmModel
from recsys.ui.common import links
from recsys.ui.common.charts import heat_map, ranked_bars
from recsys.ui.common.tables import Shown, download_table, wrapped_table
from recsys.ui.common.text import halt, markup, plain
from recsys.ui.common.widgets import linked, multiselect, sections
from recsys.ui.common.work import ask, computed
from recsys.ui.fm.explaining import value_named
from recsys.ui.fm.state import PageData
from recsys.ui.fm.training import examples_of
from recsys.ui.lists.ranked import Named, Place, open_item, ranked_list

_CHARTED, _LISTED = 17, 9
_EVERY_FIELD = "Top of each field"
_METHODS = {"add": "Add one at a time", "leave out": "Leave one out"}


def weights(data: PageData, model: FmModel) -> None:
    left, right = st.columns(2, gap="medium")
    with left:
        _strongest(data, model)
    right.subheader(
        "Interaction strength",
        help=plain(
            f"How much each pair moves the {model.objective.score_unit} beyond what the two do on "
            "their own; blank where one field decides the other."
        ),
    )
    if model.parameters.n_factors and len(model.encoder.names) > 1:
        right.altair_chart(_heat_map(model), height=420)
    else:
        right.info("Interactions need at least one factor and two features.")
    sections(
        {
            "Feature study": partial(_study, data, model),
            "Columns and rows": partial(_columns, model),
        }
    )


def _strongest(data: PageData, model: FmModel) -> None:
    options = [_EVERY_FIELD, *model.encoder.names]
    with st.container(horizontal=True, vertical_alignment="center"):
        about = f"What a value adds to the {model.objective.score_unit} by itself."
        st.subheader("Strongest weights", help=plain(about))
        looks: dict[str, Any] = {"label_visibility": "collapsed", "width": 180}
        about = "The column whose values are listed."
        field = st.selectbox("Field", options, help=about, **looks, **linked("fm_weights", options))
    table = effects.weights_table(model).to_pandas()
    # Thousands of users would crowd out every other field.
    table = (
        table.groupby(["field", table["weight"] > 0]).head(2)
        if field == _EVERY_FIELD
        else table[table["field"] == field]
    )
    # Where a yes is rare, the weights that lower it would crowd out those that raise it.
    place = table.groupby(table["weight"] > 0).cumcount()
    table = table.loc[place.sort_values(kind="stable").index[:_LISTED]]
    users = table["value"][table["field"] == USER]
    customers = {
        f"{USER} {id_}": id_
        for id_ in users
        if data.log and data.log.users and data.log.users.code(id_) >= 0
    }

    def name(field: str, value: str) -> Named:
        is_customer = field == USER and f"{USER} {value}" in customers
        return Named(f"{USER} {value}", value) if is_customer else value_named(data, field, value)

    def go(id_: str) -> None:
        if id_ in customers:
            links.go("recommendations", recommendations="Customer", customer=customers[id_])
        open_item(id_)

    places = [
        Place(
            [name(row["field"], row["value"])],
            score=row["weight"],
            figure=f"{row['weight']:+z.2f}",
            reason="{field} · {rows:,} rows · {effect:+z.2f} with interactions".format_map(row),
            lead="",
        )
        for row in table.sort_values("weight", ascending=False).to_dict("records")
    ]
    ranked_list("Strongest weights", places, opens=go)


def _columns(model: FmModel) -> None:
    preparation = model.report.preparation
    table = pd.DataFrame([field.model_dump(exclude={"group"}) for field in preparation.fields])
    columns = {
        "name": Shown("Column"),
        "kind": Shown("Read as"),
        "features": Shown("Features", ",.0f"),
        "unseen": Shown("Unseen", ",.0f"),
        "missing": Shown("Missing", ",.0f"),
    }
    left, right = st.columns([3, 2])
    with left:
        st.subheader("Columns in the model")
        wrapped_table(table, columns)
        st.caption(
            "Features are a column's distinct values or bins. Unseen and missing count the "
            "held-out rows with a value that training never saw, or with none; they still score."
        )
    right.subheader("Left out")
    for name, reason in preparation.left_out.items():
        right.markdown(markup(t"**{name}**: {reason}"))
    right.subheader("Rows")
    for part, count in preparation.rows.items():
        positives = preparation.positive_rows.get(part)
        share = f", of which {positives / count:.1%} are positive" if positives else ""
        right.write(plain(f"{part.title()}: {count:,}{share}."))
    if count := preparation.past_cutoff:
        right.write(
            markup(t"In no part: {count:,} of sessions that ran into the next part's period.")
        )
    if count := preparation.unlabelled:
        right.write(markup(t"Not used: {count:,} without a label."))


def _study(data: PageData, model: FmModel) -> None:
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
        help_text = (
            "Each is a column with what is derived from it, and they are added in this order."
        )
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
    left, right = st.columns(2)
    left.altair_chart(
        ranked_bars(table["group"].to_pylist(), table["gain"].to_pylist(), title, "+.3f")
    )
    left.caption(
        "Each row is a model trained afresh, with this model's settings. A group that "
        "repeats another, as a category repeats its items, gives little."
    )
    columns = {"group": Shown("Group"), "gain": Shown("Gain", f"+.{model.report.digits}f")}
    columns |= {
        name: Shown(each.title, f",.{model.report.digits}f") for name, each in measures.items()
    }
    with right:
        wrapped_table(table, columns)
        download_table("feature-study", lambda: table)


def _heat_map(model: FmModel) -> alt.Chart:
    strengths, names = effects.interaction_strengths(model), model.encoder.names
    shown = np.sort(np.argsort(-strengths.max(axis=0), kind="stable")[:_CHARTED])
    cells = [(names[a], names[b], strengths[a, b]) for a in shown for b in shown if strengths[a, b]]
    frame, order = pd.DataFrame(cells, columns=["a", "b", "strength"]), [names[at] for at in shown]
    return heat_map(
        frame, order, ("Field", "With", f"Strength ({model.objective.score_unit})"), is_narrow=True
    )
