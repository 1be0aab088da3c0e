"""Two runs side by side."""

from typing import Any

import pandas as pd
import streamlit as st

from recsys.core.errors import RecsysError
from recsys.data.types import TARGETS
from recsys.experiments.comparison import Interval, differences, flattened
from recsys.experiments.evaluation import METRIC_TITLES
from recsys.ingest.rows.sessions import with_own_items
from recsys.recommend.settings import Recipe
from recsys.ui.common import pickers
from recsys.ui.common.tables import Shown, show_table
from recsys.ui.common.text import halt, markup, plain
from recsys.ui.common.widgets import segments
from recsys.ui.experiments import run_picker
from recsys.ui.experiments.kinds import RECIPES, choose_kind
from recsys.ui.products.neighbours import built_matrix
from recsys.ui.recommendations.models import fitted
from recsys.workspace.datasets import Dataset
from recsys.workspace.runs import Run, list_runs


def compare_view(dataset: Dataset, recipe: Recipe) -> None:
    kind = choose_kind("of", "Of", ending="s", is_labelled=False)
    if not (runs := list_runs(kind.name, kind.listing().id)):
        halt("There are no such runs on this dataset yet. Move a control, or train an FM.")
    with st.container(horizontal=True):
        first = run_picker.pick("Run A", "run_a", runs)
        second = run_picker.pick("Run B", "run_b", runs, min(1, len(runs) - 1))
    metrics = pd.DataFrame({"A": _numbers(first), "B": _numbers(second)})
    try:
        if gain := kind.gain(first, second):
            show_gain("A", gain, "B")
        metrics["A − B"] = metrics["A"] - metrics["B"]
    except RecsysError as error:
        st.warning(plain(error))

    left, right = st.columns(2, gap="medium")
    with left:
        show_differences(differences(first.settings, second.settings), ("A", "B"))
    with right:
        show_table(
            metrics,
            dict.fromkeys(metrics.columns, Shown(spec=".4f")),
            row_height=28,
        )
    if kind is RECIPES:
        _side_by_side(dataset, [Recipe.model_validate(run.settings) for run in (first, second)])


def show_gain(subject: str, gain: Interval, other: str) -> None:
    numbers = f"{gain.value:+z.4f}, with a 95% interval of {gain.low:+z.4f} to {gain.high:+z.4f}"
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


def _numbers(run: Run) -> dict[str, float]:
    figures = flattened({name: each for name, each in run.metrics.items() if name != "holdout"})
    numbers = {name: value for name, value in figures if isinstance(value, float)}
    return {
        METRIC_TITLES.get(name, name.replace("_", " ")): value for name, value in numbers.items()
    }


def _side_by_side(dataset: Dataset, recipes: list[Recipe]) -> None:
    options, columns = ["An item's neighbours", "A session's lists"], {}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        what = segments("side", options, "Side by side")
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
