"""Score a recipe on a log's held-out sessions."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from recsys.core.arrays import Flags
from recsys.core.progress import Progress, silent
from recsys.data.ids import codes_in
from recsys.data.lists import LIST_SIZE
from recsys.data.log import EventLog
from recsys.data.stats import stats_of
from recsys.experiments.comparison import compare
from recsys.ingest.read import LogLike, as_log
from recsys.recommend.model import fit_regardless
from recsys.recommend.recipes import BASELINES, RecipeLike, load_recipe
from recsys.recommend.settings import Recipe
from recsys.scoring.metrics import Hits, score
from recsys.scoring.settings import Goal, Holdout
from recsys.scoring.split import Split, TooFewSessions, split_log

LEAST_SESSIONS = 10
"""With fewer, a 95% interval spans most of the scale, and a score says nothing."""

METRIC_TITLES = {
    "score": "Score",
    "clicks": "Clicks",
    "carts": "Carts",
    "orders": "Orders",
    "mrr": "MRR",
    "ndcg": "NDCG",
    "coverage": "Coverage",
    "best_sellers": "Best sellers",
}
_LENGTHS = {"1": (1, 1), "2": (2, 2), "3–5": (3, 5), "6–10": (6, 10), "11–19": (11, 19)}
_LENGTHS["20+"] = (20, 2**62)


@dataclass(frozen=True, eq=False)
class Evaluation:
    recipe: Recipe
    hits: Hits
    metrics: dict[str, float | None]  # by the names in `METRIC_TITLES`
    by_length: list[dict[str, Any]]  # the score by the number of visible events
    by_novelty: list[dict[str, Any]]  # the score on items that the session had seen, and new ones
    sessions: int
    held_out: int
    unknown_share: float
    shortfall: str = ""  # why the settings leave nothing to count, if they do

    @property
    def score(self) -> float:
        return self.hits.score

    def notes(self) -> list[str]:
        """How to read the score."""
        sample = (
            f"a seeded sample of {self.sessions:,} of " if self.sessions < self.held_out else ""
        )
        return [
            f"Scored on {sample}the {self.held_out:,} latest sessions, learning only from before.",
            f"{self.unknown_share:.1%} of their events were dropped: training lacks the item.",
            *self.hits.notes(),
            *filter(None, [self.shortfall]),
        ]

    def summary(self) -> dict[str, Any]:
        return {
            "recipe": self.recipe.name,
            **self.metrics,
            "sessions": self.sessions,
            "held_out": self.held_out,
            "unknown_share": self.unknown_share,
            "by_length": self.by_length,
            "by_novelty": self.by_novelty,
            "notes": self.notes(),
        }


def evaluate(
    log: LogLike,
    recipe: RecipeLike = "blend",
    *,
    holdout: Holdout = Holdout(),
    goal: Goal = Goal(),
    progress: Progress = silent,
    **controls: Any,
) -> Evaluation:
    """Learn from the earlier sessions, and score the lists for the latest.

    Args:
        log: An event log, a DataFrame, or the paths of files.
        recipe: A recipe, its name, its TOML file, or a fitted model. A model may have seen the
            held-out sessions, so its recipe is fitted again on the earlier ones alone.
        holdout: Which sessions are held out.
        goal: The metric, and how many places count.
        progress: Is called with each step, and may raise to stop.
        **controls: Settings that overrule the recipe's, such as `window="2h"`.
    """
    recipe, goal = load_recipe(recipe, **controls), Goal.model_validate(goal)
    split = split_log(as_log(log), Holdout.model_validate(holdout), goal)
    return evaluate_on(split, recipe, progress, goal)


def baselines(
    log: EventLog, holdout: Holdout = Holdout(), progress: Progress = silent
) -> dict[str, Evaluation]:
    """What simpler recipes score on the same sessions."""

    def score_all() -> dict[str, Evaluation]:
        return {name: evaluate(log, name, holdout=holdout, progress=progress) for name in BASELINES}

    return log.memo.get(("baselines", holdout), score_all)


def scoreboard(ours: Evaluation, others: Mapping[str, Evaluation]) -> list[dict[str, Any]]:
    """A row of metrics for a recipe, and for each other one with the verdict on ours against it."""

    def row(name: str, each: Evaluation, verdict: str) -> dict[str, Any]:
        metrics = {metric: value for metric, value in each.metrics.items() if value is not None}
        return {"recipe": name, **metrics, "verdict": verdict}

    rows = [row(name, each, compare(ours, each).verdict) for name, each in others.items()]
    return [row(f"{ours.recipe.name} (yours)", ours, ""), *rows]


def evaluate_on(
    split: Split, recipe: Recipe, progress: Progress, goal: Goal = Goal()
) -> Evaluation:
    train, visible, labels = split.train, split.visible, split.labels
    if (scored := len(np.unique(labels.query))) < LEAST_SESSIONS:
        count = "One session is" if scored == 1 else f"{scored} sessions are"
        raise TooFewSessions(
            f"{count} too few for a score, which needs {LEAST_SESSIONS} held-out sessions of two "
            "or more events on items that earlier sessions hold. Use a longer log."
        )
    # A sweep or a search must be able to score settings that count nothing.
    model, shortfall = fit_regardless(train, recipe, visible, progress, goal)
    lists = model.recommend(visible, goal.k, progress=progress)
    scores = score(lists, labels, goal)
    hits, metrics = scores.hits, scores.summary()

    listings = np.bincount(lists.item[lists.item >= 0], minlength=len(lists.catalogue))
    best_ids = train.item_ids.take(stats_of(train).by_popularity[:LIST_SIZE])
    best_sellers = codes_in(lists.catalogue.ids, best_ids)
    metrics["coverage"] = float((listings > 0).sum() / (train.item_counts > 0).sum())
    metrics["best_sellers"] = float(listings[best_sellers].sum() / max(1, int(listings.sum())))

    def by_novelty(name: str, kept: Flags) -> dict[str, Any]:
        part = score(lists, labels.only(kept), goal).hits
        return {"items": name, "labels": int(kept.sum()), "score": part.score}

    def by_length(name: str, kept: Flags) -> dict[str, Any]:
        part = Hits(hits.found[kept], hits.possible[kept])
        return {"events": name, "sessions": int(kept.sum()), "score": part.score}

    is_seen = visible.memo.get(("seen", labels), lambda: labels.among(visible))
    lengths = {
        name: (visible.lengths >= a) & (visible.lengths <= b) for name, (a, b) in _LENGTHS.items()
    }
    return Evaluation(
        recipe,
        hits,
        metrics,
        [by_length(name, kept) for name, kept in lengths.items() if kept.any()],
        [by_novelty(*part) for part in (("seen", is_seen), ("new", ~is_seen)) if part[1].any()],
        visible.n_sessions,
        split.held_out,
        split.unknown_share,
        shortfall,
    )
