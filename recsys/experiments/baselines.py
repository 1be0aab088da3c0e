"""What simple and well-known methods score, under the same goal and list rules."""

from dataclasses import replace

import numpy as np

from recsys.core.arrays import Flags
from recsys.core.progress import Progress, Step
from recsys.data.log import EventLog
from recsys.data.stats import stats_of
from recsys.experiments.evaluation import Evaluation, evaluate_on
from recsys.recommend.recipes import load_recipe
from recsys.recommend.settings import Recipe
from recsys.scoring.holdout import hold_out
from recsys.scoring.settings import Goal, Holdout
from recsys.scoring.split import Split

BASELINE_TITLES = {
    "popular": "all-time best sellers",
    "recent": "recent best sellers",
    "history": "the session's own items",
    "own-most-frequent": "the customer's most frequent",
    "classic": "plain co-visitation",
    "session-knn": "session-kNN",
    "ease": "EASE",
}
BASELINE_MEANINGS = {
    "classic": "Plain co-visitation counts which items follow each other in a session.",
    "session-knn": "Session-kNN lists what the most similar past sessions held.",
    "ease": "EASE is a linear model that learns how well each item predicts every other.",
}
"""Of those whose title does not say it."""

MOST_COMPARED = 20_000
"""Baselines are scored on a sample of so many queries, since session-kNN is slow."""

_WEEK = 7 * 86_400
_EASE_MB = 64  # For 4,000 items. The time grows with the cube of their number.
_EASE_EVENTS = 10_000_000


def baseline_recipes(train: EventLog, goal: Goal, like: Recipe | None = None) -> list[Recipe]:
    """Those that suit the log and the goal, with the list rules of the recipe `like`."""
    popular = load_recipe("popular")
    half_life = min(_WEEK, stats_of(train).popularity_half_life) if train.has_time else None
    recipes = {"popular": popular, "recent": popular.replace_at("blending.half_life", half_life)}
    if train.users is not None:
        recipes["own-most-frequent"] = recipes["recent"].with_controls(
            sources=[{"kind": "most-frequent"}], blending={"trend": 0, "popularity": 0}
        )
    if goal.lists_for == "sessions":  # These start from a session's events.
        recipes |= {name: load_recipe(name) for name in ("history", "classic", "session-knn")}
        ease = load_recipe("ease", sample=min(1, max(0.001, _EASE_EVENTS / len(train))))
        recipes["ease"] = ease.replace_at("sources.0.memory", _EASE_MB)
    rules = {"list_rules": like.list_rules, "hide_seen": like.hide_seen} if like else {}
    return [recipe.replace(name=name, **rules) for name, recipe in recipes.items()]


def compared_part(split: Split) -> tuple[Split, Flags]:
    """What the baselines are scored on, and which of the labels that holds."""
    if split.visible.n_sessions <= MOST_COMPARED:
        return split, np.ones(len(split.labels), bool)
    labelled, kept = np.unique(split.labels.query), np.zeros(split.visible.n_sessions, bool)
    kept[np.random.default_rng(split.holdout.seed).permutation(labelled)[:MOST_COMPARED]] = True
    visible, labels = split.visible.keep_sessions(kept), split.labels.of_queries(kept)
    return replace(split, visible=visible, labels=labels), kept[split.labels.query]


def baselines(
    log: EventLog, holdout: Holdout, goal: Goal, like: Recipe | None, progress: Progress
) -> dict[str, Evaluation]:
    """The log remembers each, so it is worked out once for a split, a goal and list rules."""
    split, scored = compared_part(hold_out(log, holdout, goal))[0], {}
    recipes = baseline_recipes(split.train, goal, like)
    for done, recipe in enumerate(recipes):
        step = Step(f"Scoring {BASELINE_TITLES[recipe.name]}", done, len(recipes))

        def score(recipe: Recipe = recipe, step: Step = step) -> Evaluation:
            return evaluate_on(split, recipe, lambda _: progress(step), goal)

        scored[recipe.name] = log.memo.get(("baseline", recipe, holdout, goal), score)
    return scored
