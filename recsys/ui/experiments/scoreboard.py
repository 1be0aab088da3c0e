"""The current recipe's scores, beside the baselines."""

import pyarrow as pa
import streamlit as st

from recsys.experiments.comparison import compare, interval
from recsys.experiments.evaluation import METRIC_TITLES
from recsys.experiments.scoreboard import METRIC_HELP, Scoreboard
from recsys.recommend.settings import Recipe
from recsys.ui.common import score
from recsys.ui.common.tables import Shown, download_table, show_table
from recsys.ui.common.text import markup, plain
from recsys.ui.common.widgets import segments
from recsys.ui.common.work import ask
from recsys.ui.experiments import breakdowns, outside
from recsys.workspace.datasets import Dataset
from recsys.workspace.runs import update_run

_COLUMNS = {
    name: Shown(title, ",.0f" if name == "hit_value" else ".4f", METRIC_HELP.get(name))
    for name, title in METRIC_TITLES.items()
} | {"recipe": Shown("Recipe"), "verdict": Shown("Yours is")}


def scores_view(dataset: Dataset, recipe: Recipe) -> None:
    if len(dataset.log) > score.LARGE_LOG:
        ask("Score this large log", "scores", score.inputs_of(dataset, recipe))
    ours = score.scored(dataset, recipe)
    spread = interval(ours.hits)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(
            markup(
                t"Your settings score **{spread.value:.4f}** by {ours.goal.title} "
                t"(95% interval {spread.low:.4f} to {spread.high:.4f})."
            ),
            width="stretch",
        )
        if st.button("Save run", icon=":material/bookmark:", help="Keep this run for good."):
            update_run(score.record(dataset, ours), is_saved=True)
            st.toast("Saved. Find it under Runs.")
    board = score.beside_baselines(dataset, ours)
    breakdowns.show_verdict(board.verdict, compare(board.compared, board.strongest).verdict)
    _show_board(board)
    looks = {
        "Slices": breakdowns.slices_view,
        "Over time": breakdowns.folds_view,
        "Outside lists": outside.outside_view,
    }
    looks[segments("closer", list(looks), "Look closer", is_labelled=False)](dataset, board)


def _show_board(board: Scoreboard) -> None:
    table = pa.Table.from_pylist(board.rows())
    first = ["recipe", "score", "verdict"]
    again = board.ours.goal.metric.replace("-", "_")  # It is the score.
    rest = [name for name in table.column_names if name not in (*first, again)]
    show_table(table.select(first + rest), _COLUMNS, row_height=28, height="content")
    st.caption(plain(" ".join(board.notes())))
    download_table("scores", lambda: table)
