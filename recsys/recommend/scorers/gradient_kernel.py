"""How likely a summed score makes the labels, and how that changes with each weight."""

from typing import NamedTuple

import numpy as np

from recsys.core.arrays import Array
from recsys.core.compiled import lean_kernel
from recsys.data.log import EventArrays
from recsys.recommend.scorers.amounts_kernel import MOST_AGREEING, Counts, Summing, amounts_of
from recsys.recommend.scorers.history_kernel import ListBuffers, Matrices
from recsys.recommend.scorers.sum_kernel import HABIT_ROW, entries_of, forget, propose
from recsys.recommend.scorers.weights import (
    AGREEMENT,
    BY_HABITS,
    CUSTOMER,
    IS_SEEN,
    N_ITEM_TERMS,
    N_WEIGHTS,
    POPULAR,
    SEEN,
    SOURCES,
    STEPS_BACK,
    TWO_HOPS,
)


class Likelihood(NamedTuple):
    """Within a list, an item's chance is in proportion to its score raised to `sharpness`."""

    candidates: Array  # queries × places, padded with -1
    credit: Array  # likewise: what a label counts for, and 0 for the others
    sharpness: float
    loss: Array  # per query
    gradient: Array  # queries × weights, all zero; last, by the logarithm of the sharpness
    work: Array  # 2 × places


@lean_kernel
def add_gradients(
    events: EventArrays, matrices: Matrices, summing: Summing, buffers: ListBuffers, fit: Likelihood
) -> None:
    """Fill in the losses and gradients."""
    for query in range(len(fit.loss)):
        if fit.candidates[query, 0] < 0:
            continue
        counts = propose(events, matrices, summing, buffers, query)
        size = _weigh(matrices, summing, buffers, counts, fit, query)
        gradient = fit.gradient[query]
        for at in range(size):
            item, pull = fit.candidates[query, at], fit.work[1, at]
            scale = _by_terms(matrices, summing, buffers, counts, item, pull, gradient)
            fit.work[1, at] = pull * scale
        _by_rows(matrices, buffers, counts, fit, query, size)
        forget(matrices.habits, buffers, counts)


@lean_kernel
def _weigh(
    matrices: Matrices,
    summing: Summing,
    buffers: ListBuffers,
    counts: Counts,
    fit: Likelihood,
    query: int,
) -> int:
    """Set a query's loss, and put in `work[1]` its slope by each score. Count the candidates."""
    size, total, credit = 0, 0.0, 0.0
    for item in fit.candidates[query]:
        if item < 0:
            break
        slot = buffers.place[item] - 1 if buffers.place[item] else counts.touched
        scale, popular, seen, customer = amounts_of(
            summing, matrices.habits, buffers, counts, item, slot
        )
        score = max(buffers.score[item] * scale + popular + seen + customer, 1e-30)
        fit.work[0, size], fit.work[1, size] = fit.sharpness * np.log(score), score
        total, credit = total + np.exp(fit.work[0, size]), credit + fit.credit[query, size]
        size += 1
    log_total, fit.loss[query] = np.log(total), 0
    for at in range(size):
        log_chance = fit.work[0, at] - log_total
        excess = credit * np.exp(log_chance) - fit.credit[query, at]
        fit.loss[query] -= fit.credit[query, at] * log_chance
        fit.gradient[query, N_WEIGHTS] += excess * log_chance
        fit.work[1, at] = excess * fit.sharpness / fit.work[1, at]
    return size


@lean_kernel
def _by_terms(
    matrices: Matrices,
    summing: Summing,
    buffers: ListBuffers,
    counts: Counts,
    item: int,
    pull: float,
    gradient: Array,
) -> float:
    """Add one candidate's share of the gradient. Return what its sources' sum is multiplied by."""
    slot = buffers.place[item] - 1 if buffers.place[item] else counts.touched
    scale, popular, seen, customer = amounts_of(
        summing, matrices.habits, buffers, counts, item, slot
    )
    neighbours = pull * buffers.score[item] * scale
    for term in range(N_ITEM_TERMS):
        gradient[term] += neighbours * summing.item_terms[item, term]
        gradient[POPULAR + term] += pull * popular * summing.item_terms[item, term]
    gradient[POPULAR + N_ITEM_TERMS] += pull * popular
    gradient[IS_SEEN] += neighbours * (slot < counts.own)
    agreeing = min(buffers.agreement[item], MOST_AGREEING)
    gradient[AGREEMENT] += neighbours * np.log(1 + agreeing)
    for term in range(SEEN, CUSTOMER if seen else 0):
        gradient[term] += pull * seen * buffers.terms[term]
    for term in range(CUSTOMER, N_WEIGHTS if customer else 0):
        gradient[term] += pull * customer * buffers.terms[term]
    return scale


@lean_kernel
def _by_rows(
    matrices: Matrices, buffers: ListBuffers, counts: Counts, fit: Likelihood, query: int, size: int
) -> None:
    """Add the gradient by the weights of the noted rows.

    A second hop grows with the first, which is taken to be in proportion to each row's weight.
    """
    noted, pulls, gradient = buffers.contributions, buffers.score, fit.gradient[query]
    n_noted, first_hop, second_hop = 0, 0.0, 0.0
    while noted[n_noted, 0] >= 0:
        first_hop += noted[n_noted, 2] * (noted[n_noted, 3] <= 0)
        n_noted += 1
    for at in range(counts.touched):
        pulls[buffers.touched[at]] = 0
    for at in range(size):
        pulls[fit.candidates[query, at]] = fit.work[1, at]
    for row in range(n_noted - 1, -1, -1):
        matrix, start, end = entries_of(matrices, noted, row)
        neighbour, weight, slope = matrices.neighbour[matrix], matrices.weight[matrix], 0.0
        for entry in range(start, end):
            slope += pulls[np.uint32(neighbour[np.uint64(entry)])] * weight[np.uint64(entry)]
        if noted[row, 3] > 0:
            second_hop += slope * noted[row, 2]
            continue
        slope = (slope + second_hop / first_hop) * noted[row, 2]
        if noted[row, 3] == HABIT_ROW:
            gradient[BY_HABITS] += slope
        else:
            back = buffers.back[buffers.place[int(noted[row, 1])] - 1]
            gradient[SOURCES + matrix] += slope
            gradient[STEPS_BACK] += slope * np.log(1 + back)
    gradient[TWO_HOPS] += second_hop
    for at in range(size):
        pulls[fit.candidates[query, at]] = 0
