"""Run a recipe's rule on sessions."""

import threading
from collections.abc import Mapping
from typing import Any

import numpy as np

from recsys.core.arrays import Flags
from recsys.data.log import EventArrays, EventLog
from recsys.data.stats import events_of
from recsys.data.ties import in_tie_order
from recsys.data.types import TARGETS
from recsys.recommend.scorers.history_kernel import HISTORY, ListBuffers, Matrices, TopItems
from recsys.recommend.scorers.priors import ItemPriors
from recsys.recommend.scorers.sum_kernel import HOP_WIDTH, Summing, blend
from recsys.recommend.scorers.votes_kernel import Voting, vote
from recsys.recommend.settings import MOST_MATRICES, Recipe
from recsys.sources.covisit.matrix import NeighbourMatrix
from recsys.sources.covisit.plan import type_bits

NOTHING_EXCLUDED = np.zeros(0, np.bool_)
NO_RETURNS = 0.04
"""Where fewer events than this are on a seen item, 'sum' spends no places on seen items."""

_local = threading.local()


class Scorer:
    """A recipe's rule for each target, ready for the kernels."""

    def __init__(
        self, recipe: Recipe, matrices: Mapping[int, NeighbourMatrix], profile: ItemPriors
    ) -> None:
        """`matrices` are by their position in the recipe; one that no list uses may be absent."""
        self.recipe, self.profile, self.by_position = recipe, profile, matrices
        self.used = np.array(sorted(matrices), np.int64)
        self.matrices = _pack(recipe, matrices, len(profile.by_popularity))
        make = _voting if recipe.rule == "votes" else _summing
        self.by_target: list[Any] = [make(recipe, profile, at) for at in range(len(TARGETS))]
        keys = [_identity(rule) for rule in self.by_target]
        self.first_alike = [keys.index(key) for key in keys]

    def events_of(self, sessions: EventLog) -> EventArrays:
        """Some sessions' events, in the order in which the rule takes them."""
        return events_of(sessions if self.recipe.follows_rows else in_tie_order(sessions))

    def run(
        self,
        events: EventArrays,
        target: int,
        n_items: int,
        out: TopItems,
        excluded: Flags = NOTHING_EXCLUDED,
    ) -> ListBuffers:
        """Fill `out`, whose items start at -1. `n_items` counts the sessions' unknown items too."""
        scratch = scratch_for(n_items)
        kernel = vote if self.recipe.rule == "votes" else blend
        kernel(events, self.matrices, self.by_target[target], excluded, scratch, out)
        return scratch


def new_top_items(n_sessions: int, size: int) -> TopItems:
    return TopItems(
        np.full((n_sessions, size), -1, np.int32), np.zeros((n_sessions, size), np.float32)
    )


def scratch_for(n_items: int) -> ListBuffers:
    """This thread's working memory. It is kept, since clearing it costs more than one list."""
    if not hasattr(_local, "scratch") or len(_local.scratch.score) < n_items:
        room = n_items + HISTORY
        _local.scratch = ListBuffers(
            score=np.zeros(room),
            place=np.zeros(room, np.int32),
            touched=np.empty(room + 1, np.int32),
            keys=np.empty(room + 1, np.int64),
            contributions=np.empty((HISTORY * MOST_MATRICES + 2 * HOP_WIDTH + 1, 4)),
            history_weight=np.empty(room + 1),
            types=np.empty(room + 1, np.uint8),
            best=np.empty(room, np.int64),
        )
    scratch: ListBuffers = _local.scratch
    return scratch


def _pack(recipe: Recipe, matrices: Mapping[int, NeighbourMatrix], n_items: int) -> Matrices:
    empty = NeighbourMatrix.empty(n_items)
    padded = [matrices.get(position, empty) for position in range(MOST_MATRICES)]
    return Matrices(
        starts=tuple(matrix.starts for matrix in padded),
        neighbour=tuple(matrix.neighbour for matrix in padded),
        weight=tuple(matrix.weight for matrix in padded),
        source_types=np.array([type_bits(m.sources) for m in recipe.matrices], np.int64),
    )


def matrices_needed(recipe: Recipe, profile: ItemPriors) -> list[int]:
    """The positions of the matrices that some list adds up, or that a reranker may look at."""
    strengths = np.array([strengths_of(recipe, profile, at) for at in range(len(TARGETS))])
    return [at for at in range(len(recipe.matrices)) if recipe.reranks or strengths[:, at].any()]


def strengths_of(recipe: Recipe, profile: ItemPriors, target: int) -> list[float]:
    """What each matrix counts for in a target's list."""
    if recipe.rule == "votes":
        return [float(m.strength > 0 and TARGETS[target] in m.lists) for m in recipe.matrices]
    name = TARGETS[profile.stand_ins[target]]
    strengths = np.array([m.strength * (name in m.lists) for m in recipe.matrices], float)
    # Baskets have no order, so only matrices that allow for popularity tell their items apart.
    discounts = np.array([m.normalisation in ("cosine", "lift") for m in recipe.matrices], bool)
    if profile.is_baskets and strengths[discounts].any():
        return list(strengths * discounts * strengths.sum() / strengths[discounts].sum())
    return list(strengths)


def _identity(rule: Voting | Summing) -> tuple[object, ...]:
    """What can differ between targets."""
    return tuple(rule.strengths), *(
        (rule.seen, rule.by_step[1]) if isinstance(rule, Summing) else ()
    )


def _voting(recipe: Recipe, profile: ItemPriors, target: int) -> Voting:
    return Voting(
        strengths=np.array(strengths_of(recipe, profile, target), float),
        type_weights=np.array(recipe.type_weights.by_code()),
        popular=profile.popular[: None if recipe.fill else 0],
        hide_seen=recipe.hide_seen,
    )


def _summing(recipe: Recipe, profile: ItemPriors, target: int) -> Summing:
    strengths = np.array(strengths_of(recipe, profile, target), float)
    target, blending = profile.stand_ins[target], recipe.blending
    rate = float(profile.return_rates[target])
    # A click follows from the last few events; a purchase from the whole visit.
    decay = blending.history_decay * (1 if TARGETS[target] == "clicks" else 0.5)
    return Summing(
        strengths=strengths,
        type_weights=np.array(recipe.type_weights.by_code()),
        by_step=(1.0 + np.arange(HISTORY)) ** -decay,
        seen=blending.seen_strength * rate,
        return_rate=min(1.0, 10 * rate),
        hide_seen=recipe.hide_seen or rate < NO_RETURNS,
        hop_matrix=int(strengths.argmax()) if len(strengths) else 0,
        two_hop=float(blending.two_hop * (0.2 if profile.is_baskets else 1)),
        priors=profile.priors,
        by_popularity=profile.by_popularity,
        popular=profile.popular[: None if recipe.fill else 0],
    )
