"""Where and when a recipe wins and loses: slices, and rolling folds."""

from collections.abc import Mapping, Sequence
from typing import Any

import altair as alt
import pandas as pd
import pyarrow as pa
import streamlit as st

from recsys.core.progress import Progress
from recsys.experiments.baselines import BASELINE_TITLES
from recsys.experiments.evaluation import METRIC_TITLES
from recsys.experiments.folds import Folds, evaluate_folds
from recsys.experiments.scoreboard import (
    METRIC_HELP,
    OUTCOMES,
    SLICE_WORDS,
    Row,
    Scoreboard,
    gain_of,
)
from recsys.scoring.slices import slicers_for
from recsys.scoring.split import short_date
from recsys.ui.common import charts, work
from recsys.ui.common.tables import Shown, download_table, wrapped_table
from recsys.ui.common.text import markup, plain
from recsys.ui.common.widgets import linked, segments
from recsys.workspace.datasets import Dataset

_OF_A_COLUMN = "A product column describes the wanted item, and any other the last visible event."
_COLOURS = {"better": charts.BLUE, "too close to call": charts.GREY, "worse": charts.ORANGE}


def show_metrics(columns: Mapping[str, Mapping[str, Any]], digits: int) -> None:
    """A row for each metric that the first of some methods has, and a column for each method."""
    names = [name for name in METRIC_TITLES if next(iter(columns.values())).get(name) is not None]
    table = {"Metric": [METRIC_TITLES[name] for name in names]} | {
        title: [f"{figures[n]:,.{0 if n == 'hit_value' else digits}f}" for n in names]
        for title, figures in columns.items()
    }
    wrapped_table(pd.DataFrame(table), dict.fromkeys(table, Shown()))
    st.caption(
        " ".join(f"**{METRIC_TITLES[n]}:** {METRIC_HELP[n]}" for n in names if n in METRIC_HELP)
    )


def slices_view(dataset: Dataset, board: Scoreboard) -> None:
    words = {
        name: SLICE_WORDS.get(name, (name, _OF_A_COLUMN))
        for name in slicers_for(dataset.log, board.ours.goal)
    }
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader("Wins and losses", width="content")
        by = st.selectbox(
            "Slice by",
            words,
            format_func=lambda name: words[name][0],
            help="How the held-out labels are divided.",
            label_visibility="collapsed",
            **linked("slice", list(words)),
        )
    rows = work.computed("slices", (dataset.id, board.ours, by), lambda _: board.slices(by))
    _table(rows, "Slice", [row["slice"] for row in rows])
    st.caption(markup(t"{words[by][1]} The baseline is {BASELINE_TITLES[board.strongest.name]}."))
    download_table("slices", lambda: pa.Table.from_pylist(rows))


def folds_view(dataset: Dataset, board: Scoreboard) -> None:
    about = "How many consecutive periods are scored, each learning only from before it."
    ours, count = board.ours, int(segments("folds", ["3", "5", "8"], "Rolling folds", help=about))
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
    left, right = st.columns([3, 2], gap="medium")
    with left:
        _table(folds.rows, "Period", starts)
    right.altair_chart(_gains(pd.DataFrame(folds.rows).assign(label=starts)))
    download_table("folds", lambda: pa.Table.from_pylist(folds.rows))


def _table(rows: Sequence[Row], heading: str, labels: list[str]) -> None:
    """The baselines are named where they differ."""
    is_one = len({row["against"] for row in rows}) == 1

    def cells(label: str, row: Row) -> dict[str, str]:
        digits, against = gain_of(row).digits, BASELINE_TITLES[row["against"]]
        return {
            heading: label,
            "Labels": f"{row['labels']:,}",
            "Yours": f"{row['score']:.{digits}f}",
            "Baseline": f"{row['its_score']:.{digits}f}" + ("" if is_one else f" ({against})"),
            "Verdict": OUTCOMES[row["verdict"]],
        }

    frame = pd.DataFrame(map(cells, labels, rows, strict=True))
    wrapped_table(frame, dict.fromkeys(frame.columns, Shown()))


def _gains(frame: pd.DataFrame) -> alt.LayerChart:
    colours = alt.Scale(domain=list(_COLOURS), range=list(_COLOURS.values()))
    base = alt.Chart(frame, height=alt.Step(28)).encode(
        charts.label_axis(frame["label"], 160), alt.Color("verdict:N", scale=colours, legend=None)
    )
    x = alt.X("gain_low:Q", title="Gain (95% interval)", axis=alt.Axis(tickCount=4))
    points = base.mark_point(filled=True, size=70, opacity=1).encode(
        x="gain:Q", tooltip=[alt.Tooltip("gain:Q", format="+.4f"), "verdict:N"]
    )
    zero = alt.Chart().mark_rule(color=charts.GREY).encode(x=alt.datum(0))
    return alt.LayerChart(layer=[base.mark_rule(size=2).encode(x, x2="gain_high:Q"), points, zero])
