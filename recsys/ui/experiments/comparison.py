"""Two runs side by side."""

from typing import Any

import pandas as pd
import streamlit as st

from recsys.core.errors import RecsysError
from recsys.data.types import TARGETS
from recsys.experiments.comparison import Interval, differences, flattened
from recsys.experiments.evaluation import METRIC_TITLES
from recsys.fm.settings import FmSettings
from recsys.ingest.rows.sessions import with_own_items
from recsys.recommend.settings import Recipe
from recsys.ui.common import pickers, score
from recsys.ui.common.text import markup, plain
from recsys.ui.common.widgets import linked
from recsys.ui.experiments import run_picker
from recsys.ui.fm import state as fm_state
from recsys.ui.neighbours.views import built_matrix
from recsys.ui.recommendations.reranking import fitted
from recsys.workspace.datasets import Dataset
from recsys.workspace.fm_runs import objective_of
from recsys.workspace.runs import Run, list_runs


def compare_view(dataset: Dataset, recipe: Recipe) -> None:
    kinds = ["Recipes", "Factorization machines"]
    kind = st.segmented_control(
        "Of", kinds, required=True, label_visibility="collapsed", **linked("of", kinds)
    )
    is_fm = kind == kinds[1]
    runs = (
        list_runs("fm", fm_state.open_page_data().listing.id)
        if is_fm
        else list_runs("recipe", dataset.id)
    )
    if not runs:
        st.info("There are no such runs on this dataset yet. Move a control, or train an FM.")
        return
    with st.container(horizontal=True):
        first, second = (
            run_picker.pick("Run A", runs, 0),
            run_picker.pick("Run B", runs, min(1, len(runs) - 1)),
        )
    metrics = pd.DataFrame({"A": _numbers(first), "B": _numbers(second)})
    try:
        _judge(first, second)
        metrics["A − B"] = metrics["A"] - metrics["B"]
    except RecsysError as error:
        st.warning(plain(error))

    left, right = st.columns(2, gap="medium")
    with left:
        show_differences(differences(first.settings, second.settings), ("A", "B"))
    config = dict.fromkeys(metrics.columns, st.column_config.NumberColumn(format="%.4f"))
    right.dataframe(metrics, column_config=config, row_height=28)
    if first.model == "recipe":
        _side_by_side(dataset, [Recipe.model_validate(run.settings) for run in (first, second)])


def show_gain(subject: str, gain: Interval, other: str) -> None:
    numbers = f"{gain.value:+.4f}, with a 95% interval of {gain.low:+.4f} to {gain.high:+.4f}"
    if gain.verdict == "too close to call":
        st.info(markup(t"**Too close to call** between {subject} and {other}: {numbers}."))
    else:
        box = st.success if gain.verdict == "better" else st.warning
        box(f"**{subject[0].upper()}{subject[1:]} is {gain.verdict}** than {other}: {numbers}.")


def show_differences(changes: dict[str, tuple[Any, Any]], titles: tuple[str, str]) -> None:
    if not changes:
        st.write("The settings are equal.")
        return
    rows = [[name, *("–" if v is None else str(v) for v in pair)] for name, pair in changes.items()]
    st.dataframe(pd.DataFrame(rows, columns=["Setting", *titles]), hide_index=True, row_height=28)


def _judge(first: Run, second: Run) -> None:
    """Give the verdict, where there is one. Raise unless both were judged on the same rows."""
    if first.model == "recipe":
        show_gain("A", score.compare_runs(first, second), "B")
        return
    # The base rate's loss follows from the labels alone, so it tells of rows that were read anew.
    first_rows, second_rows = (
        (
            FmSettings.model_validate(run.settings).task,
            run.metrics[f"base_rate_{objective_of(run).loss}"],
        )
        for run in (first, second)
    )
    if first_rows != second_rows:
        raise RecsysError("These runs have different labels or rows, so they do not compare.")


def _numbers(run: Run) -> dict[str, float]:
    numbers = {name: value for name, value in flattened(run.metrics) if isinstance(value, float)}
    return {
        METRIC_TITLES.get(name, name.replace("_", " ")): value for name, value in numbers.items()
    }


def _side_by_side(dataset: Dataset, recipes: list[Recipe]) -> None:
    options, columns = ["An item's neighbours", "A session's lists"], {}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        what = st.segmented_control(
            "Side by side", options, required=True, **linked("side", options)
        )
        sessions = dataset.test or dataset.log
        at = pickers.item(dataset.log) if what == options[0] else pickers.session(sessions)
        if what == options[1]:
            target = TARGETS.index(st.selectbox("List", TARGETS, width=120))
    for side, recipe in zip("AB", recipes, strict=True):
        if what == options[1]:
            lists = fitted(dataset, recipe, f"model {side}").recommend(
                with_own_items(sessions.session_range(at, at + 1))
            )
            items = lists.item[target, 0]
            columns[side] = lists.catalogue.labels(items[items >= 0])
        elif recipe.item_sources:
            matrix = built_matrix(dataset, recipe, recipe.item_source(), f"matrix {side}")
            columns[side] = dataset.log.catalogue.labels(matrix.row(at)[0][:20])
    frame = pd.DataFrame({side: pd.Series(labels, dtype=str) for side, labels in columns.items()})
    st.dataframe(frame.set_axis(frame.index + 1), row_height=28, height="content", placeholder="")
