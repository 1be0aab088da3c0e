"""Learn a recipe from a log."""

from typing import Any

from recsys.core.progress import Progress, silent
from recsys.data.log import EventLog
from recsys.data.stats import stats_of
from recsys.ingest.read import LogLike, as_log
from recsys.recommend.items.evidence import ItemEvidence
from recsys.recommend.learning import learning_log, sampled, scorer_of
from recsys.recommend.model import Model
from recsys.recommend.recipes import RecipeLike, load_recipe
from recsys.recommend.reranking.reranker import learn_reranker
from recsys.recommend.scorers.shortfalls import NothingToCount, why_no_neighbours
from recsys.recommend.settings import Recipe
from recsys.recommend.weighting import weights_for
from recsys.scoring.settings import Goal


def fit(
    log: LogLike,
    recipe: RecipeLike = "blend",
    *,
    test: LogLike | None = None,
    goal: Goal = Goal(),
    on_demand: bool = False,
    progress: Progress = silent,
    **controls: Any,
) -> Model:
    """Learn a recipe from a log.

    Args:
        log: An event log, a DataFrame, or the paths of files.
        recipe: A recipe, its name, or its TOML file.
        test: The sessions to recommend for. Only a recipe that learns from test events sees them.
        goal: What the lists should be good at. With `unseen_only`, they hide seen items.
        on_demand: Whether to build a matrix's rows only when a list needs them. The lists are the
            same, and on a large log a few of them come much sooner.
        progress: Is called with each step, and may raise to stop.
        **controls: Settings that overrule the recipe's, such as `window="2h"`.
    """
    recipe, train = load_recipe(recipe, **controls), as_log(log)
    sessions = None if test is None or test is log else as_log(test)
    goal = Goal.model_validate(goal)
    model, shortfall = fit_regardless(train, recipe, sessions, progress, goal, on_demand)
    if shortfall:
        raise NothingToCount(shortfall)
    return model


def fit_regardless(
    log: EventLog,
    recipe: Recipe,
    test: EventLog | None,
    progress: Progress,
    goal: Goal = Goal(),
    on_demand: bool = False,
) -> tuple[Model, str]:
    """The model, and why its settings leave nothing to count, if they do."""
    if goal.unseen_only:
        recipe = recipe.replace(hide_seen=True)
    learned = learning_log(log, recipe, test)
    weights = weights_for(log, recipe, goal, progress)
    scorer = scorer_of(learned, recipe, progress, weights, on_demand and not recipe.reranker)
    shortfall, reranker = why_no_neighbours(scorer, stats_of(learned), progress), None
    if recipe.reranker:
        scorer, reranker = learn_reranker(sampled(log, recipe), learned, scorer, goal, progress)
    whole = log if learned is sampled(log, recipe) else learned  # A sample would hide activity.
    evidence = ItemEvidence(whole, recipe.item_lists.least_shared)
    return Model(scorer, learned.catalogue, reranker, learned.users, evidence), shortfall
