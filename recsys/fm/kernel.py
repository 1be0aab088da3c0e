"""Score rows, and learn from them one at a time.

A row holds a feature index in each of its places, and a value unless all are 1. Each feature's
factors are contiguous, and padded with zeros to one or more whole vectors. The work per field is
so small that loops cost as much as arithmetic, so the weights ride along with the first vector.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from recsys.core.arrays import Array, Floats, Ints
from recsys.core.compiled import inline, kernel, specialised
from recsys.core.vectors import LANES, load, over_root, prefetch, spread, store, total

_ROWS_AHEAD = 32
_FEATURES_AHEAD = 8
_ONE, _HALF = np.float32(1), np.float32(0.5)

Position = int | np.uint64  # An unsigned index spares numba its test for a negative one.
Triple = tuple[Floats, Floats, Floats]
"""An array each for the bias, the weights and the factors."""


@inline
def _value(values: Floats | None, row: Position, field: int) -> np.float32:
    return _ONE if values is None else np.float32(values[row, field])


def _gradient(score: np.float32, label: np.float32) -> np.float32:
    """Holds the place of an objective's, which `learning_kernel` compiles in."""
    raise NotImplementedError


@inline
def _score(
    features: Ints,
    values: Floats | None,
    row: Position,
    coming: Position,
    weights: Floats,
    factors: Floats,
    sums: Floats,
    floor: Floats,
) -> np.float32:
    """A row's score without the bias. It leaves floor + Σ vᵢxᵢ in `sums`, and fetches `coming`."""
    width, linear = factors.shape[1], np.float32(0)
    pairs = other_pairs = spread(0)  # They take turns, so that no field waits for the last.
    for block in range(width // LANES):
        lane = block * LANES
        earlier = load(floor, lane)
        for field in range(features.shape[1]):
            at, value = np.uint32(features[row, field]), _value(values, row, field)
            prefetch(factors, features[coming, field] * width + lane)
            if block == 0:
                prefetch(weights, features[coming, field])
                linear += weights[at] * value
            # Each term times the sum before it: the pairs, with no difference of large squares.
            term = load(factors, at * width + lane) * spread(value)
            pairs, other_pairs = other_pairs, pairs + term * earlier
            earlier = earlier + term
        store(sums, lane, earlier)
    return linear + np.float32(total(pairs + other_pairs))


@kernel
def fill_scores(
    features: Ints, values: Floats | None, weights: Floats, factors: Floats, scores: Floats
) -> None:
    """Fill `scores` with each row's score without the bias."""
    sums, floor = np.zeros(factors.shape[1], np.float32), np.zeros(factors.shape[1], np.float32)
    for row in range(len(scores)):
        coming = np.uint64(min(row + _FEATURES_AHEAD, len(scores) - 1))
        scores[row] = _score(features, values, row, coming, weights, factors, sums, floor)


@kernel
def count_features(features: Ints, values: Floats | None, counts: Ints) -> None:
    for row in range(len(features)):
        for field in range(features.shape[1]):
            counts[np.uint32(features[row, field])] += _value(values, row, field) != 0


@cache
def learning_kernel(gradient: Callable[..., np.float32]) -> Callable[..., None]:
    return specialised(_learn_rows, _gradient, gradient, fastmath={"contract"})


def _learn_rows(
    order: Ints,
    features: Ints,
    values: Floats | None,
    labels: Array,
    row_weights: Floats | None,
    rivals: Ints | None,
    parameters: Triple,
    squares: Triple | None,
    rates: Floats,
    floor: Floats,
    scores: Floats,
) -> None:
    """Take a gradient step for each row of `order`, and note its score before the step.

    With `squares`, the sums of squared gradients, the steps are AdaGrad's. With `rivals`, a row's
    score is how far it lies above its rival's, and the two step from the same point if one follows
    the other.
    """
    bias, weights, factors = parameters
    fields, width, last = features.shape[1], factors.shape[1], len(order) - 1
    rate, weight_decay, factor_decay = rates[0], rates[1], rates[2]
    sums, rival_sums = np.zeros(width, np.float32), np.zeros(width, np.float32)
    for position in range(len(order)):
        far = order[min(position + _ROWS_AHEAD, last)]
        prefetch(labels, far)
        for start in (far * fields, far * fields + fields - 1):
            prefetch(features, start)
            if values is not None:
                prefetch(values, start)

        row, near = np.uint64(order[position]), order[min(position + _FEATURES_AHEAD, last)]
        coming = np.uint64(near)
        if rivals is None:
            score = bias[0] + _score(features, values, row, coming, weights, factors, sums, floor)
        else:
            rival = np.uint64(rivals[row])
            if position and order[position - 1] == rivals[row]:
                # Scored afresh, it would take the smaller step of the two, every time. All items
                # would then drift one way, unseen by the loss, until their attributes blew up.
                score, sums, rival_sums = -scores[position - 1], rival_sums, sums
            else:
                score = _score(features, values, row, coming, weights, factors, sums, floor)
                score -= _score(
                    features, values, rival, coming, weights, factors, rival_sums, floor
                )
        scores[position] = score
        slope = np.float32(_gradient(score, np.float32(labels[row])))
        if row_weights is not None:
            slope *= row_weights[row]

        if squares is not None:
            squares[0][0] += slope * slope
        bias[0] -= rate * (slope if squares is None else over_root(slope, squares[0][0]))
        for block in range(width // LANES):
            lane = block * LANES
            summed = load(sums, lane)
            for field in range(fields):
                at, value = np.uint32(features[row, field]), _value(values, row, field)
                if values is not None and value == 0:
                    continue
                own_slope, pull = slope * value, summed
                if rivals is not None:
                    is_shared = features[rival, field] == at
                    if is_shared and _value(values, rival, field) == value:
                        # It acts only through what differs, and each row takes half of its step.
                        pull = (summed - load(rival_sums, lane)) * spread(_HALF)
                        own_slope = np.float32(0)
                if block == 0:
                    change = own_slope + weight_decay * weights[at]
                    if squares is not None:
                        prefetch(squares[1], features[coming, field])
                        squares[1][at] += change * change
                        change = over_root(change, squares[1][at])
                    weights[at] -= rate * change
                # g·x·(s − v·x) + decay·v, arranged so that most of it is the same for every field.
                start, own = at * width + lane, factor_decay - own_slope * value
                factor = load(factors, start)
                step = factor * spread(own) + spread(slope * value) * pull
                if squares is not None:
                    prefetch(squares[2], features[coming, field] * width + lane)
                    square = load(squares[2], start) + step * step
                    store(squares[2], start, square)
                    step = over_root(step, square)
                store(factors, start, factor - spread(rate) * step)


@kernel
def shuffle(order: Ints, draws: Array) -> None:
    """Fisher and Yates's shuffle from 32-bit draws. NumPy's would take a quarter of an epoch."""
    for position in range(len(order)):
        other = np.uint64(draws[position] * (position + 1) >> 32)
        order[position], order[other] = order[other], order[position]
