"""Fit the recipe that a page shows, and the one that it started from."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import cast

import pandas as pd
import plotly.graph_objects as go

from recsys.core.progress import Progress
from recsys.recommend.fitting import fit
from recsys.recommend.model import Model
from recsys.recommend.scorers.shortfalls import NothingToCount
from recsys.recommend.settings import Recipe
from recsys.scoring.settings import Goal
from recsys.scoring.split import Split
from recsys.ui.common import charts, state
from recsys.ui.common.goal import GOAL
from recsys.ui.common.work import computed
from recsys.workspace.datasets import Dataset
from recsys.workspace.jobs import find_job


def model_key(dataset: Dataset, recipe: Recipe) -> tuple[str, Recipe, Goal]:
    """All that decides the `fitted` model, for the inputs of work that uses it."""
    return dataset.id, recipe, GOAL.get()


def fitted(
    dataset: Dataset, recipe: Recipe, purpose: str = "model", split: Split | None = None
) -> Model:
    """On the whole log, or on the earlier part of a `split`."""
    log, test = (split.train, split.visible) if split else (dataset.log, dataset.test)
    goal = GOAL.get()

    def work(progress: Progress) -> Model:
        return fit(log, recipe, test=test, goal=goal, on_demand=True, progress=progress)

    inputs = model_key(dataset, recipe), split and split.holdout
    return computed(purpose, inputs, work, live=lambda job: show_curves(job.points))


def starting_model(dataset: Dataset, recipe: Recipe, split: Split | None = None) -> Model | None:
    """Under the starting settings, if they were left. No reranker is trained just for this."""
    if (start := state.starting_recipe()) == recipe:
        return None
    job = find_job(("model", (model_key(dataset, start), split and split.holdout)))
    if job and job.is_done and not job.error:
        return cast("Model", job.result())
    with suppress(NothingToCount):
        return None if start.reranker else fitted(dataset, start, "starting model", split)
    return None


def show_curves(points: Sequence[Mapping[str, float | str]]) -> None:
    curves = [
        go.Scatter(x=curve["round"], y=curve["value"], name=target, mode="lines")
        for target, curve in pd.DataFrame(list(points)).groupby("target", sort=False)
    ]
    charts.show_curves(curves, "Training round", f"Validation {points[0]['measure']}", 320)
