"""One prediction, broken into the parts that sum to it."""

import textwrap
from collections.abc import Collection, Mapping

import altair as alt
import numpy as np
import pyarrow as pa
import streamlit as st

from recsys.fm.explanations.effects import contributions
from recsys.fm.inputs.history import ITEM_LISTS
from recsys.fm.inputs.lazy_table import ITEM_FIELDS
from recsys.fm.model import FmModel
from recsys.ui.common.charts import BLUE, GREY, ORANGE, in_order
from recsys.ui.common.pickers import code_of
from recsys.ui.common.tables import download_table
from recsys.ui.common.text import markup
from recsys.ui.fm.state import PageData
from recsys.ui.lists.ranked import Named, named

_PARTS, _LINE = 7, 52
_IN_LINES = alt.Axis(
    labelExpr="split(datum.label, '\\n')",
    labelLimit=0,
    labelOverlap=False,
    labelBaseline="middle",
    labelFontSize=11,
)


def value_named(data: PageData, field: str, value: str) -> Named:
    """An item of the log by its name, as a link; any other value as it is."""
    if data.log and field in ITEM_FIELDS and (code := code_of(data.log, value)) >= 0:
        return named(data.log.catalogue, code)
    return Named("", value)


def in_words(data: PageData, field: str, cell: str) -> str:
    values = cell.split("|") if field in ITEM_LISTS else [cell]
    return ", ".join(value_named(data, field, value).name for value in values)


def parts_of(
    data: PageData, model: FmModel, row: Mapping[str, str | None], titled: Collection[str] = ()
) -> pa.Table:
    """The values of the `titled` fields follow their field's name."""
    texts = {name: in_words(data, name, cell) for name, cell in row.items() if cell}
    texts |= {name: f"{name} {texts.get(name, '(missing)')}" for name in titled}
    return contributions(model, row, texts)


def waterfall(data: PageData, model: FmModel, row: Mapping[str, str | None]) -> None:
    table, objective = parts_of(data, model, row), model.objective
    unit = objective.score_unit
    parts, score = table.to_pandas(), float(np.sum(table["contribution"].to_numpy()))
    steps, rest = parts[: 1 + _PARTS].copy(), parts["contribution"][1 + _PARTS :]
    if len(rest):
        steps.loc[len(steps)] = [f"{len(rest)} smaller parts", "", rest.sum()]
    steps["end"] = steps["contribution"].cumsum()
    steps["start"] = steps["end"] - steps["contribution"]
    steps["colour"] = np.where(steps["contribution"] > 0, BLUE, ORANGE)
    steps.loc[0, "colour"] = GREY
    steps.loc[len(steps)] = ["total", "", score, score, 0, GREY]
    steps["label"] = steps["part"] + (": " + steps["value"]).where(steps["value"] != "", "")
    steps["lines"] = [
        textwrap.fill(label, _LINE, max_lines=2, placeholder=" …") for label in steps["label"]
    ]
    base = alt.Chart(steps).encode(
        alt.Y("lines:N", sort=in_order(steps["lines"]), title=None, axis=_IN_LINES),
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
    st.altair_chart(bars.properties(height=alt.Step(27)))
    download_table("contributions", lambda: table)
