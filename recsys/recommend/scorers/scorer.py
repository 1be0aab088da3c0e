"""Add up what a recipe's sources propose for sessions."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from recsys.core.arrays import Flags, Ints, frozen
from recsys.core.progress import Progress, silent
from recsys.core.threads import in_threads
from recsys.data.log import NEVER, EventArrays, EventLog
from recsys.data.stats import events_of
from recsys.data.ties import in_tie_order
from recsys.data.types import EVENT_TYPES, TARGETS
from recsys.recommend.scorers.amounts_kernel import ANY, BOUGHT, Summing
from recsys.recommend.scorers.history_kernel import (
    HISTORY,
    PER_QUERY,
    ListBuffers,
    Matrices,
    TopItems,
)
from recsys.recommend.scorers.plan import identity_of, summing_of, voting_of
from recsys.recommend.scorers.priors import ItemPriors
from recsys.recommend.scorers.sum_kernel import HOP_WIDTH, HopRows, flag_hop_rows, sum_up
from recsys.recommend.scorers.votes_kernel import Voting, vote
from recsys.recommend.scorers.weights import (
    N_WEIGHTS,
    NEXT_ORDER,
)
from recsys.recommend.settings import MOST_SOURCES, Recipe
from recsys.sources.base import ItemSource, Queries, QuerySource, Source
from recsys.sources.covisit.index import shared_indexes
from recsys.sources.covisit.plan import type_bits
from recsys.sources.covisit.source import Covisitation
from recsys.sources.customers.habits import NO_HABITS, SESSION_EVENTS, Habits, recall
from recsys.sources.customers.histories import Histories
from recsys.sources.neighbours import NeighbourMatrix

_ITEMS_PER_QUERY = 20  # With fewer, the queries need so many rows that it is quicker to build all.

_local = threading.local()


class Batch(NamedTuple):
    """Some sessions, and all that the sources propose for them."""

    events: EventArrays
    matrices: Matrices


@dataclass(frozen=True, eq=False)
class Scorer:
    """A recipe's scorer for each target, ready for the kernels."""

    recipe: Recipe
    learned: dict[int, Any]  # by position in `all_sources`; one that no list uses may be absent
    priors: ItemPriors
    histories: Histories | None = None
    allowed: int = ANY  # of the items that the user has bought, or has not
    n_unknown: int = 0  # items beyond the model's, which the sessions may hold
    excluded: Flags = field(default_factory=lambda: np.zeros(0, np.bool_))  # per item, or none
    log: EventLog | None = None  # to build rows from on demand; `learned` then has no matrices

    @cached_property
    def popular(self) -> Ints:
        """The items that may fill a list, best first."""
        return self._without_excluded(self.priors.popular)

    def scoring(self, target: int) -> Any:
        """What a kernel needs for one of the LISTS."""
        if target not in self._scorings:
            self._scorings[target] = self._scoring(target)
        return self._scorings[target]

    @cached_property
    def first_alike(self) -> list[int]:
        """For each target, the first that has the same lists."""
        keys = [identity_of(self.scoring(at)) for at in range(len(TARGETS))]
        return [keys.index(key) for key in keys]

    @property
    def n_items(self) -> int:
        return len(self.priors.by_popularity)

    @cached_property
    def neighbours(self) -> dict[int, NeighbourMatrix]:
        """The item sources' matrices."""
        learned = self.whole().learned
        return {at: m for at, m in learned.items() if isinstance(m, NeighbourMatrix)}

    @cached_property
    def query_sources(self) -> dict[int, QuerySource]:
        used = {at: self.recipe.all_sources[at] for at in self.learned}
        return {at: source for at, source in used.items() if isinstance(source, QuerySource)}

    def whole(self, progress: Progress = silent) -> Scorer:
        """With every row of its matrices."""
        if self.log is None:
            return self
        with shared_indexes():
            built = {at: s.fit(self.log, self.recipe, progress) for at, s in self._waiting.items()}
        return replace(self, learned=self.learned | built, log=None)

    def with_rows(self, items: Flags, progress: Progress, hops: Flags | None = None) -> Scorer:
        """With some items' rows in every matrix, and per source those of `hops` too."""
        if self.log is None:
            return self
        built = {
            at: each.rows(
                self.log, self.recipe, items if hops is None else items | hops[at], progress
            )
            for at, each in self._waiting.items()
        }
        return replace(self, learned=self.learned | built, log=None)

    def ready_for(self, parts: Sequence[Queries], progress: Progress = silent) -> Scorer:
        """With the rows that some queries' lists read. It is fit for no other queries."""
        own = np.zeros(self.n_items, np.bool_)
        for item in (queries.events.item for queries in parts):
            own[item[item < self.n_items]] = True
        ready = self.with_rows(own, progress)
        if self.log is None or self.recipe.scorer == "votes":
            return ready
        # A hop starts from the best candidates so far, so each round of rows may ask for more.
        lists = sorted(set(self.first_alike)) if len(parts[0].events.item) else [NEXT_ORDER]
        wanted = np.tile(own, (len(self.recipe.all_sources), 1))
        tasks = [(queries, np.ones((len(lists), len(queries.user)), np.bool_)) for queries in parts]

        def flag(task: tuple[Queries, Flags]) -> None:
            batch = ready.batch(task[0])
            for at, is_open in zip(lists, task[1], strict=True):
                rows = HopRows(is_built, wanted, is_open)
                flag_hop_rows(*batch, self.scoring(at), self.buffers(), rows)

        while tasks := [task for task in tasks if task[1].any()]:
            is_built = wanted.copy()
            list(in_threads(flag, tasks, "Finding the rows to build", progress))
            ready = self.with_rows(own, progress, wanted)
        return ready

    def batch(self, queries: Queries) -> Batch:
        if self.log is not None:
            return self.ready_for([queries]).batch(queries)
        if habits := self._habits(queries):
            queries = queries._replace(habits=habits)
        proposed = {
            at: source.candidates(self.learned[at], queries).checked(
                len(queries.user), self.n_items
            )
            for at, source in self.query_sources.items()
        }
        matrices = self._pack(proposed) if proposed else self._packed
        if habits and (self.knows_customers or self.allowed != ANY):
            matrices = matrices._replace(habits=habits)
        return Batch(queries.events, matrices)

    def run(self, batch: Batch, target: int, out: TopItems) -> ListBuffers:
        """Fill `out`, whose items start at -1."""
        buffers = self.buffers()
        kernel = vote if self.recipe.scorer == "votes" else sum_up
        kernel(*batch, self.scoring(target), self.excluded, buffers, out)
        return buffers

    def buffers(self) -> ListBuffers:
        return _buffers_for(self.n_items + self.n_unknown)

    def limited(self, excluded: Flags) -> Scorer:
        """For lists without the flagged items. The flags cover the sessions' unknown items too."""
        flags = excluded if excluded.any() else excluded[:0]  # Kernels are quicker without any.
        return replace(self, n_unknown=len(excluded) - self.n_items, excluded=flags)

    @property
    def knows_customers(self) -> bool:
        """Whether a user's history acts on the lists."""
        return self.histories is not None and self.recipe.uses_customers

    def _habits(self, queries: Queries) -> Habits | None:
        is_wanted = self.knows_customers or self.allowed != ANY
        is_wanted |= any(source.needs_habits for source in self.query_sources.values())
        if self.histories is None or not is_wanted or queries.user.max() < 0:
            return None
        most = SESSION_EVENTS if len(queries.events.item) else len(self.histories.item)
        users, starts = queries.user.astype(np.int64), np.array(queries.start)
        return recall(self.histories, users, starts, most, self.buffers().place)

    @property
    def _waiting(self) -> dict[int, ItemSource]:
        used = {at: self.recipe.all_sources[at] for at in self.learned}
        return {at: source for at, source in used.items() if isinstance(source, ItemSource)}

    @cached_property
    def _scorings(self) -> dict[int, Voting | Summing]:
        return {}

    def _scoring(self, target: int) -> Voting | Summing:
        wanted = None if self.recipe.fill else 0
        if self.recipe.scorer == "votes":
            return voting_of(self.recipe, self.priors, target, self.popular[:wanted])
        at = self.priors.served_by(target)
        by_item, popular = self.priors.weighted(at)
        popular = self._without_excluded(popular[: 0 if self.allowed == BOUGHT else wanted])
        return summing_of(self.recipe, self.priors, at, by_item, popular, self.allowed)

    def _without_excluded(self, items: Ints) -> Ints:
        return items[~self.excluded[items]] if len(self.excluded) else items

    @cached_property
    def _packed(self) -> Matrices:
        return self._pack({})

    def _pack(self, proposed: dict[int, NeighbourMatrix]) -> Matrices:
        every, empty = self.neighbours | proposed, NeighbourMatrix.empty(self.n_items)
        padded = [every.get(position, empty) for position in range(MOST_SOURCES)]
        sources = enumerate(self.recipe.all_sources)
        types = [PER_QUERY if at in proposed else _types_of(source) for at, source in sources]
        return Matrices(
            starts=tuple(matrix.starts for matrix in padded),
            neighbour=tuple(matrix.neighbour for matrix in padded),
            weight=tuple(matrix.weight for matrix in padded),
            source_types=np.array(types, np.int64),
            habits=NO_HABITS,
        )


