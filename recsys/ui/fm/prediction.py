"""One prediction, broken into the parts that sum to it."""

from collections.abc import Mapping
from functools import partial

import altair as alt
import numpy as np
import pyarrow as pa
import streamlit as st

from recsys.core.progress import Progress
from recsys.data.ids import codes_in
from recsys.fm.explanations.effects import contributions
from recsys.fm.inputs.history import ITEM_LISTS, PREVIOUS_ITEM
from recsys.fm.inputs.lazy_table import ITEM, LazyTable
from recsys.fm.model import FmModel
from recsys.ui.common.charts import BLUE, GREY, ORANGE, label_axis
from recsys.ui.common.tables import download_table
from recsys.ui.common.text import markup
from recsys.ui.common.work import computed
from recsys.ui.fm.state import PageData

ITEM_FIELDS = (ITEM, PREVIOUS_ITEM, *ITEM_LISTS)
"""The fields whose values are item ids."""

_STEPS = 10


def of_a_row(data: PageData, model: FmModel) -> None:
    left, right = st.columns([1, 2])
    rows = computed("fm rows", data.key, lambda _: model.source_of(data.rows))
    size, unit = rows.size, "Event" if rows.log else "Row"
    number = left.number_input(
        f"{unit} number", 1, size, size, help=f"Which of the {size:,} to explain, counted from 1."
    )
    source = rows.take(np.array([number - 1]))
    label = model.report.preparation.label
    row = computed(
        "fm row", (data.key, number), partial(_values, source, [label, *model.encoder.names])
    )
    left.dataframe({"Column": list(row), "Value": list(row.values())}, height=400)
    with right:
        waterfall(data, model, row)


def _values(source: LazyTable, names: list[str], progress: Progress) -> dict[str, str | None]:
    return {name: source.column(name).at(0) for name in names}


def item_labels(data: PageData, ids: list[str]) -> list[str]:
    """Names instead of ids, where the log has them."""
    if data.log is None or not ids:
        return ids
    codes = codes_in(data.log.item_ids, pa.array(ids, pa.string()))
    labels = data.log.catalogue.labels(np.maximum(codes, 0))
    return [label if code >= 0 else i for i, code, label in zip(ids, codes, labels, strict=True)]


def waterfall(data: PageData, model: FmModel, row: Mapping[str, str | None]) -> None:
    named = {
        name: ", ".join(item_labels(data, ids.split("|") if name in ITEM_LISTS else [ids]))
        for name in ITEM_FIELDS
        if (ids := row.get(name))
    }
    table, objective = contributions(model, row, named), model.objective
    unit = objective.score_unit
    parts, score = table.to_pandas(), float(np.sum(table["contribution"].to_numpy()))
    steps, rest = parts[: 1 + _STEPS].copy(), parts["contribution"][1 + _STEPS :]
    if len(rest):
        steps.loc[len(steps)] = [f"{len(rest)} smaller parts", "", rest.sum()]
    steps["end"] = steps["contribution"].cumsum()
    steps["start"] = steps["end"] - steps["contribution"]
    steps["colour"] = np.where(steps["contribution"] > 0, BLUE, ORANGE)
    steps.loc[0, "colour"] = GREY
    steps.loc[len(steps)] = ["total", "", score, score, 0, GREY]
    steps["label"] = steps["part"] + (": " + steps["value"]).where(steps["value"] != "", "")
    base = alt.Chart(steps).encode(
        label_axis(steps["label"], 270),
        tooltip=[
            alt.Tooltip("label:N", title="Part"),
            alt.Tooltip("contribution:Q", title=unit.capitalize(), format="+.3f"),
        ],
    )
    bars = base.mark_bar().encode(
        alt.X(
            "start:Q",
            title=f"{unit.capitalize()}, adding up from the top",
            axis=alt.Axis(tickCount=5),
        ),
        alt.X2("end:Q"),
        alt.Color("colour:N", scale=None),
    )
    value = format(objective.link(np.array(score)), objective.prediction_format)
    in_scores = "" if unit == "score" else f", which is {unit} {score:+.2f}"
    st.markdown(markup(t"**{objective.prediction_title} {value}**{in_scores}"))
    st.altair_chart(bars.properties(height=alt.Step(22)))
    download_table("contributions", lambda: table)
