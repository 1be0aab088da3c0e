"""The options by which a command that fits a recipe says what its lists should be good at."""

from typing import Annotated

import typer

from recsys.recommend.settings import Recipe
from recsys.scoring.settings import Goal, Metric

AIM_OPTIONS = ("metric", "fit_k", "unseen_only")


def aim_options(
    metric: Annotated[Metric, typer.Option(help="Fit the recipe for this metric.")] = Goal().metric,
    fit_k: Annotated[
        int, typer.Option(help="Fit it for so many places, as `evaluate -k` does.")
    ] = Goal().k,
    unseen_only: Annotated[
        bool, typer.Option("--unseen-only", help="Fit it for unseen items, and hide the others.")
    ] = False,
) -> Goal:
    return Goal(metric=metric, k=fit_k, unseen_only=unseen_only)


def idle_aims(recipe: Recipe) -> dict[str, str]:
    learns = recipe.is_fitted or recipe.reranker
    return {} if learns else dict.fromkeys(("metric", "fit_k"), "this recipe fits no weights")
