"""Queries with known answers, from the end of a training log, for a recipe to learn on."""

from contextlib import suppress
from dataclasses import dataclass, replace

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
from recsys.scoring.split import TooFewSessions, cutoff_for, split_log
from recsys.scoring.users import split_users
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

    @property
    def truths(self) -> Ints:
        """How many labels each query has."""
        return np.bincount(self.keys >> 31, minlength=len(self))

    def sample(self, most: int, seed: int) -> Practice:
        """At most so many of the queries."""
        kept = np.sort(np.random.default_rng([seed, self.list]).permutation(len(self))[:most])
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
        part = self.visible.session_range(chosen[0], chosen[-1] + 1)
        part = part.keep_sessions(np.isin(np.arange(part.n_sessions), chosen - chosen[0]))
        return queries_of(part, recipe, users=np.arange(len(part.users or ())))

    def hits(self, candidates: Ints, chunk: slice) -> Flags:
        """Whether each of a chunk's candidates is a label."""
        keys = np.arange(len(self))[chunk, None] << 31 | candidates
        found = np.minimum(np.searchsorted(self.keys, keys), len(self.keys) - 1)
        return np.asarray(self.keys[found] == keys)

    def credit(self, candidates: Ints, chunk: slice, goal: Goal) -> Floats:
        """What each hit counts for. Only recall and value give a query with more labels more."""
        truths = self.truths[chunk, None]
        worth = np.minimum(truths, goal.k if goal.metric in ("recall", "value") else 1)
        return np.asarray(self.hits(candidates, chunk) * worth / truths)


def practices_of(log: EventLog, share: float, goal: Goal, seed: int = 0) -> dict[int, Practice]:
    """By list, for those that have labels among the latest `share` of the sessions."""
    practices: dict[int, Practice] = {}

    def add(at: int, train: EventLog, visible: EventLog | None, labels: Labels) -> None:
        queries, query = np.unique(labels.query, return_inverse=True)
        keys = np.sort(query << 31 | labels.item)
        if visible is None and log.users:
            queries = codes_in(log.users.ids, labels.query_ids)[queries]
        practices[at] = Practice(at, train, visible, queries, keys, goal.unseen_only)

    with suppress(TooFewSessions):
        split = split_log(log, Holdout(share=share, seed=seed), Goal(unseen_only=goal.unseen_only))
        for at in np.unique(split.labels.target).tolist():
            add(at, split.train, split.visible, split.labels.only(split.labels.target == at))
    with suppress(TooFewSessions):
        if log.users:
            # No seed acts on it, so the cuts of a period share one.
            train, labels = log.memo.get(
                ("next orders", share), lambda: split_users(log, cutoff_for(log, share))
            )
            add(NEXT_ORDER, train, None, labels)
    return practices
