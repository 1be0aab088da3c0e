"""Two runs side by side."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from recsys.core.errors import RecsysError
from recsys.data.types import TARGETS
from recsys.experiments.comparison import Interval, differences, flattened
from recsys.experiments.evaluation import METRIC_TITLES
from recsys.ingest.rows.sessions import with_own_items
from recsys.recommend.learning import rows_of
from recsys.recommend.settings import Recipe
from recsys.ui.common import pickers
from recsys.ui.common.tables import Shown, wrapped_table
from recsys.ui.common.text import halt, markup, plain
from recsys.ui.common.widgets import segments
from recsys.ui.common.work import computed
from recsys.ui.experiments import run_picker
from recsys.ui.experiments.kinds import RECIPES, choose_kind
from recsys.ui.lists.ranked import places_of, ranked_list
from recsys.ui.recommendations.models import fitted
from recsys.workspace.datasets import Dataset
from recsys.workspace.runs import Run, list_runs


def compare_two(dataset: Dataset) -> None:
    kind = choose_kind("of", "Of", ending="s", is_labelled=False)
    if not (runs := list_runs(kind.name, kind.listing().id)):
        halt("There are no such runs on this dataset yet. Move a control, or train an FM.")
    with st.container(horizontal=True):
        first = run_picker.pick("Run A", "run_a", runs)
        second = run_picker.pick("Run B", "run_b", runs, min(1, len(runs) - 1))
    metrics = pd.DataFrame({"A": _numbers(first), "B": _numbers(second)})
    digits = 3
    try:
        if gain := kind.gain(first, second):
            digits = gain.digits
            show_gain("A", gain, "B")
        metrics["A − B"] = metrics["A"] - metrics["B"]
    except RecsysError as error:
        st.warning(plain(error))

    left, right = st.columns(2, gap="medium")
    with left:
        show_differences(differences(first.settings, second.settings), ("A", "B"))
    with right:
        figures = dict.fromkeys(metrics.columns, Shown(spec=f",.{digits}f"))
        wrapped_table(metrics.reset_index(names="Metric"), {"Metric": Shown(), **figures})
    if kind is RECIPES:
        _side_by_side(dataset, [Recipe.model_validate(run.settings) for run in (first, second)])


def show_gain(subject: str, gain: Interval, other: str) -> None:
    numbers = f"{gain.text('+')}, with a 95% interval of {gain.range_text('+')}"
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
    columns = dict.fromkeys(["Setting", *titles], Shown())
    wrapped_table(pd.DataFrame(rows, columns=list(columns)), columns)


def _numbers(run: Run) -> dict[str, float]:
    figures = flattened({name: each for name, each in run.metrics.items() if name != "holdout"})
    numbers = {name: value for name, value in figures if isinstance(value, float)}
    return {
        METRIC_TITLES.get(name, name.replace("_", " ")): value for name, value in numbers.items()
    }


def _side_by_side(dataset: Dataset, recipes: list[Recipe]) -> None:
    options, columns = ["An item's neighbours", "A session's lists"], {}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        what = segments("side", options, "Side by side", help="What the two runs' recipes give.")
        sessions = dataset.test or dataset.log
        at = pickers.item(dataset.log) if what == options[0] else pickers.session(sessions)
        if what == options[1]:
            target = TARGETS.index(
                st.selectbox("List", TARGETS, help="What the list predicts.", width=120)
            )
    for side, recipe in zip("AB", recipes, strict=True):
        if what == options[1]:
            lists = fitted(dataset, recipe, f"model {side}").recommend(
                with_own_items(sessions.session_range(at, at + 1))
            )
            items = lists.item[target, 0]
            columns[side] = places_of(lists.catalogue, items)
        elif recipe.item_sources:
            build = partial(rows_of, dataset.log, recipe, np.array([at]), None)
            matrix = computed(f"row {side}", (dataset.id, recipe, at), build)
            columns[side] = places_of(dataset.log.catalogue, matrix.row(at)[0][:20])
    for column, side in zip(st.columns(2, gap="medium"), "AB", strict=True):
        with column:
            st.markdown(markup(t"**Run {side}**"))
            ranked_list(f"Run {side}", columns.get(side, []))
