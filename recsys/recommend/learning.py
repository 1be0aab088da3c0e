"""Fit a recipe's sources, reusing those that a change of settings leaves alone."""

from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
lazy import pandas as pd

from recsys.core.arrays import Floats, Ints
from recsys.core.memory import release_memory
from recsys.core.progress import Progress, silent
from recsys.data.assemble import are_consecutive, concat
from recsys.data.log import EventLog
from recsys.data.stats import recent_counts, stats_of
from recsys.ingest.read import LogLike, as_log
from recsys.recommend.recipes import RecipeLike, load_recipe
from recsys.recommend.scorers.plan import sources_needed
from recsys.recommend.scorers.priors import ItemPriors, priors_of
from recsys.recommend.scorers.scorer import Scorer
from recsys.recommend.scorers.shortfalls import likely_paired, require_neighbours
from recsys.recommend.scorers.weights import UNFITTED
from recsys.recommend.settings import Recipe
from recsys.sources.base import ItemSource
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


def sharing_memory(log: EventLog, recipe: Recipe, test: EventLog | None) -> EventLog:
    """The log as a part of what the recipe learns from, so that its events are not held twice."""
    if test is None or not recipe.learn_from_test or recipe.sample < 1:
        return log
    if not are_consecutive([log, test]):
        return log
    release_memory()  # For a moment, both are there.
    whole = concat([log, test])
    part = whole.session_range(0, log.n_sessions)
    part.memo.keep(("with", test), whole, is_free=True)
    return part


def scorer_of(
    log: EventLog,
    recipe: Recipe,
    progress: Progress = silent,
    weights: Floats = UNFITTED,
    on_demand: bool = False,
) -> Scorer:
    """The recipe's scorer with its sources, on a log that is already sampled."""
    recipe = recipe.for_types(log.type_counts)
    priors, sources = _priors(log, recipe, weights), recipe.all_sources
    learned = {
        at: None if isinstance(sources[at], ItemSource) else sources[at].fit(log, recipe, progress)
        for at in sources_needed(recipe, priors)
    }
    histories = histories_of(log) if recipe.has_user_lists else None
    scorer = Scorer(
        recipe, learned, priors, histories, log=log if None in learned.values() else None
    )
    return scorer if on_demand else scorer.whole(progress)


def _priors(log: EventLog, recipe: Recipe, weights: Floats) -> ItemPriors:
    """The log remembers them, since few settings act on them."""

    def work_out() -> ItemPriors:
        recent = partial(recent_counts, log, newest=log.time_range[1])
        return priors_of(stats_of(log), recipe, recent, weights)

    key = "priors", recipe.scorer, recipe.blending, recipe.fill, weights.tobytes()
    return log.memo.get(key, work_out)


def matrix_of(
    log: EventLog, recipe: Recipe, name: str | None = None, progress: Progress = silent
) -> NeighbourMatrix:
    """The neighbours by the recipe's main or named source. None at all is refused, with a cause."""
    log, source = sampled(log, recipe), recipe.item_source(name)
    matrix = source.fit(log, recipe, progress)
    require_neighbours(matrix, recipe, source, lambda: stats_of(log))
    return matrix


def rows_of(
    log: EventLog, recipe: Recipe, items: Ints, name: str | None = None, progress: Progress = silent
) -> NeighbourMatrix:
    """As `matrix_of`, but only some items are sure to have their rows. It is far quicker."""
    learned, source = sampled(log, recipe), recipe.item_source(name)
    wanted = np.zeros(log.n_items, np.bool_)
    wanted[items] = True
    rows = source.rows(learned, recipe, wanted, progress)
    if not len(rows.neighbour):
        rows = source.rows(learned, recipe, wanted | likely_paired(stats_of(learned)), progress)
    return rows if len(rows.neighbour) else matrix_of(log, recipe, name, progress)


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
