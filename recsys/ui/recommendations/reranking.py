"""Fit the current recipe, and show how its reranker learned."""

from collections.abc import Mapping, Sequence

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from recsys.recommend.model import Model, fit
from recsys.recommend.settings import Recipe
from recsys.ui.common import charts, state
from recsys.ui.common.text import markup
from recsys.ui.common.widgets import linked
from recsys.ui.common.work import computed
from recsys.workspace.datasets import Dataset

_FEATURES_SHOWN = 15


def fitted(dataset: Dataset, recipe: Recipe, purpose: str = "model") -> Model:
    return computed(
        purpose,
        (dataset.id, recipe),
        lambda progress: fit(dataset.log, recipe, test=dataset.test, progress=progress),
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
        "target": "List",
        "sessions": "Sessions learned from",
        "ceiling": "Recall ceiling",
        "blend_recall": "Blend's recall",
        "reranked_recall": "Reranked recall",
    }
    rows = pd.DataFrame([vars(report) for report in reranker.reports])[list(columns)]
    recalls = {
        title: st.column_config.NumberColumn(format="%.4f") for title in list(columns.values())[2:]
    }
    st.dataframe(
        rows.rename(columns=columns), hide_index=True, column_config=recalls, placeholder="–"
    )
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
        options = list(learned)
        target = st.segmented_control(
            "What matters for", options, required=True, **linked("for", options)
        )
        importance = learned[str(target)].importance
        names = sorted(importance, key=importance.__getitem__, reverse=True)[:_FEATURES_SHOWN]
        values = [importance[name] for name in names]
        st.altair_chart(charts.ranked_bars(names, values, "Mean effect on the score"))


def _curves(points: Sequence[Mapping[str, float | str]]) -> None:
    frame, figure = pd.DataFrame(list(points)), go.Figure()
    for target, curve in frame.groupby("target", sort=False):
        figure.add_scatter(x=curve["round"], y=curve["value"], name=target, mode="lines")
    charts.show_curves(figure, "Training round", f"Validation {points[0]['measure']}", 360)