def are_few(n_queries: int, n_items: int) -> bool:
    """Whether rows are best built on demand for so many queries."""
    return n_queries * _ITEMS_PER_QUERY < n_items


def queries_of(
    sessions: EventLog, recipe: Recipe, items: Ints | None = None, users: Ints | None = None
) -> Queries:
    """Some sessions in the order in which a recipe takes them, and in the model's codes.

    Without `items` their codes stay. Without `users`, every session is a guest's.
    """
    events = events_of(sessions if recipe.follows_rows else in_tie_order(sessions))
    if items is not None:
        events = events._replace(item=frozen(items.astype(np.int32, copy=False).take(events.item)))
    start = sessions.time[sessions.offsets[:-1]]
    start = start if sessions.has_time else np.full_like(start, NEVER)
    if users is None:
        return Queries(events, np.full(sessions.n_sessions, -1), start)
    return Queries(events, np.append(users, -1)[sessions.session_users], start)


def user_queries(users: Ints) -> Queries:
    """For each user, a session that has yet to begin, after the whole log."""
    nothing = (np.empty(0, kind) for kind in (np.int32, np.int64, np.int8))
    events = EventArrays(*map(frozen, (np.zeros(len(users) + 1, np.int64), *nothing)))
    return Queries(events, users, np.full(len(users), NEVER))


