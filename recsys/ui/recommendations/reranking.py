"""Fit the current recipe, and show how its reranker learned."""

from collections.abc import Mapping, Sequence

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from recsys.recommend.fitting import fit
from recsys.recommend.model import Model
from recsys.recommend.settings import Recipe
from recsys.scoring.settings import Goal
from recsys.ui.common import charts, state
from recsys.ui.common.goal import GOAL
from recsys.ui.common.tables import Shown, show_table
from recsys.ui.common.text import markup
from recsys.ui.common.widgets import segments
from recsys.ui.common.work import computed
from recsys.workspace.datasets import Dataset

_FEATURES_SHOWN = 15


def model_key(dataset: Dataset, recipe: Recipe) -> tuple[str, Recipe, Goal]:
    """All that decides the `fitted` model, for the inputs of work that uses it."""
    return dataset.id, recipe, GOAL.get()


def fitted(dataset: Dataset, recipe: Recipe, purpose: str = "model") -> Model:
    goal = GOAL.get()
    return computed(
        purpose,
        model_key(dataset, recipe),
        lambda progress: fit(dataset.log, recipe, test=dataset.test, goal=goal, progress=progress),
        live=lambda job: _curves(job.points),
    )


def show_reranker(dataset: Dataset, recipe: Recipe) -> None:
    if not recipe.reranker:
        st.info(
            "This recipe has no reranker. One learns to reorder blend's candidates in a minute."
        )
        with st.container(horizontal=True):
            st.button("Rerank with LightGBM", on_click=state.rerank_with, args=["ranked"])
            st.button("Rerank with the FM", on_click=state.rerank_with, args=["fm"])
        return
    reranker = fitted(dataset, recipe).reranker
    assert reranker is not None
    columns = {
        "target": Shown("List"),
        "sessions": Shown("Sessions learned from"),
        "ceiling": Shown("Recall ceiling", ".4f"),
        "blend_recall": Shown("Blend's recall", ".4f"),
        "reranked_recall": Shown("Reranked recall", ".4f"),
    }
    show_table(pd.DataFrame(map(vars, reranker.reports), columns=list(columns)), columns)
    notes = " ".join(report.note for report in reranker.reports)
    st.caption(
        markup(t"{notes} The ceiling is what a perfect order of the candidates would score.")
    )
    learned = {report.target: report for report in reranker.reports if report.importance}
    if not learned:
        return
    left, right = st.columns(2, gap="medium")
    with left:
        _curves([point for report in learned.values() for point in report.curve])
    with right:
        importance = learned[segments("for", list(learned), "What matters for")].importance
        names = sorted(importance, key=importance.__getitem__, reverse=True)[:_FEATURES_SHOWN]
        values = [importance[name] for name in names]
        st.altair_chart(charts.ranked_bars(names, values, "Mean effect on the score"))


def _curves(points: Sequence[Mapping[str, float | str]]) -> None:
    curves = [
        go.Scatter(x=curve["round"], y=curve["value"], name=target, mode="lines")
        for target, curve in pd.DataFrame(list(points)).groupby("target", sort=False)
    ]
    charts.show_curves(curves, "Training round", f"Validation {points[0]['measure']}", 360)
