"""One sweep of Gibbs sampling: each feature's numbers are drawn given all the others.

A score is linear in one feature's weight and factors. So one pass over the feature's rows gives the
Gram matrix from which a whole vector of factors is drawn, where libFM takes a pass for each factor.
"""

from typing import NamedTuple

import numpy as np

from recsys.core.arrays import Floats, Ints
from recsys.core.compiled import inline, kernel
from recsys.core.vectors import LANES, load, prefetch, spread, store, total

_AHEAD = 12
# Adler's over-relaxation: a draw leans away from the last one, and the chain moves further.
_LEAN = np.float32(-0.6)
_FRESH = np.float32(np.sqrt(1 - _LEAN**2))


class FeatureRows(NamedTuple):
    """Feature `j` has the `values[starts[j]:starts[j + 1]]`, in those `rows`."""

    starts: Ints
    rows: Ints
    values: Floats


class FieldPriors(NamedTuple):
    """Normal priors. A field's row has a column for each factor, and last one for the weight."""

    field_of: Ints
    means: Floats
    precisions: Floats


@inline
def _change(
    old: np.float32,
    slope: np.float32,
    curvature: np.float32,
    prior_mean: np.float32,
    prior_precision: np.float32,
    noise: np.float32,
) -> np.float32:
    """From a number to its next draw, given the log-likelihood's slope and curvature in it."""
    variance = np.float32(1) / (curvature + prior_precision)
    to_mean = (slope + prior_precision * (prior_mean - old)) * variance
    return np.float32((np.float32(1) - _LEAN) * to_mean + _FRESH * noise * np.sqrt(variance))


@kernel
def draw_block(
    columns: FeatureRows,
    priors: FieldPriors,
    weights: Floats,
    factors: Floats,
    lane: int,
    noise: Floats,
    errors: Floats,
    precisions: Floats,
    sums: Floats,
) -> None:
    """Draw the weights, and the factors from `lane` on, keeping the rows' `errors` up to date.

    `noise` has standard normals for each feature: one for each of those factors, and one more.
    `sums` is room for a vector per row.
    """
    starts, rows, values = columns
    field_of, means, strengths = priors
    width, n_drawn, last = factors.shape[1], noise.shape[1] - 1, len(rows) - 1
    gram, room = np.zeros((LANES, LANES), np.float32), np.zeros((4, LANES), np.float32)
    sums[:] = 0
    for feature in range(len(weights)):
        own = load(factors, feature * width + lane)
        for at in range(starts[feature], starts[feature + 1]):
            prefetch(sums, rows[min(at + _AHEAD, last)] * LANES)
            place = rows[at] * LANES
            store(sums, place, load(sums, place) + own * spread(values[at]))

    for feature in range(len(weights)):
        own, field = load(factors, feature * width + lane), field_of[feature]
        slopes = crossed = spread(0)
        slope = curvature = np.float32(0)
        for factor in range(LANES):
            store(gram, factor * LANES, spread(0))
            room[3, factor] = 0
        for at in range(np.uint64(starts[feature]), np.uint64(starts[feature + 1])):
            coming = rows[np.minimum(np.intp(at) + _AHEAD, last)]
            prefetch(sums, coming * LANES)
            prefetch(errors, coming)
            prefetch(precisions, coming)
            row, value = np.uint32(rows[at]), values[at]
            others = (load(sums, row * LANES) - own * spread(value)) * spread(value)
            weighted = others * spread(precisions[row])
            slopes = slopes + weighted * spread(errors[row])
            crossed = crossed + weighted * spread(value)
            slope += precisions[row] * value * errors[row]
            curvature += precisions[row] * value * value
            store(room, 0, others)
            for factor in range(LANES):
                place = factor * LANES
                store(gram, place, load(gram, place) + weighted * spread(room[0, factor]))

        prior = means[field, -1], strengths[field, -1]
        step = _change(weights[feature], slope, curvature, prior[0], prior[1], noise[feature, -1])
        weights[feature] += step
        slopes = slopes - crossed * spread(step)
        for factor in range(n_drawn):
            store(room, LANES, slopes)
            prior = means[field, lane + factor], strengths[field, lane + factor]
            old, drawn = factors[feature, lane + factor], noise[feature, factor]
            change = _change(old, room[1, factor], gram[factor, factor], prior[0], prior[1], drawn)
            room[3, factor] = change
            slopes = slopes - load(gram, factor * LANES) * spread(change)
        changes = load(room, 3 * LANES)
        store(factors, feature * width + lane, own + changes)

        for at in range(np.uint64(starts[feature]), np.uint64(starts[feature + 1])):
            row, value = np.uint32(rows[at]), values[at]
            summed = load(sums, row * LANES)
            errors[row] -= value * (step + total((summed - own * spread(value)) * changes))
            store(sums, row * LANES, summed + changes * spread(value))
