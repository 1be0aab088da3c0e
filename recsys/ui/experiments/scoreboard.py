"""The current recipe's scores, beside the baselines."""

from collections.abc import Mapping

import altair as alt
import pandas as pd
import pyarrow as pa
import streamlit as st

from recsys.experiments.comparison import interval
from recsys.experiments.evaluation import METRIC_TITLES, Evaluation, scoreboard
from recsys.recommend.settings import Recipe
from recsys.ui.common import charts, score
from recsys.ui.common.tables import Shown, download_table, show_table
from recsys.ui.common.text import markup
from recsys.ui.common.work import ask
from recsys.workspace.datasets import Dataset
from recsys.workspace.runs import update_run

_COLUMNS = {name: Shown(title, ".4f") for name, title in METRIC_TITLES.items()}
_COLUMNS |= {"recipe": Shown("Recipe"), "verdict": Shown("Yours is")}


def scores_view(dataset: Dataset, recipe: Recipe) -> None:
    if len(dataset.log) > score.LARGE_LOG:
        ask("Score this large log", "scores", (dataset.id, recipe))
    ours, others = score.beside_baselines(dataset, recipe)
    spread = interval(ours.hits)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(
            markup(
                t"Your settings score **{spread.value:.4f}** "
                t"(95% interval {spread.low:.4f} to {spread.high:.4f})."
            ),
            width="stretch",
        )
        if st.button("Save run", icon=":material/bookmark:", help="Keep this run for good."):
            update_run(score.record(dataset, ours), is_saved=True)
            st.toast("Saved. Find it under Runs.")
    table = pa.Table.from_pylist(scoreboard(ours, others))
    show_table(table, _COLUMNS, row_height=30)

    everyone = {"yours": ours, **others}
    left, right = st.columns([3, 2], gap="medium")
    left.altair_chart(_breakdown(everyone, "by_length", "events", "Events visible in the session"))
    right.altair_chart(_breakdown(everyone, "by_novelty", "items", "The session had seen the item"))
    st.caption(" ".join(ours.notes()))
    st.caption(
        "The score is 0.1 × clicks + 0.3 × carts + 0.6 × orders, each a recall in the first 20. "
        "Coverage is the share of the catalogue that is ever listed, and Best sellers the share of "
        "places that go to the 20 most popular items."
    )
    download_table("scores", lambda: table)


def _breakdown(everyone: Mapping[str, Evaluation], part: str, group: str, title: str) -> alt.Chart:
    rows = [
        {"recipe": name, **row} for name, each in everyone.items() for row in getattr(each, part)
    ]
    colours = alt.Scale(
        domain=list(everyone), range=[charts.BLUE, charts.GREY, charts.ORANGE, charts.GREEN]
    )
    order = charts.in_order(row[group] for row in rows)
    legend = alt.Legend(title=None, orient="top", columns=4, columnPadding=4)
    chart: alt.Chart = alt.Chart(pd.DataFrame(rows), mark="bar", height=290).encode(
        alt.X(f"{group}:N", sort=order, title=title, axis=alt.Axis(labelAngle=0)),
        alt.XOffset("recipe:N", sort=list(everyone)),
        alt.Y("score:Q", title="Score", scale=alt.Scale(domain=[0, 1])),
        alt.Color("recipe:N", scale=colours, legend=legend),
        tooltip=["recipe", alt.Tooltip("score:Q", format=".4f"), list(rows[0])[2]],
    )
    return chart
