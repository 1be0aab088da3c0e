"""Score rows, and learn from them one at a time.

A row holds one feature index per field, and one value per field unless all are 1. Each feature's
factors are contiguous, and padded with zeros to whole vectors.
"""

import numpy as np

from recsys.arrays import Array, Flags, Floats, Ints
from recsys.compiled import inline, kernel
from recsys.vectors import LANES, load, prefetch, root, spread, store, total

_ROWS_AHEAD = 16
_FEATURES_AHEAD = 4
_ONE = np.float32(1)

Row = int | np.uint32  # Unsigned indices spare numba its test for negative ones.


@inline
def _value(values: Floats | None, row: Row, field: int) -> np.float32:
    return _ONE if values is None else np.float32(values[row, field])


@inline
def _score(
    features: Ints,
    values: Floats | None,
    row: Row,
    weights: Floats,
    factors: Floats,
    floor: Floats,
    sums: Floats,
) -> np.float32:
    """A row's score without the bias. `sums` is left holding floor + Σ vᵢxᵢ."""
    fields, width = features.shape[1], factors.shape[1]
    linear = np.float32(0)
    for field in range(fields):
        linear += weights[np.uint32(features[row, field])] * _value(values, row, field)
    pairs = spread(0)
    for lane in range(0, width, LANES):
        earlier = load(floor, lane)
        for field in range(fields):
            term = load(factors, features[row, field] * width + lane)
            term = term * spread(_value(values, row, field))
            # Each term times the sum before it: the pairs, with no difference of large squares.
            pairs = pairs + term * earlier
            earlier = earlier + term
        store(sums, lane, earlier)
    return linear + np.float32(total(pairs))


@kernel
def score_rows(
    features: Ints, values: Floats | None, weights: Floats, factors: Floats, scores: Floats
) -> None:
    """Fill `scores` with each row's score without the bias."""
    floor, sums = np.zeros(factors.shape[1], np.float32), np.zeros(factors.shape[1], np.float32)
    for row in range(len(scores)):
        scores[row] = _score(features, values, row, weights, factors, floor, sums)


@kernel
def learn_rows(
    order: Ints,
    features: Ints,
    values: Floats | None,
    labels: Flags,
    bias: Floats,
    weights: Floats,
    factors: Floats,
    squares: tuple[Floats, Floats, Floats] | None,
    rates: Array,
    floor: Floats,
    scores: Floats,
) -> None:
    """Take one gradient step for each row of `order`, and note its score before the step."""
    fields, width, last = features.shape[1], factors.shape[1], len(order) - 1
    rate, weight_decay, factor_decay = rates[0], rates[1], rates[2]
    sums = np.zeros(width, np.float32)
    for position in range(len(order)):
        coming = np.int64(order[min(position + _ROWS_AHEAD, last)])
        prefetch(labels, coming)
        prefetch(features, coming * fields)
        prefetch(features, coming * fields + fields - 1)
        near = np.uint32(order[min(position + _FEATURES_AHEAD, last)])
        for field in range(fields):
            feature = features[near, field]
            prefetch(weights, feature)
            for lane in range(0, width, LANES):
                prefetch(factors, feature * width + lane)
            if squares is not None:
                prefetch(squares[1], feature)
                for lane in range(0, width, LANES):
                    prefetch(squares[2], feature * width + lane)

        row = np.uint32(order[position])
        score = bias[0] + _score(features, values, row, weights, factors, floor, sums)
        scores[position] = score
        slope = _ONE / (_ONE + np.exp(-score)) - np.float32(labels[row])

        if squares is None:
            bias[0] -= rate * slope
        else:
            squares[0][0] += slope * slope
            bias[0] -= rate * slope / np.sqrt(squares[0][0])
        for field in range(fields):
            at = np.uint32(features[row, field])
            gradient = slope * _value(values, row, field) + weight_decay * weights[at]
            if squares is not None:
                squares[1][at] += gradient * gradient
                gradient /= np.sqrt(squares[1][at])
            weights[at] -= rate * gradient
        for lane in range(0, width, LANES):
            summed = load(sums, lane)
            for field in range(fields):
                start = features[row, field] * width + lane
                factor, value = load(factors, start), spread(_value(values, row, field))
                step = spread(slope) * value * (summed - factor * value)
                step = step + spread(factor_decay) * factor
                if squares is not None:
                    square = load(squares[2], start) + step * step
                    store(squares[2], start, square)
                    step = step / root(square)
                store(factors, start, factor - spread(rate) * step)
