"""Fit a recipe's sources, reusing those that a change of settings leaves alone."""

from functools import partial
from typing import Any

import pyarrow as pa
lazy import pandas as pd

from recsys.core.arrays import Floats
from recsys.core.progress import Progress, silent
from recsys.data.assemble import concat
from recsys.data.log import EventLog
from recsys.data.stats import recent_counts, stats_of
from recsys.ingest.read import LogLike, as_log
from recsys.recommend.recipes import RecipeLike, load_recipe
from recsys.recommend.scorers.priors import priors_of
from recsys.recommend.scorers.scorer import Scorer, sources_needed
from recsys.recommend.scorers.shortfalls import require_neighbours
from recsys.recommend.scorers.weights import UNFITTED
from recsys.recommend.settings import Recipe
from recsys.sources.covisit.tables import neighbour_tables
from recsys.sources.customers.histories import histories_of
from recsys.sources.neighbours import NeighbourMatrix


def sampled(log: EventLog, recipe: Recipe) -> EventLog:
    """The sessions that the recipe learns from."""
    if recipe.sample == 1:
        return log
    key = ("sample", recipe.sample, recipe.seed)
    return log.memo.get(key, lambda: log.sample(recipe.sample, recipe.seed))


def learning_log(log: EventLog, recipe: Recipe, test: EventLog | None = None) -> EventLog:
    """The events that a recipe's sources learn from."""
    train = sampled(log, recipe)
    if test is None or test is log or not recipe.learn_from_test:
        return train
    return train.memo.get(("with", test), lambda: concat([train, test]))


def scorer_of(
    log: EventLog, recipe: Recipe, progress: Progress = silent, weights: Floats = UNFITTED
) -> Scorer:
    """The recipe's scorer with its sources, on a log that is already sampled."""
    recipe, newest = recipe.for_types(log.type_counts), log.time_range[1]
    priors = priors_of(stats_of(log), recipe, partial(recent_counts, log, newest=newest), weights)
    sources, needed = recipe.all_sources, sources_needed(recipe, priors)
    learned = {at: sources[at].fit(log, recipe, progress) for at in needed}
    return Scorer(recipe, learned, priors, histories_of(log) if recipe.has_user_lists else None)


def matrix_of(
    log: EventLog, recipe: Recipe, name: str | None = None, progress: Progress = silent
) -> NeighbourMatrix:
    """The neighbours by the recipe's main or named source. None at all is refused, with a cause."""
    log, source = sampled(log, recipe), recipe.item_source(name)
    matrix = source.fit(log, recipe, progress)
    require_neighbours(matrix, recipe, source, lambda: stats_of(log))
    return matrix


def neighbours(
    log: LogLike, recipe: RecipeLike = "blend", matrix: str | None = None, **controls: Any
) -> pd.DataFrame:
    """Each item's neighbours, as a long table of item, neighbour, rank and weight.

    Args:
        log: An event log, a DataFrame, or the paths of files.
        recipe: A recipe, its name, or its TOML file.
        matrix: The name of one of the recipe's matrices or item sources; by default the first.
        **controls: Settings that overrule the recipe's, such as `window="2h"`.
    """
    log = as_log(log)
    built = matrix_of(log, load_recipe(recipe, **controls), matrix)
    frame: pd.DataFrame = pa.concat_tables(neighbour_tables(built, log.catalogue)).to_pandas()
    return frame
