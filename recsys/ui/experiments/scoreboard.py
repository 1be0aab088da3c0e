"""The verdict on the current recipe, and what it rests on."""

from functools import partial

import altair as alt
import pandas as pd
import pyarrow as pa
import streamlit as st

from recsys.experiments.comparison import compare, interval
from recsys.experiments.scoreboard import METRIC_HELP, OUTCOMES, Scoreboard
from recsys.recommend.settings import Recipe
from recsys.scoring.metrics import thin_evidence
from recsys.ui.common import charts, score
from recsys.ui.common.tables import download_table
from recsys.ui.common.text import markup, plain, show_errors
from recsys.ui.common.widgets import sections
from recsys.ui.common.work import ask, later
from recsys.ui.experiments import breakdowns, outside
from recsys.ui.experiments.kinds import scoring_controls
from recsys.ui.products import shelf
from recsys.workspace.datasets import Dataset
from recsys.workspace.runs import update_run


def verdict_view(dataset: Dataset, recipe: Recipe) -> None:
    scoring_controls(dataset)
    later(partial(shelf.show_verdict, dataset, recipe, "together", recipe, "banner"))
    if len(dataset.log) > score.LARGE_LOG:
        ask("Score this large log", "scores", score.inputs_of(dataset, recipe))
    board = score.beside_baselines(dataset, score.scored(dataset, recipe))
    gain = compare(board.compared, board.strongest)
    score.verdict_banner(" ".join([board.verdict, *board.ours.rule_notes()]), gain.verdict)
    left, right = st.columns(2, gap="large")
    with left:
        _beside_baselines(board, gain.digits)
        about = "Keeps these settings and their score under Runs for good."
        if st.button("Save run", icon=":material/bookmark:", help=about):
            update_run(score.record(dataset, board.ours), is_saved=True)
            st.toast("Saved. Find it under Runs.")
    with right, show_errors():
        breakdowns.slices_view(dataset, board)
    sections(
        {
            "Every metric": partial(_every_metric, board, gain.digits),
            "Over time": partial(breakdowns.folds_view, dataset, board),
            "Outside lists": partial(outside.outside_view, dataset, board),
        }
    )


def _beside_baselines(board: Scoreboard, digits: int) -> None:
    goal = board.ours.goal
    meaning = METRIC_HELP[goal.metric.replace("-", "_")]
    title = markup(t"{goal.title} of the lists for {goal.lists_for}")
    st.subheader(title, help=markup(t"{meaning} {board.glossary}"))
    st.altair_chart(_bars(board, digits), height="content")
    spread, thin = interval(board.ours.hits), thin_evidence(board.ours.labels)
    st.caption(
        plain(" ".join([meaning, f"Yours has a 95% interval of {spread.range_text()}.", *thin]))
    )


def _bars(board: Scoreboard, digits: int) -> alt.LayerChart:
    frame = pd.DataFrame(
        {
            "label": row["recipe"],
            "score": row["score"],
            "text": f"{row['score']:.{digits}f}  {OUTCOMES.get(row['verdict'], '')}",
            "colour": charts.GREY if row["verdict"] else charts.BLUE,
        }
        for row in sorted(board.rows(), key=lambda row: -row["score"])
    )
    room_for_text = alt.Scale(domain=[0, 1.9 * frame["score"].max() or 1], nice=False)
    base = alt.Chart(frame, height=alt.Step(29)).encode(
        charts.label_axis(frame["label"]), alt.X("score:Q", axis=None, scale=room_for_text)
    )
    bars = base.mark_bar(cornerRadiusEnd=3, tooltip=False).encode(alt.Color("colour:N", scale=None))
    texts = base.mark_text(align="left", dx=6, fontSize=13, color=charts.GREY, tooltip=False)
    return alt.LayerChart(layer=[bars, texts.encode(text="text:N")])


def _every_metric(board: Scoreboard, digits: int) -> None:
    rows = board.rows()
    breakdowns.show_metrics({row["recipe"]: row for row in rows}, digits)
    st.caption(plain(" ".join(board.notes())))
    download_table("scores", lambda: pa.Table.from_pylist(rows))
