"""The metrics of any lists, query by query."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from recsys.core.arrays import Array, Floats, Ints, joined_ranges
from recsys.core.errors import RecsysError
from recsys.core.threads import chunks_of
from recsys.data.ids import codes_in
from recsys.data.lists import Lists
from recsys.data.types import TARGETS
from recsys.scoring.labels import Labels
from recsys.scoring.settings import Goal

TARGET_WEIGHTS = np.array([0.1, 0.3, 0.6])
_FEW_LABELS = 100


@dataclass(frozen=True, eq=False)
class Hits:
    """What each list earned by one metric, and the most that it could: queries × targets.

    For recall these count labels, and for value they sum prices. For the other metrics, a list
    that has labels can earn 1.
    """

    found: Array
    possible: Array
    goal: Goal = Goal()
    fingerprint: bytes | None = None  # of the labels; a run of release 0.1.0 has none

    @property
    def score(self) -> float:
        return float(weighted_score(self.found.sum(axis=0), self.possible.sum(axis=0)))

    @property
    def by_target(self) -> dict[str, float | None]:
        """None for a target without labels. An item's one list has no target."""
        if self.found.shape[1] < len(TARGETS):
            return {}
        sums = zip(TARGETS, self.found.sum(axis=0), self.possible.sum(axis=0), strict=True)
        return {name: float(found / most) if most else None for name, found, most in sums}

    def notes(self) -> list[str]:
        absent = " or ".join(name for name, value in self.by_target.items() if value is None)
        if not absent or self.goal.target != "all":
            return []
        return [f"There are no {absent} labels, so the score weighs only the rest."]


@dataclass(frozen=True, eq=False)
class Scores:
    goal: Goal
    by_metric: Mapping[str, Hits]

    @property
    def hits(self) -> Hits:
        """By the goal's metric."""
        return self.by_metric[self.goal.metric]

    def summary(self) -> dict[str, float | None]:
        """The goal's figure and its parts, every metric, and what the hits are worth."""
        every = {name.replace("-", "_"): hits.score for name, hits in self.by_metric.items()}
        if value := self.by_metric.get("value"):
            deepest = np.flatnonzero(value.possible.any(axis=0))[-1:]  # Orders, if there are any.
            every["hit_value"] = float(value.found[:, deepest].sum())
        return {"score": self.hits.score, **self.hits.by_target, **every}


def score(lists: Lists, truth: Labels, goal: Goal = Goal()) -> Scores:
    """A value for each query of `truth`, matched by id. One without lists finds nothing."""
    return score_ranks(ranks_in(lists, truth, goal.k), truth, len(lists.item), goal)


def score_ranks(ranks: Ints, truth: Labels, n_lists: int, goal: Goal) -> Scores:
    """From the place of each label in its list, where each query has `n_lists`."""
    shape = len(truth.query_ids), n_lists
    labelled_lists = np.ravel_multi_index((truth.query, truth.target), shape)
    is_hit = ranks > 0
    hit_lists, ranks = labelled_lists[is_hit], ranks[is_hit]

    def per_list(positions: Array, values: Floats | None = None) -> Array:
        return np.bincount(positions, values, shape[0] * shape[1]).reshape(shape)

    possible = np.minimum(per_list(labelled_lists), goal.k)
    has_labels, reciprocal = np.sign(possible), np.zeros(shape)
    np.maximum.at(reciprocal.ravel(), hit_lists, 1 / ranks)
    ideal = np.cumsum(1 / np.log2(np.arange(goal.k) + 2))[possible - 1]
    earned: dict[str, tuple[Array, Array]] = {
        "recall": (per_list(hit_lists), possible),
        "hit-rate": (np.sign(per_list(hit_lists)), has_labels),
        "mrr": (reciprocal, has_labels),
        "ndcg": (per_list(hit_lists, 1 / np.log2(ranks + 1)) / ideal, has_labels),
    }
    if truth.item_prices is not None:
        prices = np.nan_to_num(truth.item_prices[truth.item])
        dearest = np.lexsort((-prices, labelled_lists))
        dearest = dearest[joined_ranges(0, np.bincount(labelled_lists)) < goal.k]
        most = per_list(labelled_lists[dearest], prices[dearest])
        earned["value"] = per_list(hit_lists, prices[is_hit]), most
    require_prices(truth, goal)
    by_metric = {
        name: Hits(found, most, goal.replace(metric=name), truth.fingerprint)
        for name, (found, most) in earned.items()
    }
    return Scores(goal, by_metric)


def require_prices(truth: Labels, goal: Goal) -> None:
    if goal.metric == "value" and truth.item_prices is None:
        raise RecsysError(
            "The metric 'value' needs a log with prices. Give a product table that has them "
            "(--products), or choose the log's price column (--column price=NAME)."
        )


def label_counts(truth: Labels, goal: Goal) -> dict[str, int]:
    """By target, for those that have any."""
    counts = zip(goal.targets, np.bincount(truth.target).tolist(), strict=False)
    return {name: count for name, count in counts if count}


def thin_evidence(counts: Mapping[str, int]) -> list[str]:
    """
    >>> thin_evidence({"clicks": 800, "carts": 10, "orders": 15})
    ['90% of the score rests on only 25 labels (carts and orders).']
    """
    weights = {name: TARGET_WEIGHTS[TARGETS.index(name)] for name in counts}
    if not (thin := [name for name, count in counts.items() if count < _FEW_LABELS]):
        return []
    share = sum(weights[name] for name in thin) / sum(weights.values())
    total = sum(counts[name] for name in thin)
    labels = "1 label" if total == 1 else f"{total} labels"
    return [f"{share:.0%} of the score rests on only {labels} ({' and '.join(thin)})."]


def weighted_score(found: Array, possible: Array) -> Floats:
    """OTTO's weighting along the last axis, renormalised over the targets that have labels."""
    weights = TARGET_WEIGHTS[: possible.shape[-1]] * (possible > 0)
    total = (weights * found / np.where(possible > 0, possible, 1)).sum(axis=-1)
    return np.asarray(total / np.maximum(weights.sum(axis=-1), 1e-9))


def ranks_in(lists: Lists, truth: Labels, k: int) -> Ints:
    """Each label's place among the first `k` of its list, from 1; or 0."""
    query, item = codes_in(lists.query_ids, truth.query_ids)[truth.query], truth.item
    if not (query >= 0).any() or truth.target.max() >= len(lists.item):
        raise RecsysError(f"The labels are not for these {lists.query}s' lists.")
    if lists.catalogue.ids is not truth.item_ids:
        item = codes_in(lists.catalogue.ids, truth.item_ids)[item]
    ranks = np.zeros(len(truth), np.int64)
    for part in chunks_of(len(truth), 2**22 // k):  # Long lists would not fit all at once.
        matches = lists.item[truth.target[part], query[part], :k] == item[part, None]
        ranks[part] = matches.any(axis=1) * (matches.argmax(axis=1) + 1)
    return ranks * (query >= 0) * (item >= 0)
