"""Add up what a recipe's sources propose for sessions."""

import threading
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from recsys.core.arrays import Flags, Floats, Ints, frozen
from recsys.data.log import NEVER, EventArrays, EventLog
from recsys.data.stats import events_of
from recsys.data.ties import in_tie_order
from recsys.data.types import EVENT_TYPES, ORDER, TARGETS
from recsys.recommend.scorers.amounts_kernel import ANY, BOUGHT, MOST_AGREEING, Summing
from recsys.recommend.scorers.history_kernel import (
    HISTORY,
    PER_QUERY,
    ListBuffers,
    Matrices,
    TopItems,
)
from recsys.recommend.scorers.priors import ItemPriors
from recsys.recommend.scorers.sum_kernel import HOP_WIDTH, sum_up
from recsys.recommend.scorers.votes_kernel import Voting, vote
from recsys.recommend.scorers.weights import (
    AGREEMENT,
    BY_HABITS,
    IS_SEEN,
    N_WEIGHTS,
    NEXT_ORDER,
    SOURCES,
    STEPS_BACK,
    TWO_HOPS,
)
from recsys.recommend.settings import MOST_SOURCES, Recipe
from recsys.sources.base import ItemSource, Queries, QuerySource, Source
from recsys.sources.covisit.plan import type_bits
from recsys.sources.covisit.source import Covisitation
from recsys.sources.customers.habits import NO_HABITS, SESSION_EVENTS, Habits, recall
from recsys.sources.customers.histories import Histories
from recsys.sources.neighbours import NeighbourMatrix

NO_RETURNS = 0.04
"""Where fewer events than this are on a seen item, 'sum' spends no places on seen items."""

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
        keys = [_identity(self.scoring(at)) for at in range(len(TARGETS))]
        return [keys.index(key) for key in keys]

    @property
    def n_items(self) -> int:
        return len(self.priors.by_popularity)

    @cached_property
    def neighbours(self) -> dict[int, NeighbourMatrix]:
        """The item sources' matrices."""
        return {at: m for at, m in self.learned.items() if isinstance(m, NeighbourMatrix)}

    @cached_property
    def query_sources(self) -> dict[int, QuerySource]:
        used = {at: self.recipe.all_sources[at] for at in self.learned}
        return {at: source for at, source in used.items() if isinstance(source, QuerySource)}

    def batch(self, queries: Queries) -> Batch:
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

    @cached_property
    def _scorings(self) -> dict[int, Voting | Summing]:
        return {}

    def _scoring(self, target: int) -> Voting | Summing:
        wanted = None if self.recipe.fill else 0
        if self.recipe.scorer == "votes":
            return _voting(self.recipe, self.priors, target, self.popular[:wanted])
        at = self.priors.served_by(target)
        by_item, popular = self.priors.weighted(at)
        popular = self._without_excluded(popular[: 0 if self.allowed == BOUGHT else wanted])
        return _summing(self.recipe, self.priors, at, by_item, popular, self.allowed)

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


def sources_needed(recipe: Recipe, priors: ItemPriors) -> list[int]:
    """The positions of the sources that some list adds up, or that a reranker may look at."""
    strengths = np.array([_strengths(recipe, priors, at) for at in range(len(TARGETS))])
    return [at for at, each in enumerate(strengths.T) if recipe.reranker or each.any()]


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


def _strengths(recipe: Recipe, priors: ItemPriors, target: int) -> Floats:
    """What each source counts for in a target's list."""
    sources = recipe.all_sources
    if recipe.scorer == "votes":
        return np.array([s.strength > 0 and TARGETS[target] in s.lists for s in sources], float)
    name = TARGETS[priors.fallback_targets[target]]
    strengths = np.array([s.strength * (name in s.lists) for s in sources], float)
    suited = np.array([source.suits_baskets for source in sources], bool)
    if priors.is_baskets and strengths[suited].any():
        strengths = strengths * suited * strengths.sum() / strengths[suited].sum()
    return strengths


def _identity(scoring: Voting | Summing) -> tuple[object, ...]:
    """What can differ between targets."""
    if isinstance(scoring, Voting):
        return tuple(scoring.strengths)
    returns = scoring.seen, scoring.return_rate, scoring.hide_seen
    return *scoring.strengths, scoring.by_step[1], *returns, *scoring.weights


def _voting(recipe: Recipe, priors: ItemPriors, target: int, popular: Ints) -> Voting:
    type_weights = np.array(recipe.type_weights.by_code())
    return Voting(_strengths(recipe, priors, target), type_weights, popular, recipe.hide_seen)


def _summing(
    recipe: Recipe, priors: ItemPriors, at: int, by_item: Floats, popular: Ints, allowed: int
) -> Summing:
    """For the list at a position in LISTS."""
    target = priors.fallback_targets[ORDER] if at == NEXT_ORDER else at
    strengths, blending = _strengths(recipe, priors, target), recipe.blending
    can_hop = strengths * [isinstance(source, ItemSource) for source in recipe.all_sources]
    rate, weights = float(priors.return_rates[target]), np.array(priors.weights[at])
    factors = np.exp(weights)
    # A click follows from the last few events; a purchase from the whole visit.
    decay = blending.history_decay * (1 if TARGETS[target] == "clicks" else 0.5)
    two_hop = blending.two_hop * (0.2 if priors.is_baskets else 1) * can_hop.any()
    customer = blending.customer_strength * (1 if at == NEXT_ORDER else 0.1)
    return Summing(
        strengths=strengths * factors[SOURCES:][: len(strengths)],
        type_weights=np.array(recipe.type_weights.by_code()),
        by_step=(1.0 + np.arange(HISTORY)) ** -decay,
        seen=blending.seen_strength * rate,
        return_rate=min(1.0, 10 * rate) * float(factors[IS_SEEN]),
        hide_seen=recipe.hide_seen or rate < NO_RETURNS,
        hop_matrix=int(can_hop.argmax()) if can_hop.any() else 0,
        two_hop=float(two_hop * factors[TWO_HOPS]),
        priors=by_item,
        by_popularity=priors.by_popularity,
        popular=popular,
        customer=float(customer),
        by_habits=float(0.3 * customer * factors[BY_HABITS] * can_hop.any()),
        allowed=allowed,
        weights=weights,
        item_terms=priors.item_terms,
        by_back=(1.0 + np.arange(HISTORY)) ** weights[STEPS_BACK],
        by_agreement=(1.0 + np.arange(MOST_AGREEING + 1)) ** weights[AGREEMENT],
    )
