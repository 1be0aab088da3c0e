"""Turn a recipe's settings into the scorers' arguments."""

import numpy as np

from recsys.core.arrays import Floats, Ints
from recsys.data.types import ORDER, TARGETS
from recsys.recommend.scorers.amounts_kernel import MOST_AGREEING, Summing
from recsys.recommend.scorers.history_kernel import (
    HISTORY,
)
from recsys.recommend.scorers.priors import ItemPriors
from recsys.recommend.scorers.votes_kernel import Voting
from recsys.recommend.scorers.weights import (
    AGREEMENT,
    BY_HABITS,
    IS_SEEN,
    NEXT_ORDER,
    SOURCES,
    STEPS_BACK,
    TWO_HOPS,
)
from recsys.recommend.settings import Recipe
from recsys.sources.base import ItemSource

NO_RETURNS = 0.04
"""Where fewer events than this are on a seen item, 'sum' spends no places on seen items."""


def sources_needed(recipe: Recipe, priors: ItemPriors) -> list[int]:
    """The positions of the sources that some list adds up, or that a reranker may look at."""
    strengths = np.array([_strengths(recipe, priors, at) for at in range(len(TARGETS))])
    return [at for at, each in enumerate(strengths.T) if recipe.reranker or each.any()]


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


def identity_of(scoring: Voting | Summing) -> tuple[object, ...]:
    """What can differ between targets."""
    if isinstance(scoring, Voting):
        return tuple(scoring.strengths)
    returns = scoring.seen, scoring.return_rate, scoring.hide_seen
    return *scoring.strengths, scoring.by_step[1], *returns, *scoring.weights


def voting_of(recipe: Recipe, priors: ItemPriors, target: int, popular: Ints) -> Voting:
    type_weights = np.array(recipe.type_weights.by_code())
    return Voting(_strengths(recipe, priors, target), type_weights, popular, recipe.hide_seen)


def summing_of(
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
