"""Build a recipe's matrices, reusing those that a change of settings leaves alone."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa
lazy import pandas as pd

from recsys.core.progress import Progress, silent
from recsys.data.assemble import concat
from recsys.data.catalogue import Catalogue
from recsys.data.log import EventLog
from recsys.data.stats import LogStats, recent_counts, stats_of
from recsys.recommend.recipes import load_recipe
from recsys.recommend.scorers.priors import age_half_life, priors_of
from recsys.recommend.scorers.scorer import Scorer, matrices_needed
from recsys.recommend.scorers.shortfalls import NothingToCount, why_empty
from recsys.recommend.settings import Covisitation, Recipe
from recsys.sources.covisit import plan
from recsys.sources.covisit.matrix import NeighbourMatrix, build_matrix
from recsys.sources.covisit.settings import Matrix
from recsys.sources.covisit.tables import neighbour_tables


def resolve(recipe: Recipe, ingredient: Covisitation, stats: Callable[[], LogStats]) -> Matrix:
    """The ingredient's matrix, with the recipe's controls and the log's time scale filled in."""
    values = {name: getattr(ingredient, name) for name in Matrix.model_fields}
    for name in ("window", "last_events", "neighbours"):
        if values[name] is None:
            values[name] = getattr(recipe, name)
    if ingredient.age == "decay" and ingredient.age_half_life is None:
        values["age_half_life"] = age_half_life(stats())
    return Matrix(**values)


def sampled(log: EventLog, recipe: Recipe) -> EventLog:
    """The sessions that the recipe learns from."""
    if recipe.sample == 1:
        return log
    key = ("sample", recipe.sample, recipe.seed)
    return log.memo.get(key, lambda: log.sample(recipe.sample, recipe.seed))


def learning_log(log: EventLog, recipe: Recipe, test: EventLog | None = None) -> EventLog:
    """The events that a recipe's matrices count."""
    train = sampled(log, recipe)
    if test is None or test is log or not recipe.learn_from_test:
        return train
    return train.memo.get(("with", test), lambda: concat([train, test]))


def settings_on(log: EventLog, recipe: Recipe, ingredient: Covisitation) -> Matrix:
    matrix = resolve(recipe, ingredient, lambda: stats_of(log))
    return matrix if log.has_time else matrix.replace(window="unlimited", time_half_life=None)


def scorer_of(log: EventLog, recipe: Recipe, progress: Progress = silent) -> Scorer:
    """The recipe's rule with its matrices, on a log that is already sampled."""
    recipe, newest = recipe.for_types(log.type_counts), log.time_range[1]
    profile = priors_of(stats_of(log), recipe, lambda life: recent_counts(log, life, newest))
    matrices = {
        at: counted(log, recipe, recipe.matrices[at], progress)
        for at in matrices_needed(recipe, profile)
    }
    return Scorer(recipe, matrices, profile)


def matrix_of(
    log: EventLog, recipe: Recipe, ingredient: Covisitation, progress: Progress = silent
) -> NeighbourMatrix:
    """`counted`, for showing: an empty matrix is refused, with the cause."""
    built = counted(log, recipe, ingredient, progress)
    require_pairs(built, log, recipe, ingredient)
    return built


def require_pairs(
    built: NeighbourMatrix, log: EventLog, recipe: Recipe, ingredient: Covisitation
) -> None:
    if not len(built.neighbour):
        cause = why_empty(recipe.for_types(log.type_counts), ingredient, stats_of(log))
        raise NothingToCount(cause)


def counted(
    log: EventLog, recipe: Recipe, ingredient: Covisitation, progress: Progress = silent
) -> NeighbourMatrix:
    """One of the recipe's matrices, on a log that is already sampled."""
    recipe, matrix = recipe.for_types(log.type_counts), settings_on(log, recipe, ingredient)
    weights = plan.target_weights(matrix, recipe.type_weights)
    felt = tuple(weight for weight, count in zip(weights, log.type_counts, strict=True) if count)

    def build() -> NeighbourMatrix:
        return build_matrix(
            log,
            matrix,
            recipe.type_weights,
            recipe.chunk_size,
            lambda step: progress(replace(step, stage=f"{step.stage}: {ingredient.name}")),
        )

    return log.memo.get((matrix, felt, recipe.chunk_size), build)


def neighbours(
    log: EventLog, recipe: Recipe | str | Path = "blend", matrix: str | None = None, **controls: Any
) -> pd.DataFrame:
    """The long table (item, neighbour, rank, weight) of a recipe's main or named matrix."""
    recipe = load_recipe(recipe, **controls)
    built = matrix_of(sampled(log, recipe), recipe, recipe.matrix_named(matrix))
    frame: pd.DataFrame = pa.concat_tables(neighbour_tables(built, Catalogue.of(log))).to_pandas()
    return frame
