"""Queries with known answers, from the end of a training log, for a recipe to learn on."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from recsys.core.arrays import Flags, Floats, Ints
from recsys.data.ids import codes_in
from recsys.data.log import EventLog
from recsys.recommend.scorers.amounts_kernel import NOT_BOUGHT
from recsys.recommend.scorers.scorer import Scorer, queries_of, user_queries
from recsys.recommend.scorers.weights import NEXT_ORDER
from recsys.recommend.settings import Recipe
from recsys.scoring.labels import Labels
from recsys.scoring.settings import Goal, Holdout
from recsys.scoring.split import TooFewSessions, cutoff_for, split_often, until
from recsys.scoring.users import next_orders
from recsys.sources.base import Queries


@dataclass(frozen=True, eq=False)
class Practice:
    """One list's queries: the starts of sessions, or else users. Each has a label."""

    list: int  # a position in LISTS
    train: EventLog
    visible: EventLog | None  # of all the period's sessions
    chosen: Ints  # positions in `visible`, or users' codes; ascending
    keys: Ints  # of the labels: position in `chosen` << 31 | item
    unseen_only: bool

    def __len__(self) -> int:
        return len(self.chosen)

    @cached_property
    def truths(self) -> Ints:
        """How many labels each query has."""
        return np.bincount(self.keys >> 31, minlength=len(self))

    @property
    def owners(self) -> Ints:
        """Per query, an ascending number for its user, or for the session that it is cut from."""
        if self.visible is None:
            return self.chosen
        return np.asarray(self.visible.session_ids.dictionary_encode().indices)[self.chosen]

    def sample(self, most: int, seed: int) -> Practice:
        """At most so many of the queries."""
        random = np.random.default_rng([seed, self.list])
        return self.only(np.sort(random.permutation(len(self))[:most]))

    def only(self, kept: Ints) -> Practice:
        """The queries at some ascending positions."""
        keys = self.keys[np.isin(self.keys >> 31, kept)]
        keys = np.searchsorted(kept, keys >> 31) << 31 | keys & (1 << 31) - 1
        return replace(self, chosen=self.chosen[kept], keys=keys)

    def limit(self, scorer: Scorer) -> Scorer:
        """The scorer that makes this list as the goal wants it."""
        is_new = self.unseen_only and self.list == NEXT_ORDER
        return replace(scorer, allowed=NOT_BOUGHT) if is_new else scorer

    def queries(self, recipe: Recipe, chunk: slice) -> Queries:
        chosen = self.chosen[chunk]
        if self.visible is None:
            return user_queries(chosen)
        part = self.visible.take_sessions(chosen)
        return queries_of(part, recipe, users=np.arange(len(part.users or ())))

    def hits(self, candidates: Ints, chunk: slice) -> Flags:
        """Whether each of a chunk's candidates is a label."""
        keys = np.arange(len(self))[chunk, None] << 31 | candidates
        found = np.minimum(np.searchsorted(self.keys, keys), len(self.keys) - 1)
        return np.asarray(self.keys[found] == keys)

    def credit(self, candidates: Ints, chunk: slice, goal: Goal) -> Floats:
        """What each hit counts for."""
        truths = self.truths[chunk, None]
        return np.asarray(self.hits(candidates, chunk) * worth_of(truths, goal) / truths)


def as_learned(goal: Goal) -> Goal:
    """What a recipe learns of a goal. Prices are no feature, so value is learned as recall."""
    metric = "recall" if goal.metric == "value" else goal.metric
    return Goal(metric=metric, k=goal.k, unseen_only=goal.unseen_only)


def worth_of(labels: Ints, goal: Goal) -> Ints:
    """What lists with so many labels can earn. Recall counts each hit; other metrics each list."""
    return np.minimum(labels, goal.k if goal.metric == "recall" else 1)


def practices_of(log: EventLog, share: float, goal: Goal) -> dict[int, Practice]:
    """By list, for those that have labels among the latest `share` of the sessions."""
    cutoff = cutoff_for(log, share)
    by_user = user_practices(log, until(log, cutoff), cutoff, goal)
    return session_practices(log, share, goal) | by_user


def session_practices(
    log: EventLog, share: float, goal: Goal, seed: int = 0, cuts: int = 1
) -> dict[int, Practice]:
    """Those for sessions, each of which is cut at up to `cuts` places."""
    holdout = Holdout(share=share, seed=seed)
    try:
        split = split_often(log, holdout, Goal(unseen_only=goal.unseen_only), cuts)
    except TooFewSessions:
        return {}
    labels, practices = split.labels, {}
    for at in np.unique(labels.target).tolist():
        queries, keys = _keyed(labels.only(labels.target == at))
        practices[at] = Practice(at, split.train, split.visible, queries, keys, goal.unseen_only)
    return practices


def user_practices(log: EventLog, train: EventLog, cutoff: int, goal: Goal) -> dict[int, Practice]:
    """That for users, if any whom `train` knows orders again in `log` after the cut-off."""
    if not log.users:
        return {}
    try:
        labels = next_orders(log, train, cutoff)
    except TooFewSessions:
        return {}
    queries, keys = _keyed(labels)
    users = codes_in(log.users.ids, labels.query_ids)[queries]
    return {NEXT_ORDER: Practice(NEXT_ORDER, train, None, users, keys, goal.unseen_only)}


def _keyed(labels: Labels) -> tuple[Ints, Ints]:
    """The queries that have labels, and a practice's keys."""
    queries, query = np.unique(labels.query, return_inverse=True)
    return queries, np.sort(query << 31 | labels.item)