def new_top_items(n_sessions: int, size: int) -> TopItems:
    return TopItems(
        np.full((n_sessions, size), -1, np.int32), np.zeros((n_sessions, size), np.float32)
    )


def _buffers_for(n_items: int) -> ListBuffers:
    """This thread's working memory. It is kept, since clearing it costs more than one list."""
    if not hasattr(_local, "buffers") or len(_local.buffers.score) < n_items:
        room = n_items + HISTORY
        _local.buffers = ListBuffers(
            score=np.zeros(room),
            place=np.zeros(room, np.int32),
            touched=np.empty(room + 1, np.int32),
            keys=np.empty(room + 1, np.int64),
            contributions=np.empty((HISTORY * MOST_SOURCES + 3 * HOP_WIDTH + 1, 4)),
            history_weight=np.empty(room + 1),
            types=np.empty(room + 1, np.uint8),
            best=np.empty(room, np.int64),
            agreement=np.zeros(room, np.uint16),
            habit=np.zeros(room, np.int32),
            back=np.empty(HISTORY, np.int32),
            times=np.empty(HISTORY, np.int32),
            terms=np.empty(N_WEIGHTS),
        )
    buffers: ListBuffers = _local.buffers
    return buffers


def _types_of(source: Source) -> int:
    return type_bits(source.sources if isinstance(source, Covisitation) else EVENT_TYPES)
