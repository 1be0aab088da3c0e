"""Where and when a recipe wins and loses: slices, and rolling folds."""

from collections.abc import Sequence

import altair as alt
import pandas as pd
import pyarrow as pa
import streamlit as st

from recsys.core.progress import Progress
from recsys.experiments.baselines import BASELINE_TITLES
from recsys.experiments.folds import Folds, evaluate_folds
from recsys.experiments.scoreboard import Row, Scoreboard
from recsys.scoring.slices import slicers_for
from recsys.scoring.split import short_date
from recsys.ui.common import charts, work
from recsys.ui.common.tables import Shown, download_table, show_table
from recsys.ui.common.text import plain
from recsys.ui.common.widgets import linked, segments
from recsys.workspace.datasets import Dataset

_SLICE_TITLES = {
    "length": "Length of the history",
    "popularity": "Head and tail items",
    "repeats": "Repeats and new items",
    "customers": "New and returning customers",
    "price": "Price",
}
_COLUMNS = {
    "label": Shown(" "),
    "sessions": Shown("Sessions", ",.0f"),
    "users": Shown("Users", ",.0f"),
    "labels": Shown("Labels", ",.0f"),
    "score": Shown("Yours", ".3f"),
    "interval": Shown("95% interval"),
    "against": Shown("Against"),
    "its_score": Shown("Its score", ".3f"),
    "verdict": Shown("Yours is"),
}
_COLOURS = {"better": charts.BLUE, "too close to call": charts.GREY, "worse": charts.ORANGE}


def show_verdict(sentence: str, verdict: str) -> None:
    {"better": st.success, "worse": st.warning}.get(verdict, st.info)(plain(sentence))


def slices_view(dataset: Dataset, board: Scoreboard) -> None:
    names = list(slicers_for(dataset.log, board.ours.goal))
    by = st.selectbox(
        "Slice by",
        names,
        format_func=lambda name: _SLICE_TITLES.get(name, name),
        help="Head items are the most popular fifth. A product column describes the wanted item, "
        "and any other column the last visible event.",
        width=320,
        **linked("slice", names),
    )
    rows = work.computed("slices", (dataset.id, board.ours, by), lambda _: board.slices(by))
    _show(rows, [row["slice"] for row in rows], "slices")


def folds_view(dataset: Dataset, board: Scoreboard) -> None:
    ours, count = board.ours, int(segments("folds", ["3", "5", "8"], "Rolling folds"))
    recipe, inputs = ours.recipe, (dataset.id, ours.recipe, ours.holdout, ours.goal, count)
    assert recipe

    def roll(progress: Progress) -> Folds:
        return evaluate_folds(
            dataset.log, recipe, count, holdout=ours.holdout, goal=ours.goal, progress=progress
        )

    work.ask("Score each period", "folds", inputs)
    folds = work.followed("folds", inputs, roll)
    st.write(plain(folds.verdict))
    starts = [
        f"{row['fold']}: {short_date(date)}" if (date := row["split_date"]) else str(row["fold"])
        for row in folds.rows
    ]
    _show(folds.rows, starts, "folds")


def _show(rows: Sequence[Row], labels: list[str], name: str) -> None:
    frame = pd.DataFrame(rows).assign(
        label=labels,
        interval=[f"{row['low']:.3f} to {row['high']:.3f}" for row in rows],
        against=[BASELINE_TITLES[row["against"]] for row in rows],
    )
    left, right = st.columns([5, 2], gap="medium")
    with left:
        shown = frame[[column for column in _COLUMNS if column in frame]]
        show_table(shown, _COLUMNS, row_height=28, height="content")
    right.altair_chart(_gains(frame))
    download_table(name, lambda: pa.Table.from_pylist(rows))


def _gains(frame: pd.DataFrame) -> alt.LayerChart:
    colours = alt.Scale(domain=list(_COLOURS), range=list(_COLOURS.values()))
    base = alt.Chart(frame, height=alt.Step(28)).encode(
        charts.label_axis(frame["label"], 110), alt.Color("verdict:N", scale=colours, legend=None)
    )
    x = alt.X("gain_low:Q", title="Gain (95% interval)", axis=alt.Axis(tickCount=4))
    points = base.mark_point(filled=True, size=70, opacity=1).encode(
        x="gain:Q", tooltip=[alt.Tooltip("gain:Q", format="+.4f"), "verdict:N"]
    )
    zero = alt.Chart().mark_rule(color=charts.GREY).encode(x=alt.datum(0))
    return alt.LayerChart(layer=[base.mark_rule(size=2).encode(x, x2="gain_high:Q"), points, zero])
