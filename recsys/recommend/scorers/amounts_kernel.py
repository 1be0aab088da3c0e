"""The four parts that a summed score consists of: neighbours, popular, seen and customer."""

from typing import NamedTuple

import numpy as np

from recsys.core.arrays import Array
from recsys.core.compiled import inline, lean_kernel
from recsys.data.types import CART, ORDER
from recsys.recommend.scorers.history_kernel import ListBuffers
from recsys.recommend.scorers.weights import CUSTOMER, N_ITEM_TERMS, N_WEIGHTS, SEEN
from recsys.sources.customers.habits import Habits

BOOST, FILL, LOW_SUPPORT, RANK = range(4)
ANY, BOUGHT, NOT_BOUGHT = range(3)
MOST_AGREEING = 63
_LARGEST_EXPONENT = 30


class Summing(NamedTuple):
    strengths: Array  # per source
    type_weights: Array
    by_step: Array  # the weight of an event so many steps back
    seen: float  # what the session's own items share between them
    return_rate: float  # scales what neighbours add to the session's own items
    hide_seen: bool
    hop_matrix: int
    two_hop: float
    priors: Array  # items × (BOOST, FILL, LOW_SUPPORT, RANK)
    by_popularity: Array
    popular: Array  # items that fill a list, best first; or none
    customer: float  # scales what the user's habits add
    by_habits: float  # what the neighbours of the user's items share
    allowed: int  # ANY, BOUGHT or NOT_BOUGHT by the user
    weights: Array
    item_terms: Array  # no rows if the recipe is not fitted
    by_back: Array  # scales the neighbours of an item with so many later ones
    by_agreement: Array  # scales the sum of so many rows


class Counts(NamedTuple):
    """Of one session. Its items are the first of the touched ones, newest first."""

    events: int
    own: int
    recent: int
    touched: int


@inline
def amounts_of(
    summing: Summing, habits: Habits, buffers: ListBuffers, counts: Counts, item: int, slot: int
) -> tuple[float, float, float, float]:
    """What the sources' sum for an item is multiplied by, and what the other three parts add.

    `slot` is its place among the touched items, if it is the session's own. The terms of the
    last two parts are left in the buffers.
    """
    scale = popular = seen = customer = 0.0
    at = np.uint32(item)
    if item < len(summing.priors):
        scale = summing.priors[at, BOOST] * (summing.return_rate if slot < counts.own else 1)
        scale *= summing.by_agreement[min(buffers.agreement[at], MOST_AGREEING)]
        popular = summing.priors[at, FILL]
    if slot < counts.recent:
        seen = summing.seen * buffers.history_weight[slot]
        if seen and len(summing.item_terms):
            seen *= _seen_factor(summing.weights, summing.item_terms, buffers, counts, item, slot)
    if len(habits.item) and buffers.habit[at] and summing.customer:
        entry, terms, first = buffers.habit[at] - 1, buffers.terms, CUSTOMER + N_ITEM_TERMS
        terms[first], terms[first + 2] = 1, np.log1p(counts.events)
        terms[first + 1] = np.log1p(max(0, 1000 * buffers.score[at]))
        for term in range(habits.terms.shape[1]):
            terms[first + 3 + term] = habits.terms[entry, term]
        factor = _factor(summing.weights, summing.item_terms, terms, item, CUSTOMER, N_WEIGHTS)
        customer = summing.customer * habits.weight[entry] * factor
    return scale, popular, seen, customer


@inline
def is_allowed(summing: Summing, habits: Habits, buffers: ListBuffers, item: int) -> bool:
    """Whether a list of what the user has bought, or has not, may hold the item."""
    if summing.allowed == ANY:
        return True
    is_bought = buffers.habit[item] > 0 and habits.is_bought[buffers.habit[item] - 1]
    return bool(is_bought == (summing.allowed == BOUGHT))


@inline
def _seen_factor(
    weights: Array, item_terms: Array, buffers: ListBuffers, counts: Counts, item: int, slot: int
) -> float:
    terms, first, back = buffers.terms, SEEN + N_ITEM_TERMS, buffers.back[slot]
    terms[first], terms[first + 1] = 1, 1 + np.log(buffers.history_weight[slot])
    terms[first + 2], terms[first + 3], terms[first + 4] = back == 0, back == 1, np.log(1 + back)
    terms[first + 5] = np.log(buffers.times[slot])
    terms[first + 6] = buffers.types[slot] >> CART & 1
    terms[first + 7] = buffers.types[slot] >> ORDER & 1
    terms[first + 8], terms[first + 9] = np.log(counts.recent), 1 - counts.own / counts.events
    return _factor(weights, item_terms, terms, item, SEEN, CUSTOMER)


@lean_kernel
def _factor(
    weights: Array, item_terms: Array, terms: Array, item: int, first: int, stop: int
) -> float:
    """Complete a part's terms with the item's, and return what they multiply the part by."""
    for term in range(N_ITEM_TERMS):
        terms[first + term] = item_terms[item, term] if item < len(item_terms) else 0
    exponent = 0.0
    for at in range(first, stop):
        exponent += weights[at] * terms[at]
    return float(np.exp(min(max(exponent, -_LARGEST_EXPONENT), _LARGEST_EXPONENT)))
